package dagtest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag/sim"
)

// A taskStub is the combination of all options for one task or iteration.
type taskStub struct {
	key   string // as written in the first of those options
	steps []sim.Step

	// duration, values and rows are the defaults of every step.
	duration time.Duration
	values   map[string]any
	rows     []map[string]any
}

// A stubEdit is a deferred change to the stub of the task that key identifies.
type stubEdit struct {
	key   string
	apply func(*taskStub)
}

// editStub defers apply until buildScript.
func (c *runConfig) editStub(key string, apply func(*taskStub)) {
	c.stubEdits = append(c.stubEdits, stubEdit{key: key, apply: apply})
}

// addSteps sets the steps of a task. Only one option may do so for each task.
func (c *runConfig) addSteps(key string, steps []sim.Step) {
	if len(steps) == 0 {
		c.addError("%q has no steps, expected at least one", key)
	}
	c.editStub(key, func(stub *taskStub) {
		if stub.steps != nil {
			c.addError("two options set the result of %q; keep one, or use Steps", key)
		}
		stub.steps = steps
	})
}

// buildScript merges c.stubEdits and c.simOptions.Script into one script. It returns
// the errors of all invalid options.
func (c *runConfig) buildScript(tasks taskIndex) (sim.Script, error) {
	for _, key := range slices.Sorted(maps.Keys(c.simOptions.Script)) {
		c.addSteps(key, c.simOptions.Script[key])
	}

	var orderedKeys []scriptKey // so that the order of errors is deterministic
	stubs := map[scriptKey]*taskStub{}
	for _, edit := range c.stubEdits {
		key := tasks.resolveKey(edit.key)
		if stubs[key] == nil {
			stubs[key] = &taskStub{key: edit.key}
			orderedKeys = append(orderedKeys, key)
		}
		edit.apply(stubs[key])
	}

	script := sim.Script{}
	for _, key := range orderedKeys {
		stub := stubs[key]
		if key.iteration != noIteration {
			stub.inheritFromLoop(stubs[scriptKey{taskKey: key.taskKey, iteration: noIteration}])
		}
		if stub.hasExecutor() && stub.hasOutput() {
			c.addError("%q runs on an executor, which sets its values and rows; remove Sets and Rows", stub.key)
		}
		script[stub.key] = stub.buildSteps()
	}
	return script, errors.Join(c.errs...)
}

// inheritFromLoop fills in the unset fields of an iteration's stub from loop, which may be nil.
func (s *taskStub) inheritFromLoop(loop *taskStub) {
	if loop == nil {
		return
	}
	if s.steps == nil {
		s.steps = loop.steps
	}
	s.duration = cmp.Or(s.duration, loop.duration)
	if s.hasExecutor() {
		return // an executor sets its own values and rows
	}
	if s.rows == nil {
		s.rows = loop.rows
	}
	s.values = mergeMaps(loop.values, s.values)
}

func (s *taskStub) hasExecutor() bool {
	return slices.ContainsFunc(s.steps, func(step sim.Step) bool { return step.Executor != nil })
}

func (s *taskStub) hasOutput() bool {
	return s.values != nil || s.rows != nil
}

// buildSteps returns a copy of s.steps with the defaults applied. It has at least one step.
func (s *taskStub) buildSteps() []sim.Step {
	steps := make([]sim.Step, max(len(s.steps), 1))
	copy(steps, s.steps)
	for i := range steps {
		step := &steps[i]
		step.Duration = cmp.Or(step.Duration, s.duration)
		if step.Rows == nil {
			step.Rows = s.rows
		}
		step.Values = mergeMaps(s.values, step.Values)
	}
	return steps
}

// mergeMaps returns a new map with the entries of defaults and overrides. It modifies
// neither, so that tests can share options.
func mergeMaps[V any](defaults, overrides map[string]V) map[string]V {
	merged := make(map[string]V, len(defaults)+len(overrides))
	maps.Copy(merged, defaults)
	maps.Copy(merged, overrides)
	return merged
}
