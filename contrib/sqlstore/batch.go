package sqlstore

import (
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

// applyBatch writes batch. Each list in it is reduced to its net effect, which is
// written with multi-row statements.
func (tx transaction) applyBatch(batch *scheduler.Batch, retention time.Duration) error {
	isDuplicate, err := tx.fenceBatch(batch)
	if err != nil || isDuplicate {
		return err
	}
	if err := tx.putJobs(batch.Jobs); err != nil {
		return err
	}
	endedRunCount := countEndedRuns(batch.Runs)
	if err := tx.appendEntries(batch.Entries, endedRunCount > 0); err != nil {
		return err
	}
	if err := tx.putRuns(batch.Runs); err != nil {
		return err
	}
	if err := tx.putPositions(batch.Positions); err != nil {
		return err
	}
	if err := tx.execChunked(insertRequestsStatement, toArgs(batch.Requests)); err != nil {
		return err
	}
	if err := tx.execChunked(deleteRequestsStatement, toArgs(batch.Done)); err != nil {
		return err
	}
	if endedRunCount == 0 {
		return nil
	}
	return tx.pruneRuns(retention, endedRunCount)
}

func countEndedRuns(runs []scheduler.RunRecord) int {
	count := 0
	for _, run := range runs {
		if !run.Ended.IsZero() {
			count++
		}
	}
	return count
}

// keepLastByID returns the last record with each ID, in the order in which the IDs
// first appear in records.
func keepLastByID[T any](records []T, getID func(T) string) []T {
	indexByID := make(map[string]int, len(records))
	kept := make([]T, 0, len(records))
	for _, record := range records {
		id := getID(record)
		if index, ok := indexByID[id]; ok {
			kept[index] = record
			continue
		}
		indexByID[id] = len(kept)
		kept = append(kept, record)
	}
	return kept
}

// A versionedWrite is one write to a job or a run.
type versionedWrite struct {
	id       string
	version  int64
	isDelete bool
}

// checkVersions implements optimistic concurrency control. It returns
// [scheduler.ErrConflict] unless each write has the next version for its ID.
// selectVersions reads the stored versions, and kind is "job" or "run".
func (tx transaction) checkVersions(kind string, selectVersions statement, writes []versionedWrite) error {
	ids := make([]any, len(writes))
	for i, write := range writes {
		ids[i] = write.id
	}
	versions := make(map[string]int64, len(writes))
	scanVersion := func(rows *sql.Rows) error {
		var stored versionedWrite
		err := rows.Scan(&stored.id, &stored.version)
		versions[stored.id] = stored.version
		return err
	}
	err := selectVersions.forEachChunk(ids, func(chunk statement, chunkIDs []any) error {
		return tx.queryRows(chunk, chunkIDs, scanVersion)
	})
	if err != nil {
		return err
	}
	for _, write := range writes {
		expectedVersion := versions[write.id] + 1
		if write.version != expectedVersion {
			return fmt.Errorf("%s %q: %w: Version is %d, expected %d",
				kind, write.id, scheduler.ErrConflict, write.version, expectedVersion)
		}
		if write.isDelete {
			delete(versions, write.id)
		} else {
			versions[write.id] = write.version
		}
	}
	return nil
}

func (tx transaction) putJobs(jobs []scheduler.JobRecord) error {
	if len(jobs) == 0 {
		return nil
	}
	writes := make([]versionedWrite, len(jobs))
	for i, job := range jobs {
		writes[i] = versionedWrite{id: job.ID, version: job.Version, isDelete: len(job.Data) == 0}
	}
	if err := tx.checkVersions("job", selectJobVersionsStatement, writes); err != nil {
		return err
	}
	var deleteArgs, upsertArgs []any
	for _, job := range keepLastByID(jobs, func(job scheduler.JobRecord) string { return job.ID }) {
		if len(job.Data) == 0 {
			deleteArgs = append(deleteArgs, job.ID)
		} else {
			upsertArgs = append(upsertArgs, job.ID, job.Version, job.Data)
		}
	}
	if err := tx.execChunked(deleteJobsStatement, deleteArgs); err != nil {
		return err
	}
	return tx.execChunked(upsertJobsStatement, upsertArgs)
}

func (tx transaction) putRuns(runs []scheduler.RunRecord) error {
	if len(runs) == 0 {
		return nil
	}
	writes := make([]versionedWrite, len(runs))
	for i, run := range runs {
		writes[i] = versionedWrite{id: run.ID, version: run.Version}
	}
	if err := tx.checkVersions("run", selectRunVersionsStatement, writes); err != nil {
		return err
	}
	var upsertArgs []any
	for _, run := range keepLastByID(runs, func(run scheduler.RunRecord) string { return run.ID }) {
		endedMillis := sql.NullInt64{Int64: run.Ended.UnixMilli(), Valid: !run.Ended.IsZero()}
		upsertArgs = append(upsertArgs, run.ID, run.Job, run.Version, endedMillis, run.Data)
	}
	return tx.execChunked(upsertRunsStatement, upsertArgs)
}

// A positionKey is the primary key of dagrun_positions.
type positionKey struct {
	triggerID string
	part      string
}

func (tx transaction) putPositions(positions []scheduler.PositionRecord) error {
	if len(positions) == 0 {
		return nil
	}
	var clearArgs, deleteArgs, upsertArgs []any
	clearedTriggers := map[string]bool{}
	writtenKeys := map[positionKey]bool{}
	for _, position := range slices.Backward(positions) {
		key := positionKey{triggerID: position.Trigger, part: position.Key}
		switch {
		case clearedTriggers[position.Trigger] || writtenKeys[key]:
			// A later record in the batch supersedes this one.
		case position.Key == "":
			clearedTriggers[position.Trigger] = true
			clearArgs = append(clearArgs, position.Trigger)
		case len(position.Data) == 0:
			writtenKeys[key] = true
			deleteArgs = append(deleteArgs, position.Trigger, position.Key)
		default:
			writtenKeys[key] = true
			upsertArgs = append(upsertArgs, position.Trigger, position.Key, position.Data)
		}
	}
	if err := tx.execChunked(clearPositionsStatement, clearArgs); err != nil {
		return err
	}
	if err := tx.execChunked(deletePositionsStatement, deleteArgs); err != nil {
		return err
	}
	return tx.execChunked(upsertPositionsStatement, upsertArgs)
}
