package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/dagrun/dagrun/trigger/internal/backoff"
)

// ErrHeld is the error with which [Watcher.Accept] defers a firing. The Watcher
// retries the firing, and does not call [Watcher.OnError].
var ErrHeld = errors.New("the firing is held")

// pollBackoff is the delay of a poll after an error.
var pollBackoff = backoff.Policy{InitialDelay: time.Second, MaxDelay: time.Minute}

// maxTimerDuration splits a long wait into several timers. A timer ignores changes
// of the wall clock, and may not advance while the machine is suspended.
const maxTimerDuration = 10 * time.Minute

// A Watcher polls one trigger, and passes its steps to the application.
type Watcher struct {
	// Trigger is required.
	Trigger Trigger
	// Position is the stored position, or nil for a new trigger. Run updates it.
	Position Position

	// Accept is called for each step that fires or changes the position. It should
	// store the changes and the run in one transaction. If it returns an error,
	// Position is unchanged, so the firing is retried. It is required.
	Accept func(context.Context, Step) error

	// State, if set, is called before each poll. A send on Changed, which should
	// have a buffer of one, signals that the result of State has changed.
	State   func() JobState
	Changed <-chan struct{}

	// OnError, if set, is called with each error or panic from Trigger, and each
	// error from Accept. The next poll is delayed by exponential backoff: by as
	// long as the errors have lasted, at least a second and at most a minute.
	OnError func(error)
}

// Run polls until ctx is done, and then returns nil. It returns an error only if
// a required field is not set.
func (w *Watcher) Run(ctx context.Context) error {
	if w.Trigger == nil {
		return errors.New("Watcher.Trigger is nil, must be set")
	}
	if w.Accept == nil {
		return errors.New("Watcher.Accept is nil, must be set")
	}
	if w.Position == nil {
		w.Position = Position{}
	}
	// The backoff depends on elapsed time, not on a count of errors. Otherwise a few
	// sends on Changed while a directory is missing would raise it to the maximum.
	var failingSince time.Time
	for ctx.Err() == nil {
		step, err := w.pollAndApply(ctx)
		if err == nil {
			failingSince = time.Time{}
			w.waitForNextPoll(ctx, step.Next, step.Wake)
			continue
		}
		if w.OnError != nil && ctx.Err() == nil && !errors.Is(err, ErrHeld) {
			w.OnError(err)
		}
		now := time.Now()
		failingSince = cmp.Or(failingSince, now)
		delay := pollBackoff.ComputeDelayFromElapsed(now.Sub(failingSince))
		w.waitForNextPoll(ctx, now.Add(delay), nil)
	}
	return nil
}

// pollAndApply polls once, and updates w.Position if w.Accept accepts the step.
func (w *Watcher) pollAndApply(ctx context.Context) (Step, error) {
	var job JobState
	if w.State != nil {
		job = w.State()
	}
	step, pollErr := w.pollWithRecover(ctx, job)
	if step.Firing == nil && len(step.Changes) == 0 {
		return step, pollErr
	}
	if step.Firing != nil && job.Paused {
		return step, ErrHeld
	}
	if err := w.Accept(ctx, step); err != nil {
		return step, err
	}
	w.Position.Apply(step.Changes)
	return step, pollErr
}

func (w *Watcher) pollWithRecover(ctx context.Context, job JobState) (_ Step, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return w.Trigger.Poll(ctx, w.Position, job)
}

// waitForNextPoll blocks until deadline, a receive from wake or w.Changed, or the
// end of ctx. A zero deadline never expires.
func (w *Watcher) waitForNextPoll(ctx context.Context, deadline time.Time, wake <-chan struct{}) {
	for {
		var timer <-chan time.Time
		if !deadline.IsZero() {
			timer = time.After(min(time.Until(deadline), maxTimerDuration))
		}
		select {
		case <-timer:
			if time.Now().Before(deadline) {
				continue
			}
		case <-wake:
		case <-w.Changed:
		case <-ctx.Done():
		}
		return
	}
}
