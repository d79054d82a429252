package dag

import "github.com/dagrun/dagrun/dag/internal/rules"

// stopRun stops every task of s that is in progress. The blocked tasks are skipped
// as their dependencies are resolved.
func (m *Machine) stopRun(s *runState, stop stopKind) {
	if s.stop != notStopped {
		return
	}
	s.stop = stop
	s.run.getLatestPass().stop = stop
	m.markDirty(s.newRunRef())
	m.updateTimer(s.newRunRef())
	for index := range int32(s.graph.Len()) {
		m.propagateStop(s.newTaskRef(index), stop)
	}
}

// propagateStop applies the stop of a run or a loop to one of its tasks or iterations.
func (m *Machine) propagateStop(task taskRef, stop stopKind) {
	record := task.getRecord()
	if record.status.IsTerminal() || record.status == rules.Blocked {
		return
	}
	if record.hasStarted() {
		m.stopTask(task, record, stop, true)
	} else {
		m.skipStoppedTask(task, record)
	}
}

// skipStoppedTask ends a task or an iteration that had not started when its run or
// its loop was stopped.
func (m *Machine) skipStoppedTask(task taskRef, record *taskRecord) {
	record.flags |= flagSkippedByStop
	m.endTask(task, record, rules.UpstreamCanceled)
}

// stopTask stops a task whose dependencies are resolved, and ends it immediately if
// no attempt is in flight. isFinal rules out a retry. Only the timeout of an attempt
// is not final, and a final stop replaces it.
func (m *Machine) stopTask(task taskRef, record *taskRecord, stop stopKind, isFinal bool) {
	detail := record.ensureDetail()
	if !record.isInFlight() {
		detail.err = newStopError(stop, detail.err)
		m.endTask(task, record, stop.getStatus())
		return
	}
	if detail.isStopFinal {
		return
	}
	wasStopping := detail.stop != notStopped
	detail.stop = stop
	detail.isStopFinal = isFinal
	m.markDirty(task)
	if !wasStopping {
		m.stopWorkInFlight(task, record, stop)
	}
	m.updateTimer(task)
}

func (m *Machine) stopWorkInFlight(task taskRef, record *taskRecord, stop stopKind) {
	switch detail := record.detail; {
	case detail.loop != nil:
		for iteration := range task.getLoopState().nextIndex {
			m.propagateStop(task.newIterationRef(iteration), stop)
		}
	case detail.child != nil:
		m.stopRun(m.childStates[detail.child.childNumber], stop)
	case !record.hasFlag(flagInterrupted): // otherwise resumeAttempt requests the stop
		m.requestStop(task, record, stop)
	}
}

// requestStop has the driver stop a running attempt, and starts its grace period.
func (m *Machine) requestStop(task taskRef, record *taskRecord, stop stopKind) {
	m.stopRequestTimes = setMapEntry(m.stopRequestTimes, task, m.now)
	m.stops = append(m.stops, Stop{Attempt: task.getAttemptID(record), Cause: stop.getCause()})
}

func (d *taskDetail) clearStop() {
	d.stop = notStopped
	d.isStopFinal = false
}

// interruptRun has the driver stop the running attempts of s with [ErrSuspended].
func (m *Machine) interruptRun(s *runState) {
	for index := range int32(s.graph.Len()) {
		m.interruptTask(s.newTaskRef(index))
	}
}

func (m *Machine) interruptTask(task taskRef) {
	record := task.getRecord()
	if record.status != rules.Running {
		return
	}
	switch detail := record.getDetail(); {
	case detail.loop != nil:
		for iteration := range task.getLoopState().nextIndex {
			m.interruptTask(task.newIterationRef(iteration))
		}
	case detail.child != nil:
		m.interruptRun(m.childStates[detail.child.childNumber])
	case detail.stop == notStopped: // otherwise it is already stopping
		// With the flag saved, it does not count as a crash if the process exits
		// before the executor returns.
		record.flags |= flagInterrupted
		m.stops = append(m.stops, Stop{Attempt: task.getAttemptID(record), Cause: ErrSuspended})
		m.markDirty(task)
		m.updateTimer(task)
	}
}

// abandonAttempt stops waiting for an attempt whose grace period has expired.
func (m *Machine) abandonAttempt(task taskRef, record *taskRecord) {
	m.runningCount--
	m.abandoned = append(m.abandoned, task.getAttemptID(record))
	if record.hasFlag(flagInterrupted) {
		m.enqueueAttempt(task, record)
		return
	}
	m.endAttempt(task, record, rules.Failed, Permanent(ErrAbandoned), false)
}
