package dag

import (
	"context"
	"time"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// attemptContext is the context of an Attempt under a Runner. A cancelable context
// costs more than all else that a Runner does for a task, so it is created lazily.
//
// It has the values of the run's context, but only a [Stop] or its deadline cancels
// it. So its cause is always one of this package's errors, and agrees with the record.
type attemptContext Attempt

func (c *attemptContext) ensureContext() context.Context {
	attempt := (*Attempt)(c)
	state := attempt.lockState()
	defer state.mu.Unlock()
	if state.ctx != nil {
		return state.ctx
	}
	h := attempt.handle
	state.ctx, state.cancel = context.WithCancelCause(h.detachedCtx)
	switch extra := state.extra; {
	case extra != nil && extra.stopCause != nil:
		state.cancel(extra.stopCause)
	case state.isClosed:
		state.cancel(nil)
	case extra != nil && extra.deadline != 0:
		state.ctx, extra.cancelDeadline = context.WithDeadlineCause(state.ctx, h.clock.toSystemTime(extra.deadline), ErrTimedOut)
	}
	return state.ctx
}

func (c *attemptContext) Done() <-chan struct{} { return c.ensureContext().Done() }
func (c *attemptContext) Value(key any) any     { return c.ensureContext().Value(key) }

func (c *attemptContext) Deadline() (time.Time, bool) {
	if c.state.Load() == nil { // setDeadline would have allocated it
		return time.Time{}, false
	}
	return c.ensureContext().Deadline()
}

func (c *attemptContext) Err() error {
	if c.state.Load() == nil { // cancelContext would have allocated it
		return nil
	}
	return c.ensureContext().Err()
}

// setDeadline must be called before the executor is.
func (a *Attempt) setDeadline(deadline unixtime.Nanos) {
	state := a.lockState()
	defer state.mu.Unlock()
	state.ensureExtraLocked().deadline = deadline
}

// cancelContext takes the cause of a [Stop].
func (a *Attempt) cancelContext(cause error) {
	state := a.lockState()
	defer state.mu.Unlock()
	extra := state.ensureExtraLocked()
	isTimeout := cause == ErrTimedOut //nolint:errorlint // the Machine does not wrap it
	if isTimeout && extra.deadline != 0 && extra.deadline <= a.handle.clock.getTime() {
		return // the deadline cancels the context, with DeadlineExceeded as callers expect
	}
	if state.cancel != nil {
		state.cancel(cause)
	} else if extra.stopCause == nil {
		extra.stopCause = cause
	}
}
