package scheduler

import (
	"context"
	"slices"

	"github.com/dagrun/dagrun/trigger"
)

// A storeSnapshot holds the records that a new leader reads from the Store.
type storeSnapshot struct {
	requests  []RequestRecord
	positions []PositionRecord
	openRuns  []RunRecord // newest first
	jobs      []JobRecord
}

// An initialState is a decoded storeSnapshot.
type initialState struct {
	requests  []pendingRequest
	positions map[string]trigger.Position // by trigger ID
	openRuns  []storedRun                 // in queue order
	jobs      []loadedJob
}

// readSnapshot retries each read until it succeeds, so it fails only when ctx is done.
//
// The reads are separate transactions, so their order matters. Requests are read
// first, so that the snapshot has every record that they refer to. Runs are read
// before jobs, so that if the job of a run is missing, it has been deleted.
func readSnapshot(ctx context.Context, store Store, reporter *reporter) (storeSnapshot, error) {
	var snapshot storeSnapshot
	reads := []func(context.Context) error{
		func(ctx context.Context) (err error) {
			snapshot.requests, err = store.Requests(ctx)
			return err
		},
		func(ctx context.Context) (err error) {
			snapshot.positions, err = store.Positions(ctx)
			return err
		},
		func(ctx context.Context) (err error) {
			snapshot.openRuns, err = readOpenRuns(ctx, store)
			return err
		},
		func(ctx context.Context) (err error) {
			snapshot.jobs, err = readAllJobs(ctx, store)
			return err
		},
	}
	for _, read := range reads {
		if err := reporter.retryWithBackoff(ctx, "load the leader's state", read); err != nil {
			return storeSnapshot{}, err
		}
	}
	return snapshot, nil
}

// decodeSnapshot decodes snapshot and loads its jobs into the job cache. It reports
// each record that cannot be decoded, and continues with the others.
func (t *leaderTerm) decodeSnapshot(snapshot storeSnapshot, reporter *reporter) initialState {
	positions, err := decodePositions(snapshot.positions)
	if err != nil {
		reporter.reportError(err)
	}
	state := initialState{positions: positions, jobs: make([]loadedJob, 0, len(snapshot.jobs))}
	for _, record := range snapshot.jobs {
		state.jobs = append(state.jobs, t.jobs.loadJob(record))
	}
	for _, record := range slices.Backward(snapshot.openRuns) {
		run, err := decodeRun(record)
		if err != nil {
			reporter.reportError(err)
			continue
		}
		state.openRuns = append(state.openRuns, run)
	}
	// The queue position of a repair depends on when it was requested, not on the
	// age of its run.
	slices.SortStableFunc(state.openRuns, func(a, b storedRun) int { return a.Queued.Compare(b.Queued) })
	state.requests = t.requests.decodeNewRequests(snapshot.requests)
	return state
}
