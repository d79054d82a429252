package dag

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// scheduleAttempt queues the next attempt of a task or an iteration, or starts its
// child run. The task fails if one of its references has no value.
func (m *Machine) scheduleAttempt(task taskRef, record *taskRecord) {
	if g := task.graph; g.nodes[task.taskIndex].hasReferences || task.isIteration() || g.defaults.isPerTask {
		r, err := newResolver(task, record.attemptCount+1)
		if err == nil {
			err = r.validateReferences()
		}
		if err != nil {
			m.failTask(task, record, err)
			return
		}
	}
	if m.childJobs != nil {
		if job := m.findChildJob(task.getSettings()); job != nil {
			m.startChildRun(task, record, job)
			return
		}
	}
	m.enqueueAttempt(task, record)
}

func (m *Machine) enqueueAttempt(task taskRef, record *taskRecord) {
	record.status = rules.Queued
	if len(m.ready) == cap(m.ready) {
		// One allocation is usually enough, although dequeueAttempt leaves up to half unused.
		expectedCount := min(2*task.graph.topology.GetMaxReadyCount(), task.graph.Len())
		m.ready = slices.Grow(m.ready, max(expectedCount, len(m.ready)))
	}
	m.ready = m.ready[:len(m.ready)+1]
	task.writeAttemptID(&m.ready[len(m.ready)-1], record)
	m.markDirty(task)
	if record.hasStarted() {
		m.updateTimer(task)
	}
}

// dequeueAttempt drops the head of the ready queue. It moves the rest to the front
// once half of the slice is unused, so that the slice stays short.
func (m *Machine) dequeueAttempt() {
	m.readyHead++
	if m.readyHead == len(m.ready) {
		m.ready = m.ready[:0]
		m.readyHead = 0
	} else if 2*m.readyHead >= len(m.ready) {
		m.ready = m.ready[:copy(m.ready, m.ready[m.readyHead:])]
		m.readyHead = 0
	}
}

// startAttempt marks a queued attempt as running on the driver. The record is nil if
// id is stale.
func (m *Machine) startAttempt(id *AttemptID) (taskRef, *taskRecord) {
	task, record := m.findAttemptTask(id)
	if record == nil || record.status != rules.Queued || !id.isCurrent(record) || m.isSuspended() {
		return task, nil
	}
	m.runningCount++
	if record.hasFlag(flagInterrupted) {
		m.resumeAttempt(task, record)
	} else {
		m.recordNewAttempt(task, record)
	}
	return task, record
}

func (m *Machine) recordNewAttempt(task taskRef, record *taskRecord) {
	isFirstAttempt := !record.hasStarted()
	if detail := record.detail; detail != nil {
		detail.firstStart = record.getFirstStart()
		detail.err = nil
		detail.output = nil
		detail.child = nil
	}
	record.status = rules.Running
	record.start = m.now
	record.attemptCount++
	m.markDirty(task)
	if m.isKeepingEvents {
		m.appendAttemptStarted(task, isFirstAttempt)
	}
	if task.isIteration() {
		loop := task.getLoopRef()
		loop.getRecord().attemptCount++
		m.markDirty(loop)
	}
	if task.isIteration() || task.graph.nodes[task.taskIndex].hasTimer {
		m.updateTimer(task)
	}
}

// resumeAttempt starts an interrupted attempt again, with its number and its deadline.
func (m *Machine) resumeAttempt(task taskRef, record *taskRecord) {
	record.status = rules.Running
	record.flags &^= flagInterrupted
	record.flags |= flagResumed
	if stop := record.getDetail().stop; stop != notStopped {
		m.requestStop(task, record, stop)
	}
	m.markDirty(task)
	m.emitEvent(attemptResumed, task)
	m.updateTimer(task)
}

// failAttempt ends the attempt in flight with err, which its executor returned.
func (m *Machine) failAttempt(task taskRef, record *taskRecord, err error) {
	if errors.Is(err, ErrSuspended) {
		// Some other run was suspended. If the error were wrapped, it would indicate
		// that this run can be resumed.
		err = errors.New(err.Error())
	}
	if isCancellation(err) {
		m.endAttempt(task, record, rules.Canceled, err, false)
	} else {
		m.endAttempt(task, record, rules.Failed, err, !IsPermanent(err))
	}
}

// endAttempt ends the attempt in flight, and the task too unless it is retried. If
// the attempt was requested to stop, that request replaces status and isRetryable.
func (m *Machine) endAttempt(task taskRef, record *taskRecord, status rules.Status, err error, isRetryable bool) {
	record.flags &^= flagInterrupted | flagResumed
	if record.detail != nil || err != nil {
		detail := record.ensureDetail()
		if detail.stop != notStopped {
			status = detail.stop.getStatus()
			err = newStopError(detail.stop, err)
			isRetryable = !detail.isStopFinal && task.getSettings().RetryOnTimeout && !IsPermanent(err)
			delete(m.stopRequestTimes, task)
		}
		detail.err = err
		detail.checkpoint = nil
		detail.crashCount = 0
		detail.clearStop()
	}
	if m.isKeepingEvents {
		m.appendAttemptEnded(task, status)
	}
	if isRetryable && task.hasRetryLeft(record) {
		m.scheduleRetry(task, record, status)
	} else {
		m.endTask(task, record, status)
	}
}

// handleWorkerLost is [InputLost].
func (m *Machine) handleWorkerLost(task taskRef, record *taskRecord) {
	m.runningCount--
	m.requeueAfterCrash(task, record)
	m.drainEndedTasks()
}

// maxCrashCount is the number of crashes during one attempt at which the attempt is
// assumed to be their cause.
const maxCrashCount = 5

// requeueAfterCrash handles an attempt whose process or worker has crashed or been lost.
func (m *Machine) requeueAfterCrash(task taskRef, record *taskRecord) {
	if !record.hasFlag(flagInterrupted) {
		detail := record.ensureDetail()
		detail.crashCount++
		if detail.crashCount >= maxCrashCount {
			err := fmt.Errorf("its worker crashed or was lost %d times during this attempt", maxCrashCount)
			m.endAttempt(task, record, rules.Failed, Permanent(err), false)
			return
		}
	}
	record.flags |= flagInterrupted
	m.enqueueAttempt(task, record)
}
