package dag

import (
	"context"
	"sync"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// attemptState is the mutable part of an [Attempt]. mu guards it, and may be locked
// while Handle.mu is held.
type attemptState struct {
	mu        sync.Mutex
	isClosed  bool // the executor has returned
	isResumed bool

	ctx    context.Context
	cancel context.CancelCauseFunc
	// extra is separate so that an attempt that only uses its context stays small.
	extra *attemptExtra
}

type attemptExtra struct {
	spec       *AttemptSpec
	output     *attemptOutput
	checkpoint []byte

	deadline       unixtime.Nanos
	cancelDeadline context.CancelFunc
	// stopCause is that of a stop that was requested before ctx was created.
	stopCause error
}

func (s *attemptState) ensureExtraLocked() *attemptExtra {
	if s.extra == nil {
		s.extra = new(attemptExtra)
	}
	return s.extra
}

// closedSentinel marks an attempt that returned without ever needing a state.
var closedSentinel = new(attemptState)

// lockState returns the attempt's state with its mutex locked.
func (a *Attempt) lockState() *attemptState {
	for {
		state := a.state.Load()
		if state != nil && state != closedSentinel {
			state.mu.Lock()
			return state
		}
		a.state.CompareAndSwap(state, &attemptState{isClosed: state == closedSentinel})
	}
}

// closeAttempt is called when the executor has returned. It cancels the attempt's
// context, and returns the output that was set.
func (a *Attempt) closeAttempt() *attemptOutput {
	if a.state.CompareAndSwap(nil, closedSentinel) {
		return nil
	}
	state := a.lockState()
	defer state.mu.Unlock()
	state.isClosed = true
	if state.cancel != nil {
		state.cancel(nil)
	}
	if state.extra == nil {
		return nil
	}
	if state.extra.cancelDeadline != nil {
		state.extra.cancelDeadline()
	}
	return state.extra.output
}
