package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// findChild returns the ID of the child run of an attempt, and that run if the
// dispatcher has it. A resumed attempt gets the same ID.
//
// The ID also depends on when the parent was queued. idempotencyKey alone is not
// unique: once a run has left the history, its idempotency token gives a new run
// the same run ID, and so the same keys.
func (d *dispatcher) findChild(parentID, idempotencyKey string) (childID string, child *runState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var parentQueuedAt time.Time
	if parent, isTracked := d.queue.Lookup(parentID); isTracked {
		parentQueuedAt = parent.stored.Queued
	}
	childID = computeDigest("child", idempotencyKey, parentQueuedAt.Format(time.RFC3339Nano))
	child, _ = d.queue.Lookup(childID)
	return childID, child
}

// errUnknownChildJob means that a run_job_task names none of the scheduler's jobs.
var errUnknownChildJob = errors.New("the scheduler has no such job")

// createChild queues the child run of a run_job_task, or returns errUnknownChildJob.
func (d *dispatcher) createChild(childID, parentID string, task *dag.RunJobTask) (*runState, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	job := d.jobs[task.JobID]
	if job == nil {
		return nil, errUnknownChildJob
	}
	if d.queue.WouldCloseCycle(parentID, job.queue) {
		return nil, dag.Permanent(fmt.Errorf("jobs run each other in a cycle, through job %s", task.JobID))
	}
	spec := runSpec{Parameters: task.Parameters, Trigger: dag.TriggerInfo{Type: dag.TriggerRunJobTask}}
	stored, journal, err := job.compiled.newRun(childID, spec)
	if err != nil {
		return nil, err
	}
	stored.ParentRunID = parentID
	child, _ := d.createRunLocked(stored, journal, nil)
	return child, nil
}

// waitForChild returns the result of child. ctx is that of the parent's attempt. If
// the attempt is canceled or times out, waitForChild cancels child and still waits
// for it, so that a retry cannot overlap it. A suspension does not cancel child.
func (d *dispatcher) waitForChild(ctx context.Context, child *runState) (*Run, error) {
	result, err := child.waitForResult(ctx)
	if err == nil || errors.Is(context.Cause(ctx), dag.ErrSuspended) {
		return result, err
	}
	d.mu.Lock()
	d.cancelLocked(child, entireRunKey)
	d.mu.Unlock()
	_, _ = child.waitForResult(d.runCtx) // the attempt fails with err either way
	return nil, err
}

// isOrphanLocked reports whether run is a child whose parent is no longer open.
func (d *dispatcher) isOrphanLocked(run *runState) bool {
	_, hasParent := d.queue.Lookup(run.stored.ParentRunID)
	return run.stored.isAwaitedByParent() && !hasParent
}
