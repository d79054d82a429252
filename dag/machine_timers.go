package dag

import (
	"time"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// Each run, task and iteration has at most one timer, for its earliest deadline. The
// deadlines are computed from the record, which is how they survive a resume. Only a
// grace period is not in the record: it starts again with the attempt.

// A timerKind is the action that is due at a deadline.
type timerKind uint8

const (
	timerNone timerKind = iota
	timerTimeout
	timerGracePeriod
	timerRetry
	timerDurationExceeded
)

// A deadline is the earliest of those that it has been given. The first wins a tie.
type deadline struct {
	kind timerKind
	due  unixtime.Nanos
}

// keepEarliest ignores a due that is not set.
func (d *deadline) keepEarliest(kind timerKind, due unixtime.Nanos) {
	if due != 0 && (d.kind == timerNone || due < d.due) {
		*d = deadline{kind: kind, due: due}
	}
}

func (m *Machine) computeDeadline(task taskRef) deadline {
	if task.isRun() {
		return task.computeRunDeadline()
	}
	return m.computeTaskDeadline(task)
}

func (s *runState) computeRunDeadline() (next deadline) {
	job := &s.graph.job
	pass := s.run.getLatestPass()
	if !pass.durationExceeded {
		next.keepEarliest(timerDurationExceeded, job.Health.getDurationDeadline(pass.start))
	}
	if job.Timeout > 0 && s.stop == notStopped {
		next.keepEarliest(timerTimeout, pass.start.Add(job.Timeout))
	}
	return next
}

func (m *Machine) computeTaskDeadline(task taskRef) (next deadline) {
	record := task.getRecord()
	if record.status.IsTerminal() || !record.hasStarted() {
		return next
	}
	detail := record.getDetail()
	if !record.hasFlag(flagDurationExceeded) {
		next.keepEarliest(timerDurationExceeded, task.getSettings().Health.getDurationDeadline(record.getFirstStart()))
	}
	if record.isInFlight() && detail.stop == notStopped {
		next.keepEarliest(timerTimeout, task.getTimeoutDeadline())
	}
	// A loop or a child run has no grace period: it ends when its own attempts have.
	isOnDriver := record.status == rules.Running && detail.loop == nil && detail.child == nil
	switch {
	case record.status == rules.WaitingForRetry:
		next.keepEarliest(timerRetry, detail.retryAt)
	case isOnDriver && record.hasFlag(flagInterrupted):
		next.keepEarliest(timerGracePeriod, m.suspendedAt.Add(m.grace))
	case isOnDriver && detail.stop != notStopped:
		next.keepEarliest(timerGracePeriod, m.stopRequestTimes[task].Add(m.grace))
	}
	return next
}

// getDurationDeadline returns when something that began at start exceeds the first
// duration rule of h, or 0.
func (h *Health) getDurationDeadline(start unixtime.Nanos) (due unixtime.Nanos) {
	if h == nil {
		return 0
	}
	for _, rule := range h.Rules {
		if rule.Metric == MetricRunDuration {
			limit := time.Duration(min(rule.Value, unixtime.MaxSeconds)) * time.Second
			due = unixtime.GetEarliest(due, start.Add(limit))
		}
	}
	return due
}

// getAttemptDeadline returns the first timeout that will stop the attempt of t, or 0.
func (t taskRef) getAttemptDeadline() unixtime.Nanos {
	if !t.isIteration() && !t.graph.nodes[t.taskIndex].hasTimer {
		return t.deadline
	}
	return unixtime.GetEarliest(t.getEnclosingDeadline(), t.getTimeoutDeadline())
}

// getTimeoutDeadline returns when the Timeout of t itself expires, or 0.
func (t taskRef) getTimeoutDeadline() unixtime.Nanos {
	if timeout := t.getSettings().Timeout; timeout > 0 {
		return t.getRecord().start.Add(timeout)
	}
	return 0
}

// getEnclosingDeadline returns the first timeout of a loop or a run that contains t, or 0.
func (t taskRef) getEnclosingDeadline() unixtime.Nanos {
	if t.isIteration() {
		return unixtime.GetEarliest(t.deadline, t.getLoopRef().getTimeoutDeadline())
	}
	return t.deadline
}

// updateTimer makes the timer of task agree with its record.
func (m *Machine) updateTimer(task taskRef) {
	if next := m.computeDeadline(task); next.kind != timerNone {
		m.timers.setTimer(task, next.due)
	} else {
		m.timers.removeTimer(task)
	}
}

// fireTimer performs the action that is due for task.
func (m *Machine) fireTimer(task taskRef) {
	switch m.computeDeadline(task).kind {
	case timerTimeout:
		m.handleTimeout(task)
	case timerGracePeriod:
		m.abandonAttempt(task, task.getRecord())
	case timerRetry:
		m.scheduleAttempt(task, task.getRecord())
	case timerDurationExceeded:
		m.handleDurationExceeded(task)
	}
	m.updateTimer(task)
}

func (m *Machine) handleTimeout(task taskRef) {
	if task.isRun() {
		m.stopRun(task.runState, stopTimedOut)
		return
	}
	record := task.getRecord()
	isLoop := record.getDetail().loop != nil // a loop is never retried
	m.stopTask(task, record, stopTimedOut, isLoop)
}

func (m *Machine) handleDurationExceeded(task taskRef) {
	if task.isRun() {
		task.run.getLatestPass().durationExceeded = true
	} else {
		task.getRecord().flags |= flagDurationExceeded
	}
	m.markDirty(task)
	m.emitEvent(durationExceeded, task)
}
