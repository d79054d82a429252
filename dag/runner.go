package dag

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A Runner runs jobs in this process, on an [Executor]. It can serve any number
// of runs at once. Do not modify or copy it after its first use.
type Runner struct {
	// Executor runs the tasks. It is required.
	Executor Executor

	// Limit is the maximum number of attempts in flight, over all runs of this
	// Runner. With 0 every task starts as soon as it is ready.
	Limit int

	// Observer, if set, gets each run's events one at a time, in order, and
	// after they have been saved. It may call the run's [Handle], except Wait.
	// One that falls far behind applies backpressure: no attempt starts until it
	// catches up. Different runs call it concurrently.
	Observer func(Event)

	// Save, if set, is called with each entry of the run's journal, in order, for
	// [Restore] to read. No attempt starts until all that it depends on has been
	// saved. If Save fails the run is suspended, and its error includes Save's.
	//
	// The context has the values of the run's, and is not canceled with it.
	Save func(context.Context, Entry) error

	// slots is a semaphore of size Limit, which all runs share.
	slots     chan struct{}
	slotsOnce sync.Once
	// eventBufferPool holds values of type *eventBuffers.
	eventBufferPool sync.Pool
}

// Run starts a run and waits for it: see [Runner.Start] and [Handle.Wait]. The
// Run is nil only if it could not be started.
func (r *Runner) Run(ctx context.Context, g *Graph, opts RunOptions) (*Run, error) {
	h, err := r.Start(ctx, g, opts)
	if err != nil {
		return nil, err
	}
	return h.Wait()
}

// Start starts a run, a partial run or a repair, or resumes one, and does not wait
// for it. When ctx is done the run is canceled, or suspended if the cause is
// [ErrSuspended]. Attempts get the values of ctx.
func (r *Runner) Start(ctx context.Context, g *Graph, opts RunOptions) (*Handle, error) {
	if r.Executor == nil {
		return nil, fmt.Errorf("%w: set Runner.Executor", ErrNoExecutor)
	}
	if r.Limit < 0 {
		return nil, fmt.Errorf("Runner.Limit is %d, must not be negative: use 0 for no limit", r.Limit)
	}
	if opts.ID == "" {
		opts.ID = generateRunID()
	}
	h := &Handle{runner: r, ctx: ctx, detachedCtx: ctx, done: make(chan struct{})}
	now := time.Now()
	if err := h.machine.initMachine(g, &opts, now); err != nil {
		return nil, err
	}
	if checker, ok := r.Executor.(Checker); ok {
		if err := h.machine.Check(checker); err != nil {
			return nil, err
		}
	}
	h.clock = runClock{origin: now, start: h.machine.getTime()}
	h.progress.L = &h.mu
	h.active.initEntries()
	h.attempts.batchSize = min(g.Len(), maxAttemptBatchSize)
	if r.Limit > 0 {
		r.slotsOnce.Do(func() { r.slots = make(chan struct{}, r.Limit) })
		h.slots = r.slots
		h.machineDone = make(chan struct{})
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	if r.Observer != nil {
		h.machine.KeepEvents()
		h.borrowEventBuffersLocked()
	}
	if ctx.Done() != nil {
		h.detachedCtx = context.WithoutCancel(ctx)
		h.stopWatchingCtx = context.AfterFunc(ctx, h.sendTick)
	}
	h.advanceTimeLocked(h.clock.start)
	h.dispatchLocked()
	return h, nil
}
