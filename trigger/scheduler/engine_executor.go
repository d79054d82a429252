package scheduler

import (
	"context"
	"errors"
	"fmt"

	"github.com/dagrun/dagrun/dag"
)

// A localExecutor is the dag.Executor of the localEngine. It verifies the lease
// before each attempt, executes a run_job_task as a child run, and passes all
// other attempts to the application's executor.
type localExecutor struct {
	executor   dag.Executor // Config.Executor
	dispatcher *dispatcher
	reporter   *reporter
	getRun     func(ctx context.Context, id string) (*Run, error)
	// verifyLease reports whether the lease is valid, and suspends all runs if not.
	verifyLease func() bool
}

// Execute implements [dag.Executor].
func (e *localExecutor) Execute(ctx context.Context, attempt *dag.Attempt) error {
	if !e.verifyLease() {
		// The process was paused, and has resumed here before the lease's timer has
		// fired. Another leader may have executed this attempt by now.
		<-ctx.Done()
		return context.Cause(ctx)
	}
	// ctx is done if the attempt was stopped while its start was being committed. A
	// resumed attempt is still executed, since it may have external work to stop.
	if err := ctx.Err(); err != nil && !attempt.Info().Resumed {
		return err
	}
	if attempt.Type() == dag.TypeRunJob {
		return e.executeRunJobTask(ctx, attempt)
	}
	return e.executor.Execute(ctx, attempt)
}

// executeRunJobTask finds or creates the child run of attempt, and waits for it.
func (e *localExecutor) executeRunJobTask(ctx context.Context, attempt *dag.Attempt) error {
	info := attempt.Info()
	task := attempt.Task().RunJob
	childID, child := e.dispatcher.findChild(info.RunID, attempt.IdempotencyKey())

	var result *Run
	var err error
	if child == nil && info.Resumed {
		result, err = e.readEndedChild(ctx, childID)
		if err != nil {
			return err
		}
	}
	if child == nil && result == nil {
		child, err = e.dispatcher.createChild(childID, info.RunID, task)
		if errors.Is(err, errUnknownChildJob) {
			return e.executor.Execute(ctx, attempt)
		}
		if err != nil {
			return err
		}
	}

	if err := attempt.SetValue("run_id", childID); err != nil {
		return err
	}
	if result == nil {
		attempt.ReleaseSlot() // the child's tasks may need this slot
		result, err = e.dispatcher.waitForChild(ctx, child)
		if err != nil {
			return err
		}
	}
	return convertChildResult(task.JobID, result)
}

// readEndedChild returns a child run that ended while its parent was suspended, or
// nil if it was never created.
func (e *localExecutor) readEndedChild(ctx context.Context, childID string) (*Run, error) {
	var child *Run
	err := e.reporter.retryWithBackoff(ctx, "read a child run", func(ctx context.Context) (err error) {
		child, err = e.getRun(ctx, childID)
		if errors.Is(err, ErrNotFound) {
			return nil
		}
		return err
	})
	return child, err
}

// convertChildResult returns the error of the run_job_task whose child run has ended.
func convertChildResult(jobID dag.JobID, child *Run) error {
	err := child.Err()
	switch {
	case err == nil || child.State == dag.SuccessWithFailures:
		return nil
	case child.Record == nil:
		// If err were wrapped, the child's dag.ErrCanceled would count as the task's.
		return fmt.Errorf("job %s: %s", jobID, err.Error())
	default:
		return fmt.Errorf("job %s: %w", jobID, err)
	}
}
