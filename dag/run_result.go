package dag

import "slices"

// computeResult returns the result of a pass in which every task has ended.
func (r *Run) computeResult() State {
	if stop := r.getLatestPass().stop; stop != notStopped {
		return stopStates[stop]
	}
	var hasEnabledTask, hasFailure bool
	for i := range r.records {
		status := r.records[i].status
		if status.IsFailureOrUpstreamFailure() && r.isLeaf(int32(i)) {
			return Failed
		}
		hasEnabledTask = hasEnabledTask || !status.IsDisabled()
		hasFailure = hasFailure || status.IsFailure()
	}
	switch {
	case hasFailure:
		return SuccessWithFailures
	case hasEnabledTask:
		return Success
	default:
		return Skipped
	}
}

// isLeaf reports whether no child handles or propagates the latest result of the
// task at index.
func (r *Run) isLeaf(index int32) bool {
	return !slices.ContainsFunc(r.graph.topology.GetChildren(index), func(childIndex int32) bool {
		child := &r.records[childIndex]
		return child.status.CanHandleFailure() && child.repairIndex >= r.records[index].repairIndex
	})
}

// Err returns a [*RunError] if the run was stopped or any task ended in
// failure, and [ErrNotEnded] if the run has no result yet. Otherwise it is nil.
func (r *Run) Err() error {
	switch r.State() {
	case Success, Skipped:
		return nil
	case Running:
		return ErrNotEnded
	}
	return r.newRunError()
}

func (r *Run) newRunError() *RunError {
	e := &RunError{State: r.State(), summary: "the run " + r.State().formatPredicate()}
	for task := range r.Tasks() {
		if task.record.status.IsFailure() {
			e.Failures = append(e.Failures, task)
		}
	}
	if stop := r.getLatestPass().stop; stop != notStopped {
		e.stopCause = stop.getCause()
		if r.cancelCause != nil {
			e.stopCause = &summaryError{message: e.stopCause.Error(), errs: []error{e.stopCause, r.cancelCause}}
			e.summary += ": " + formatFirstLine(r.cancelCause)
		}
		return e
	}
	reported := e.Failures
	if reported == nil {
		// A repair fixed a failure, but did not select a task that was skipped for it.
		index := slices.IndexFunc(r.records, func(record taskRecord) bool { return record.status.IsFailureOrUpstreamFailure() })
		if index >= 0 {
			reported = []TaskRun{r.At(index)}
		}
	}
	e.summary += ": " + joinTruncated(reported, "; ", func(task TaskRun) string { return task.Explain().Text })
	return e
}

// A RunError reports that a run did not succeed without failures. [errors.Is] and
// [errors.As] unwrap it to the errors of the tasks.
type RunError struct {
	// State is the run's result. With [SuccessWithFailures] other tasks handled
	// every failure, and an application may choose to tolerate it.
	State State
	// Failures lists the tasks that failed, timed out or were canceled, in the
	// job's order.
	Failures []TaskRun

	summary   string
	stopCause error // set if the run itself was stopped
}

func (e *RunError) Error() string { return e.summary }

// Unwrap returns the cause that stopped the run, if any, and the errors of Failures.
func (e *RunError) Unwrap() []error {
	var errs []error
	if e.stopCause != nil {
		errs = append(errs, e.stopCause)
	}
	for _, task := range e.Failures {
		errs = append(errs, task.Err())
	}
	return errs
}
