package dag

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// This file is the unexported interface of a Machine. Step is a wrapper of the methods
// that any driver needs; the others let the Runner leave the ready queue in the
// Machine, and wait for saves. The Runner bypasses Step because building an Input, an
// Output and an AttemptSpec for each attempt costs far more than all else that it does.
// It uses no other unexported method and no field, and treats a taskRef and a
// pendingEvent as opaque; TestRunner_UsesOnlyDriverInterface enforces that.

// initMachine is NewMachine for a Machine that is a field of its driver.
func (m *Machine) initMachine(g *Graph, opts *RunOptions, now time.Time) (err error) {
	m.now, err = getStartTime(opts, now)
	if err != nil {
		return err
	}
	m.grace, err = getGracePeriod(opts)
	if err != nil {
		return err
	}
	m.isResumed = opts.Resume != nil
	m.endedTasks = m.endedTasksBuffer[:0]
	run, err := newRootRun(g, opts, m.now)
	if err != nil {
		return err
	}
	if err := m.root.initState(run, taskRef{}); err != nil {
		return err
	}
	return m.resolveChildJobs(opts.Jobs)
}

// Inputs.

// advanceTime starts the run on the first call, and fires the timers that are due.
// A driver calls it before each of the other inputs.
func (m *Machine) advanceTime(now unixtime.Nanos) {
	m.now = max(m.now, now)
	if !m.hasStarted {
		m.hasStarted = true
		m.startRun(&m.root, m.isResumed)
		m.drainEndedTasks()
	}
	for len(m.timers) > 0 && m.timers[0].due <= m.now && !m.isDone() {
		m.fireTimer(m.timers[0].task)
		m.drainEndedTasks()
	}
}

// A startedAttempt is an attempt that the driver must execute.
type startedAttempt struct {
	task     taskRef
	deadline unixtime.Nanos
	number   int32
	// isResumed reports that the attempt has started before, and may have a checkpoint.
	isResumed bool
}

// startNextAttempt starts the first attempt of the ready queue that is not stale.
func (m *Machine) startNextAttempt() (startedAttempt, bool) {
	for m.hasReadyAttempt() {
		task, record := m.startAttempt(&m.ready[m.readyHead])
		m.dequeueAttempt()
		if record != nil {
			return startedAttempt{
				task:      task,
				deadline:  task.getAttemptDeadline(),
				number:    record.attemptCount,
				isResumed: record.hasFlag(flagResumed),
			}, true
		}
	}
	return startedAttempt{}, false
}

// finishAttempt records the result of a running attempt.
func (m *Machine) finishAttempt(task taskRef, err error, output *attemptOutput) {
	record := task.getRecord()
	m.runningCount--
	if err != nil && record.hasFlag(flagInterrupted) {
		// The suspension may have caused the error, so it does not count.
		m.enqueueAttempt(task, record)
		return
	}
	if output != nil {
		record.ensureDetail().output = output
	}
	if err == nil {
		m.endAttempt(task, record, rules.Success, nil, false)
	} else {
		m.failAttempt(task, record, err)
	}
	m.drainEndedTasks()
}

// setCheckpoint takes ownership of data.
func (m *Machine) setCheckpoint(task taskRef, data []byte) {
	task.getRecord().ensureDetail().checkpoint = data
	m.markDirty(task)
}

// pauseTimeout removes the timer of a running attempt while its start is being
// saved, which must not count against its timeout. If it returns true, the caller
// must call restartTimeout.
func (m *Machine) pauseTimeout(task taskRef) bool {
	if task.getRecord().hasFlag(flagResumed) || task.getSettings().Timeout == 0 {
		return false
	}
	m.timers.removeTimer(task)
	return true
}

// restartTimeout moves the start of the attempt to now, and returns its new deadline.
func (m *Machine) restartTimeout(task taskRef) unixtime.Nanos {
	task.getRecord().start = m.now
	m.updateTimer(task)
	return task.getAttemptDeadline()
}

// cancelTask is [InputCancelTask].
func (m *Machine) cancelTask(key string) error {
	index, err := m.root.graph.Index(key)
	if err != nil {
		return err
	}
	task := m.root.newTaskRef(int32(index))
	record := task.getRecord()
	if record.status.IsTerminal() || record.getDetail().isStopFinal || m.root.stop != notStopped || m.isDone() {
		return fmt.Errorf("%w: task %q has ended or is stopping", ErrStale, key)
	}
	if record.status == rules.Blocked {
		// Its children are notified only once its own dependencies are resolved.
		record.ensureDetail().err = ErrCanceled
		m.recordEnd(task, record, rules.Canceled)
		return nil
	}
	m.stopTask(task, record, stopCanceled, true)
	m.drainEndedTasks()
	return nil
}

// cancelRun is [InputCancel]. cause, if not nil, becomes part of the run's error.
func (m *Machine) cancelRun(cause error) error {
	if m.isDone() || m.root.stop != notStopped {
		return ErrStale
	}
	m.root.run.cancelCause = cause
	m.stopRun(&m.root, stopCanceled)
	m.drainEndedTasks()
	return nil
}

// suspendRun is [InputSuspend].
func (m *Machine) suspendRun() error {
	if m.isDone() || m.isSuspended() {
		return ErrStale
	}
	m.suspendedAt = m.now
	m.interruptRun(&m.root)
	return nil
}

// Outputs.

func (m *Machine) getRunID() string { return m.root.run.id }

func (m *Machine) getTime() unixtime.Nanos { return m.now }

// isDone is [Output.Done].
func (m *Machine) isDone() bool {
	return m.root.pendingTaskCount == 0 || m.isSuspended() && m.runningCount == 0
}

func (m *Machine) hasReadyAttempt() bool { return m.readyHead < len(m.ready) && !m.isSuspended() }

// getWakeTime returns when the next timer is due, or 0.
func (m *Machine) getWakeTime() unixtime.Nanos {
	if len(m.timers) == 0 {
		return 0
	}
	return m.timers[0].due
}

func (m *Machine) hasStops() bool { return len(m.stops)+len(m.abandoned) > 0 }

func (m *Machine) hasAbandonedAttempts() bool { return len(m.abandoned) > 0 }

// takeStops returns [Output.Stop] and [Output.Abandon], valid until the next input.
func (m *Machine) takeStops() ([]Stop, []AttemptID) {
	stops := m.stops
	abandoned := m.abandoned
	m.stops = m.stops[:0]
	m.abandoned = m.abandoned[:0]
	return stops, abandoned
}

func (m *Machine) getEventCount() int { return len(m.events) }

// swapEvents returns the pending events for deliverEvents, and appends later ones to buffer.
func (m *Machine) swapEvents(buffer []pendingEvent) []pendingEvent {
	events := m.events
	m.events = buffer
	return events
}

// hasChanges reports whether [Machine.Changes] would return data.
func (m *Machine) hasChanges() bool { return m.journal == nil || len(m.journal.dirty) > 0 }

// getCheckpoint returns the checkpoint of a running attempt. Do not modify it.
func (m *Machine) getCheckpoint(task taskRef) []byte { return task.getRecord().getDetail().checkpoint }

// getStopCause returns, for an attempt that has started but whose executor has not
// been called, the reason not to call it, or nil.
func (m *Machine) getStopCause(task taskRef) error {
	record := task.getRecord()
	if record.hasFlag(flagInterrupted) {
		return ErrSuspended
	}
	// A resumed attempt is still called, since it may have remote work to stop.
	if stop := record.getDetail().stop; stop != notStopped && !record.hasFlag(flagResumed) {
		return stop.getCause()
	}
	return nil
}

// The remaining methods read only what is constant while an attempt runs, so any
// goroutine may call them without the driver's lock.

func (t taskRef) getKey() string { return t.graph.getKey(t.getLocation()) }

func (t taskRef) getType() TaskType { return t.getSettings().Type() }

// An attemptKey is an AttemptID without its counters. It identifies an attempt to a
// driver that never waits for two attempts of one task or iteration.
type attemptKey struct{ childNumber, taskIndex, iteration int32 }

func (t taskRef) getAttemptKey() attemptKey {
	return attemptKey{childNumber: t.run.childNumber, taskIndex: t.taskIndex, iteration: t.iteration}
}

func (id AttemptID) getAttemptKey() attemptKey {
	return attemptKey{childNumber: id.Run, taskIndex: id.Task, iteration: id.Iteration}
}

// buildSpec is [Machine.Attempt] without Checkpoint, Deadline and Upstream. The
// result shares Parameters and Trigger with the run.
func (t taskRef) buildSpec(attemptNumber int32, isResumed bool) AttemptSpec {
	r, _ := newResolver(t, attemptNumber) // scheduleAttempt has validated it
	spec := AttemptSpec{
		Task:       r.resolveSettings(),
		RunID:      t.run.id,
		RootRunID:  t.rootRunID,
		JobID:      t.graph.job.ID,
		JobName:    t.graph.job.Name,
		Repair:     int(t.repairIndex),
		Number:     int(attemptNumber),
		Resumed:    isResumed,
		Parameters: r.parameters,
		Trigger:    t.run.trigger,
	}
	if dbt := t.getSettings().DBT; dbt != nil {
		spec.Commands = r.resolveCommands(dbt.Commands)
	}
	if t.isIteration() {
		spec.Loop = t.graph.keys[t.taskIndex]
		spec.Iteration = int(t.iteration)
		spec.Input = json.RawMessage(t.getLoopRecord().inputs[t.iteration])
	}
	return spec
}
