package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// maxScriptErrors limits the errors reported for one script. The suggestion for an
// unknown key scans every task, and in a script for the wrong job every key is unknown.
const maxScriptErrors = 10

// A compiledScript is a validated Script with canonical keys. Each list has at least one step.
type compiledScript map[scriptKey][]compiledStep

// A compiledStep is a validated Step whose values and rows are encoded as JSON.
type compiledStep struct {
	result     dag.Result
	duration   time.Duration
	shouldHang bool
	executor   dag.Executor
}

// findSteps returns the steps of an iteration, or else those of its task, or nil.
func (c compiledScript) findSteps(taskKey string, iteration int32) []compiledStep {
	if steps := c[scriptKey{taskKey: taskKey, iteration: iteration}]; steps != nil {
		return steps
	}
	return c[scriptKey{taskKey: taskKey, iteration: noIteration}]
}

// compileScript validates script against tasks. It also overrides, in machine, the
// If/else tasks and child jobs that script lists, since the Machine runs those itself.
func compileScript(script Script, machine *dag.Machine, tasks *taskIndex) (compiledScript, error) {
	compiled := make(compiledScript, len(script))
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(script)) {
		if len(errs) == maxScriptErrors {
			errs = append(errs, errors.New("the rest of the script was not checked"))
			break
		}
		canonicalKey, task, ok := tasks.resolveKey(key)
		if !ok {
			errs = append(errs, tasks.newUnknownTaskError(key))
			continue
		}
		var err error
		if task.Condition != nil {
			err = overrideCondition(machine, key, script[key])
		} else {
			err = compiled.addSteps(canonicalKey, script[key])
		}
		if err == nil && task.RunJob != nil {
			err = machine.OverrideOutcome(canonicalKey.taskKey, "") // runs the steps instead of the child job
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("script of %q: %w", key, err))
		}
	}
	return compiled, errors.Join(errs...)
}

// addSteps compiles steps and stores them under key. An empty list is one zero Step.
func (c compiledScript) addSteps(key scriptKey, steps []Step) error {
	if c[key] != nil {
		return errors.New("the task is listed twice, by the key of the loop and by the key of its nested task")
	}
	compiled := make([]compiledStep, max(len(steps), 1))
	for i, step := range steps {
		var err error
		compiled[i], err = compileStep(step)
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	c[key] = compiled
	return nil
}

// compileStep compiles a step of a task that is not an If/else.
func compileStep(step Step) (compiledStep, error) {
	if step.Duration < 0 {
		return compiledStep{}, fmt.Errorf("the duration is %v, must not be negative", step.Duration)
	}
	if err := validateStepError(step); err != nil {
		return compiledStep{}, err
	}

	compiled := compiledStep{result: dag.Result{Err: step.Err}, duration: step.Duration, executor: step.Executor}
	switch step.Result {
	case "", Succeed:
	case Fail:
		if step.Err == nil {
			compiled.result.Err = ErrScripted
		}
	case Cancel:
		compiled.result.Err = dag.ErrCanceled
	case Hang:
		compiled.shouldHang = true
	default:
		return compiledStep{}, fmt.Errorf(
			"the result is %q, must be succeed, fail, cancel or hang (true and false are for an If/else)", step.Result)
	}

	compiled.result.Values = make(map[string]json.RawMessage, len(step.Values))
	for name, value := range step.Values {
		encoded, err := jsontree.Marshal(value)
		if err != nil {
			return compiledStep{}, fmt.Errorf("value %q: %w", name, err)
		}
		compiled.result.Values[name] = encoded
	}
	if step.Rows != nil {
		encoded, err := jsontree.Marshal(step.Rows)
		if err != nil {
			return compiledStep{}, fmt.Errorf("rows: %w", err)
		}
		compiled.result.Rows = encoded
	}
	return compiled, nil
}

// validateStepError returns an error if step.Err is set and step.Result contradicts it.
func validateStepError(step Step) error {
	if step.Err != nil && step.Result != "" && step.Result != Fail {
		return fmt.Errorf("the result is %q, but a step with an error must fail", step.Result)
	}
	return nil
}

// overrideCondition sets the outcome of the If/else with the given key from its only step.
func overrideCondition(machine *dag.Machine, key string, steps []Step) error {
	if len(steps) != 1 {
		return fmt.Errorf("%d steps are listed, but an If/else takes one step", len(steps))
	}
	step := steps[0]
	if err := validateConditionStep(step); err != nil {
		return err
	}
	switch {
	case step.Result == True:
		return machine.OverrideOutcome(key, dag.OutcomeTrue)
	case step.Result == False:
		return machine.OverrideOutcome(key, dag.OutcomeFalse)
	case step.Result == Fail, step.Err != nil:
		return machine.OverrideOutcome(key, dag.OutcomeFailed)
	default:
		return fmt.Errorf("the result is %q, but an If/else is true or false, or fails", step.Result)
	}
}

// validateConditionStep returns an error if step sets a field that an If/else does not support.
func validateConditionStep(step Step) error {
	switch {
	case step.Duration != 0:
		return fmt.Errorf("the duration is %v, but an If/else takes no time", step.Duration)
	case len(step.Values) > 0:
		return fmt.Errorf("the step sets the values %q, but an If/else sets no values", slices.Sorted(maps.Keys(step.Values)))
	case step.Rows != nil:
		return errors.New("the step sets rows, but an If/else sets no rows")
	case step.Executor != nil:
		return errors.New("the step has an executor, but an If/else calls no executor")
	default:
		return validateStepError(step)
	}
}
