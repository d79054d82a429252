package dag

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/internal/rules"
)

// startLoop resolves the inputs of a For each, and starts its first iterations.
func (m *Machine) startLoop(task taskRef, record *taskRecord) {
	r, err := m.startControlTask(task, record)
	var inputs []string
	if err == nil {
		inputs, err = splitInputs(r.expandReferences(task.getSettings().ForEach.Inputs))
	}
	if err != nil {
		m.failTask(task, record, err)
		return
	}
	loop := &loopRecord{inputs: inputs, iterations: make([]taskRecord, len(inputs)), signature: r.computeLoopSignature(inputs)}
	for i := range loop.iterations {
		loop.iterations[i].repairIndex = task.repairIndex
	}
	loop.inheritIterations(task, record)
	record.ensureDetail().loop = loop
	m.markCreated(task)
	m.runLoop(task)
}

// runLoop goes through the iterations of a loop that is new or resumed, from the first.
func (m *Machine) runLoop(task taskRef) {
	task.ensureTaskState(task.taskIndex).loop = new(loopState)
	m.updateTimer(task)
	m.startIterations(task)
}

// inheritIterations copies attempt counts from earlier passes, so that no idempotency
// key repeats. If the latest of those loops did not succeed and nothing that it
// depends on has changed, its successful iterations are reused.
func (l *loopRecord) inheritIterations(task taskRef, record *taskRecord) {
	isLatest := true
	for previous := record.getDetail().previous; previous != nil; previous = previous.getDetail().previous {
		old := previous.getDetail().loop
		if old == nil {
			continue
		}
		isUnchanged := old.signature == l.signature && task.run.upstreamRepairIndices[task.taskIndex] <= previous.repairIndex
		canReuse := isLatest && isUnchanged && !previous.status.IsSuccess()
		for i := range min(len(l.iterations), len(old.iterations)) {
			if canReuse && old.iterations[i].status.IsSuccess() {
				l.iterations[i] = old.iterations[i]
			}
			l.iterations[i].attemptCount = max(l.iterations[i].attemptCount, old.iterations[i].attemptCount)
		}
		isLatest = false
	}
}

// computeLoopSignature hashes the work that a loop's iterations are given. Stored
// records depend on its input.
func (r *resolver) computeLoopSignature(inputs []string) string {
	nested := r.task.getSettings().ForEach.Task.clone(func(_ fieldPath, text string) string {
		return reference.Replace(text, func(match reference.Match) (string, bool) {
			if parsed, _ := reference.Parse(match.Path); parsed.Kind == reference.KindSelfProperty {
				return "", false // it differs in every attempt
			}
			return r.resolveMatch(match)
		})
	})
	nested.clearRetrySettings()
	hash := sha256.New()
	if settings, err := nested.MarshalJSON(); err == nil {
		fmt.Fprint(hash, recordjson.ComputeChecksum(settings)) // which ignores the order of members
	} else {
		fmt.Fprint(hash, r.task.repairIndex) // the settings cannot be compared, so nothing is reused
	}
	fmt.Fprintf(hash, " %q", r.task.parameters)
	for _, input := range inputs {
		hash.Write(append([]byte(input), '\n'))
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// clearRetrySettings removes retries and timeouts. Raising them is the usual fix
// before a repair, and does not invalidate the iterations that succeeded.
func (t *Task) clearRetrySettings() {
	t.MaxRetries = 0
	t.MinRetryInterval = 0
	t.RetryOnTimeout = false
	t.Timeout = 0
	t.Health = nil
	for _, name := range []string{"max_retries", "min_retry_interval_millis", "retry_on_timeout", "timeout_seconds", "health"} {
		delete(t.Extra, name)
	}
}

// startIterations starts iterations up to the loop's concurrency, and ends the loop
// after the last. An iteration that waits for a retry still counts as active.
func (m *Machine) startIterations(task taskRef) {
	record := task.getRecord()
	iterations := record.detail.loop.iterations
	state := task.getLoopState()
	isStopping := record.detail.stop != notStopped
	concurrency := max(task.getSettings().ForEach.Concurrency, 1)
	for int(state.nextIndex) < len(iterations) && (isStopping || int(state.activeCount) < concurrency) {
		iteration := task.newIterationRef(state.nextIndex)
		iterationRecord := &iterations[state.nextIndex]
		state.nextIndex++
		if iterationRecord.status.IsTerminal() {
			continue
		}
		state.activeCount++
		switch {
		case iterationRecord.status != rules.Blocked:
			m.resumeTask(iteration, iterationRecord)
		case isStopping:
			m.skipStoppedTask(iteration, iterationRecord)
		default:
			m.scheduleAttempt(iteration, iterationRecord)
		}
	}
	if state.activeCount == 0 {
		m.endLoop(task, record)
	}
}

func (m *Machine) endLoop(task taskRef, record *taskRecord) {
	task.taskStates[task.taskIndex].loop = nil
	detail := record.detail
	if stop := detail.stop; stop != notStopped {
		detail.err = stop.getCause()
		detail.clearStop()
		m.endTask(task, record, stop.getStatus())
		return
	}
	detail.err = newLoopError(task)
	if detail.err != nil {
		m.endTask(task, record, rules.Failed)
	} else {
		m.endTask(task, record, rules.Success)
	}
}

// newLoopError returns an error that wraps those of the iterations that failed, or nil.
func newLoopError(task taskRef) error {
	loop := task.getLoopRecord()
	var firstFailure TaskRun
	var errs []error
	for i := range loop.iterations {
		if !loop.iterations[i].status.IsFailure() {
			continue
		}
		if errs == nil {
			firstFailure = task.run.getIteration(task.taskIndex, loop, i)
		}
		errs = append(errs, loop.iterations[i].getDetail().err)
	}
	if errs == nil {
		return nil
	}
	message := fmt.Sprintf("%d of %d iterations did not succeed; %s", len(errs), len(loop.iterations), firstFailure.Explain().Text)
	return &summaryError{message: message, errs: errs}
}
