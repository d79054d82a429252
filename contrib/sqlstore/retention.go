package sqlstore

import (
	"database/sql"
	"slices"
	"time"
)

// Expired runs are deleted incrementally, as part of other writes: each renewal of
// the lease, so that an idle Store makes progress, and each batch that ends runs,
// so that a busy Store deletes as fast as it inserts.
//
// The limits keep a backlog from delaying that write.
const (
	maxPrunedRunCount = 128
	// maxPrunedRowCount limits the rows deleted from dagrun_entries. It is checked
	// after every pruneChunkSize runs, so it can be exceeded.
	maxPrunedRowCount = 10_000
	pruneChunkSize    = 8
)

// pruneRuns deletes the runs that ended more than retention ago, oldest first, with
// their journals. It deletes at least minRunCount runs regardless of the limits, if
// that many have expired.
func (tx transaction) pruneRuns(retention time.Duration, minRunCount int) error {
	if retention < 0 {
		return nil
	}
	expiredIDs, err := tx.listRunsEndedBefore(time.Now().Add(-retention), max(minRunCount, maxPrunedRunCount))
	if err != nil {
		return err
	}
	var prunedRunCount int
	var prunedRowCount int64
	for ids := range slices.Chunk(toArgs(expiredIDs), pruneChunkSize) {
		if prunedRunCount >= minRunCount && prunedRowCount >= maxPrunedRowCount {
			break
		}
		deleteEntries := deleteEntriesStatement
		deleteEntries.rowCount = len(ids)
		rowCount, err := tx.execStatement(deleteEntries, ids)
		if err != nil {
			return err
		}
		if err := tx.execChunked(deleteRunsStatement, ids); err != nil {
			return err
		}
		prunedRowCount += rowCount
		prunedRunCount += len(ids)
	}
	return nil
}

// listRunsEndedBefore returns the IDs of up to limit runs that ended before cutoff,
// oldest first.
func (tx transaction) listRunsEndedBefore(cutoff time.Time, limit int) ([]string, error) {
	prepared, err := tx.prepareStatement(statement{prefix: "SELECT id FROM dagrun_runs WHERE ended < ? ORDER BY ended LIMIT ?"})
	if err != nil {
		return nil, err
	}
	rows, err := prepared.QueryContext(tx.ctx, cutoff.UnixMilli(), limit)
	if err != nil {
		return nil, err
	}
	return collectRows(rows, func(rows *sql.Rows, id *string) error { return rows.Scan(id) })
}
