package dag

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// Every task goes through the same two steps, in topological order. Its dependencies
// are resolved once all its parents have notified it. It notifies its own dependents
// once its dependencies are resolved and it has ended.
//
// That includes a task that ended before the pass began, because it is disabled, is
// kept by a repair, or ended before a crash. So order is preserved through tasks
// that do not run, and resuming a run is the same code as starting it.

// startRun resolves the dependencies of the root tasks.
func (m *Machine) startRun(s *runState, isResumed bool) {
	if s.pendingTaskCount == 0 {
		return
	}
	if isResumed {
		m.emitEvent(runResumed, s.newRunRef())
	} else {
		m.emitEvent(runStarted, s.newRunRef())
	}
	m.updateTimer(s.newRunRef())
	for _, index := range s.graph.topology.GetRoots() {
		m.onDependenciesResolved(s.newTaskRef(index))
	}
}

// drainEndedTasks notifies the dependents of each task that has ended, and the loop
// of each iteration, until that ends no more.
func (m *Machine) drainEndedTasks() {
	for len(m.endedTasks) > 0 {
		last := len(m.endedTasks) - 1
		task := m.endedTasks[last]
		m.endedTasks = m.endedTasks[:last]
		if task.isIteration() {
			task.getLoopState().activeCount--
			m.startIterations(task.getLoopRef())
		} else {
			m.notifyDependents(task.runState, task.taskIndex)
		}
	}
}

func (m *Machine) notifyDependents(s *runState, taskIndex int32) {
	if detail := s.run.records[taskIndex].detail; detail != nil && (detail.output != nil || detail.loop != nil) {
		s.hasValues = true
	}
	inDegrees := s.inDegrees
	for _, child := range s.graph.topology.GetChildren(taskIndex) {
		inDegrees[child]--
		if inDegrees[child] == 0 {
			m.onDependenciesResolved(s.newTaskRef(child))
		}
	}
	s.pendingTaskCount--
	if s.pendingTaskCount == 0 {
		m.finishRun(s)
	}
}

// onDependenciesResolved evaluates the Run if of task, and starts or skips it.
func (m *Machine) onDependenciesResolved(task taskRef) {
	record := &task.run.records[task.taskIndex]
	switch {
	case record.status.IsTerminal():
		m.passThroughEndedTask(task, record)
		return
	case record.status != rules.Blocked:
		m.resumeTask(task, record)
		return
	case task.stop != notStopped:
		m.skipStoppedTask(task, record)
		return
	}
	kind := task.graph.nodes[task.taskIndex].kind
	if kind != kindPlain {
		if err := task.run.validateProviders(task.taskIndex); err != nil {
			m.failTask(task, record, err)
			return
		}
	}
	status := task.graph.evaluateRunIf(task.taskIndex, record.rule, task.effectiveStatuses, task.run.records)
	switch {
	case status != rules.Queued:
		m.endTask(task, record, status)
	case kind == kindCondition:
		m.runCondition(task, record)
	case kind == kindLoop:
		m.startLoop(task, record)
	default:
		m.scheduleAttempt(task, record)
	}
}

// passThroughEndedTask handles a task that ended before its dependencies were resolved.
func (m *Machine) passThroughEndedTask(task taskRef, record *taskRecord) {
	if record.end == 0 {
		m.recordEnd(task, record, record.status)
	}
	status := record.status
	if record.repairIndex < task.repairIndex && task.run.isStale(task.taskIndex) {
		status = m.evaluateStaleTask(task, record)
	}
	task.effectiveStatuses[task.taskIndex] = status
	m.endedTasks = append(m.endedTasks, task)
}

// evaluateStaleTask returns the effective status of a stale task that a repair keeps.
// If its Run if is no longer met, its children count it as skipped.
func (m *Machine) evaluateStaleTask(task taskRef, record *taskRecord) rules.Status {
	condition := task.graph.nodes[task.taskIndex].condition
	status := task.graph.evaluateRunIf(task.taskIndex, newKeptTaskRule(condition), task.effectiveStatuses, nil)
	if status == rules.Queued {
		return record.status
	}
	override := statusOverride{repairIndex: task.repairIndex, status: status, condition: condition}
	if !slices.Contains(record.getDetail().overrides, override) {
		clonePointer(&record.detail) // it is shared with the run that is being repaired
		detail := record.ensureDetail()
		detail.overrides = append(slices.Clip(detail.overrides), override)
		m.markDirty(task)
	}
	return status
}

// newKeptTaskRule returns the rule that gives a [statusOverride].
func newKeptTaskRule(condition rules.Condition) rules.Rule {
	return rules.Rule{Mode: rules.ModeSelected, Condition: condition}
}

// endTask ends a task whose dependencies are resolved, or a started iteration.
func (m *Machine) endTask(task taskRef, record *taskRecord, status rules.Status) {
	m.recordEnd(task, record, status)
	if !task.isIteration() {
		task.effectiveStatuses[task.taskIndex] = status
	}
	m.endedTasks = append(m.endedTasks, task)
}

// recordEnd is endTask without notifying dependents.
func (m *Machine) recordEnd(task taskRef, record *taskRecord, status rules.Status) {
	record.status = status
	record.end = m.now
	if len(m.timers) > 0 {
		m.timers.removeTimer(task)
	}
	m.markDirty(task)
	m.emitEvent(taskEnded, task)
}

func (m *Machine) failTask(task taskRef, record *taskRecord, err error) {
	record.ensureDetail().err = err
	m.endTask(task, record, rules.Failed)
}

// finishRun ends a run whose tasks have all notified their dependents.
func (m *Machine) finishRun(s *runState) {
	pass := s.run.getLatestPass()
	pass.result = s.run.computeResult()
	pass.end = m.now
	m.timers.removeTimer(s.newRunRef())
	m.markDirty(s.newRunRef())
	m.emitEvent(runEnded, s.newRunRef())
	if s.isChildRun() {
		m.onChildRunEnded(s)
	}
}

// resumeTask continues a task or an iteration that an earlier Machine left in progress.
func (m *Machine) resumeTask(task taskRef, record *taskRecord) {
	detail := record.getDetail()
	switch {
	case record.status == rules.WaitingForRetry:
		m.updateTimer(task)
	case record.status == rules.Queued:
		m.enqueueAttempt(task, record)
	case detail.loop != nil:
		m.runLoop(task)
	case detail.child != nil:
		m.updateTimer(task)
		m.enterChildRun(task, record, true)
	default:
		m.requeueAfterCrash(task, record)
	}
}
