package sqlstore

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

// Each read is a single statement, so it sees a consistent snapshot.

// Job implements [scheduler.Store].
func (s *Store) Job(ctx context.Context, id string) (scheduler.JobRecord, error) {
	jobs, err := s.queryRecords(ctx, scanJob, "SELECT id, version, data FROM dagrun_jobs WHERE id = ?", id)
	if err != nil {
		return scheduler.JobRecord{}, wrapError("read a job", err)
	}
	if len(jobs) == 0 {
		return scheduler.JobRecord{}, scheduler.ErrNotFound
	}
	return jobs[0], nil
}

// Jobs implements [scheduler.Store].
func (s *Store) Jobs(ctx context.Context, after string, limit int) ([]scheduler.JobRecord, error) {
	const query = "SELECT id, version, data FROM dagrun_jobs WHERE id > ? ORDER BY id LIMIT ?"
	jobs, err := s.queryRecords(ctx, scanJob, query, after, limit)
	return jobs, wrapError("list jobs", err)
}

// Run implements [scheduler.Store].
func (s *Store) Run(ctx context.Context, id string) (run scheduler.RunRecord, journal [][]byte, err error) {
	rows, err := s.queryRecords(ctx, scanRun, selectRunSQL, id, id, id)
	if err != nil {
		return run, nil, wrapError("read a run", err)
	}
	return decodeRunRows(rows)
}

// Runs implements [scheduler.Store].
func (s *Store) Runs(ctx context.Context, q scheduler.RunQuery) ([]scheduler.RunRecord, error) {
	query, args := buildRunsQuery(q)
	runs, err := s.queryRecords(ctx, scanRun, query, args...)
	return runs, wrapError("list runs", err)
}

// buildRunsQuery returns the SQL for filter. It omits the conditions that are not
// set, so that each combination of conditions uses its own index.
func buildRunsQuery(filter scheduler.RunQuery) (query string, args []any) {
	if filter.Before == 0 {
		filter.Before = math.MaxInt64
	}
	query = "SELECT seq, id, job, version, ended, data FROM dagrun_runs WHERE seq < ?"
	args = []any{filter.Before}
	if filter.Job != "" {
		query += " AND job = ?"
		args = append(args, filter.Job)
	}
	if filter.Open {
		query += " AND ended IS NULL"
	}
	return query + " ORDER BY seq DESC LIMIT ?", append(args, filter.Limit)
}

// Positions implements [scheduler.Store].
func (s *Store) Positions(ctx context.Context) ([]scheduler.PositionRecord, error) {
	positions, err := s.queryRecords(ctx, scanPosition, "SELECT trigger_id, part, data FROM dagrun_positions")
	return positions, wrapError("list positions", err)
}

// Requests implements [scheduler.Store].
func (s *Store) Requests(ctx context.Context) ([]scheduler.RequestRecord, error) {
	requests, err := s.queryRecords(ctx, scanRequest, "SELECT id, data FROM dagrun_requests ORDER BY id")
	return requests, wrapError("list requests", err)
}

func scanJob(rows *sql.Rows, job *scheduler.JobRecord) error {
	return rows.Scan(&job.ID, &job.Version, &job.Data)
}

func scanRun(rows *sql.Rows, run *scheduler.RunRecord) error {
	var endedMillis sql.NullInt64
	err := rows.Scan(&run.Seq, &run.ID, &run.Job, &run.Version, &endedMillis, &run.Data)
	if endedMillis.Valid {
		run.Ended = time.UnixMilli(endedMillis.Int64).UTC()
	}
	return err
}

func scanPosition(rows *sql.Rows, position *scheduler.PositionRecord) error {
	return rows.Scan(&position.Trigger, &position.Key, &position.Data)
}

func scanRequest(rows *sql.Rows, request *scheduler.RequestRecord) error {
	return rows.Scan(&request.ID, &request.Data)
}

// queryRecords executes query on a pooled connection, and returns the record that
// scan reads from each row.
func (s *Store) queryRecords[T any](ctx context.Context, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	prepared, err := s.prepareRead(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := prepared.QueryContext(ctx, args...)
	if err != nil {
		return nil, err
	}
	return collectRows(rows, scan)
}

// prepareRead returns the prepared statement for query. It is cached until the Store
// is closed, because SQLite takes longer to parse a query than to execute it.
func (s *Store) prepareRead(ctx context.Context, query string) (*sql.Stmt, error) {
	if cached, ok := s.readStatements.Load(query); ok {
		return cached.(*sql.Stmt), nil
	}
	prepared, err := s.db.PrepareContext(ctx, s.dialect.rewritePlaceholders(query))
	if err != nil {
		return nil, err
	}
	if cached, isLoaded := s.readStatements.LoadOrStore(query, prepared); isLoaded {
		// A concurrent call prepared the same query first.
		return cached.(*sql.Stmt), prepared.Close()
	}
	return prepared, nil
}

// collectRows returns the record that scan reads from each row, and closes rows.
func collectRows[T any](rows *sql.Rows, scan func(*sql.Rows, *T) error) ([]T, error) {
	var records []T
	err := forEachRow(rows, func(rows *sql.Rows) error {
		// Scanning in place avoids a heap allocation for each record.
		var zero T
		records = append(records, zero)
		return scan(rows, &records[len(records)-1])
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}
