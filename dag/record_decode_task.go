package dag

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/runif"
)

// decodeTask decodes stored into record, with its versions from earlier passes.
func (d *recordDecoder) decodeTask(record *taskRecord, stored *recordjson.Task, repairIndex int32, kind taskKind) error {
	if err := d.decodeTaskVersion(record, stored, repairIndex, kind); err != nil {
		return err
	}
	for i := range stored.PreviousPasses {
		previous := new(taskRecord)
		if err := d.decodeTaskVersion(previous, &stored.PreviousPasses[i], record.repairIndex-1, kind); err != nil {
			return fmt.Errorf("earlier[%d]: %w", i, err)
		}
		if !previous.status.IsTerminal() {
			return fmt.Errorf("earlier[%d]: state is %s, expected a terminal state", i, stored.PreviousPasses[i].State)
		}
		record.ensureDetail().previous = previous
		record = previous
	}
	if record.repairIndex != 0 {
		return fmt.Errorf("earlier has no entry before repair_id %d", record.repairIndex)
	}
	return nil
}

// decodeTaskVersion decodes a task or an iteration as of one pass, which must be no
// later than maxRepairIndex.
func (d *recordDecoder) decodeTaskVersion(record *taskRecord, stored *recordjson.Task, maxRepairIndex int32, kind taskKind) error {
	*record = taskRecord{
		status: d.decodeStatus(publicState{state: State(stored.State), reason: Reason(stored.Reason), outcome: Outcome(stored.Outcome)}),
		rule: rules.Rule{
			Mode:      rules.Mode(d.findEnumIndex("judged_as", storedModeNames, stored.EvaluationMode)),
			Condition: d.decodeCondition(stored.RunIf),
		},
		selectionCode: selectionCode(d.findEnumIndex("selected", selectionReasons, SelectionReason(stored.SelectionReason))),
		flags:         decodeFlags(stored),
		repairIndex:   stored.RepairIndex,
		attemptCount:  stored.AttemptCount,
		start:         stored.Start,
		end:           stored.End,
	}
	if stored.TaskDetail != nil {
		record.detail = d.decodeTaskDetail(stored.TaskDetail)
	}
	if d.valueErr != nil {
		return d.valueErr
	}
	if stored.ForEach != nil {
		if kind != kindLoop {
			return errors.New("for_each is set, but the task is not a For each")
		}
		loop, err := d.decodeLoop(stored.ForEach, record)
		if err != nil {
			return fmt.Errorf("for_each: %w", err)
		}
		record.ensureDetail().loop = loop
	}
	if err := validateTaskRecord(record, maxRepairIndex, kind); err != nil {
		return err
	}
	return d.claimChildRun(record)
}

func decodeFlags(stored *recordjson.Task) (flags taskFlags) {
	if stored.Interrupted {
		flags |= flagInterrupted
	}
	if stored.Resumed {
		flags |= flagResumed
	}
	if stored.SkippedByStop {
		flags |= flagSkippedByStop
	}
	if stored.DurationExceeded {
		flags |= flagDurationExceeded
	}
	return flags
}

func (d *recordDecoder) decodeTaskDetail(stored *recordjson.TaskDetail) *taskDetail {
	detail := &taskDetail{
		err:         decodeError(stored.Error),
		output:      d.decodeOutput(stored),
		checkpoint:  stored.Checkpoint,
		crashCount:  stored.CrashCount,
		child:       d.children[stored.ChildNumber],
		stop:        stopKind(d.findEnumIndex("stopping", stopStates, State(stored.Stop))),
		isStopFinal: stored.IsStopFinal,
		firstStart:  stored.FirstStart,
		retryCount:  stored.RetryCount,
		retryAt:     stored.RetryAt,
	}
	if stored.ChildNumber != 0 && detail.child == nil {
		d.reportInvalidValue(fmt.Errorf("child_run is %d, but child_runs has no such child run", stored.ChildNumber))
	}
	for _, attempt := range stored.Retried {
		detail.retried = append(detail.retried, retriedAttempt{
			number: attempt.Number,
			status: d.decodeStatus(publicState{state: State(attempt.State)}),
			start:  attempt.Start,
			end:    attempt.End,
			err:    decodeError(attempt.Error),
		})
	}
	for _, override := range stored.Overrides {
		detail.overrides = append(detail.overrides, statusOverride{
			repairIndex: override.RepairIndex,
			status:      d.decodeStatus(publicState{state: Skipped, reason: Reason(override.Reason)}),
			condition:   d.decodeCondition(override.RunIf),
		})
	}
	return detail
}

func (d *recordDecoder) decodeLoop(stored *recordjson.ForEach, owner *taskRecord) (*loopRecord, error) {
	inputs, err := splitInputs(stored.Inputs)
	if err != nil {
		return nil, err
	}
	iterations, err := stored.FoldIterations(len(inputs))
	if err != nil {
		return nil, err
	}
	loop := &loopRecord{inputs: inputs, iterations: make([]taskRecord, len(inputs)), signature: stored.Signature}
	for i, iteration := range iterations {
		record := &loop.iterations[i]
		record.repairIndex = owner.repairIndex
		if iteration != nil {
			if err := d.decodeTaskVersion(record, iteration, owner.repairIndex, kindPlain); err != nil {
				return nil, fmt.Errorf("iteration %d: %w", i, err)
			}
		}
		if owner.status.IsTerminal() && !record.status.IsTerminal() {
			return nil, fmt.Errorf("iteration %d: state is %s, but the loop has ended", i, publicStates[record.status].state)
		}
	}
	return loop, nil
}

func (d *recordDecoder) decodeOutput(stored *recordjson.TaskDetail) *attemptOutput {
	if stored.Values == nil && stored.Rows == "" {
		return nil
	}
	output := new(attemptOutput)
	for key, raw := range stored.Values {
		if err := output.setValue(key, []byte(raw)); err != nil {
			d.reportInvalidValue(fmt.Errorf("values_json: %w", err))
		}
	}
	if stored.Rows == "" {
		return output
	}
	if err := output.setRows([]byte(stored.Rows)); err != nil {
		d.reportInvalidValue(fmt.Errorf("rows_json: %w", err))
	}
	return output
}

func (d *recordDecoder) decodeStatus(public publicState) rules.Status {
	index := slices.Index(publicStates[:], public)
	if index < 0 {
		d.reportInvalidValue(fmt.Errorf("no task has state %q with reason %q and outcome %q", public.state, public.reason, public.outcome))
		return rules.Blocked
	}
	return rules.Status(index)
}

func (d *recordDecoder) decodeCondition(name string) rules.Condition {
	condition, ok := rules.ParseCondition(runif.Condition(name))
	if !ok {
		d.reportInvalidValue(fmt.Errorf("run_if is %q, expected one of %q", name, runif.Conditions()))
	}
	return condition
}

// claimChildRun rejects a second task that refers to a child run in progress.
func (d *recordDecoder) claimChildRun(record *taskRecord) error {
	child := record.getDetail().child
	if child == nil {
		return nil
	}
	if !child.Ended() && d.isClaimed[child] {
		return fmt.Errorf("child_run is %d, which is in progress for another task", child.childNumber)
	}
	d.isClaimed[child] = true
	return nil
}
