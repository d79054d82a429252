package dag

import (
	"encoding/json"
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// An Attempt is one execution of a task, as its [Executor] gets it. Its methods are
// safe for concurrent use. To make one for a test, see [Call].
type Attempt struct {
	// These are set under a Runner, and are all that most attempts need.
	handle *Handle
	task   taskRef
	number int32
	// activeIndex is its index in Handle.active, or notActive. Handle.mu guards it.
	activeIndex int32

	// state is allocated on first use.
	state atomic.Pointer[attemptState]
}

// newStandaloneAttempt returns an attempt that is not part of a Runner.
func newStandaloneAttempt(spec AttemptSpec) *Attempt {
	state := newStateFromCheckpoint(spec.Checkpoint)
	state.extra.spec = &spec
	attempt := new(Attempt)
	attempt.state.Store(state)
	return attempt
}

func (a *Attempt) getSpec() *AttemptSpec {
	state := a.lockState()
	defer state.mu.Unlock()
	extra := state.ensureExtraLocked()
	if extra.spec == nil {
		extra.spec = new(AttemptSpec)
		if a.handle != nil {
			*extra.spec = a.task.buildSpec(a.number, state.isResumed)
		}
	}
	return extra.spec
}

// Key returns the task's key. In a For each it is the nested task's.
func (a *Attempt) Key() string {
	if a.handle != nil {
		return a.task.getKey()
	}
	return a.getSpec().Task.Key
}

// Type returns the task's type, or "" if it has none.
func (a *Attempt) Type() TaskType {
	if a.handle != nil {
		return a.task.getType()
	}
	return a.getSpec().Task.Type()
}

// Task returns the task's settings, with references resolved and the run's
// parameters pushed down. They are the attempt's own copy.
func (a *Attempt) Task() Task { return a.getSpec().Task }

// Info identifies the attempt and its run.
func (a *Attempt) Info() AttemptInfo {
	info := a.getSpec().AttemptInfo
	info.Parameters = maps.Clone(info.Parameters)
	info.Trigger = info.Trigger.cloneTrigger()
	return info
}

// IdempotencyKey returns 32 hexadecimal digits that identify the run, task,
// iteration and attempt. A resumed attempt gets the same key, and a retry
// another, so a remote service can use it to start the work only once.
func (a *Attempt) IdempotencyKey() string {
	spec := a.getSpec()
	if spec.Loop != "" {
		return deriveIdempotencyKey(spec.RunID, spec.Loop, spec.Iteration, spec.Number)
	}
	return deriveIdempotencyKey(spec.RunID, spec.Task.Key, noIteration, spec.Number)
}

// Value decodes a value that an upstream task set, as [json.Unmarshal] does.
// The error is [ErrNoValue] if no upstream task of that key set it.
//
// A value of a For each is an array, with an element for each iteration and null
// where that set none. A loop without items gives an empty array.
func (a *Attempt) Value(task, key string, into any) error {
	raw := a.Upstream().findValue(task, key)
	if raw == nil {
		return fmt.Errorf("%w: no upstream task %q has set %q", ErrNoValue, task, key)
	}
	if err := json.Unmarshal(raw, into); err != nil {
		return fmt.Errorf("value %q of task %q: %w", key, task, err)
	}
	return nil
}

// Upstream returns all that [Attempt.Value] can read, for an executor that passes
// it to another process.
func (a *Attempt) Upstream() Upstream {
	if a.handle != nil {
		return Upstream{task: a.task}
	}
	return a.getSpec().Upstream
}

// SetValue sets a value for the tasks downstream, encoded as [json.Marshal]
// does. It counts even if the attempt then fails, but a retry starts with none.
func (a *Attempt) SetValue(key string, v any) error {
	return a.updateOutput(v, func(output *attemptOutput, raw []byte) error { return output.setValue(key, raw) })
}

// SetRows sets the task's output rows, for {{tasks.<key>.output.rows}} and
// .first_row. They must encode as a JSON array of objects; nil is no rows.
func (a *Attempt) SetRows(rows any) error {
	return a.updateOutput(rows, func(output *attemptOutput, raw []byte) error {
		if string(raw) == "null" {
			raw = []byte("[]")
		}
		return output.setRows(raw)
	})
}

// updateOutput encodes value, and calls store with the state locked.
func (a *Attempt) updateOutput(value any, store func(output *attemptOutput, raw []byte) error) error {
	raw, err := jsontree.Marshal(value)
	if err != nil {
		return err
	}
	state := a.lockState()
	defer state.mu.Unlock()
	if state.isClosed {
		return fmt.Errorf("%w: the attempt has returned", ErrStale)
	}
	extra := state.ensureExtraLocked()
	if extra.output == nil {
		extra.output = new(attemptOutput)
	}
	return store(extra.output, raw)
}

// ReleaseSlot stops the attempt from counting against [Runner.Limit]. Call it
// before waiting for other work that needs a slot of the same Runner.
func (a *Attempt) ReleaseSlot() {
	if h := a.handle; h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.releaseSlotLocked(a)
	}
}
