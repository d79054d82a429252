package sim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

var (
	failingSteps = []sim.Step{{Result: sim.Fail}}
	hangingSteps = []sim.Step{{Result: sim.Hang}}
)

func compileJob(t *testing.T, job dag.Job) *dag.Graph {
	t.Helper()
	g, err := dag.Compile(job)
	require.NoError(t, err)
	return g
}

func compileTasks(t *testing.T, tasks ...dag.Task) *dag.Graph {
	t.Helper()
	return compileJob(t, dag.Job{Tasks: tasks})
}

// compileSampleJob returns a job with a plain task, an If/else, a For each and a run_job_task.
func compileSampleJob(t *testing.T) *dag.Graph {
	t.Helper()
	condition := &dag.ConditionTask{Left: "{{tasks.load.values.n}}", Op: dag.EqualTo}
	return compileTasks(t,
		dag.Task{Key: "load"},
		dag.Task{Key: "if", DependsOn: dag.On("load"), Condition: condition},
		dag.Task{Key: "each", ForEach: &dag.ForEachTask{Inputs: "[1,2]", Task: dag.Task{Key: "item"}}},
		dag.Task{Key: "job", RunJob: &dag.RunJobTask{JobID: "1"}},
	)
}

// newOptionsWithChildJob returns options in which every job ID resolves to a job with the single task "inner".
func newOptionsWithChildJob(t *testing.T, script sim.Script) sim.Options {
	t.Helper()
	child := compileTasks(t, dag.Task{Key: "inner"})
	lookup := func(dag.JobID) (*dag.Graph, error) { return child, nil }
	return sim.Options{Script: script, Jobs: lookup}
}

func TestRun_ReportsNonTerminatingRun(t *testing.T) {
	for name, test := range map[string]struct {
		task          dag.Task
		script        sim.Script
		expectedError string
	}{
		"unlimited retries": {
			task:          dag.Task{Key: "a", MaxRetries: -1},
			script:        sim.Script{"a": failingSteps},
			expectedError: "a keeps failing",
		},
		"unlimited retries on timeout": {
			task:          dag.Task{Key: "a", MaxRetries: -1, Timeout: time.Second, RetryOnTimeout: true},
			script:        sim.Script{"a": hangingSteps},
			expectedError: "a keeps failing",
		},
		"no timeout": {
			task:          dag.Task{Key: "a"},
			script:        sim.Script{"a": hangingSteps},
			expectedError: "a hangs",
		},
		"unlimited retries of a child run": {
			task:          dag.Task{Key: "a", MaxRetries: -1, RunJob: &dag.RunJobTask{JobID: "1"}},
			script:        sim.Script{"inner": failingSteps},
			expectedError: "a keeps failing",
		},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := sim.Run(compileTasks(t, test.task), newOptionsWithChildJob(t, test.script))
			require.ErrorIs(t, err, sim.ErrNonTerminating)
			require.ErrorContains(t, err, test.expectedError)
			require.False(t, run.Ended())
		})
	}
}

func TestRun_UnlimitedRetriesWithJobTimeout(t *testing.T) {
	tasks := []dag.Task{{Key: "a", MaxRetries: -1}}
	opts := sim.Options{Script: sim.Script{"a": failingSteps}}

	run, err := sim.Run(compileJob(t, dag.Job{Timeout: time.Hour, Tasks: tasks}), opts)
	require.NoError(t, err, "the job's timeout ends the run")
	require.Equal(t, dag.TimedOut, run.State())

	_, err = sim.Run(compileJob(t, dag.Job{Timeout: 1 << 62, Tasks: tasks}), opts)
	require.ErrorContains(t, err, "at least 1000000 timer expirations", "a timeout of over a century is not simulated")
}

func TestRun_RejectsInvalidScript(t *testing.T) {
	for expectedError, script := range map[string]sim.Script{
		`did you mean "load"`:   {"laod": failingSteps},
		`did you mean "item"`:   {"itme": failingSteps},
		`unknown task "load[0]`: {"load[0]": failingSteps},
		`unknown task "item[x]`: {"item[x]": failingSteps},
		"listed twice":          {"item": failingSteps, "each": failingSteps},

		"for an If/else":               {"load": {{Result: sim.True}}},
		"step 2: the duration is -1ns": {"load": {{}, {Duration: -1}}},
		`value "f"`:                    {"load": {{Values: map[string]any{"f": func() {}}}}},
		`"hang", but a step with an error must fail`: {"load": {{Result: sim.Hang, Err: errors.New("x")}}},

		"true or false":     {"if": {{}}},
		"one step":          {"if": {{Result: sim.True}, {Result: sim.False}}},
		"sets no rows":      {"if": {{Result: sim.True, Rows: []map[string]any{}}}},
		"calls no executor": {"if": {{Result: sim.True, Executor: dag.Mux{}}}},
		`"true", but a step with an error must fail`: {"if": {{Result: sim.True, Err: errors.New("x")}}},
	} {
		_, err := sim.Run(compileSampleJob(t), sim.Options{Script: script})
		require.ErrorContains(t, err, expectedError)
	}
}

func TestRun_LimitsScriptErrorCount(t *testing.T) {
	g, err := dag.Compile(dag.Job{Tasks: []dag.Task{{Key: "a"}}})
	require.NoError(t, err)
	script := sim.Script{}
	for i := range 100 {
		script[fmt.Sprint("other", i)] = nil
	}
	_, err = sim.Run(g, sim.Options{Script: script})
	require.ErrorIs(t, err, dag.ErrUnknownTask)
	require.Equal(t, 10, strings.Count(err.Error(), "unknown task"))
	require.ErrorContains(t, err, "the rest of the script was not checked")
}

func TestRun_ResolvesScriptKeys(t *testing.T) {
	// simulateStates returns the states of the tasks "if", "each" and "job".
	simulateStates := func(script sim.Script) []string {
		run, err := sim.Run(compileSampleJob(t), newOptionsWithChildJob(t, script))
		require.NoError(t, err)
		var states []string
		for task := range run.Tasks() {
			state := fmt.Sprint(task.State(), task.Outcome())
			if task.Child() != nil {
				state += " with a child run"
			}
			states = append(states, state)
		}
		return states[1:]
	}
	assert.Equal(t,
		[]string{"SUCCESStrue", "FAILED", "FAILED with a child run"},
		simulateStates(sim.Script{"if": {{Result: sim.True}}, "each[1]": failingSteps, "inner": failingSteps}))
	assert.Equal(t,
		[]string{"FAILED", "SUCCESS", "FAILED"},
		simulateStates(sim.Script{"if": failingSteps, "item": failingSteps, "item[0]": {}, "item[1]": {}, "job": failingSteps}))
}

func TestRun_LimitAndExecutor(t *testing.T) {
	g := compileTasks(t, dag.Task{Key: "a"}, dag.Task{Key: "b"}, dag.Task{Key: "c"}, dag.Task{Key: "real", DependsOn: dag.On("a")})
	steps := []sim.Step{{Duration: time.Minute, Values: map[string]any{"n": 7}}}
	var upstreamValue int
	executor := dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		return a.Value("a", "n", &upstreamValue)
	})
	for limit, expectedDuration := range map[int]time.Duration{0: time.Minute, 1: 3 * time.Minute, 2: 2 * time.Minute} {
		run, err := sim.Run(g, sim.Options{
			Limit:    limit,
			Script:   sim.Script{"a": steps, "b": steps, "c": steps},
			Executor: executor,
		})
		require.NoError(t, err)
		assert.Equal(t, expectedDuration, run.End().Sub(run.Start()), "limit %d", limit)
	}
	assert.Equal(t, 7, upstreamValue)
}
