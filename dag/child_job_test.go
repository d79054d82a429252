package dag_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// The tests in this file cover Run Job tasks: rule 12.3 of docs/semantics.md.

// Runner.Limit is 1, so the test also shows that a Run Job task holds no slot while its child runs.
func TestChildJob_PropagatesParametersAndResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		options := newChildJobOptions(map[dag.JobID]*dag.Graph{
			"good":    compileTasks(t, newTemplateTask("inner", "{{job.trigger.type}} {{job.run_id}} {{job.parameters.day}}")),
			"bad":     compileTasks(t, newTask("broken")),
			"handled": compileTasks(t, newTask("broken"), newRunIfTask("cleanup", runif.AllDone, "broken")),
			"off":     compileTasks(t, dag.Task{Key: "x", Disabled: true}),
		})
		options.Parameters = map[string]string{"day": "monday"}
		graph := compileTasks(t,
			newRunJobTask("good", "good"),
			dag.Task{Key: "bad", MaxRetries: 1, RunJob: &dag.RunJobTask{JobID: "bad"}},
			newRunJobTask("handled", "handled"),
			newRunJobTask("off", "off"),
			newRunJobTask("remote", "unknown"),
		)
		var resolvedTemplate string
		runner := newMuxRunner(map[string]executorFunc{
			"broken": newFailingExecutor(dag.Permanent(errBoom)),
			"remote": newFailingExecutor(dag.ErrCanceled),
			"inner": func(_ context.Context, attempt *dag.Attempt) error {
				resolvedTemplate = attempt.Task().Notebook.Parameters["p"]
				return nil
			},
		})
		runner.Limit = 1

		run, err := runner.Run(t.Context(), graph, options)
		require.ErrorIs(t, err, errBoom)
		require.Equal(t, map[string]string{
			"good":    "SUCCESS",
			"bad":     "FAILED",
			"handled": "SUCCESS",
			"off":     "SUCCESS",
			"remote":  "CANCELED",
		}, getStatuses(run))
		assert.Equal(t, "run_job_task "+run.At(0).Child().ID()+" monday", resolvedTemplate)
		assert.Equal(t, "bad failed after 2 attempts: job bad: the run failed: broken failed: boom", run.At(1).Explain().Text)
		assert.Equal(t, dag.SuccessWithFailures, run.At(2).Child().State())
	})
}

func TestChildJob_IsCanceledWithParentTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := &dag.Runner{Executor: blockingExecutor, Limit: 1}
		options := newChildJobOptions(map[dag.JobID]*dag.Graph{"child": compileTasks(t, newTask("blocked"))})
		handle := startRun(t, runner, compileTasks(t, newRunJobTask("a", "child")), options)
		require.NoError(t, handle.CancelTask("a"))
		run, _ := handle.Wait()
		assert.Equal(t, "a was canceled", run.At(0).Explain().Text)
		assert.Equal(t, dag.Canceled, run.At(0).Child().State())
	})
}

func TestChildJob_RejectsCyclesAndResolverErrors(t *testing.T) {
	runJob := func(id dag.JobID, resolver jobResolver) error {
		runner := dag.Runner{Executor: newForbiddenExecutor(t)}
		_, err := runner.Run(t.Context(), compileTasks(t, newRunJobTask("a", id)), dag.RunOptions{Jobs: resolver})
		return err
	}

	resolveSelfCall := func(id dag.JobID) (*dag.Graph, error) { return compileTasks(t, newRunJobTask("a", id)), nil }
	require.ErrorContains(t, runJob("x, y", resolveSelfCall), "x, y -> x, y")

	mutualRecursion := newChildJobOptions(map[dag.JobID]*dag.Graph{
		"ping": compileTasks(t, newRunJobTask("p", "pong")),
		"pong": compileTasks(t, newForEachTask("l", "[]", newRunJobTask("q", "ping"))),
	})
	require.ErrorContains(t, runJob("ping", mutualRecursion.Jobs), "ping -> pong -> ping")

	failToResolve := func(dag.JobID) (*dag.Graph, error) { return nil, errBoom }
	require.ErrorIs(t, runJob("pong", failToResolve), errBoom)

	resolveInfiniteChain := func(id dag.JobID) (*dag.Graph, error) { return compileTasks(t, newRunJobTask("a", id+"x")), nil }
	require.ErrorContains(t, runJob("pong", resolveInfiniteChain), "100 deep")
}

// A rejectingChecker rejects every task with an error that names the task's job.
type rejectingChecker struct{ dag.Executor }

func (rejectingChecker) Check(job dag.JobID, _ dag.Task) error {
	return errors.New("not in job " + string(job))
}

func TestChildJob_CheckerReceivesJobOfEachTask(t *testing.T) {
	child := compileJob(t, dag.Job{ID: "7", Tasks: []dag.Task{{Key: "load"}}})
	parent := compileJob(t, dag.Job{ID: "1", Tasks: []dag.Task{{Key: "load"}, newRunJobTask("call", "7")}})
	runner := dag.Runner{Executor: dag.Mux{Default: rejectingChecker{}}}
	_, err := runner.Run(t.Context(), parent, newChildJobOptions(map[dag.JobID]*dag.Graph{"7": child}))
	require.EqualError(t, err, "task \"load\": not in job 1\ntask \"load\": not in job 7")
}

func TestChildJob_RejectsTaskWithoutExecutor(t *testing.T) {
	options := newChildJobOptions(map[dag.JobID]*dag.Graph{"child": compileTasks(t, newTask("broken"))})
	runner := dag.Runner{Executor: dag.Mux{}}
	_, err := runner.Run(t.Context(), compileTasks(t, newRunJobTask("a", "child")), options)
	require.EqualError(t, err, `task "broken": no executor has the key "broken"`)
}

// The ID of the second run is the ID of the first with a suffix, as the ID of a child run could be.
func TestChildJob_IdempotencyKeyDiffersFromOtherRuns(t *testing.T) {
	child := compileTasks(t, newTask("load"))
	var keys []string
	runner := dag.Runner{Executor: executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
		keys = append(keys, attempt.IdempotencyKey())
		return nil
	})}
	parent := compileTasks(t, newRunJobTask("call", "7"))
	_, err := runner.Run(t.Context(), parent, dag.RunOptions{ID: "2027-01-04", Jobs: newConstantResolver(child)})
	require.NoError(t, err)
	_, err = runner.Run(t.Context(), child, dag.RunOptions{ID: "2027-01-04-1"})
	require.NoError(t, err)
	assert.NotEqual(t, keys[0], keys[1])
}

func TestChildJob_ResumeRequiresResolver(t *testing.T) {
	graph := compileTasks(t, newForEachTask("loop", "[1,2,3]", newRunJobTask("call", "7")))
	interrupted, err := sim.Run(graph, sim.Options{
		Script: sim.Script{"work": {{Result: sim.Hang}}},
		Jobs:   newConstantResolver(compileTasks(t, newTask("work"))),
	})
	require.ErrorIs(t, err, sim.ErrNonTerminating)
	_, err = sim.Run(graph, sim.Options{Resume: roundTripRun(t, interrupted)})
	require.ErrorContains(t, err, "set RunOptions.Jobs")
}

func TestChildJob_RepairRequiresResolver(t *testing.T) {
	graph := compileTasks(t, newRunJobTask("call", "7"))
	run, _ := simulateRun(t, graph, sim.Options{
		Script: sim.Script{"work": {{Result: sim.Fail}}},
		Jobs:   newConstantResolver(compileTasks(t, newTask("work"))),
	})
	selection := selectRepair(t, graph, run, repair.Request{AllFailed: true})
	_, err := sim.Run(graph, sim.Options{Selection: selection})
	require.ErrorContains(t, err, "set RunOptions.Jobs")
}

func TestChildJob_ScriptOverridesConditionInChild(t *testing.T) {
	child := compileTasks(t, dag.Task{Key: "check", Condition: &dag.ConditionTask{Left: "1", Op: dag.EqualTo, Right: "1"}})
	_, err := sim.Run(compileTasks(t, newRunJobTask("call", "7")), sim.Options{
		Script: sim.Script{"check": {{Result: sim.False}}},
		Jobs:   newConstantResolver(child),
	})
	assert.NoError(t, err)
}

// Both tasks run the same failing job. The script stubs "eu", so "us" must still run the job.
func TestChildJob_ScriptStubsOnlyNamedTask(t *testing.T) {
	child := compileTasks(t, dag.Task{Key: "work", Notebook: &dag.NotebookTask{Path: "{{job.parameters.missing}}"}})
	run, err := sim.Run(compileTasks(t, newRunJobTask("eu", "7"), newRunJobTask("us", "7")), sim.Options{
		Script: sim.Script{"eu": {{}}},
		Jobs:   newConstantResolver(child),
	})
	require.NoError(t, err)
	assert.Equal(t, dag.Failed, run.At(1).State())
}
