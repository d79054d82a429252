package dag

import (
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// A runState is what a Machine keeps beside the record of a run in progress: the
// root run, or a child run. All of it is computed again from the record when a run
// is resumed.
type runState struct {
	run         *Run
	graph       *Graph
	repairIndex int32
	parameters  map[string]string // with the job's defaults expanded
	// These are set for a child run.
	parentTask taskRef
	rootRunID  string

	// inDegrees counts each task's edges from parents that have not notified it.
	inDegrees []int32
	// effectiveStatuses has the status that applies to a task's children, once they
	// are notified. It differs from the recorded one only by a statusOverride.
	effectiveStatuses []rules.Status
	// pendingTaskCount counts the tasks that have not notified their dependents.
	pendingTaskCount int
	// hasValues reports that a task which has notified its dependents may have values.
	hasValues bool
	values    valueCache

	// stop is a copy of that in the pass record.
	stop stopKind
	// deadline is the earliest of the job's and those of the enclosing tasks and runs.
	deadline unixtime.Nanos
	timer    *timer
	// taskStates is nil until a task has a timer or starts a loop.
	taskStates []taskState
}

type taskState struct {
	timer *timer
	loop  *loopState // while the loop runs
}

// A loopState is the progress of a For each that is running.
type loopState struct {
	// The iterations before nextIndex have been started. activeCount of them have not
	// yet notified the loop of their end.
	nextIndex, activeCount int32
	// timers is nil until an iteration has one.
	timers []*timer
}

// initState prepares s for run. parentTask is zero for the root run.
func (s *runState) initState(run *Run, parentTask taskRef) error {
	g := run.graph
	pass := run.getLatestPass()
	s.run = run
	s.graph = g
	s.repairIndex = int32(run.Repairs())
	s.parameters = pass.explicitParameters
	s.parentTask = parentTask
	s.stop = pass.stop
	s.effectiveStatuses = make([]rules.Status, g.Len())
	s.inDegrees = make([]int32, g.Len())
	g.topology.CopyInDegrees(s.inDegrees)
	if !run.Ended() {
		s.pendingTaskCount = g.Len()
	}
	if timeout := g.job.Timeout; timeout > 0 {
		s.deadline = pass.start.Add(timeout)
	}
	if s.isChildRun() {
		s.deadline = unixtime.GetEarliest(s.deadline, parentTask.getAttemptDeadline())
	}
	if len(g.job.Parameters) == 0 {
		return nil
	}
	r := resolver{task: s.newRunRef()}
	err := r.expandDefaults()
	s.parameters = r.parameters
	return err
}

func (s *runState) isChildRun() bool { return s.parentTask.isSet() }

func (s *runState) ensureTaskState(taskIndex int32) *taskState {
	if s.taskStates == nil {
		s.taskStates = make([]taskState, s.graph.Len())
	}
	return &s.taskStates[taskIndex]
}

// A taskRef refers to a task or an iteration of a run in progress. For timers,
// events and the journal it can also refer to the run itself.
type taskRef struct {
	*runState
	taskIndex int32 // or noTask
	iteration int32 // or noIteration
}

func (s *runState) newRunRef() taskRef { return s.newTaskRef(noTask) }

func (s *runState) newTaskRef(taskIndex int32) taskRef {
	return taskRef{runState: s, taskIndex: taskIndex, iteration: noIteration}
}

func (t taskRef) newIterationRef(iteration int32) taskRef {
	t.iteration = iteration
	return t
}

// getLoopRef returns the For each that t is an iteration of.
func (t taskRef) getLoopRef() taskRef { return t.newTaskRef(t.taskIndex) }

func (t taskRef) isSet() bool       { return t.runState != nil }
func (t taskRef) isRun() bool       { return t.taskIndex == noTask }
func (t taskRef) isIteration() bool { return t.iteration != noIteration }

func (t taskRef) getLocation() taskLocation {
	return taskLocation{index: t.taskIndex, isNested: t.isIteration()}
}

func (t taskRef) getSettings() *Task { return t.graph.getSettings(t.getLocation()) }

func (t taskRef) getReferences() []boundReference { return t.graph.references[t.getLocation()] }

func (t taskRef) getRecord() *taskRecord {
	if t.isIteration() {
		return &t.getLoopRecord().iterations[t.iteration]
	}
	return &t.run.records[t.taskIndex]
}

// getLoopRecord is for a For each that has started, or one of its iterations.
func (t taskRef) getLoopRecord() *loopRecord { return t.run.records[t.taskIndex].detail.loop }

// getLoopState returns nil unless t is a running For each, or one of its iterations.
func (t taskRef) getLoopState() *loopState {
	if t.taskStates == nil {
		return nil
	}
	return t.taskStates[t.taskIndex].loop
}

// getAttemptID identifies the attempt of t that is in flight, or else the next.
func (t taskRef) getAttemptID(record *taskRecord) (id AttemptID) {
	t.writeAttemptID(&id, record)
	return id
}

// writeAttemptID is getAttemptID without a copy. An AttemptID is too large for
// registers, and copying one that was just written stalls store forwarding.
func (t taskRef) writeAttemptID(id *AttemptID, record *taskRecord) {
	id.Run = t.run.childNumber
	id.Task = t.taskIndex
	id.Iteration = t.iteration
	id.Number = record.getAttemptNumber()
	id.Losses = record.getDetail().crashCount
}

// findAttemptTask returns the task or the started iteration that id names. id comes
// from the driver, and the record is nil if it names no such thing.
func (m *Machine) findAttemptTask(id *AttemptID) (taskRef, *taskRecord) {
	task := taskRef{runState: &m.root, taskIndex: id.Task, iteration: id.Iteration}
	if id.Run != 0 {
		task.runState = m.childStates[id.Run]
	}
	if !task.isSet() || uint(id.Task) >= uint(len(task.run.records)) {
		return task, nil
	}
	if !task.isIteration() && task.graph.nodes[id.Task].kind == kindPlain {
		return task, &task.run.records[id.Task]
	}
	if loop := task.getLoopState(); loop != nil && uint(id.Iteration) < uint(loop.nextIndex) {
		return task, task.getRecord()
	}
	return task, nil
}

// findRunningAttempt is findAttemptTask for an attempt that the driver is executing.
func (m *Machine) findRunningAttempt(id *AttemptID) (taskRef, *taskRecord) {
	task, record := m.findAttemptTask(id)
	if record == nil || record.status != rules.Running || !id.isCurrent(record) || record.getDetail().child != nil {
		return task, nil
	}
	return task, record
}

// isCurrent reports whether id is of the attempt that record has in flight or queued.
func (id *AttemptID) isCurrent(record *taskRecord) bool {
	return id.Number == record.getAttemptNumber() && id.Losses == record.getDetail().crashCount
}
