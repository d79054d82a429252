package scheduler

import (
	"context"
	"errors"
	"fmt"

	"github.com/dagrun/dagrun/dag"
)

// loadPageSize is the number of records per call when all of them are read.
const loadPageSize = 1000

// readJobRecord returns a job's record. An id that cannot be stored is ErrNotFound.
func readJobRecord(ctx context.Context, store Store, id dag.JobID) (JobRecord, error) {
	var record JobRecord
	err := ErrNotFound
	if isValidID(id) {
		record, err = store.Job(ctx, string(id))
	}
	if err != nil {
		return JobRecord{}, fmt.Errorf("job %.255q: %w", id, err)
	}
	return record, nil
}

// readRun returns a run's decoded summary and its journal. An id that cannot be
// stored is ErrNotFound.
func readRun(ctx context.Context, store Store, id string) (storedRun, runJournal, error) {
	var record RunRecord
	var journal runJournal
	err := ErrNotFound
	if isValidID(id) {
		record, journal, err = readRunRecord(ctx, store, id)
	}
	if err != nil {
		return storedRun{}, runJournal{}, fmt.Errorf("run %.255q: %w", id, err)
	}
	run, err := decodeRun(record)
	return run, journal, err
}

// readRunRecord returns a run's record and its journal. A corrupt journal is not an
// error here, since a retry would not fix it and the summary is still usable:
// runJournal.restoreRecord returns that error instead.
func readRunRecord(ctx context.Context, store Store, id string) (RunRecord, runJournal, error) {
	record, entries, err := store.Run(ctx, id)
	if errors.Is(err, dag.ErrBadRecord) {
		return record, runJournal{corruptionErr: err}, nil
	}
	return record, decodeJournal(entries), err
}

func readAllJobs(ctx context.Context, store Store) ([]JobRecord, error) {
	var jobs []JobRecord
	afterID := ""
	for {
		page, err := store.Jobs(ctx, afterID, loadPageSize)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, page...)
		if len(page) < loadPageSize {
			return jobs, nil
		}
		afterID = page[len(page)-1].ID
	}
}

// readOpenRuns returns all runs that have not ended, newest first.
func readOpenRuns(ctx context.Context, store Store) ([]RunRecord, error) {
	var runs []RunRecord
	query := RunQuery{Open: true, Limit: loadPageSize}
	for {
		page, err := store.Runs(ctx, query)
		if err != nil {
			return nil, err
		}
		runs = append(runs, page...)
		if len(page) < loadPageSize {
			return runs, nil
		}
		query.Before = page[len(page)-1].Seq
	}
}
