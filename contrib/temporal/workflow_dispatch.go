package temporal

import (
	"fmt"
	"maps"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// dispatchState is the part of a workflowDriver that tracks attempts and batches.
type dispatchState struct {
	// readyQueue and pendingStops are outputs of the Machine that have not been sent to
	// a batch yet.
	readyQueue   []dag.AttemptID
	pendingStops []dag.Stop

	assignments map[dag.AttemptID]assignment
	// stoppingAttempts holds the assigned attempts whose stop has been sent.
	stoppingAttempts map[dag.AttemptID]bool
	// failedBatchReports has a synthetic report for each batch workflow that failed, in
	// which all of its attempts are interrupted.
	failedBatchReports []batchReport

	claimPolicy      claimPolicy
	claimUpdateCount int

	// batchCount includes the batches of previous executions, so it is also the number
	// of the latest batch.
	batchCount     int
	openBatchCount int
	// startingBatches holds the numbers of the batches whose start is unconfirmed, and
	// startingBatchBytes is their estimated total size.
	startingBatches    map[int]bool
	startingBatchBytes int
	// unconfirmedCommandCount is the number of batch starts and stop signals that would
	// be lost if the execution ended now.
	unconfirmedCommandCount int

	// lastSharedSpec is that of the latest activityInput, or nil before the first.
	lastSharedSpec *encodedSharedSpec
}

func newDispatchState() dispatchState {
	return dispatchState{
		assignments:      map[dag.AttemptID]assignment{},
		stoppingAttempts: map[dag.AttemptID]bool{},
		startingBatches:  map[int]bool{},
	}
}

func (s *dispatchState) isAssigned(id dag.AttemptID) bool {
	_, ok := s.assignments[id]
	return ok
}

func (s *dispatchState) isAssignedTo(id dag.AttemptID, batchNumber int) bool {
	return s.assignments[id].BatchNumber == batchNumber
}

func (s *dispatchState) removeAssignment(id dag.AttemptID) {
	delete(s.assignments, id)
	delete(s.stoppingAttempts, id)
}

// canDispatch reports whether an attempt is ready and all limits allow dispatching it.
func (d *workflowDriver) canDispatch() bool {
	return len(d.readyQueue) > 0 &&
		!d.isRunDone &&
		len(d.assignments) < d.Limit &&
		d.openBatchCount < maxOpenBatchCount &&
		d.startingBatchBytes < maxStartingBatchBytes
}

// dispatchReadyAttempts starts batches until readyQueue is empty or a limit is reached.
func (d *workflowDriver) dispatchReadyAttempts() {
	for d.canDispatch() {
		var batch batchInput
		var byteCount int
		withoutDeadlockDetection(d.ctx, func() { batch, byteCount = d.buildBatch() })
		if len(batch.Activities) > 0 {
			d.startBatch(batch, byteCount)
		}
	}
}

// buildBatch assigns attempts from readyQueue to the next batch, and returns that batch
// with its estimated size.
func (d *workflowDriver) buildBatch() (batch batchInput, byteCount int) {
	batch.Number = d.batchCount + 1
	for d.canDispatch() && len(batch.Activities) < maxBatchAttemptCount && byteCount < maxBatchBytes {
		id := d.readyQueue[0]
		d.readyQueue = d.readyQueue[1:]
		assignAttempt := d.startAndAssign
		if d.claimPolicy.needsClaim(id) {
			assignAttempt = d.assignUnclaimed
		}
		if input, inputBytes := assignAttempt(id, batch.Number); input != nil {
			batch.Activities = append(batch.Activities, *input)
			byteCount += inputBytes
		}
	}
	return batch, byteCount
}

// startAndAssign starts an attempt in the Machine and assigns it to a batch. It returns
// the activity's input and its estimated size. The input is nil if the attempt was
// canceled while it was queued, or has failed because its input cannot be built.
func (d *workflowDriver) startAndAssign(id dag.AttemptID, batchNumber int) (input *activityInput, byteCount int) {
	if err := d.stepMachine(dag.Input{Kind: dag.InputStarted, Attempt: id}); err != nil {
		return nil, 0
	}
	input, byteCount, err := d.buildActivityInput(id)
	if err != nil {
		// The attempt has just started, so the Machine accepts its result.
		_ = d.stepMachine(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: dag.Result{Err: dag.Permanent(err)}})
		return nil, 0
	}
	d.assignments[id] = assignment{Attempt: id, BatchNumber: batchNumber}
	return input, byteCount
}

// startBatch starts the child workflow for batch, and a coroutine that monitors it.
// byteCount is the estimated size of batch.
func (d *workflowDriver) startBatch(batch batchInput, byteCount int) {
	summary := batch.Activities[0].Label
	if otherCount := len(batch.Activities) - 1; otherCount > 0 {
		summary += fmt.Sprintf(", and %d more", otherCount)
	}
	childCtx := workflow.WithChildOptions(d.ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          formatBatchWorkflowID(d.getWorkflowID(), batch.Number),
		ParentClosePolicy:   enumspb.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowTaskTimeout: min(d.HeartbeatTimeout, batchWorkflowTaskTimeout),
		StaticSummary:       summary,
	})
	child := workflow.ExecuteChildWorkflow(childCtx, batchWorkflowName, batch)

	// The coroutine uses only failureReport, so that it does not retain the inputs.
	failureReport := batchReport{BatchNumber: batch.Number}
	for _, input := range batch.Activities {
		failureReport.Outcomes = append(failureReport.Outcomes, attemptOutcome{Attempt: input.Attempt})
	}
	d.batchCount = batch.Number
	d.openBatchCount++
	d.startingBatches[batch.Number] = true
	d.startingBatchBytes += byteCount
	d.unconfirmedCommandCount++
	workflow.Go(d.ctx, func(ctx workflow.Context) {
		err := child.GetChildWorkflowExecution().Get(ctx, nil)
		delete(d.startingBatches, failureReport.BatchNumber)
		d.startingBatchBytes -= byteCount
		d.unconfirmedCommandCount--
		d.wakeRequested = true

		if err == nil {
			err = child.Get(ctx, nil)
		}
		if err != nil {
			d.failedBatchReports = append(d.failedBatchReports, failureReport)
		}
		d.openBatchCount--
		d.wakeRequested = true
	})
}

// sendStopSignals sends d.pendingStops, in one signal for each batch. A batch cannot be
// signaled before its start is confirmed, so its stops remain pending.
func (d *workflowDriver) sendStopSignals() {
	requestsByBatch := map[int][]stopRequest{}
	var deferredStops []dag.Stop
	for _, stop := range d.pendingStops {
		assigned, ok := d.assignments[stop.Attempt]
		if !ok {
			continue
		}
		if d.startingBatches[assigned.BatchNumber] {
			deferredStops = append(deferredStops, stop)
			continue
		}
		requestsByBatch[assigned.BatchNumber] = append(requestsByBatch[assigned.BatchNumber], newStopRequest(stop))
		d.stoppingAttempts[stop.Attempt] = true
	}
	d.pendingStops = deferredStops

	for _, batchNumber := range slices.Sorted(maps.Keys(requestsByBatch)) {
		workflowID := formatBatchWorkflowID(d.getWorkflowID(), batchNumber)
		signal := workflow.SignalExternalWorkflow(d.ctx, workflowID, "", stopSignalName, requestsByBatch[batchNumber])
		d.unconfirmedCommandCount++
		workflow.Go(d.ctx, func(ctx workflow.Context) {
			// After an error, either the batch has already reported, or the Machine
			// abandons the attempt at the end of its grace period.
			_ = signal.Get(ctx, nil)
			d.unconfirmedCommandCount--
			d.wakeRequested = true
		})
	}
}
