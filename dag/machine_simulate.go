package dag

import (
	"fmt"
	"maps"
	"slices"
)

// This file has what a driver needs only if it simulates.

// OverrideOutcome stubs a task that the Machine would evaluate itself, in the run
// and in its child runs. The override is not part of the record.
//
// An If/else, if it runs, ends as [OutcomeTrue], [OutcomeFalse] or [OutcomeFailed]
// whatever its operands. A run_job_task takes the outcome "": its attempts are
// passed to the driver, and start no child run.
func (m *Machine) OverrideOutcome(key string, outcome Outcome) error {
	isFound := false
	for _, g := range append(slices.Collect(maps.Values(m.childJobs)), m.root.graph) {
		if g == nil {
			continue
		}
		location, ok := g.lookupKey(key)
		if !ok {
			continue
		}
		settings := g.getSettings(g.locateExecutedTask(location.index))
		if canOverride(settings, outcome) {
			m.outcomeOverrides = setMapEntry(m.outcomeOverrides, settings, outcome)
			isFound = true
		}
	}
	if !isFound {
		return fmt.Errorf("cannot assume %q of task %q: an If/else is true or false, or fails", outcome, key)
	}
	return nil
}

func canOverride(settings *Task, outcome Outcome) bool {
	if settings.Condition != nil {
		return outcome == OutcomeTrue || outcome == OutcomeFalse || outcome == OutcomeFailed
	}
	return settings.RunJob != nil && outcome == ""
}

// An AttemptDescription locates an attempt in its job. It costs far less than an
// [AttemptSpec].
type AttemptDescription struct {
	// Key is the task's, or in a For each the nested task's.
	Key string
	// RetryCount is 0 for the task's first attempt in this run or repair.
	RetryCount int
	// UnboundedRetries reports that neither a retry limit nor the timeout of a loop
	// or a job would end the task, if it kept failing.
	UnboundedRetries bool
	// Parent is the task that started the attempt's run, if that is a child run.
	Parent *AttemptDescription
}

// DescribeAttempt describes an attempt that has started. For any other it returns
// the zero AttemptDescription.
func (m *Machine) DescribeAttempt(id AttemptID) AttemptDescription {
	task, record := m.findRunningAttempt(&id)
	if record == nil {
		return AttemptDescription{}
	}
	return task.describeAttempt()
}

func (t taskRef) describeAttempt() AttemptDescription {
	description := AttemptDescription{
		Key:              t.getKey(),
		RetryCount:       int(t.getRecord().getDetail().retryCount),
		UnboundedRetries: t.getMaxRetries() == unlimitedRetries && t.getEnclosingDeadline() == 0,
	}
	if t.isChildRun() {
		description.Parent = new(t.parentTask.describeAttempt())
	}
	return description
}
