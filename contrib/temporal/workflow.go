package temporal

import (
	"errors"
	"fmt"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// unlimitedDuration is used where Temporal requires a duration and there is no limit.
const unlimitedDuration = 10 * 365 * 24 * time.Hour

// A workflowDriver is the state of one execution of the run workflow. It passes inputs
// to the Machine, and the Machine's outputs to batch workflows.
//
// Its methods must be deterministic: no command may depend on the iteration order of a
// map or on a compressed size. Workflow coroutines never run in parallel, so it needs
// no mutex.
type workflowDriver struct {
	Worker
	runSettings
	dispatchState

	ctx           workflow.Context // never canceled
	reportChannel workflow.ReceiveChannel
	childJobs     map[dag.JobID]dag.Job

	machine        *dag.Machine
	rejectionErr   error // set if loadMachine failed
	isLoaded       bool  // loadMachine has succeeded, so machine accepts inputs
	suppressEvents bool  // the Machine is repeating events that were already delivered

	// isRunDone and wakeTime are from the Machine's latest dag.Output.
	isRunDone bool
	wakeTime  time.Time

	// wakeRequested is set by other coroutines to make runEventLoop iterate.
	wakeRequested bool

	timer         workflow.Future // nil if no timer is set
	timerDeadline time.Time
	cancelTimer   workflow.CancelFunc

	// initialHistoryBytes is the size of the history when loadMachine returned.
	initialHistoryBytes int
	// hasWoken is true once runEventLoop has waited and resumed. An execution does not
	// continue as new before that, which guarantees progress.
	hasWoken bool
	// nextRunSpec is set by continueAsNew, for the next execution to query.
	nextRunSpec *runSpec

	// resourceCache holds encoded multi-page resources by digest.
	resourceCache map[string][]byte
}

// driveRunWorkflow is the run workflow. It returns the record of a successful run.
func (w Worker) driveRunWorkflow(cancelableCtx workflow.Context, input runInput) (payload, error) {
	ctx, _ := workflow.NewDisconnectedContext(cancelableCtx)
	d := &workflowDriver{
		Worker:        w,
		runSettings:   input.runSettings,
		dispatchState: newDispatchState(),
		ctx:           ctx,
		reportChannel: workflow.GetSignalChannel(ctx, reportSignalName),
		resourceCache: map[string][]byte{},
	}
	err := errors.Join(
		workflow.SetQueryHandler(ctx, readQueryName, d.handleReadQuery),
		workflow.SetUpdateHandler(ctx, cancelTaskUpdateName, d.handleCancelTaskUpdate),
		workflow.SetUpdateHandler(ctx, claimUpdateName, d.handleClaimUpdate),
	)
	if err != nil {
		return payload{}, err
	}
	if err := d.loadMachine(input.Spec); err != nil {
		d.rejectionErr = sdk.NewNonRetryableApplicationError(err.Error(), errorTypeRejected, nil)
		return payload{}, d.rejectionErr
	}
	return d.runEventLoop(cancelableCtx)
}

// runEventLoop drives the Machine until the run ends or the execution continues as new.
// It cancels the run when cancelableCtx is canceled.
func (d *workflowDriver) runEventLoop(cancelableCtx workflow.Context) (payload, error) {
	isCancelApplied := false
	isCancelPending := func() bool { return !isCancelApplied && cancelableCtx.Err() != nil }
	for {
		d.wakeRequested = false
		d.applyReports()
		if isCancelPending() {
			isCancelApplied = true
			withoutDeadlockDetection(d.ctx, func() {
				_ = d.stepMachine(dag.Input{Kind: dag.InputCancel}) // rejected if the run has ended
			})
		}
		isHistoryFull := d.isHistoryFull()
		if !isHistoryFull {
			d.dispatchReadyAttempts()
		}
		d.sendStopSignals()
		if d.unconfirmedCommandCount == 0 && workflow.AllHandlersFinished(d.ctx) {
			if d.isRunDone {
				return d.completeWorkflow()
			}
			// Resuming would restart the grace period of an attempt that is stopping.
			if isHistoryFull && len(d.stoppingAttempts) == 0 {
				return payload{}, d.continueAsNew()
			}
		}
		d.updateTimer()
		// Await fails only if d.ctx is canceled.
		_ = workflow.Await(d.ctx, func() bool {
			return d.wakeRequested || d.reportChannel.Len() > 0 || isCancelPending() || d.hasTimerFired()
		})
		d.hasWoken = true
	}
}

// stepMachine passes input to the Machine and records its output. It returns an error
// if the Machine rejects input.
func (d *workflowDriver) stepMachine(input dag.Input) error {
	output := d.machine.Step(input)
	d.isRunDone = output.Done
	d.wakeTime = output.Wake
	d.readyQueue = append(d.readyQueue, output.Ready...)
	d.pendingStops = append(d.pendingStops, output.Stop...)
	for _, id := range output.Abandon {
		d.removeAssignment(id)
	}
	if !d.suppressEvents && !workflow.IsReplaying(d.ctx) {
		for _, event := range output.Events {
			d.notifyObserver(event)
		}
	}
	return output.Refused
}

// notifyObserver calls d.Observer. It recovers from a panic, which would otherwise fail
// every retry of the workflow task.
func (d *workflowDriver) notifyObserver(event dag.Event) {
	defer func() {
		if value := recover(); value != nil {
			workflow.GetLogger(d.ctx).Error("The dagrun observer panicked.", "Panic", value)
		}
	}()
	d.Observer(event)
}

// applyReports applies all pending reports, and then advances the Machine's clock. In
// this order, an attempt that ended before its deadline does not time out because its
// report was processed late.
func (d *workflowDriver) applyReports() {
	var reports []batchReport
	for {
		var report batchReport
		if !d.reportChannel.ReceiveAsync(&report) {
			break
		}
		reports = append(reports, report)
	}
	reports = append(reports, d.failedBatchReports...)
	d.failedBatchReports = nil
	withoutDeadlockDetection(d.ctx, func() {
		for _, report := range reports {
			for _, outcome := range report.Outcomes {
				if d.isAssignedTo(outcome.Attempt, report.BatchNumber) {
					d.applyOutcome(outcome)
				}
			}
		}
		_ = d.stepMachine(dag.Input{Kind: dag.InputTick, Time: workflow.Now(d.ctx)}) // never rejected
	})
}

// applyOutcome passes outcome to the Machine, which rejects it only if the attempt has
// been abandoned.
func (d *workflowDriver) applyOutcome(outcome attemptOutcome) {
	id := outcome.Attempt
	wasUnclaimed := d.assignments[id].IsUnclaimed
	d.removeAssignment(id)
	if wasUnclaimed {
		// The Machine never started the attempt, so dispatch it again.
		d.readyQueue = append(d.readyQueue, id)
		return
	}
	if outcome.Result.isEmpty() {
		if outcome.Checkpoint != nil {
			_ = d.stepMachine(dag.Input{Kind: dag.InputCheckpointed, Attempt: id, Checkpoint: outcome.Checkpoint})
		}
		_ = d.stepMachine(dag.Input{Kind: dag.InputLost, Time: outcome.Time, Attempt: id})
		return
	}
	var result dag.Result
	if err := outcome.Result.decodeInto(&result); err != nil {
		result = dag.Result{Err: fmt.Errorf("decode the attempt's result: %w", err)}
	}
	_ = d.stepMachine(dag.Input{Kind: dag.InputFinished, Time: outcome.Time, Attempt: id, Result: result})
}

// prepareForUpdate waits until the Machine is loaded, brings it up to date, and wakes
// runEventLoop. Every update handler calls it first.
func (d *workflowDriver) prepareForUpdate(ctx workflow.Context) {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return d.isLoaded }) // fails only if ctx is canceled
	d.applyReports()
	d.wakeRequested = true
}

func (d *workflowDriver) handleCancelTaskUpdate(ctx workflow.Context, taskKey string) error {
	d.prepareForUpdate(ctx)
	err := d.stepMachine(dag.Input{Kind: dag.InputCancelTask, Task: taskKey})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, dag.ErrStale):
		return sdk.NewApplicationError(err.Error(), errorTypeStale)
	default:
		return sdk.NewApplicationError(err.Error(), errorTypeUnknownTask)
	}
}

func (d *workflowDriver) hasTimerFired() bool { return d.timer != nil && d.timer.IsReady() }

// updateTimer ensures that a timer fires no later than d.wakeTime. It keeps a timer that
// fires earlier, because replacing it adds more history events than a spurious wakeup.
func (d *workflowDriver) updateTimer() {
	if d.hasTimerFired() {
		d.timer = nil
	}
	if d.wakeTime.IsZero() {
		return
	}
	if d.timer != nil {
		if !d.timerDeadline.After(d.wakeTime) {
			return
		}
		d.cancelTimer()
	}
	ctx, cancel := workflow.WithCancel(d.ctx)
	d.timer = workflow.NewTimer(ctx, min(d.wakeTime.Sub(workflow.Now(ctx)), unlimitedDuration))
	d.timerDeadline = d.wakeTime
	d.cancelTimer = cancel
}

// completeWorkflow maps the run's final state to the workflow's status, so that
// Temporal's UI and CLI show it. The result includes the record, unless that exceeds
// maxPayloadBytes and must be queried.
func (d *workflowDriver) completeWorkflow() (record payload, err error) {
	run := d.machine.Run()
	// Each query of a closed workflow replays it, and a replay never sends its result.
	if !workflow.IsReplaying(d.ctx) {
		withoutDeadlockDetection(d.ctx, func() { record, err = encodePayload(run) })
		if err != nil {
			return payload{}, err
		}
	}
	if record.countBytes() > maxPayloadBytes {
		record = payload{}
	}
	switch run.State() {
	case dag.Canceled:
		return payload{}, sdk.NewCanceledError(record)
	case dag.Failed, dag.TimedOut:
		// A failure bypasses the client's payload codec, so it must not contain any data
		// from the record. The record becomes the result of a child workflow instead.
		options := workflow.ChildWorkflowOptions{WorkflowID: formatRecordWorkflowID(d.getWorkflowID())}
		ctx := workflow.WithChildOptions(d.ctx, options)
		if err := workflow.ExecuteChildWorkflow(ctx, recordWorkflowName, record).Get(ctx, nil); err != nil {
			return payload{}, err
		}
		return payload{}, sdk.NewNonRetryableApplicationError("the run ended "+string(run.State()), errorTypeRunFailed, nil)
	default:
		return record, nil
	}
}

// echoRecordWorkflow is the record workflow. Its result is the record of a failed run.
func echoRecordWorkflow(_ workflow.Context, record payload) (payload, error) { return record, nil }

func (d *workflowDriver) getWorkflowID() string { return workflow.GetInfo(d.ctx).WorkflowExecution.ID }
