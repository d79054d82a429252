package dag

import (
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// An eventCode is an [EventKind] in one byte.
type eventCode uint8

const (
	noEvent eventCode = iota
	runStarted
	runResumed
	runEnded
	taskStarted
	taskEnded
	attemptStarted
	attemptResumed
	attemptEnded
	durationExceeded
)

var eventKinds = [...]EventKind{
	runStarted:       EventRunStarted,
	runResumed:       EventRunResumed,
	runEnded:         EventRunEnded,
	taskStarted:      EventTaskStarted,
	taskEnded:        EventTaskEnded,
	attemptStarted:   EventAttemptStarted,
	attemptResumed:   EventAttemptResumed,
	attemptEnded:     EventAttemptEnded,
	durationExceeded: EventRunningLong,
}

// A pendingEvent holds the fields of an [Event] that can change later. The others
// are constant, so they are read at delivery, without the driver's lock.
type pendingEvent struct {
	task          taskRef
	time, start   unixtime.Nanos
	err           error
	attemptNumber int32
	status        rules.Status
	code          eventCode
	// nextCode, if set, is a second event that differs only in its kind.
	nextCode eventCode
}

func (m *Machine) emitEvent(code eventCode, task taskRef) {
	if m.isKeepingEvents {
		m.appendEvent(code, task)
	}
}

// appendEvent returns the element of m.events that holds the event.
func (m *Machine) appendEvent(code eventCode, task taskRef) *pendingEvent {
	if task.isRun() {
		m.events = append(m.events, pendingEvent{task: task, time: m.now, start: task.run.getLatestPass().start, code: code})
		return &m.events[len(m.events)-1]
	}
	record := task.getRecord()
	if code == taskEnded && m.isLastEventOnlyAttemptOf(task, record) {
		last := &m.events[len(m.events)-1]
		last.nextCode = taskEnded
		return last
	}
	start := record.start
	if code == taskEnded || code == durationExceeded {
		start = record.getFirstStart()
	}
	m.events = append(m.events, pendingEvent{
		task:          task,
		time:          m.now,
		start:         start,
		err:           record.getDetail().err,
		attemptNumber: record.attemptCount,
		status:        record.status,
		code:          code,
	})
	return &m.events[len(m.events)-1]
}

// isLastEventOnlyAttemptOf reports whether the last pending event is the end of the
// only attempt of task, and so has the same fields as the end of task.
func (m *Machine) isLastEventOnlyAttemptOf(task taskRef, record *taskRecord) bool {
	if len(m.events) == 0 || record.getDetail().retried != nil {
		return false
	}
	last := &m.events[len(m.events)-1]
	return last.code == attemptEnded && last.task == task && last.status == record.status && last.time == m.now
}

func (m *Machine) appendAttemptStarted(task taskRef, isFirstAttempt bool) {
	if isFirstAttempt {
		m.appendEvent(taskStarted, task).nextCode = attemptStarted
	} else {
		m.appendEvent(attemptStarted, task)
	}
}

// appendAttemptEnded takes the attempt's status, which the record does not have if
// the attempt is retried.
func (m *Machine) appendAttemptEnded(task taskRef, status rules.Status) {
	m.appendEvent(attemptEnded, task).status = status
}

// exportEvents empties m.events, and returns them for [Output.Events].
func (m *Machine) exportEvents() (events []Event) {
	deliverEvents(m.events, func(event Event) { events = append(events, event) })
	m.events = m.events[:0]
	return events
}

// deliverEvents calls observer with each event. It marks each as delivered before the
// call, so after a panic in observer it can be called again with the same slice.
func deliverEvents(events []pendingEvent, observer func(Event)) {
	var event Event
	for i := range events {
		pending := &events[i]
		if pending.code == noEvent {
			continue
		}
		pending.fillEvent(&event)
		for pending.code != noEvent {
			event.Kind = eventKinds[pending.code]
			pending.code = pending.nextCode
			pending.nextCode = noEvent
			observer(event)
		}
	}
}

// fillEvent sets every field of event except Kind. A composite literal would be built
// on the stack first, and would make the stack of a new goroutine grow.
func (p *pendingEvent) fillEvent(event *Event) {
	task := p.task
	*event = Event{}
	event.Time = p.time.ToTime()
	event.Start = p.start.ToTime()
	event.RunID = task.run.id
	event.JobID = task.graph.job.ID
	event.JobName = task.graph.job.Name
	event.Repair = int(task.repairIndex)
	if task.isChildRun() {
		event.ParentRunID = task.parentTask.run.id
		event.RootRunID = task.rootRunID
	}
	switch {
	case p.code == runEnded:
		event.State = task.run.State()
		event.Err = task.run.Err()
	case task.isRun():
		event.State = Running
	default:
		event.Task = task.getKey()
		event.Attempt = int(p.attemptNumber)
		event.State = publicStates[p.status].state
		event.Reason = publicStates[p.status].reason
		event.Err = p.err
	}
	if task.isIteration() {
		event.Loop = task.graph.keys[task.taskIndex]
		event.Iteration = int(task.iteration)
	}
}
