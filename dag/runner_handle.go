package dag

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// A Handle controls a run that a [Runner] has started. Its methods are safe for
// concurrent use.
type Handle struct {
	// These are constant once Runner.Start has returned.
	runner          *Runner
	ctx             context.Context
	detachedCtx     context.Context // ctx without its cancellation
	stopWatchingCtx func() bool     // nil if ctx cannot be canceled
	clock           runClock
	slots           chan struct{} // Runner.slots, or nil for no limit
	machineDone     chan struct{} // closed when the Machine is done; nil if slots is
	done            chan struct{}

	// mu guards the remaining fields.
	mu sync.Mutex
	// progress is broadcast when a save has ended, or a batch of events is taken.
	progress sync.Cond
	machine  Machine

	isCtxHandled  bool // the cancellation of ctx has been applied
	isMachineDone bool
	isClosed      bool // done is closed

	// goroutineCount counts the run's goroutines, except those that are blocked in an
	// abandoned attempt.
	goroutineCount int
	// hasStandbyWorker reports that a worker is starting, or is waiting to take the
	// next ready attempt.
	hasStandbyWorker bool
	attempts         attemptAllocator
	active           activeAttempts

	timer    *time.Timer
	wakeTime unixtime.Nanos // when timer fires

	journal journalWriter
	events  eventDispatcher
}

// A runClock is the monotonic clock of a run. It reads start at the system time
// origin. The two differ only if the run's record has a time later than origin.
type runClock struct {
	origin time.Time
	start  unixtime.Nanos
}

func (c *runClock) getTime() unixtime.Nanos { return c.start + unixtime.Nanos(time.Since(c.origin)) }

func (c *runClock) toSystemTime(t unixtime.Nanos) time.Time {
	return c.origin.Add(time.Duration(t - c.start))
}

// ID returns the run's ID.
func (h *Handle) ID() string { return h.machine.getRunID() }

// Done returns a channel that is closed when [Handle.Wait] would not block.
func (h *Handle) Done() <-chan struct{} { return h.done }

// Wait waits until the run has ended or is suspended, and returns its record.
// By then every event has been delivered, and the run's goroutines have exited,
// except those in abandoned attempts.
//
// The error is that of [Run.Err], or [ErrSuspended] for a run that can be
// resumed. It also includes a failure of Save, or a panic in the observer.
func (h *Handle) Wait() (*Run, error) {
	<-h.done
	run := h.machine.Run()
	err := ErrSuspended
	if run.Ended() {
		err = run.Err()
	}
	if h.journal.err != nil || h.events.err != nil {
		err = errors.Join(h.journal.err, h.events.err, err)
	}
	return run, err
}

// Snapshot returns the current record. It takes time in proportion to the size of
// the job.
func (h *Handle) Snapshot() *Run {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.machine.Run()
}

// CancelTask cancels one task, with no retry. The run continues. The error
// is [ErrUnknownTask], or [ErrStale] if the task has ended or is stopping.
func (h *Handle) CancelTask(key string) error {
	return h.applyInput(func() error { return h.machine.cancelTask(key) })
}

// Cancel stops the attempts in flight and starts no more. It does not wait.
func (h *Handle) Cancel() {
	_ = h.applyInput(func() error { return h.machine.cancelRun(nil) }) // a second call is harmless
}

// Suspend is a graceful shutdown of the run, which [RunOptions.Resume] can continue.
// Attempts in flight are stopped with [ErrSuspended], and start again on resume
// unless they return nil. It does not wait.
func (h *Handle) Suspend() {
	_ = h.applyInput(h.machine.suspendRun) // a second call is harmless
}

func (h *Handle) sendTick() { _ = h.applyInput(func() error { return nil }) }

// applyInput gives the Machine an input from outside the workers.
func (h *Handle) applyInput(input func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isMachineDone {
		return input() // which the Machine rejects, without a change
	}
	h.advanceTimeLocked(h.clock.getTime())
	defer h.dispatchLocked()
	return input()
}

// advanceTimeLocked advances the Machine's clock. It also checks h.ctx, so that no
// attempt starts between its cancellation and the call from context.AfterFunc.
func (h *Handle) advanceTimeLocked(now unixtime.Nanos) {
	h.machine.advanceTime(now)
	if h.stopWatchingCtx == nil || h.isCtxHandled || h.ctx.Err() == nil {
		return
	}
	h.isCtxHandled = true
	// The Machine rejects these inputs only if the run is already stopping.
	switch cause := context.Cause(h.ctx); {
	case errors.Is(cause, ErrSuspended):
		_ = h.machine.suspendRun()
	case errors.Is(cause, h.ctx.Err()):
		_ = h.machine.cancelRun(cause)
	default:
		_ = h.machine.cancelRun(&summaryError{message: cause.Error(), errs: []error{cause, h.ctx.Err()}})
	}
}

// dispatchLocked executes the Machine's output. It must be called after every input,
// before h.mu is unlocked.
func (h *Handle) dispatchLocked() {
	if h.machine.hasStops() {
		h.stopAttemptsLocked()
	}
	if wakeTime := h.machine.getWakeTime(); wakeTime != h.wakeTime {
		h.resetTimerLocked(wakeTime)
	}
	if h.runner.Save != nil {
		h.flushJournalLocked()
	}
	if h.runner.Observer != nil {
		h.flushEventsLocked()
	}
	if h.machine.isDone() {
		h.closeWhenIdleLocked()
	} else if !h.hasStandbyWorker && h.machine.hasReadyAttempt() {
		h.hasStandbyWorker = true
		h.goroutineCount++
		go h.runStandbyWorker()
	}
}

// resetTimerLocked does not postpone a timer that is set too early. A tick with no
// effect is cheaper than a reset at the end of every attempt that has a timeout.
func (h *Handle) resetTimerLocked(wakeTime unixtime.Nanos) {
	isEarlierTickPending := h.machine.getTime() < h.wakeTime && h.wakeTime < wakeTime
	if wakeTime == 0 || isEarlierTickPending {
		return
	}
	h.wakeTime = wakeTime
	delay := time.Duration(wakeTime - h.clock.getTime())
	if h.timer == nil {
		h.timer = time.AfterFunc(delay, h.sendTick)
	} else {
		h.timer.Reset(delay)
	}
}

// closeWhenIdleLocked is called once the Machine is done, and again as each goroutine
// exits. The last call releases the run's resources and unblocks Wait.
func (h *Handle) closeWhenIdleLocked() {
	if !h.isMachineDone && h.machineDone != nil {
		close(h.machineDone)
	}
	h.isMachineDone = true
	if h.goroutineCount > 0 || h.isClosed {
		return
	}
	h.isClosed = true
	if h.timer != nil {
		h.timer.Stop()
	}
	if h.stopWatchingCtx != nil {
		h.stopWatchingCtx()
	}
	if h.runner.Observer != nil {
		h.returnEventBuffersLocked()
	}
	close(h.done)
}
