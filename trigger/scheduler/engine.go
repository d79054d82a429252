package scheduler

import (
	"context"

	"github.com/dagrun/dagrun/dag"
)

// An Engine executes the runs that the scheduler admits. The default one is a
// [dag.Runner] on [Config.Executor].
type Engine interface {
	// Start starts or resumes a run or a repair: a new leader calls it for each
	// run that was active. An engine that stores runs elsewhere should attach to
	// the one with this run ID and repair ID, if it exists.
	//
	// When ctx is done, this replica is leaving the run to the next leader, and
	// the engine must not cancel it. The cause of ctx is [dag.ErrSuspended].
	//
	// An error marked [dag.Permanent] fails the run. After any other error, Start
	// is retried with exponential backoff.
	Start(ctx context.Context, l Launch) (Execution, error)
}

// A Launch describes a run for an [Engine] to start.
type Launch struct {
	Graph *dag.Graph
	// Options has the run's ID, and a Jobs function that looks up the scheduler's
	// jobs. It has Resume if Save has been called for this run or repair.
	Options dag.RunOptions
	// Repair is the ID of the repair, or 0.
	Repair int
	// ParentRunID is "" unless this is a child run.
	ParentRunID string

	// Save commits an entry of the run's journal, and fails only if this replica
	// is no longer the leader. Calls must not overlap. An engine that stores its
	// own state need not call it, but then the run has no record until it ends.
	Save func(context.Context, dag.Entry) error
	// Observer receives the run's events, in order. It is nil if [Config.Observer]
	// is nil. The scheduler itself emits the run's [dag.EventRunEnded].
	Observer func(dag.Event)
}

// An Execution is a run in progress. [*dag.Handle] implements it.
type Execution interface {
	// Wait returns the record once the run has ended. It also returns soon after
	// the context of Start is done, or if the connection to the run is lost, with
	// a record that is nil or has not ended. Only then is the error used, and it
	// is handled like an error from Start.
	Wait() (*dag.Run, error)
	// Cancel and CancelTask do not wait. They may be called repeatedly, or after
	// the run has ended. A CancelTask that fails is retried, unless the error is
	// [dag.ErrStale] or [dag.ErrUnknownTask].
	Cancel()
	CancelTask(key string) error
}
