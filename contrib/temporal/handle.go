package temporal

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/dagrun/dagrun/dag"
)

// A Handle controls a run, or one repair of a run, on Temporal. Its methods are safe
// for concurrent use. Their context bounds only the call, and never stops the run.
type Handle struct {
	client      client.Client
	runID       string
	repairIndex int
}

// ID returns the run's ID.
func (h *Handle) ID() string { return h.runID }

// WorkflowID returns the ID that identifies the run in Temporal's UI and CLI.
func (h *Handle) WorkflowID() string { return formatRunWorkflowID(h.runID, h.repairIndex) }

// Wait waits until the run has ended, and returns its record with the error of
// [dag.Run.Err].
//
// If it returns no record, the error is [dag.Permanent] if the workflow has closed,
// for example because a worker rejected the run or the workflow was terminated. After
// any other error, Wait can be called again.
func (h *Handle) Wait(ctx context.Context) (*dag.Run, error) {
	record, err := h.waitForRecord(ctx)
	if err != nil {
		return nil, h.wrapError(err)
	}
	run := new(dag.Run)
	if record.isEmpty() {
		err = h.queryRecord(ctx, run)
	} else {
		err = dag.Permanent(record.decodeInto(run))
	}
	if err != nil {
		return nil, h.wrapError(err)
	}
	return run, run.Err()
}

// waitForRecord waits until the workflow has closed, and returns the record from where
// completeWorkflow stored it. The payload is empty if the record must be queried.
func (h *Handle) waitForRecord(ctx context.Context) (record payload, err error) {
	err = h.client.GetWorkflow(ctx, h.WorkflowID(), "").Get(ctx, &record)
	if err == nil {
		return record, nil
	}
	if canceledErr, ok := errors.AsType[*sdk.CanceledError](err); ok {
		err = canceledErr.Details(&record)
		return record, err
	}
	if applicationErr, ok := errors.AsType[*sdk.ApplicationError](err); ok && applicationErr.Type() == errorTypeRunFailed {
		err = h.client.GetWorkflow(ctx, formatRecordWorkflowID(h.WorkflowID()), "").Get(ctx, &record)
		return record, err
	}
	if hasErrorType[*sdk.WorkflowExecutionError](err) {
		return payload{}, dag.Permanent(restoreSentinel(errors.Unwrap(err)))
	}
	if ctx.Err() != nil {
		return payload{}, ctx.Err()
	}
	return payload{}, err
}

// Snapshot returns the current record. It is a workflow query, so it needs a running
// worker, and takes time proportional to the size of the record.
func (h *Handle) Snapshot(ctx context.Context) (*dag.Run, error) {
	run := new(dag.Run)
	if err := h.queryRecord(ctx, run); err != nil {
		return nil, h.wrapError(err)
	}
	return run, nil
}

func (h *Handle) queryRecord(ctx context.Context, run *dag.Run) error {
	return queryResource(ctx, h.client, h.WorkflowID(), pageRequest{Resource: resourceRecord}, run)
}

// CancelTask cancels one task, without a retry, and lets the run continue. It waits
// for a worker's response. The error is [dag.ErrUnknownTask] if the job has no such
// key, or [dag.ErrStale] if the task has ended or is stopping.
func (h *Handle) CancelTask(ctx context.Context, key string) error {
	err := executeUpdate(ctx, h.client, h.WorkflowID(), cancelTaskUpdateName, key, nil)
	// Temporal returns NotFound both for a closed workflow and for an unknown one.
	if isNotFound(err) {
		if isClosed, err := isWorkflowClosed(ctx, h.client, h.WorkflowID()); isClosed && err == nil {
			return h.wrapError(fmt.Errorf("%w: the run has ended", dag.ErrStale))
		}
	}
	return h.wrapError(restoreSentinel(err))
}

// Cancel stops the attempts in flight and starts no others. Canceling the workflow in
// any other way has the same effect. It returns once Temporal has accepted the request.
func (h *Handle) Cancel(ctx context.Context) error {
	return h.wrapError(h.client.CancelWorkflow(ctx, h.WorkflowID(), ""))
}

// wrapError prefixes err with the workflow ID. It returns nil if err is nil.
func (h *Handle) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("workflow %s: %w", h.WorkflowID(), err)
}
