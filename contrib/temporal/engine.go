package temporal

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

const (
	cancelRetryInterval = time.Second

	firstSnapshotDelay  = time.Second
	minSnapshotInterval = 5 * time.Second
	maxSnapshotInterval = time.Minute
	// snapshotIntervalFactor is the ratio of the interval between snapshots to the
	// duration of the last one.
	snapshotIntervalFactor = 20
)

// Engine returns a [scheduler.Config.Engine] that executes runs on Temporal. The runs
// continue while no scheduler is running, and the next leader attaches to them.
//
// The scheduler's copy of the record of a run in progress is a few seconds old. Its
// observer receives only the end of a run; the other events go to [Worker.Observer].
func (r Runner) Engine() scheduler.Engine { return schedulerEngine{runner: r} }

// A schedulerEngine implements [scheduler.Engine].
type schedulerEngine struct{ runner Runner }

func (e schedulerEngine) Start(ctx context.Context, launch scheduler.Launch) (scheduler.Execution, error) {
	if err := e.runner.validateFields(); err != nil {
		return nil, dag.Permanent(err)
	}
	// Check for an existing workflow first, because Runner.Start could reject a run
	// that is in progress: its record has grown, or a child job has changed.
	handle := e.runner.newHandle(launch.Options.ID, launch.Repair)
	_, err := isWorkflowClosed(ctx, handle.client, handle.WorkflowID())
	if isNotFound(err) {
		_, err = e.runner.Start(ctx, launch.Graph, launch.Options)
	}
	if err != nil && !errors.Is(err, ErrAlreadyStarted) {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	return &engineExecution{
		ctx:             ctx,
		cancelCtx:       cancel,
		handle:          handle,
		saveEntry:       launch.Save,
		cancelRequested: make(chan struct{}, 1),
	}, nil
}

// An engineExecution implements [scheduler.Execution].
type engineExecution struct {
	ctx             context.Context // canceled when Wait returns
	cancelCtx       context.CancelFunc
	handle          *Handle
	saveEntry       func(context.Context, dag.Entry) error
	cancelRequested chan struct{}
}

func (e *engineExecution) Wait() (*dag.Run, error) {
	var wg sync.WaitGroup
	defer wg.Wait()
	defer e.cancelCtx()
	wg.Go(e.forwardCancel)
	wg.Go(e.saveSnapshots)
	return e.handle.Wait(e.ctx)
}

func (e *engineExecution) CancelTask(key string) error { return e.handle.CancelTask(e.ctx, key) }

func (e *engineExecution) Cancel() {
	select {
	case e.cancelRequested <- struct{}{}:
	default:
	}
}

// forwardCancel waits for a call of Cancel, and cancels the workflow. It retries until
// it succeeds, because the scheduler calls Cancel only once.
func (e *engineExecution) forwardCancel() {
	select {
	case <-e.ctx.Done():
		return
	case <-e.cancelRequested:
	}
	for e.handle.Cancel(e.ctx) != nil {
		if !sleepContext(e.ctx, cancelRetryInterval) {
			return
		}
	}
}

// saveSnapshots periodically copies the record to the scheduler's Store, so that GetRun
// returns it. A large record is copied less often, to limit the load on the workflow.
func (e *engineExecution) saveSnapshots() {
	var savedData []byte
	delay := firstSnapshotDelay
	for sleepContext(e.ctx, delay) {
		start := time.Now()
		run, err := e.handle.Snapshot(e.ctx)
		delay = min(max(minSnapshotInterval, snapshotIntervalFactor*time.Since(start)), maxSnapshotInterval)
		if err != nil {
			continue // Wait reports an unreachable server
		}
		data, err := run.MarshalJSON()
		if err != nil || bytes.Equal(data, savedData) {
			continue
		}
		entry := dag.Entry{RunID: run.ID(), Data: data, Whole: true, State: run.State()}
		if err := e.saveEntry(e.ctx, entry); err == nil {
			savedData = data
		}
	}
}
