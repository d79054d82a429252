package dag

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/topology"
)

// A correct checksum does not prove that a Machine wrote a record. These functions
// reject each state that a Machine cannot reach and would panic or hang on. Their
// errors use the names of the stored members.

// validateRunRecord validates the relations between the tasks of run, and its result.
func validateRunRecord(run *Run) error {
	g := run.graph
	// A Machine resumes only the tasks whose dependencies it can resolve at its start.
	hasNotified := make([]bool, g.Len())
	isAllTerminal := true
	for _, index := range g.topology.GetOrder() {
		status := run.records[index].status
		isResolved := !slices.ContainsFunc(g.topology.GetEdges(index), func(edge topology.Edge) bool { return !hasNotified[edge.Parent] })
		if !isResolved && isInProgress(status) {
			return fmt.Errorf("task %q: state is %s, but an upstream task has not ended", g.keys[index], publicStates[status].state)
		}
		hasNotified[index] = isResolved && status.IsTerminal()
		isAllTerminal = isAllTerminal && status.IsTerminal()
	}
	if !run.Ended() {
		return nil
	}
	if !isAllTerminal {
		return fmt.Errorf("result_state is %s, but a task has not ended", run.State())
	}
	if expected := run.computeResult(); run.State() != expected {
		return fmt.Errorf("result_state is %s, expected %s from the states of the tasks", run.State(), expected)
	}
	return nil
}

func isInProgress(status rules.Status) bool { return !status.IsTerminal() && status != rules.Blocked }

func validateTaskRecord(record *taskRecord, maxRepairIndex int32, kind taskKind) error {
	if err := validateTaskCounters(record, maxRepairIndex); err != nil {
		return err
	}
	if problem := findStateConflict(record, kind); problem != "" {
		return fmt.Errorf("state is %s, but %s", publicStates[record.status].state, problem)
	}
	if detail := record.getDetail(); detail.isStopFinal && detail.stop == notStopped {
		return errors.New("no_retry is set, but stopping is not")
	}
	return nil
}

func validateTaskCounters(record *taskRecord, maxRepairIndex int32) error {
	detail := record.getDetail()
	isTerminal := record.status.IsTerminal()
	switch {
	case record.repairIndex < 0 || record.repairIndex > maxRepairIndex:
		return fmt.Errorf("repair_id is %d, expected 0 to %d", record.repairIndex, maxRepairIndex)
	case record.repairIndex < maxRepairIndex && !isTerminal:
		return fmt.Errorf("repair_id is %d, expected %d for a task that has not ended", record.repairIndex, maxRepairIndex)
	case detail.crashCount >= maxCrashCount:
		return fmt.Errorf("crashes is %d, expected less than %d", detail.crashCount, maxCrashCount)
	case record.attemptCount < 0:
		return fmt.Errorf("attempts is %d, must not be negative", record.attemptCount)
	case record.attemptCount == maxAttemptCount && !isTerminal:
		return fmt.Errorf("attempts is %d, which is the limit, but the task has not ended", record.attemptCount)
	case detail.retryCount < 0:
		return fmt.Errorf("retries is %d, must not be negative", detail.retryCount)
	case (detail.retryCount == 0) != (len(detail.retried) == 0):
		return fmt.Errorf("retries is %d, but retried has %d entries", detail.retryCount, len(detail.retried))
	}
	return nil
}

// findStateConflict describes a member of record that contradicts its state, or returns "".
func findStateConflict(record *taskRecord, kind taskKind) string {
	detail := record.getDetail()
	status := record.status
	isWaiting := status == rules.WaitingForRetry
	canBeInterrupted := kind == kindPlain && isInProgress(status) && !isWaiting
	isRunningLoop := status == rules.Running && detail.loop != nil
	switch {
	case status.IsFailure() && detail.err == nil:
		return "error is missing"
	case record.hasFlag(flagInterrupted) && !canBeInterrupted:
		return "interrupted is set, and the task has no attempt to resume"
	case detail.stop != notStopped && !record.isInFlight():
		return "stopping is set"
	case isWaiting && detail.retryAt == 0:
		return "retry_at is missing"
	case (isWaiting || record.isInFlight()) && !record.hasStarted():
		return "started_at is missing"
	case record.isInFlight() && record.attemptCount == 0 && kind != kindLoop:
		return "attempts is 0"
	case status == rules.Blocked && record.hasStarted():
		return "started_at is set"
	case status == rules.Blocked && record.hasFlag(flagResumed):
		return "resumed is set"
	case status == rules.Blocked && record.hasFlag(flagSkippedByStop):
		return "halted is set"
	case status == rules.Blocked && record.hasFlag(flagDurationExceeded):
		return "slow is set"
	case status == rules.Blocked && detail.loop != nil:
		return "for_each is set"
	case isInProgress(status) && kind == kindCondition:
		return "an If/else ends as soon as it starts"
	case isInProgress(status) && kind == kindLoop && !isRunningLoop:
		return "a For each in progress must be RUNNING, with for_each set"
	case detail.child != nil:
		return findChildRunConflict(record, kind)
	}
	return ""
}

func findChildRunConflict(record *taskRecord, kind taskKind) string {
	child := record.detail.child
	switch {
	case kind != kindPlain:
		return "child_run is set for an If/else or a For each"
	case record.status == rules.Blocked:
		return "child_run is set"
	case record.hasFlag(flagInterrupted):
		return "both interrupted and child_run are set"
	case child.Ended() == record.isInFlight():
		return fmt.Sprintf("the state of child run %d is %s", child.childNumber, child.State())
	}
	return ""
}
