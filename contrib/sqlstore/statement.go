package sqlstore

import (
	"database/sql"
	"math/bits"
	"strings"
)

// A statement is SQL for a variable number of rows: prefix, then rowCount copies
// of rowTemplate separated by commas, then suffix. Fixed SQL has only a prefix.
// A statement is the key of writer.preparedStatements.
type statement struct {
	prefix      string
	rowTemplate string
	suffix      string
	rowCount    int
}

// String returns the SQL, with "?" as the placeholder.
func (s statement) String() string {
	rows := strings.Repeat(s.rowTemplate+",", s.rowCount)
	return s.prefix + strings.TrimSuffix(rows, ",") + s.suffix
}

// The statements that take a variable number of rows.
var (
	selectJobVersionsStatement = newInListStatement("SELECT id, version FROM dagrun_jobs WHERE id")
	deleteJobsStatement        = newInListStatement("DELETE FROM dagrun_jobs WHERE id")
	upsertJobsStatement        = statement{
		prefix:      "INSERT INTO dagrun_jobs (id, version, data) VALUES ",
		rowTemplate: "(?, ?, ?)",
		suffix:      " ON CONFLICT (id) DO UPDATE SET version = excluded.version, data = excluded.data",
	}

	selectRunVersionsStatement = newInListStatement("SELECT id, version FROM dagrun_runs WHERE id")
	deleteRunsStatement        = newInListStatement("DELETE FROM dagrun_runs WHERE id")
	upsertRunsStatement        = statement{
		prefix:      "INSERT INTO dagrun_runs (id, job, version, ended, data) VALUES ",
		rowTemplate: "(?, ?, ?, ?, ?)",
		suffix:      " ON CONFLICT (id) DO UPDATE SET version = excluded.version, ended = excluded.ended, data = excluded.data",
	}

	deleteEntriesStatement = newInListStatement("DELETE FROM dagrun_entries WHERE run")
	insertEntriesStatement = statement{prefix: "INSERT INTO dagrun_entries (run, data) VALUES ", rowTemplate: "(?, ?)"}

	clearPositionsStatement = newInListStatement("DELETE FROM dagrun_positions WHERE trigger_id")
	// Without the inner SELECT, SQLite would scan the table.
	deletePositionsStatement = statement{
		prefix:      "DELETE FROM dagrun_positions WHERE (trigger_id, part) IN (SELECT * FROM (VALUES ",
		rowTemplate: "(?, ?)",
		suffix:      ") AS deleted)",
	}
	upsertPositionsStatement = statement{
		prefix:      "INSERT INTO dagrun_positions (trigger_id, part, data) VALUES ",
		rowTemplate: "(?, ?, ?)",
		suffix:      " ON CONFLICT (trigger_id, part) DO UPDATE SET data = excluded.data",
	}

	deleteRequestsStatement = newInListStatement("DELETE FROM dagrun_requests WHERE id")
	insertRequestsStatement = statement{prefix: "INSERT INTO dagrun_requests (data) VALUES ", rowTemplate: "(?)"}
)

// newInListStatement returns the statement "prefix IN (?,?,...)".
func newInListStatement(prefix string) statement {
	return statement{prefix: prefix + " IN (", rowTemplate: "?", suffix: ")"}
}

const (
	// maxChunkRowCount is the maximum number of rows in one statement.
	maxChunkRowCount = 256
	// A chunk with more rows than maxExactRowCount is rounded down to a power of two.
	maxExactRowCount = 16
)

// forEachChunk splits args, the values of consecutive rows, into chunks, and calls
// process with each chunk and a copy of s that has the chunk's rowCount. Chunks are
// large, to reduce round trips, and have few distinct sizes, because each size is a
// separate prepared statement.
func (s statement) forEachChunk(args []any, process func(statement, []any) error) error {
	columnCount := strings.Count(s.rowTemplate, "?")
	for len(args) > 0 {
		s.rowCount = min(len(args)/columnCount, maxChunkRowCount)
		if s.rowCount > maxExactRowCount {
			s.rowCount = 1 << (bits.Len(uint(s.rowCount)) - 1)
		}
		argCount := s.rowCount * columnCount
		if err := process(s, args[:argCount]); err != nil {
			return err
		}
		args = args[argCount:]
	}
	return nil
}

// toArgs converts values to the argument type of database/sql.
func toArgs[T any](values []T) []any {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return args
}

// forEachRow calls scan for each row, and closes rows.
func forEachRow(rows *sql.Rows, scan func(*sql.Rows) error) error {
	defer rows.Close() //nolint:errcheck // rows.Err returns the same error.
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
