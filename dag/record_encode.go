package dag

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
	"github.com/dagrun/dagrun/dag/internal/rules"
)

// MarshalJSON writes a snapshot of the record: the job, every task with its history,
// and the child runs. It includes a format version and a checksum.
func (r *Run) MarshalJSON() ([]byte, error) {
	if r.graph == nil {
		return nil, errors.New("the Run is empty")
	}
	var encoder recordEncoder
	return encoder.marshalRecord(encoder.encodeSnapshot(r))
}

// A recordEncoder converts runs to the structs of package recordjson. One serves all
// the entries of a journal, so that each child job is written once.
type recordEncoder struct {
	childJobNumbers map[*Graph]int32
	newChildJobs    []jsontext.Value // that no entry has included
	// err is set if a job or a trigger cannot be encoded.
	err error
}

func (e *recordEncoder) marshalRecord(record *recordjson.Record) ([]byte, error) {
	if e.err != nil {
		return nil, e.err
	}
	return recordjson.Marshal(record)
}

func (e *recordEncoder) encodeSnapshot(run *Run) *recordjson.Record {
	record := &recordjson.Record{
		Run:          e.encodeRun(run),
		Job:          e.encodeJob(run.graph),
		ResolvesJobs: run.resolvesJobs,
		ChildCount:   run.childCount,
	}
	for _, child := range run.listChildRuns() {
		record.ChildRuns = append(record.ChildRuns, e.encodeChildRun(child))
	}
	record.ChildJobs = e.takeNewChildJobs()
	return record
}

func (e *recordEncoder) encodeJob(g *Graph) jsontext.Value {
	data, err := g.getJobJSON()
	if err != nil {
		e.err = fmt.Errorf("job %q cannot be saved: %w", g.Name(), err)
	}
	return data
}

func (e *recordEncoder) encodeChildRun(run *Run) recordjson.Run {
	if _, isKnown := e.childJobNumbers[run.graph]; !isKnown {
		e.childJobNumbers = setMapEntry(e.childJobNumbers, run.graph, int32(len(e.childJobNumbers)+1))
		e.newChildJobs = append(e.newChildJobs, e.encodeJob(run.graph))
	}
	encoded := e.encodeRun(run)
	encoded.ChildNumber = run.childNumber
	encoded.ChildJobNumber = e.childJobNumbers[run.graph]
	return encoded
}

func (e *recordEncoder) takeNewChildJobs() []jsontext.Value {
	jobs := e.newChildJobs
	e.newChildJobs = nil
	return jobs
}

func (e *recordEncoder) encodeRun(run *Run) recordjson.Run {
	encoded := recordjson.Run{
		ID:          run.id,
		ResultState: string(run.getLatestPass().result),
		Trigger:     e.encodeMember(&run.trigger),
		Passes:      make([]recordjson.Pass, len(run.passes)),
		Tasks:       make([]recordjson.Task, len(run.records)),
	}
	if run.workspace != (Workspace{}) {
		encoded.Workspace = e.encodeMember(&run.workspace)
	}
	for i := range encoded.Passes {
		encoded.Passes[i] = encodePass(run, int32(i))
	}
	for i := range encoded.Tasks {
		stored := &encoded.Tasks[i]
		encodeTaskSnapshot(stored, &run.records[i])
		stored.Key = run.graph.keys[i]
		for previous := run.records[i].getDetail().previous; previous != nil; previous = previous.getDetail().previous {
			stored.PreviousPasses = append(stored.PreviousPasses, recordjson.Task{})
			encodeTaskSnapshot(&stored.PreviousPasses[len(stored.PreviousPasses)-1], previous)
		}
	}
	return encoded
}

func (e *recordEncoder) encodeMember[T TriggerInfo | Workspace](value *T) jsontext.Value {
	data, err := json.Marshal(value, recordjson.Options)
	if err != nil {
		e.err = err
	}
	return data
}

func encodePass(run *Run, repairIndex int32) recordjson.Pass {
	pass := &run.passes[repairIndex]
	encoded := recordjson.Pass{
		RepairIndex:      repairIndex,
		Type:             "REPAIR",
		ResultState:      string(pass.result),
		Start:            pass.start,
		End:              pass.end,
		Stop:             string(stopStates[pass.stop]),
		DurationExceeded: pass.durationExceeded,
	}
	if repairIndex == 0 {
		encoded.Type = "ORIGINAL"
	}
	if len(pass.explicitParameters) > 0 {
		encoded.Parameters = pass.explicitParameters
	}
	return encoded
}

// encodeTaskSnapshot is encodeTaskState with the members that a delta omits.
func encodeTaskSnapshot(stored *recordjson.Task, record *taskRecord) {
	encodeTaskState(stored, record, record.getDetail().retried)
	stored.ResultState = getResultState(record.status)
	stored.TerminationCode = getTerminationCode(record.status)
	stored.ForEach = encodeLoop(record)
}

// encodeTaskState overwrites stored with record, and retried as its retried attempts.
func encodeTaskState(stored *recordjson.Task, record *taskRecord, retried []retriedAttempt) {
	public := &publicStates[record.status]
	*stored = recordjson.Task{
		State:            string(public.state),
		Reason:           string(public.reason),
		Outcome:          string(public.outcome),
		RepairIndex:      record.repairIndex,
		RunIf:            encodeCondition(record.rule.Condition),
		SelectionReason:  string(selectionReasons[record.selectionCode]),
		EvaluationMode:   storedModeNames[record.rule.Mode],
		SkippedByStop:    record.hasFlag(flagSkippedByStop),
		AttemptCount:     record.attemptCount,
		Start:            record.start,
		End:              record.end,
		Interrupted:      record.hasFlag(flagInterrupted),
		Resumed:          record.hasFlag(flagResumed),
		DurationExceeded: record.hasFlag(flagDurationExceeded),
	}
	if record.detail != nil {
		stored.TaskDetail = encodeTaskDetail(record.detail, retried)
	}
}

var storedModeNames = []string{
	rules.ModeNormal:      "",
	rules.ModeSelected:    "selected",
	rules.ModeTraversed:   "reached",
	rules.ModeForced:      "forced",
	rules.ModeIgnoreRunIf: "regardless",
}

// encodeCondition returns "" for the default.
func encodeCondition(condition rules.Condition) string {
	if condition == rules.DefaultCondition {
		return ""
	}
	return string(condition.RunIf())
}

func encodeTaskDetail(detail *taskDetail, retried []retriedAttempt) *recordjson.TaskDetail {
	stored := &recordjson.TaskDetail{
		FirstStart:  detail.firstStart,
		Error:       encodeError(detail.err),
		CrashCount:  detail.crashCount,
		Stop:        string(stopStates[detail.stop]),
		IsStopFinal: detail.isStopFinal,
		RetryCount:  detail.retryCount,
		RetryAt:     detail.retryAt,
	}
	if len(detail.checkpoint) > 0 {
		stored.Checkpoint = detail.checkpoint
	}
	if output := detail.output; output != nil {
		stored.Rows = output.rows
		for key, value := range output.values {
			stored.Values = setMapEntry(stored.Values, key, value.json)
		}
	}
	if detail.child != nil {
		stored.ChildNumber = detail.child.childNumber
	}
	for _, attempt := range retried {
		stored.Retried = append(stored.Retried, recordjson.Attempt{
			Number: attempt.number,
			State:  string(publicStates[attempt.status].state),
			Start:  attempt.start,
			End:    attempt.end,
			Error:  encodeError(attempt.err),
		})
	}
	for _, override := range detail.overrides {
		stored.Overrides = append(stored.Overrides, recordjson.Override{
			RepairIndex: override.repairIndex,
			Reason:      string(publicStates[override.status].reason),
			RunIf:       encodeCondition(override.condition),
		})
	}
	return stored
}

// encodeLoop returns nil unless record is of a For each that has started.
func encodeLoop(record *taskRecord) *recordjson.ForEach {
	loop := record.getDetail().loop
	if loop == nil {
		return nil
	}
	stored := &recordjson.ForEach{Inputs: joinArray(loop.inputs), Signature: loop.signature}
	if len(loop.iterations) == 0 {
		return stored
	}
	initial := taskRecord{repairIndex: record.repairIndex}
	var changed []int32
	for i := range loop.iterations {
		if loop.iterations[i] != initial {
			changed = append(changed, int32(i))
		}
	}
	stored.Iterations = make([]recordjson.Task, len(changed))
	for i, iteration := range changed {
		encodeTaskSnapshot(&stored.Iterations[i], &loop.iterations[iteration])
		stored.Iterations[i].Iteration = &changed[i]
	}
	return stored
}
