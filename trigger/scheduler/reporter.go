package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/internal/backoff"
)

// retryBackoff applies to the leader's calls of the Store and the Engine.
var retryBackoff = backoff.Policy{InitialDelay: 50 * time.Millisecond, MaxDelay: 5 * time.Second}

// A reporter delivers errors and events to the application's callbacks.
type reporter struct {
	onError  func(error)     // may be nil
	observer func(dag.Event) // may be nil
}

func (r *reporter) reportError(err error) {
	if r.onError != nil {
		r.onError(err)
	}
}

func (r *reporter) hasObserver() bool { return r.observer != nil }

// emitEvent calls the observer. It recovers a panic, which must not crash the leader.
func (r *reporter) emitEvent(event dag.Event) {
	defer func() {
		if value := recover(); value != nil {
			r.reportError(fmt.Errorf("run %s: Config.Observer panicked: %v", event.RunID, value))
		}
	}()
	if r.hasObserver() {
		r.observer(event)
	}
}

// retryWithBackoff calls operation until it succeeds, and reports each error with
// description as its prefix. It fails only when ctx is done, with ctx's cause.
func (r *reporter) retryWithBackoff(ctx context.Context, description string, operation func(context.Context) error) error {
	return retryBackoff.Retry(ctx, operation, func(err error) {
		r.reportError(fmt.Errorf("%s: %w", description, err))
	})
}
