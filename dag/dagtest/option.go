package dagtest

import (
	"fmt"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// maxFlakyFailures limits [Flaky], which allocates a script step for each failure.
const maxFlakyFailures = 100_000

// An Option stubs a task or configures a run. Task keys are as in a [sim.Script]: a
// nested task is identified by its own key or by its loop's key, and one iteration by
// key[i]. An iteration inherits the options of its loop, unless its own override them.
//
// [Takes], [Sets] and [Rows] apply to every attempt. They can be combined with one
// option that sets the task's result, such as [Fail].
type Option func(*runConfig)

// A runConfig accumulates the options of one run.
type runConfig struct {
	simOptions sim.Options
	// stubEdits are deferred until all options have been applied, because any option
	// may change the child jobs, and therefore the task that a key identifies.
	stubEdits    []stubEdit
	disabledKeys []string
	errs         []error
}

// addError records an invalid option. buildScript returns the recorded errors.
func (c *runConfig) addError(format string, args ...any) {
	c.errs = append(c.errs, fmt.Errorf(format, args...))
}

// newInvalidOption returns an Option that stops the test with the given error.
func newInvalidOption(format string, args ...any) Option {
	return func(c *runConfig) { c.addError(format, args...) }
}

// Steps stubs a task with one step for each attempt. The last step repeats.
func Steps(key string, steps ...sim.Step) Option {
	return func(c *runConfig) { c.addSteps(key, steps) }
}

// Fail makes every attempt of a task fail.
func Fail(key string) Option { return Steps(key, sim.Step{Result: sim.Fail}) }

// Flaky makes the first failureCount attempts of a task fail, and the next one succeed.
func Flaky(key string, failureCount int) Option {
	if failureCount < 0 || failureCount > maxFlakyFailures {
		return newInvalidOption("Flaky(%q): failureCount is %d, must be between 0 and %d; use Fail to fail every attempt",
			key, failureCount, maxFlakyFailures)
	}
	failingSteps := slices.Repeat([]sim.Step{{Result: sim.Fail}}, failureCount)
	return Steps(key, append(failingSteps, sim.Step{})...)
}

// Hang makes every attempt of a task run until a timeout stops it.
func Hang(key string) Option { return Steps(key, sim.Step{Result: sim.Hang}) }

// Cancel cancels a task while it runs.
func Cancel(key string) Option { return Steps(key, sim.Step{Result: sim.Cancel}) }

// Branch sets the outcome of an If/else, regardless of its operands.
func Branch(key string, outcome bool) Option {
	if outcome {
		return Steps(key, sim.Step{Result: sim.True})
	}
	return Steps(key, sim.Step{Result: sim.False})
}

// Execute runs a task on a real executor, which takes no virtual time.
func Execute(key string, executor dag.Executor) Option {
	if executor == nil {
		return newInvalidOption("Execute(%q): executor is nil", key)
	}
	return Steps(key, sim.Step{Executor: executor})
}

// Takes sets the duration, in virtual time, of each attempt of a task.
func Takes(key string, duration time.Duration) Option {
	return func(c *runConfig) {
		c.editStub(key, func(stub *taskStub) { stub.duration = duration })
	}
}

// Sets makes a task set a value, as [dag.Attempt.SetValue] does.
func Sets(key, name string, value any) Option {
	return func(c *runConfig) {
		c.editStub(key, func(stub *taskStub) {
			if stub.values == nil {
				stub.values = map[string]any{}
			}
			stub.values[name] = value
		})
	}
}

// Rows makes a task set output rows, as [dag.Attempt.SetRows] does.
func Rows(key string, rows ...map[string]any) Option {
	return func(c *runConfig) {
		c.editStub(key, func(stub *taskStub) {
			stub.rows = append([]map[string]any{}, rows...) // not nil, even if rows is empty
		})
	}
}

// Param sets a parameter of the run.
func Param(name, value string) Option {
	return func(c *runConfig) {
		c.simOptions.Parameters = mergeMaps(c.simOptions.Parameters, map[string]string{name: value})
	}
}

// Disable disables a task for this run, as if [dag.Task.Disabled] were set.
func Disable(key string) Option {
	return func(c *runConfig) { c.disabledKeys = append(c.disabledKeys, key) }
}

// With calls configure to set any other simulation option, such as a start time, a
// concurrency limit, the selection of a repair, or an executor for the tasks without a stub.
func With(configure func(*sim.Options)) Option {
	if configure == nil {
		return newInvalidOption("With: configure is nil")
	}
	return func(c *runConfig) { configure(&c.simOptions) }
}

// applyDisabledTasks returns a copy of g in which c.disabledKeys are disabled, or g
// itself if there are none.
func (c *runConfig) applyDisabledTasks(g *dag.Graph) (*dag.Graph, error) {
	if len(c.disabledKeys) == 0 {
		return g, nil
	}
	job := g.Job()
	for _, key := range c.disabledKeys {
		i, err := g.Index(key)
		if err != nil {
			return nil, err
		}
		job.Tasks[i].Disabled = true
	}
	return dag.Compile(job)
}
