package dag

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// A TaskRun is a view of one task in a [Run] or a [Plan], or of one iteration
// of a For each. It is small: pass it by value.
type TaskRun struct {
	run       *Run
	record    *taskRecord
	loop      *loopRecord // set for an iteration
	taskIndex int32
	iteration int32
}

func (t TaskRun) isIteration() bool { return t.iteration != noIteration }

func (t TaskRun) getLocation() taskLocation {
	return taskLocation{index: t.taskIndex, isNested: t.isIteration()}
}

// Key returns the task's key. For an iteration it is the nested task's.
func (t TaskRun) Key() string { return t.run.graph.getKey(t.getLocation()) }

// Index returns the task's index in the [Graph]. For an iteration it is the loop's.
func (t TaskRun) Index() int { return int(t.taskIndex) }

// Type returns the task's type, or "" if it has none.
func (t TaskRun) Type() TaskType { return t.run.graph.getSettings(t.getLocation()).Type() }

// State returns the task's state.
func (t TaskRun) State() State { return publicStates[t.record.status].state }

// Reason returns the reason that the task is skipped or disabled, and otherwise "".
func (t TaskRun) Reason() Reason { return publicStates[t.record.status].reason }

// Outcome returns [OutcomeTrue] or [OutcomeFalse] for an If/else that
// succeeded, and otherwise "".
func (t TaskRun) Outcome() Outcome { return publicStates[t.record.status].outcome }

// Err returns the error of a task that failed, timed out, was canceled or is
// waiting for a retry, and otherwise nil. In a run that was read from JSON, an
// executor's error has its message but not its type.
func (t TaskRun) Err() error { return t.record.getDetail().err }

// Start returns when the task first started in the pass that last evaluated it,
// or the zero time if it did not start.
func (t TaskRun) Start() time.Time { return t.record.getFirstStart().ToTime() }

// End returns when the task ended, or the zero time.
func (t TaskRun) End() time.Time { return t.record.end.ToTime() }

// Attempts returns the number of attempts started, repairs included. For a For
// each it is the sum over its iterations, and for an If/else it is 0.
func (t TaskRun) Attempts() int { return int(t.record.attemptCount) }

// Repair returns the ID of the repair that last evaluated the task, or 0 if none has.
func (t TaskRun) Repair() int { return int(t.record.repairIndex) }

// SelectionReason returns the reason that the task was selected for the pass that
// last evaluated it. It is "" in a normal run, and for a task that was not selected.
func (t TaskRun) SelectionReason() SelectionReason { return selectionReasons[t.record.selectionCode] }

// Stale reports whether a repair has evaluated one of the task's ancestors since
// the task itself, so that its result may depend on outdated inputs.
func (t TaskRun) Stale() bool {
	isLatestVersion := t.record == &t.run.records[t.taskIndex]
	return isLatestVersion && t.run.isStale(t.taskIndex)
}

// Values returns the values that the task's last attempt set, as JSON.
func (t TaskRun) Values() map[string]json.RawMessage { return t.record.getDetail().output.copyValues() }

// Rows returns the output rows that the task's last attempt set, as a JSON
// array, or nil.
func (t TaskRun) Rows() json.RawMessage { return t.record.getDetail().output.copyRows() }

// Child returns the child run that the task's last attempt started, or nil.
func (t TaskRun) Child() *Run { return t.record.getDetail().child }

// Iterations returns the iterations of a For each that has started, in order.
func (t TaskRun) Iterations() []TaskRun {
	loop := t.record.getDetail().loop
	if loop == nil {
		return nil
	}
	iterations := make([]TaskRun, len(loop.iterations))
	for i := range iterations {
		iterations[i] = t.run.getIteration(t.taskIndex, loop, i)
	}
	return iterations
}

func (r *Run) getIteration(taskIndex int32, loop *loopRecord, iteration int) TaskRun {
	return TaskRun{run: r, record: &loop.iterations[iteration], loop: loop, taskIndex: taskIndex, iteration: int32(iteration)}
}

// Input returns the item of an iteration, as JSON. It is nil for a task.
func (t TaskRun) Input() json.RawMessage {
	if t.loop == nil {
		return nil
	}
	return json.RawMessage(t.loop.inputs[t.iteration])
}

// An AttemptRecord is the record of one attempt.
type AttemptRecord struct {
	// Number counts the task's attempts from 1, across repairs.
	Number int
	// Repair is the ID of the repair that it was part of, or 0.
	Repair     int
	State      State
	Start, End time.Time
	Err        error
}

// History returns the task's attempts, oldest first. Of those that were
// retried, each pass keeps the latest 100. The attempts of a For each are those
// of its iterations, and an iteration's are those of the pass that ran it.
func (t TaskRun) History() []AttemptRecord {
	if !t.isIteration() && t.run.graph.nodes[t.taskIndex].kind != kindPlain {
		return nil
	}
	var history []AttemptRecord
	for record := t.record; record != nil; record = record.getDetail().previous {
		detail := record.getDetail()
		if record.hasStarted() && !record.isLatestAttemptRetried() {
			latest := retriedAttempt{number: record.attemptCount, status: record.status, start: record.start, end: record.end, err: detail.err}
			if record.isInFlight() {
				latest.status = rules.Running
			}
			history = append(history, newAttemptRecord(latest, record.repairIndex))
		}
		for _, attempt := range slices.Backward(detail.retried) {
			history = append(history, newAttemptRecord(attempt, record.repairIndex))
		}
	}
	slices.Reverse(history)
	return history
}

func newAttemptRecord(attempt retriedAttempt, repairIndex int32) AttemptRecord {
	return AttemptRecord{
		Number: int(attempt.number),
		Repair: int(repairIndex),
		State:  publicStates[attempt.status].state,
		Start:  attempt.start.ToTime(),
		End:    attempt.end.ToTime(),
		Err:    attempt.err,
	}
}
