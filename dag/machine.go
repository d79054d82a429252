package dag

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// A Machine is the state machine that makes every decision of one run. It has no
// goroutine, clock, I/O or randomness, so the same inputs always give the same
// outputs. [Runner] and package sim are drivers of it, and an application with its
// own queue or event loop can be another.
//
// A driver begins with an [InputTick], executes each [Output], and reports what
// happens through [Machine.Step] until an output has Done set. A Machine is not
// safe for concurrent use.
type Machine struct {
	root        runState
	childStates map[int32]*runState // of the child runs in progress, by their number
	childJobs   map[JobID]*Graph    // the results of RunOptions.Jobs
	grace       time.Duration
	// outcomeOverrides holds the arguments of OverrideOutcome, by the task's settings.
	outcomeOverrides map[*Task]Outcome

	now         unixtime.Nanos
	hasStarted  bool
	isResumed   bool
	suspendedAt unixtime.Nanos
	// runningCount is the number of attempts that the driver is executing.
	runningCount int
	timers       timerHeap
	// stopRequestTimes has the start of the grace period of each attempt that has
	// been requested to stop.
	stopRequestTimes map[taskRef]unixtime.Nanos

	// endedTasks is a stack of the tasks whose dependents have not been notified. It
	// replaces recursion, and is empty between inputs.
	endedTasks       []taskRef
	endedTasksBuffer [1]taskRef

	// These hold output that the driver has not taken. ready[readyHead:] is a queue.
	ready           []AttemptID
	readyHead       int
	stops           []Stop
	abandoned       []AttemptID
	events          []pendingEvent
	isKeepingEvents bool
	journal         *journal // nil until Changes has returned a snapshot
}

// NewMachine returns the Machine for a run that starts, or is resumed, at now.
func NewMachine(g *Graph, opts RunOptions, now time.Time) (*Machine, error) {
	m := new(Machine)
	if err := m.initMachine(g, &opts, now); err != nil {
		return nil, err
	}
	return m, nil
}

// getStartTime returns now, or the latest time in the record that opts continues if
// that is later. So a run's clock never goes back, across processes or repairs.
func getStartTime(opts *RunOptions, now time.Time) (unixtime.Nanos, error) {
	start := unixtime.FromTime(now)
	switch {
	case start == 0 || start == unixtime.Max:
		return 0, fmt.Errorf("the start time is %v, must be between 1970 and 2262", now)
	case opts.Resume != nil:
		return max(start, opts.Resume.findLatestTime()), nil
	case opts.Selection != nil && opts.Selection.BaseRun != nil:
		return max(start, opts.Selection.BaseRun.findLatestTime()), nil
	}
	return start, nil
}

func getGracePeriod(opts *RunOptions) (time.Duration, error) {
	if opts.Grace < 0 {
		return 0, fmt.Errorf("RunOptions.Grace is %v, must not be negative", opts.Grace)
	}
	return cmp.Or(opts.Grace, defaultGrace), nil
}

// KeepEvents makes each step report its events. Call it before the first step.
func (m *Machine) KeepEvents() { m.isKeepingEvents = true }

// Now returns the latest time that the Machine has been given, or that the
// record it started from holds.
func (m *Machine) Now() time.Time { return m.now.ToTime() }

// Run returns a snapshot of the record.
func (m *Machine) Run() *Run {
	if m.root.run.Ended() {
		return m.root.run
	}
	return m.root.run.cloneRun()
}

// Step advances the clock to the input's time, and then applies the input. So a
// timeout that is due takes precedence over a result that arrives at the same time.
func (m *Machine) Step(in Input) (out Output) {
	m.applyStep(&in, &out) // Step is inlined, which avoids copying two large structs
	return out
}

func (m *Machine) applyStep(in *Input, out *Output) {
	m.advanceTime(unixtime.FromTime(in.Time))
	out.Refused = m.applyInput(in)
	out.Ready = m.takeReadyAttempts()
	out.Stop, out.Abandon = m.takeStops()
	if len(m.events) > 0 {
		out.Events = m.exportEvents()
	}
	out.Done = m.isDone()
	if !out.Done {
		out.Wake = m.getWakeTime().ToTime()
	}
}

// takeReadyAttempts empties the ready queue, for a driver that keeps its own. The
// result is valid until the next input.
func (m *Machine) takeReadyAttempts() []AttemptID {
	ready := m.ready
	m.ready = m.ready[:0]
	if m.isSuspended() {
		return nil
	}
	return ready
}

func (m *Machine) isSuspended() bool { return m.suspendedAt != 0 }

func (m *Machine) applyInput(in *Input) error {
	switch in.Kind {
	case InputTick:
		return nil
	case InputStarted:
		if _, record := m.startAttempt(&in.Attempt); record == nil {
			return ErrStale
		}
		return nil
	case InputFinished, InputCheckpointed, InputLost:
		return m.applyAttemptInput(in)
	case InputCancelTask:
		return m.cancelTask(in.Task)
	case InputCancel:
		return m.cancelRun(nil)
	case InputSuspend:
		return m.suspendRun()
	}
	return fmt.Errorf("Input.Kind is %d, which is not a kind of input", in.Kind)
}

func (m *Machine) applyAttemptInput(in *Input) error {
	task, record := m.findRunningAttempt(&in.Attempt)
	switch {
	case record == nil:
		return ErrStale
	case in.Kind == InputCheckpointed:
		m.setCheckpoint(task, slices.Clone(in.Checkpoint))
	case in.Kind == InputLost:
		m.handleWorkerLost(task, record)
	case in.Result.Values == nil && in.Result.Rows == nil:
		m.finishAttempt(task, in.Result.Err, nil)
	default:
		output, err := parseOutput(in.Result)
		if err != nil {
			m.finishAttempt(task, Permanent(errors.Join(in.Result.Err, err)), nil)
		} else {
			m.finishAttempt(task, in.Result.Err, output)
		}
	}
	return nil
}

// Attempt returns all that an executor needs for an attempt that has started,
// as data that can be sent to another process. It returns [ErrStale] for any other.
func (m *Machine) Attempt(id AttemptID) (AttemptSpec, error) {
	task, record := m.findRunningAttempt(&id)
	if record == nil {
		return AttemptSpec{}, ErrStale
	}
	spec := task.buildSpec(id.Number, record.hasFlag(flagResumed))
	spec.Parameters = maps.Clone(spec.Parameters)
	spec.Trigger = spec.Trigger.cloneTrigger()
	spec.Checkpoint = slices.Clone(record.getDetail().checkpoint)
	spec.Deadline = task.getAttemptDeadline().ToTime()
	if task.hasValues {
		spec.Upstream = Upstream{task: task}
	}
	return spec, nil
}

// Check calls c for each task that may be passed to an executor, in this run and
// its child runs, and returns the errors joined.
func (m *Machine) Check(c Checker) error {
	errs := m.checkTasks(c, m.root.graph, m.root.isInactive)
	for _, id := range slices.Sorted(maps.Keys(m.childJobs)) {
		if g := m.childJobs[id]; g != nil {
			errs = append(errs, m.checkTasks(c, g, g.isInactive)...)
		}
	}
	return errors.Join(errs...)
}

func (m *Machine) checkTasks(c Checker, g *Graph, isInactive func(index int32) bool) (errs []error) {
	for index := range int32(g.Len()) {
		location := g.locateExecutedTask(index)
		settings := g.getSettings(location)
		if isInactive(index) || settings.Condition != nil || m.findChildJob(settings) != nil {
			continue
		}
		task := g.buildTask(location, nil)
		if err := c.Check(g.job.ID, task); err != nil {
			errs = append(errs, fmt.Errorf("task %q: %w", task.Key, err))
		}
	}
	return errs
}
