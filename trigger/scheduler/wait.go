package scheduler

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// Wait blocks until a run has ended, and returns it with the error of [Run.Err].
// The Run is nil if there is no such run, or if ctx is done first, which does not
// cancel the run. Errors from the Store are retried.
func (s *Scheduler) Wait(ctx context.Context, id string) (*Run, error) {
	notifications := s.waiters.addWaiter(id)
	defer s.waiters.removeWaiter(id, notifications)

	// fallback is an end that was notified without a record. The Store may have one
	// from before a repair, so fallback is returned only if the Store cannot be read.
	var fallback *Run
	for {
		stored, journal, err := s.pollRun(ctx, id)
		switch {
		case err == nil && stored.State.Ended():
			run, err := restoreRun(stored.RunInfo, journal, s.getJobCache().getGraph(stored.JobID))
			if err != nil {
				return nil, err
			}
			return run, run.Err()
		case err != nil && fallback != nil:
			return fallback, fallback.Err()
		case errors.Is(err, ErrNotFound) && len(notifications) == 0, errors.Is(err, dag.ErrBadRecord):
			return nil, err
		}

		select {
		case ended := <-notifications:
			switch {
			case ended.version <= stored.version:
				fallback = nil // that end preceded a repair, which is still open
			case ended.run.Record == nil:
				fallback = &ended.run
			default:
				return &ended.run, ended.run.Err()
			}
		case <-time.After(s.config.PollInterval):
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), err)
		}
	}
}

// pollRun is readRun, except that the leader returns an open run from memory and
// without its journal, which avoids reading the journal at every poll.
func (s *Scheduler) pollRun(ctx context.Context, id string) (storedRun, runJournal, error) {
	if term := s.term.Load(); term != nil {
		if run, isOpen := term.dispatcher.getOpenRun(id); isOpen {
			return run, runJournal{}, nil
		}
	}
	return readRun(ctx, s.store, id)
}

// An endedRun is the leader's notification to the Wait calls in its own process. It
// includes the run, which a Store with a short history may already have deleted.
type endedRun struct {
	run     Run
	version int64 // of the RunRecord that ended the run
}

// A waiterRegistry holds a channel for each Wait call in progress. The zero value
// is ready to use.
type waiterRegistry struct {
	mu      sync.Mutex
	byRunID map[string][]chan endedRun
}

func (r *waiterRegistry) addWaiter(runID string) chan endedRun {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byRunID == nil {
		r.byRunID = map[string][]chan endedRun{}
	}
	waiter := make(chan endedRun, 1)
	r.byRunID[runID] = append(r.byRunID[runID], waiter)
	return waiter
}

func (r *waiterRegistry) removeWaiter(runID string, waiter chan endedRun) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byRunID[runID] = slices.DeleteFunc(r.byRunID[runID], func(other chan endedRun) bool { return other == waiter })
	if len(r.byRunID[runID]) == 0 {
		delete(r.byRunID, runID)
	}
}

func (r *waiterRegistry) notifyWaiters(ended endedRun) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, waiter := range r.byRunID[ended.run.ID] {
		select {
		case waiter <- ended:
		default: // the waiter has an earlier notification pending, after which it reads the Store
		}
	}
}
