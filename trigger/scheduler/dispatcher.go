package scheduler

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler/internal/runqueue"
)

// A dispatcher owns the leader's state of all jobs and open runs. The run queue
// decides which runs start, and the dispatcher applies those decisions: it adds
// the writes, sets the expiry timers and starts the goroutines.
//
// Each state change and its write happen in one critical section of mu, so writes
// are committed in the order of the changes. Whatever depends on a write being
// durable waits for its commit without holding mu.
//
// Only the dispatcher*.go files use the fields of dispatcher, jobState and runState.
type dispatcher struct {
	dispatcherConfig

	workers sync.WaitGroup // the goroutines that execute runs and publish their ends
	drained notifier       // notified when the last active run ends

	// mu guards the following fields, each jobState and runState, and the
	// triggerManager's state. It is acquired before the writer's mutex.
	mu    sync.Mutex
	jobs  map[dag.JobID]*jobState
	queue *runqueue.Queue[*runState]
}

// A dispatcherConfig holds the dependencies of a dispatcher. The contexts are those
// of leaderTerm.
type dispatcherConfig struct {
	admissionCtx context.Context
	runCtx       context.Context
	writer       *batchWriter
	triggers     *triggerManager
	supervisor   *runSupervisor
	waiters      *waiterRegistry
	reporter     *reporter
}

func newDispatcher(config dispatcherConfig) *dispatcher {
	return &dispatcher{
		dispatcherConfig: config,
		drained:          newNotifier(),
		jobs:             map[dag.JobID]*jobState{},
		queue:            runqueue.New[*runState](),
	}
}

// restoreState starts the triggers, and takes over the previous leader's runs.
func (d *dispatcher) restoreState(state initialState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.triggers.setUnclaimedPositionsLocked(state.positions)
	for _, job := range state.jobs {
		d.putJobLocked(job)
	}
	// An unclaimed position may belong to a failed job, which can load later.
	hasFailedJob := slices.ContainsFunc(state.jobs, func(job loadedJob) bool { return !job.compiled.isUsable() })
	if !hasFailedJob {
		d.triggers.deleteUnclaimedPositionsLocked()
	}
	d.restoreRunsLocked(state.openRuns, state.requests)
}

// restoreRunsLocked resumes the active runs and enqueues the others. It applies all
// cancellations before it enqueues any run, so that a canceled run is not admitted.
func (d *dispatcher) restoreRunsLocked(openRuns []storedRun, requests []pendingRequest) {
	runs := make([]*runState, 0, len(openRuns))
	for _, stored := range openRuns {
		runs = append(runs, d.trackRunLocked(stored, nil))
	}
	for _, run := range runs {
		if run.stored.State == dag.Running {
			d.queue.Activate(run.queueEntry)
			d.startRunLocked(run)
		}
	}
	for _, request := range requests {
		d.applyRequestLocked(request)
	}
	for _, run := range runs {
		if run.job.isDeleted || d.isOrphanLocked(run) {
			d.cancelLocked(run, entireRunKey)
		}
	}
	for _, run := range runs {
		if run.stored.State == dag.Queued {
			d.enqueueRunLocked(run)
		}
	}
}

// applyRequest completes a request whose job or run the dispatcher has received.
func (d *dispatcher) applyRequest(request pendingRequest) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.applyRequestLocked(request)
}

func (d *dispatcher) applyRequestLocked(request pendingRequest) {
	run, isTracked := d.queue.Lookup(request.RunID)
	if request.IsCancel && isTracked && run.stored.Repair == request.Repair && !run.stored.State.Ended() {
		// The request stays in the Store until the run ends, in case this leader
		// crashes before the engine has saved the cancellation.
		run.cancelRequestIDs = append(run.cancelRequestIDs, request.id)
		d.cancelLocked(run, request.TaskKey)
		return
	}
	d.writer.Add(func(batch *Batch) { batch.Done = append(batch.Done, request.id) })
}

// drainRuns waits until no run is active, timeout has elapsed or runCtx is done.
func (d *dispatcher) drainRuns(timeout time.Duration) {
	timedOut := time.After(timeout)
	for d.hasActiveRuns() {
		select {
		case <-d.drained:
		case <-timedOut:
			return
		case <-d.runCtx.Done():
			return
		}
	}
}

func (d *dispatcher) hasActiveRuns() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.queue.CountActive() > 0
}

// stopDispatching calls cancelRunCtx under mu, so that no run starts after it has
// returned, and stops the expiry timers.
func (d *dispatcher) stopDispatching(cancelRunCtx func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	cancelRunCtx()
	for run := range d.queue.ListValues() {
		run.stopExpiryTimerLocked()
	}
}

// waitForWorkers waits for the goroutines of all runs. Call it after stopDispatching.
func (d *dispatcher) waitForWorkers() { d.workers.Wait() }
