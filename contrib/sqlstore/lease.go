package sqlstore

import (
	"context"
	"database/sql"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

// The lease for leader election is the only row of dagrun_lease. Its column token
// is the fencing token, and batch is the last Batch.Number applied with that token.
//
// Every write locks this row first, so writes are serialized: the holder cannot
// change during a write, sequence numbers increase in commit order, and writes
// cannot deadlock.
const (
	lockLeaseSQL        = "UPDATE dagrun_lease SET batch = batch"
	whereTokenIsHeldSQL = " WHERE token = ? AND holder <> ''"
)

// Lease implements [scheduler.Store].
func (s *Store) Lease(ctx context.Context, holder string, ttl time.Duration) (token int64, err error) {
	err = s.runWrite(ctx, func(tx transaction) (err error) {
		if ttl == 0 {
			return tx.releaseLease(holder)
		}
		token, err = tx.acquireLease(holder, ttl)
		if err != nil || token == 0 {
			return err
		}
		return tx.pruneRuns(s.retention, 0)
	})
	if err != nil {
		return 0, wrapError("lease", err)
	}
	return token, nil
}

// acquireLease acquires or renews the lease for holder, and returns the fencing
// token. It returns 0 if another holder's lease has not expired.
func (tx transaction) acquireLease(holder string, ttl time.Duration) (token int64, err error) {
	query := `UPDATE dagrun_lease SET
		token = CASE WHEN holder = ? THEN token ELSE token + 1 END,
		batch = CASE WHEN holder = ? THEN batch ELSE 0 END,
		holder = ?, expires = ` + tx.dialect.nowSQL + ` + ?
		WHERE holder = ? OR expires < ` + tx.dialect.nowSQL + ` RETURNING token`
	// The extra millisecond compensates for rounding the clock and ttl down.
	ttlMillis := ttl.Milliseconds() + 1
	args := []any{holder, holder, holder, ttlMillis, holder}
	err = tx.queryRows(statement{prefix: query}, args, func(rows *sql.Rows) error { return rows.Scan(&token) })
	if err != nil {
		return 0, err
	}
	return token, nil
}

func (tx transaction) releaseLease(holder string) error {
	_, err := tx.execSQL("UPDATE dagrun_lease SET holder = '', expires = 0 WHERE holder = ?", holder)
	return err
}

// fenceBatch locks the lease row and checks the fencing token, batch.Token. It
// reports whether the batch is a duplicate: one whose Number was already applied.
func (tx transaction) fenceBatch(batch *scheduler.Batch) (isDuplicate bool, err error) {
	if batch.Token == 0 {
		_, err := tx.execSQL(lockLeaseSQL)
		return false, err
	}
	isNumbered := batch.Number != 0
	if isNumbered {
		const advanceNumberSQL = "UPDATE dagrun_lease SET batch = ?" + whereTokenIsHeldSQL + " AND batch < ?"
		rowCount, err := tx.execSQL(advanceNumberSQL, batch.Number, batch.Token, batch.Number)
		if err != nil || rowCount > 0 {
			return false, err
		}
		// Either the token is stale or the batch is a duplicate.
	}
	rowCount, err := tx.execSQL(lockLeaseSQL+whereTokenIsHeldSQL, batch.Token)
	if err != nil {
		return false, err
	}
	if rowCount == 0 {
		return false, scheduler.ErrLeaseLost
	}
	return isNumbered, nil
}
