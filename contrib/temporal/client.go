package temporal

import (
	"context"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
)

// executeUpdate sends an update to a workflow and waits for its completion. It
// decodes the update's result into result, unless that is nil.
func executeUpdate(ctx context.Context, c client.Client, workflowID, updateName string, arg, result any) error {
	update, err := c.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID:   workflowID,
		UpdateName:   updateName,
		Args:         []any{arg},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err != nil {
		return err
	}
	return update.Get(ctx, result)
}

// isWorkflowClosed reports whether a workflow has ended. If the workflow does not
// exist, it returns true together with the NotFound error.
func isWorkflowClosed(ctx context.Context, c client.Client, workflowID string) (bool, error) {
	description, err := c.DescribeWorkflow(ctx, workflowID, "")
	if err != nil {
		return isNotFound(err), err
	}
	isOpen := description.Status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING ||
		description.Status == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
	return !isOpen, nil
}

func isNotFound(err error) bool { return hasErrorType[*serviceerror.NotFound](err) }

// sleepContext sleeps for duration. It returns false if ctx is done first.
func sleepContext(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
