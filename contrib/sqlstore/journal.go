package sqlstore

import (
	"cmp"
	"database/sql"
	"slices"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A run's journal consists of its rows in dagrun_entries, followed by its entries
// in dagrun_recent. Each row is a list of fields, encoded as in row_codec.go.
//
// dagrun_recent is a write buffer. Most batches only append one entry to each of
// several runs. Inserting those into dagrun_entries would write an index page per
// run, so such a batch becomes a single row of dagrun_recent, which has no index.
// The buffer is flushed to dagrun_entries, one row per run, when it is full or when
// a batch resets a journal or ends a run. A reader therefore has little to scan,
// and nothing if the run has ended.

// The number of fields that one journal entry occupies in a row of each table.
const (
	entriesFieldCount = 1 // the entry
	recentFieldCount  = 2 // the run ID, then the entry
)

// appendEntries writes the journal entries of a batch; endsRun is true if that batch
// ends a run. It must be called before putRuns, so that drainRecentEntries sees
// the runs that were open before the batch.
func (tx transaction) appendEntries(entries []scheduler.EntryRecord, endsRun bool) error {
	if len(entries) == 0 && !endsRun {
		return nil
	}
	resetsJournal := false
	for _, entry := range entries {
		tx.recentByteCount += len(entry.Run) + len(entry.Data)
		resetsJournal = resetsJournal || entry.Reset
	}
	isBufferFull := tx.recentByteCount >= tx.dialect.maxRecentBytes
	if !endsRun && !resetsJournal && !isBufferFull {
		return tx.insertRecentEntries(entries)
	}
	recentEntries, err := tx.drainRecentEntries()
	if err != nil {
		return err
	}
	return tx.insertEntriesByRun(append(recentEntries, entries...))
}

// insertRecentEntries inserts entries into dagrun_recent as one row.
func (tx transaction) insertRecentEntries(entries []scheduler.EntryRecord) error {
	for _, entry := range entries {
		tx.encoder.addField(entry.Run)
		tx.encoder.addField(entry.Data)
	}
	row, err := tx.encoder.finishRow()
	if err != nil {
		return err
	}
	_, err = tx.execSQL("INSERT INTO dagrun_recent (data) VALUES (?)", row)
	return err
}

// drainRecentEntries deletes the rows of dagrun_recent, and returns their entries.
//
// A corrupt row must not fail the batch, or no run could start or end again. Any
// open run may have had an entry in that row, so each gets an empty row in
// dagrun_entries, which makes its journal corrupt until the journal is reset. No
// entries are returned in that case, because they all belong to those journals.
func (tx transaction) drainRecentEntries() ([]scheduler.EntryRecord, error) {
	tx.recentByteCount = 0
	if tx.dialect.maxRecentBytes == 0 {
		return nil, nil
	}
	fields, isCorrupt, err := tx.readRecentFields()
	if err != nil {
		return nil, err
	}
	if isCorrupt {
		const markOpenRunsSQL = "INSERT INTO dagrun_entries (run, data) SELECT id, '' FROM dagrun_runs WHERE ended IS NULL"
		if _, err := tx.execSQL(markOpenRunsSQL); err != nil {
			return nil, err
		}
		return nil, tx.deleteRecentRows()
	}
	if len(fields) == 0 {
		return nil, nil
	}
	entries := make([]scheduler.EntryRecord, 0, len(fields)/recentFieldCount)
	for pair := range slices.Chunk(fields, recentFieldCount) {
		entries = append(entries, scheduler.EntryRecord{Run: string(pair[0]), Data: pair[1]})
	}
	return entries, tx.deleteRecentRows()
}

// readRecentFields returns the fields of all rows of dagrun_recent, oldest first.
// If isCorrupt is true, a row could not be decoded and fields is incomplete.
func (tx transaction) readRecentFields() (fields [][]byte, isCorrupt bool, err error) {
	err = tx.queryRows(statement{prefix: "SELECT data FROM dagrun_recent ORDER BY seq"}, nil, func(rows *sql.Rows) error {
		var row sql.RawBytes
		if err := rows.Scan(&row); err != nil {
			return err
		}
		var decodeErr error
		fields, decodeErr = appendRowFields(fields, row, recentFieldCount)
		isCorrupt = isCorrupt || decodeErr != nil
		return nil
	})
	return fields, isCorrupt, err
}

func (tx transaction) deleteRecentRows() error {
	_, err := tx.execSQL("DELETE FROM dagrun_recent")
	return err
}

// insertEntriesByRun inserts one row into dagrun_entries for each run in entries.
func (tx transaction) insertEntriesByRun(entries []scheduler.EntryRecord) error {
	var runIDs []string // in order of first appearance
	var resetRunIDs []any
	journals := map[string][][]byte{}
	for _, entry := range entries {
		journal, isKnown := journals[entry.Run]
		if !isKnown {
			runIDs = append(runIDs, entry.Run)
		}
		if entry.Reset {
			journal = journal[:0]
			resetRunIDs = append(resetRunIDs, entry.Run)
		}
		journals[entry.Run] = append(journal, entry.Data)
	}
	var insertArgs []any
	for _, runID := range runIDs {
		for _, data := range journals[runID] {
			tx.encoder.addField(data)
		}
		row, err := tx.encoder.finishRow()
		if err != nil {
			return err
		}
		insertArgs = append(insertArgs, runID, row)
	}
	if err := tx.execChunked(deleteEntriesStatement, resetRunIDs); err != nil {
		return err
	}
	return tx.execChunked(insertEntriesStatement, insertArgs)
}

// selectRunSQL selects a run and the rows of its journal in one result set. In a
// journal row, the version column holds entriesRowMarker or recentRowMarker.
const selectRunSQL = `SELECT seq, id, job, version, ended, data FROM dagrun_runs WHERE id = ?
	UNION ALL SELECT seq, '', '', 0, NULL, data FROM dagrun_entries WHERE run = ?
	UNION ALL SELECT recent.seq, '', '', -1, NULL, recent.data FROM dagrun_runs CROSS JOIN dagrun_recent AS recent
		WHERE id = ? AND ended IS NULL`

// The markers cannot be confused with a run's version, which starts at 1.
const (
	entriesRowMarker = 0
	recentRowMarker  = -1
)

func isRunRow(row scheduler.RunRecord) bool {
	return row.Version != entriesRowMarker && row.Version != recentRowMarker
}

// decodeRunRows splits the result of selectRunSQL into the run and its journal. If
// the journal is corrupt, it returns the run with the error.
func decodeRunRows(rows []scheduler.RunRecord) (run scheduler.RunRecord, journal [][]byte, err error) {
	// Sort each table's rows by Seq here, because for an ORDER BY the database would
	// copy all the data.
	slices.SortFunc(rows, func(a, b scheduler.RunRecord) int {
		return cmp.Or(cmp.Compare(b.Version, a.Version), cmp.Compare(a.Seq, b.Seq))
	})
	runIndex := slices.IndexFunc(rows, isRunRow)
	if runIndex < 0 {
		return run, nil, scheduler.ErrNotFound
	}
	run = rows[runIndex]

	var recentFields [][]byte
	for _, row := range rows {
		switch row.Version {
		case entriesRowMarker:
			journal, err = appendRowFields(journal, row.Data, entriesFieldCount)
		case recentRowMarker:
			recentFields, err = appendRowFields(recentFields, row.Data, recentFieldCount)
		}
		if err != nil {
			return run, nil, err
		}
	}
	for pair := range slices.Chunk(recentFields, recentFieldCount) {
		if string(pair[0]) == run.ID {
			journal = append(journal, pair[1])
		}
	}
	return run, journal, nil
}
