package dag

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// A Run is the record of a run, its repairs included. It holds all that a
// repair or a resume needs, and can be saved as JSON.
//
// A Run is immutable, and safe for concurrent use. One that is taken while the
// run is in progress is a snapshot.
type Run struct {
	runRecord
	// rootCauses is no part of the record. Without it, explaining every task of a
	// long chain would take quadratic time.
	rootCauses rootCauseIndex
}

type runRecord struct {
	graph     *Graph
	id        string
	trigger   TriggerInfo
	workspace Workspace
	passes    []passRecord // by repair index
	records   []taskRecord // by task index
	// upstreamRepairIndices has, for each task, the latest pass that evaluated any of
	// its ancestors. It is constant during a pass, and nil until the first repair.
	upstreamRepairIndices []int32

	// childNumber is 0 for a root run. For a child run it is unique within the
	// root run, and greater than that of its parent.
	childNumber int32
	// childCount is the last childNumber that a root run has assigned.
	childCount int32
	// resolvesJobs reports that RunOptions.Jobs has returned a job for the run.
	resolvesJobs bool
	// cancelCause is the cause of the context that canceled the run. It is not saved.
	cancelCause error
}

// A passRecord is the record of one pass: the original execution, or a repair.
type passRecord struct {
	start, end       unixtime.Nanos
	result           State // "" until it ends
	stop             stopKind
	durationExceeded bool // the job's health rule has fired
	// explicitParameters are those that the caller gave, in this pass or before.
	explicitParameters map[string]string
}

func (r *Run) getLatestPass() *passRecord { return &r.passes[len(r.passes)-1] }

// cloneRun returns a copy that later changes to r do not affect.
func (r *Run) cloneRun() *Run {
	clone := &Run{runRecord: r.runRecord}
	clone.passes = slices.Clone(r.passes)
	clone.records = cloneTaskRecords(r.records)
	return clone
}

// ID returns the run's ID. That of a child run is a number derived from its
// root run's.
func (r *Run) ID() string { return r.id }

// Graph returns the job with the settings of the run, or of its latest repair.
func (r *Run) Graph() *Graph { return r.graph }

// Trigger returns what started the run.
func (r *Run) Trigger() TriggerInfo { return r.trigger.cloneTrigger() }

// State returns the run's result, or [Running] until it has one.
func (r *Run) State() State { return cmp.Or(r.getLatestPass().result, Running) }

// Ended reports whether the run has a result.
func (r *Run) Ended() bool { return r.getLatestPass().result != "" }

// Start returns when the run first started.
func (r *Run) Start() time.Time { return r.passes[0].start.ToTime() }

// End returns when the run or its latest repair ended, or the zero time.
func (r *Run) End() time.Time { return r.getLatestPass().end.ToTime() }

// Repairs returns the number of repairs started, which is the ID of the latest.
func (r *Run) Repairs() int { return len(r.passes) - 1 }

// Tasks yields every task, in the job's order.
func (r *Run) Tasks() iter.Seq[TaskRun] {
	return func(yield func(TaskRun) bool) {
		for i := range r.records {
			if !yield(r.At(i)) {
				return
			}
		}
	}
}

// At returns the task that has index i in the run's [Graph].
func (r *Run) At(i int) TaskRun {
	return TaskRun{run: r, record: &r.records[i], taskIndex: int32(i), iteration: noIteration}
}

// Task returns the task with the given key, or an error as [Graph.Index] does.
func (r *Run) Task(key string) (TaskRun, error) {
	index, err := r.graph.Index(key)
	if err != nil {
		return TaskRun{}, err
	}
	return r.At(index), nil
}

// A Pass is the original execution of a run, or one repair of it.
type Pass struct {
	// Repair is 0 for the original, and counts the repairs from 1.
	Repair     int
	State      State
	Start, End time.Time
	// Tasks are those that the pass evaluated, as they were when it ended.
	Tasks []TaskRun
	// Parameters are those that the caller gave, in this pass or before.
	Parameters map[string]string
}

// History returns the original pass, and then each repair.
func (r *Run) History() []Pass {
	history := make([]Pass, len(r.passes))
	for repairIndex, pass := range r.passes {
		history[repairIndex] = Pass{
			Repair:     repairIndex,
			State:      cmp.Or(pass.result, Running),
			Start:      pass.start.ToTime(),
			End:        pass.end.ToTime(),
			Parameters: maps.Clone(pass.explicitParameters),
		}
	}
	for task := range r.Tasks() {
		for ; task.record != nil; task.record = task.record.getDetail().previous {
			pass := &history[task.record.repairIndex]
			pass.Tasks = append(pass.Tasks, task)
		}
	}
	return history
}

// findLatestTime returns the latest time in the record, or 0 for the zero Run.
func (r *Run) findLatestTime() unixtime.Nanos {
	if r.graph == nil {
		return 0
	}
	if r.Ended() {
		return r.getLatestPass().end
	}
	return max(r.getLatestPass().start, findLatestTime(r.records))
}

// listChildRuns returns the child runs of r at every depth and of every pass,
// breadth first and once each.
func (r *Run) listChildRuns() []*Run {
	var children []*Run
	isListed := map[*Run]bool{}
	var visitRecords func(records []taskRecord)
	visitRecords = func(records []taskRecord) {
		for i := range records {
			for record := &records[i]; record != nil && record.detail != nil; record = record.detail.previous {
				if child := record.detail.child; child != nil && !isListed[child] {
					isListed[child] = true
					children = append(children, child)
				}
				if loop := record.detail.loop; loop != nil {
					visitRecords(loop.iterations)
				}
			}
		}
	}
	visitRecords(r.records)
	for visitedCount := 0; visitedCount < len(children); {
		visitRecords(children[visitedCount].records) // which may append to children
		visitedCount++
	}
	return children
}
