package sim

import (
	"container/heap"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// These limits detect a run that does not terminate.
const (
	// The clock may jump to a timer baseTimerJumpLimit times, plus timerJumpsPerTask
	// times for each task or iteration that the top-level run starts.
	baseTimerJumpLimit = 1_000_000
	timerJumpsPerTask  = 10
	// maxChildRunRetries is the retry count at which a fully scripted child run is
	// assumed to fail indefinitely.
	maxChildRunRetries = 1000
	// maxReportedTasks limits the task keys in an ErrNonTerminating message.
	maxReportedTasks = 4
)

// A simulation is a discrete-event driver of a Machine.
type simulation struct {
	options *Options
	machine *dag.Machine
	script  compiledScript // nil if Options.Script is empty

	// input is the next input of the Machine. It is large, so it is reused instead of
	// built for each step. input.Time is the virtual clock.
	input dag.Input
	// wakeTime and isDone are from the Machine's last output. wakeTime is zero if no timer is set.
	wakeTime time.Time
	isDone   bool

	// readyQueue[readyIndex:] are the attempts that wait to start.
	readyQueue []dag.AttemptID
	readyIndex int
	// stopQueue has the attempts that the Machine has requested to stop.
	stopQueue []dag.Stop
	// running is the set of attempts that hang or whose duration has not elapsed.
	running map[dag.AttemptID]bool
	// completions may have stale entries, for attempts that were stopped.
	completions  completionHeap
	startedCount int

	// hasCalledExecutor is true once a real executor has run an attempt. From then on
	// a retry may have a different result.
	hasCalledExecutor   bool
	remainingTimerJumps int
}

// runEventLoop steps the Machine until the run ends. The clock advances only when no
// attempt can stop or start at the current time.
func (s *simulation) runEventLoop() error {
	s.stepMachine(dag.InputTick)
	for !s.isDone {
		s.dropStaleCompletions()
		switch {
		case len(s.stopQueue) > 0:
			stop := s.stopQueue[0]
			s.stopQueue = s.stopQueue[1:]
			s.finishAttempt(stop.Attempt, dag.Result{Err: stop.Cause})
		case s.canStartAttempt():
			if err := s.startNextAttempt(); err != nil {
				return err
			}
		case s.hasCompletionBeforeTimer():
			next := heap.Pop(&s.completions).(*completion)
			s.input.Time = next.endTime
			s.finishAttempt(next.attempt, next.result)
		case s.wakeTime.IsZero():
			return s.newNonTerminatingError("hangs, and no timeout stops it", dag.Running)
		case s.remainingTimerJumps == 0:
			reason := fmt.Sprintf("is still being retried after at least %d timer expirations", baseTimerJumpLimit)
			return s.newNonTerminatingError(reason, dag.Running, dag.WaitingForRetry)
		default:
			s.remainingTimerJumps--
			s.input.Time = s.wakeTime
			s.stepMachine(dag.InputTick)
		}
	}
	return nil
}

// dropStaleCompletions pops s.completions until its first entry is of a running attempt.
func (s *simulation) dropStaleCompletions() {
	for len(s.completions) > 0 && !s.running[s.completions[0].attempt] {
		heap.Pop(&s.completions)
	}
}

// canStartAttempt reports whether an attempt is ready and Options.Limit has a free slot.
func (s *simulation) canStartAttempt() bool {
	if s.readyIndex == len(s.readyQueue) {
		return false
	}
	return s.options.Limit == 0 || len(s.running) < s.options.Limit
}

// hasCompletionBeforeTimer reports whether an attempt ends before the Machine's next
// timer expires. At equal times the timer is first.
func (s *simulation) hasCompletionBeforeTimer() bool {
	if len(s.completions) == 0 {
		return false
	}
	return s.wakeTime.IsZero() || s.completions[0].endTime.Before(s.wakeTime)
}

// stepMachine sends s.input to the Machine with the given kind and queues the output.
// It reports whether the Machine accepted the input.
func (s *simulation) stepMachine(kind dag.InputKind) bool {
	s.input.Kind = kind
	output := s.machine.Step(s.input)
	s.wakeTime = output.Wake
	s.isDone = output.Done
	if len(output.Ready) > 0 {
		s.enqueueAttempts(output.Ready)
	}
	if len(output.Stop) > 0 {
		s.stopQueue = append(s.stopQueue, output.Stop...)
	}
	for i := range output.Events {
		s.options.Observer(output.Events[i])
	}
	return output.Refused == nil
}

// enqueueAttempts appends to s.readyQueue. It first compacts the queue if at least
// half of it has been dequeued, so that the array is reused.
func (s *simulation) enqueueAttempts(attempts []dag.AttemptID) {
	if 2*s.readyIndex >= len(s.readyQueue) {
		waitingCount := copy(s.readyQueue, s.readyQueue[s.readyIndex:])
		s.readyQueue = s.readyQueue[:waitingCount]
		s.readyIndex = 0
	}
	s.readyQueue = append(s.readyQueue, attempts...)
}

// startNextAttempt dequeues an attempt and starts it, unless the Machine rejects the start.
func (s *simulation) startNextAttempt() error {
	s.input.Attempt = s.readyQueue[s.readyIndex]
	s.readyIndex++
	if !s.stepMachine(dag.InputStarted) {
		return nil
	}
	s.startedCount++
	isTopLevelRun := s.input.Attempt.Run == 0
	if isTopLevelRun && s.input.Attempt.Number == 1 {
		s.remainingTimerJumps += timerJumpsPerTask
	}
	if s.script != nil || s.options.Executor != nil || s.options.OnAttempt != nil {
		return s.runStep(s.input.Attempt)
	}
	// Fast path: every attempt succeeds immediately. The reused input may still
	// have the error of a stopped attempt.
	s.input.Result.Err = nil
	s.stepMachine(dag.InputFinished)
	return nil
}

// runStep runs the script step, or else Options.Executor, for the attempt that has
// just started. It finishes the attempt now, or schedules its completion.
func (s *simulation) runStep(id dag.AttemptID) error {
	step := compiledStep{executor: s.options.Executor}
	if s.script != nil {
		attempt := s.machine.DescribeAttempt(id)
		steps := s.script.findSteps(attempt.Key, id.Iteration)
		if steps != nil {
			step = steps[min(attempt.RetryCount, len(steps)-1)]
		}
		hasExecutor := step.executor != nil
		s.hasCalledExecutor = s.hasCalledExecutor || hasExecutor
		if key := s.findNonTerminatingTask(attempt, len(steps), hasExecutor); key != "" {
			return fmt.Errorf("%w: %s keeps failing, and has no limit on its retries", ErrNonTerminating, key)
		}
	}
	if step.executor != nil || s.options.OnAttempt != nil {
		s.invokeCallbacks(id, &step)
	}
	if step.duration == 0 && !step.shouldHang {
		s.input.Result = step.result
		s.stepMachine(dag.InputFinished)
		return nil
	}

	if s.running == nil {
		s.running = map[dag.AttemptID]bool{}
	}
	s.running[id] = true
	if !step.shouldHang {
		heap.Push(&s.completions, &completion{
			endTime:    s.input.Time.Add(step.duration),
			startOrder: s.startedCount,
			attempt:    id,
			result:     step.result,
		})
	}
	return nil
}

// findNonTerminatingTask returns the key of a task that will be retried indefinitely,
// or "". That is the attempt's own task if it is retried after the last of its
// stepCount steps, because the last step repeats. It is a run_job_task of a parent run
// if that has reached maxChildRunRetries and no executor could change the result.
func (s *simulation) findNonTerminatingTask(attempt dag.AttemptDescription, stepCount int, hasExecutor bool) string {
	isPastLastStep := stepCount > 0 && attempt.RetryCount >= stepCount
	if attempt.UnboundedRetries && isPastLastStep && !hasExecutor {
		return attempt.Key
	}
	if s.hasCalledExecutor {
		return ""
	}
	for parent := attempt.Parent; parent != nil; parent = parent.Parent {
		if parent.UnboundedRetries && parent.RetryCount >= maxChildRunRetries {
			return parent.Key
		}
	}
	return ""
}

// invokeCallbacks calls Options.OnAttempt and then step.executor, whose result replaces step.result.
func (s *simulation) invokeCallbacks(id dag.AttemptID, step *compiledStep) {
	spec, _ := s.machine.Attempt(id) // cannot fail: the attempt has just started
	if s.options.OnAttempt != nil {
		s.options.OnAttempt(spec)
	}
	if step.executor != nil {
		step.result = dag.Call(context.Background(), step.executor, spec)
	}
}

// finishAttempt reports the result of a running attempt to the Machine.
func (s *simulation) finishAttempt(id dag.AttemptID, result dag.Result) {
	delete(s.running, id)
	s.input.Attempt = id
	s.input.Result = result
	s.stepMachine(dag.InputFinished)
}

// newNonTerminatingError returns an ErrNonTerminating that names the first tasks in
// one of the given states, followed by reason.
func (s *simulation) newNonTerminatingError(reason string, states ...dag.State) error {
	var keys []string
	for task := range s.machine.Run().Tasks() {
		if slices.Contains(states, task.State()) && len(keys) < maxReportedTasks {
			keys = append(keys, task.Key())
		}
	}
	return fmt.Errorf("%w: %s %s", ErrNonTerminating, strings.Join(keys, " or "), reason)
}
