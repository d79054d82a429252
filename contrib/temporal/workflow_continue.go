package temporal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// isHistoryFull reports whether the execution should continue as new.
func (d *workflowDriver) isHistoryFull() bool {
	if !d.hasWoken {
		return false
	}
	info := workflow.GetInfo(d.ctx)
	// Ignore the server's suggestion if the record alone may have caused it, because
	// every later execution would get the same suggestion.
	hasLargeRecord := d.initialHistoryBytes >= maxHistoryGrowthBytes/4
	if info.GetContinueAsNewSuggested() && !hasLargeRecord {
		return true
	}
	return d.claimUpdateCount > maxClaimUpdateCount ||
		info.GetCurrentHistoryLength() > maxHistoryEventCount ||
		info.GetCurrentHistorySize() > d.initialHistoryBytes+maxHistoryGrowthBytes
}

// continueAsNew returns the error that ends this execution and starts the next one. It
// suspends the Machine, which does not count as a crash. The batches are not notified:
// the next execution restores their assignments.
func (d *workflowDriver) continueAsNew() error {
	state := &continueAsNewState{
		Time:        workflow.Now(d.ctx),
		BatchCount:  d.batchCount,
		Assignments: slices.SortedFunc(maps.Values(d.assignments), compareAssignments),
	}
	withoutDeadlockDetection(d.ctx, func() {
		d.machine.Step(dag.Input{Kind: dag.InputSuspend})
		d.nextRunSpec = &runSpec{Resume: d.machine.Run(), ChildJobs: d.childJobs, Continued: state}
	})

	// The side effect records the encoded size, so that a replay need not compress the
	// record again. In a replay nextInput.Spec stays empty, but it is never sent.
	nextInput := runInput{runSettings: d.runSettings}
	var encodeErr error
	recorded := workflow.SideEffect(d.ctx, func(workflow.Context) any {
		withoutDeadlockDetection(d.ctx, func() { nextInput.Spec, encodeErr = encodePayload(d.nextRunSpec) })
		return nextInput.Spec.countBytes()
	})
	var byteCount int
	if err := errors.Join(encodeErr, recorded.Get(&byteCount)); err != nil {
		return err
	}
	if byteCount > maxContinueAsNewBytes {
		err := newTooLargeError("the run's record", byteCount, maxContinueAsNewBytes)
		return sdk.NewNonRetryableApplicationError(err.Error(), errorTypeTooLarge, nil)
	}
	if byteCount > maxPayloadBytes {
		nextInput.Spec = payload{} // the next execution calls queryRunSpec
	}
	return workflow.NewContinueAsNewError(d.ctx, runWorkflowName, nextInput)
}

func compareAssignments(a, b assignment) int {
	return cmp.Or(
		cmp.Compare(a.Attempt.Run, b.Attempt.Run),
		cmp.Compare(a.Attempt.Task, b.Attempt.Task),
		cmp.Compare(a.Attempt.Iteration, b.Attempt.Iteration),
		cmp.Compare(a.Attempt.Number, b.Attempt.Number),
	)
}

// restoreAssignments marks the attempts that the previous execution dispatched as
// started in the resumed Machine, without notifying the observer.
func (d *workflowDriver) restoreAssignments(state *continueAsNewState) {
	d.suppressEvents = true
	d.batchCount = state.BatchCount
	_ = d.stepMachine(dag.Input{Kind: dag.InputTick}) // never rejected
	for _, assigned := range state.Assignments {
		if !assigned.IsUnclaimed {
			if err := d.stepMachine(dag.Input{Kind: dag.InputStarted, Attempt: assigned.Attempt}); err != nil {
				continue
			}
		}
		d.assignments[assigned.Attempt] = assigned
	}
	// The resumed Machine reported these attempts as ready. They must not still be in
	// readyQueue if their worker is lost later.
	d.readyQueue = slices.DeleteFunc(d.readyQueue, d.isAssigned)
	d.suppressEvents = false
}

// queryRunSpec reads the runSpec from the previous execution. It uses local activities,
// because attempts that are waiting for this workflow may occupy every activity slot.
func (d *workflowDriver) queryRunSpec() (payload, error) {
	ctx := workflow.WithLocalActivityOptions(d.ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout:    2 * runWorkflowTaskTimeout,
		ScheduleToCloseTimeout: unlimitedDuration,
	})
	previousExecutionID := workflow.GetInfo(ctx).ContinuedExecutionRunID
	if previousExecutionID == "" {
		return payload{}, fmt.Errorf("the workflow input has no job: start %s with Runner.Start", runWorkflowName)
	}
	return readAllPages(pageRequest{Resource: resourceNextRunSpec}, func(request pageRequest) (pageResponse, error) {
		var page pageResponse
		if err := workflow.ExecuteLocalActivity(ctx, readActivityName, previousExecutionID, request).Get(ctx, &page); err != nil {
			return pageResponse{}, err
		}
		// The timer ends the workflow task, whose size limit allows only one page.
		return page, workflow.Sleep(ctx, time.Millisecond)
	})
}
