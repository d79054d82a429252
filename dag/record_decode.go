package dag

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/recordjson"
)

// Restore reads a run from the Data of its journal's entries, in order, or from its
// JSON. Any prefix of a journal is valid, and gives the run as it was then. An entry
// that occurs twice in a row counts once.
//
// The error is [ErrBadRecord], with the cause.
func Restore(entries ...[]byte) (*Run, error) { return (*Graph)(nil).Restore(entries...) }

// Restore is the package's [Restore], for reading many runs of one job. A run whose
// stored settings are g's, byte for byte, shares g, which avoids decoding and
// compiling them. Any other run is read as usual, as all are if g is nil.
func (g *Graph) Restore(entries ...[]byte) (*Run, error) {
	snapshot, err := recordjson.FoldJournal(entries)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	run, err := decodeSnapshot(snapshot, g)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadRecord, err)
	}
	return run, nil
}

// UnmarshalJSON reads what [Run.MarshalJSON] wrote, in this version of dagrun
// or an earlier one. The error is [ErrBadRecord].
func (r *Run) UnmarshalJSON(data []byte) error {
	decoded, err := Restore(data)
	if err != nil {
		return err
	}
	*r = Run{runRecord: decoded.runRecord}
	return nil
}

// A recordDecoder converts the structs of package recordjson to runs.
type recordDecoder struct {
	// children has the child runs decoded so far. They are decoded in descending order
	// of their number, so they cannot form a cycle.
	children map[int32]*Run
	// isClaimed has the child runs that a task refers to. One that is in progress must
	// belong to a single task.
	isClaimed map[*Run]bool
	// valueErr is the first invalid member. The decoding of a task or a pass continues
	// after it, with the zero value.
	valueErr error
}

// decodeSnapshot uses knownGraph, which may be nil, for each job that equals it.
func decodeSnapshot(snapshot recordjson.Snapshot, knownGraph *Graph) (*Run, error) {
	root := snapshot.Root
	if root.ChildCount < 0 {
		return nil, fmt.Errorf("child_count is %d, must not be negative", root.ChildCount)
	}
	// A child's job number is its index here.
	graphs := make([]*Graph, 0, 1+len(root.ChildJobs))
	for _, data := range slices.Insert(root.ChildJobs, 0, root.Job) {
		g, err := decodeJob(data, knownGraph)
		if err != nil {
			return nil, fmt.Errorf("its job is invalid: %w", err)
		}
		graphs = append(graphs, g)
	}
	d := &recordDecoder{children: map[int32]*Run{}, isClaimed: map[*Run]bool{}}
	childCount := root.ChildCount
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(snapshot.Children))) {
		if err := d.decodeChildRun(snapshot.Children[number], graphs); err != nil {
			return nil, fmt.Errorf("child run %d: %w", number, err)
		}
		childCount = max(childCount, number)
	}
	run, err := d.decodeRun(&root.Run, graphs[0])
	if err != nil {
		return nil, err
	}
	run.childCount = childCount
	run.resolvesJobs = root.ResolvesJobs
	return run, nil
}

func decodeJob(data []byte, knownGraph *Graph) (*Graph, error) {
	if knownGraph != nil && knownGraph.nodes != nil {
		if knownJSON, err := knownGraph.getJobJSON(); err == nil && bytes.Equal(knownJSON, data) {
			return knownGraph, nil
		}
	}
	var job Job
	if err := unmarshalSettings(data, &job, jobjson.DecodeStored); err != nil {
		return nil, err
	}
	return Compile(job)
}

func (d *recordDecoder) decodeChildRun(stored *recordjson.Run, graphs []*Graph) error {
	if stored.ChildNumber < 1 {
		return fmt.Errorf("child_number is %d, expected at least 1", stored.ChildNumber)
	}
	if stored.ChildJobNumber < 1 || int(stored.ChildJobNumber) >= len(graphs) {
		return fmt.Errorf("child_job is %d, but child_jobs has %d entries", stored.ChildJobNumber, len(graphs)-1)
	}
	run, err := d.decodeRun(stored, graphs[stored.ChildJobNumber])
	if err != nil {
		return err
	}
	run.childNumber = stored.ChildNumber
	d.children[run.childNumber] = run
	return nil
}

func (d *recordDecoder) decodeRun(stored *recordjson.Run, g *Graph) (*Run, error) {
	switch {
	case stored.ID == "":
		return nil, errors.New("run_id is missing")
	case len(stored.Passes) == 0:
		return nil, errors.New("repair_history is missing")
	case len(stored.Tasks) != g.Len():
		return nil, fmt.Errorf("tasks has %d entries, but the job has %d tasks", len(stored.Tasks), g.Len())
	}
	run := &Run{graph: g, id: stored.ID, records: make([]taskRecord, g.Len())}
	if err := decodeMember("trigger", stored.Trigger, &run.trigger); err != nil {
		return nil, err
	}
	if err := decodeMember("workspace", stored.Workspace, &run.workspace); err != nil {
		return nil, err
	}
	for i := range stored.Passes {
		pass, err := d.decodePass(stored.Passes, i)
		if err != nil {
			return nil, fmt.Errorf("repair_history[%d]: %w", i, err)
		}
		run.passes = append(run.passes, pass)
	}
	for i := range stored.Tasks {
		task := &stored.Tasks[i]
		if task.Key != g.keys[i] {
			return nil, fmt.Errorf("tasks[%d].task_key is %q, but the job has %q at that index", i, task.Key, g.keys[i])
		}
		if err := d.decodeTask(&run.records[i], task, int32(run.Repairs()), g.nodes[i].kind); err != nil {
			return nil, fmt.Errorf("task %q: %w", task.Key, err)
		}
	}
	if run.Repairs() > 0 {
		run.computeUpstreamRepairIndices()
	}
	if err := validateRunRecord(run); err != nil {
		return nil, err
	}
	return run, nil
}

func decodeMember[T TriggerInfo | Workspace](name string, data jsontext.Value, into *T) error {
	if data == nil {
		return nil
	}
	if err := json.Unmarshal(data, into, recordjson.Options); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

var runResults = []State{"", Success, SuccessWithFailures, Failed, TimedOut, Canceled, Skipped}

func (d *recordDecoder) decodePass(passes []recordjson.Pass, index int) (passRecord, error) {
	stored := &passes[index]
	switch {
	case int(stored.RepairIndex) != index:
		return passRecord{}, fmt.Errorf("id is %d, expected %d", stored.RepairIndex, index)
	case stored.Start == 0:
		return passRecord{}, errors.New("started_at is missing")
	case stored.ResultState == "" && index < len(passes)-1:
		return passRecord{}, errors.New("result_state is missing, but a repair follows")
	}
	pass := passRecord{
		start:              stored.Start,
		end:                stored.End,
		result:             runResults[d.findEnumIndex("result_state", runResults, State(stored.ResultState))],
		stop:               stopKind(d.findEnumIndex("stopped", stopStates, State(stored.Stop))),
		durationExceeded:   stored.DurationExceeded,
		explicitParameters: stored.Parameters,
	}
	return pass, d.valueErr
}

// findEnumIndex returns the index of value in values, or sets d.valueErr and returns 0.
func (d *recordDecoder) findEnumIndex[T ~string](field string, values []T, value T) int {
	index := slices.Index(values, value)
	if index < 0 {
		d.reportInvalidValue(fmt.Errorf("%s is %q, expected one of %q", field, value, values))
		return 0
	}
	return index
}

func (d *recordDecoder) reportInvalidValue(err error) {
	if d.valueErr == nil {
		d.valueErr = err
	}
}
