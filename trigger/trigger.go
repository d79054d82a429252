// Package trigger decides when a job should run: on a schedule, at an interval,
// when files arrive, when tables change, continuously, or by a custom rule of
// the application.
//
// A [Trigger] is stateless. All that it needs between polls is in its [Position],
// which the application stores, and which changes only when the application
// accepts a [Step]. An application that stores a step's changes in the same
// transaction as the run that it starts therefore handles each firing exactly once.
//
// [ForJob] builds the triggers that a job's settings specify, and a [Watcher]
// drives one trigger. Package scheduler does both for any number of jobs.
package trigger

import (
	"context"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A Trigger decides when a run should start.
type Trigger interface {
	// Poll checks the trigger's source once and returns the resulting step. It
	// must not block waiting for an event, and must not modify or retain pos. It
	// may be called at any time, but never concurrently for one position.
	//
	// A step that is returned with an error is still applied, but the next poll
	// is delayed by exponential backoff.
	Poll(ctx context.Context, pos Position, job JobState) (Step, error)
}

// Func adapts a function to the [Trigger] interface.
type Func func(ctx context.Context, pos Position, job JobState) (Step, error)

// Poll calls f.
func (f Func) Poll(ctx context.Context, pos Position, job JobState) (Step, error) {
	return f(ctx, pos, job)
}

// JobState is the state of a trigger's job at the time of a poll. The zero value
// suits an application that starts every run immediately.
type JobState struct {
	// Paused indicates that no firing will be accepted.
	Paused bool
	// Since is when the trigger was created or last resumed, or zero if that is
	// unknown. Scheduled times before it are not caught up, and files modified
	// after it count as new even in the first scan.
	Since time.Time

	// Active indicates that a run is in progress or queued.
	Active bool
	// AtCapacity indicates that another run could not start immediately.
	AtCapacity bool

	// LastEnd is when the latest run ended, or zero if the application has
	// observed none. LastFailed indicates that this run failed.
	LastEnd    time.Time
	LastFailed bool
}

// A Step is the result of a poll. The application accepts or rejects it atomically.
type Step struct {
	// Firing, if not nil, requests a run.
	Firing *Firing
	// Changes has the entries of the position that change. An empty value
	// deletes the entry.
	Changes Position

	// The next poll occurs at Next, when a receive from Wake succeeds, or when the
	// job's state changes, whichever is first. Both fields are optional.
	Next time.Time
	Wake <-chan struct{}
}

// A Firing requests one run.
type Firing struct {
	// Info describes the cause of the run to its tasks.
	Info dag.TriggerInfo
	// Parameters override the job's defaults.
	Parameters map[string]string
	// Hold specifies that if the run cannot start immediately, the application
	// should reject the step with [ErrHeld] instead of queuing or skipping the run.
	Hold bool
}
