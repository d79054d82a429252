package dag_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

var (
	baseTime = time.Date(2026, 3, 7, 14, 5, 9, 0, time.UTC)
	errBoom  = errors.New("boom")

	// alwaysFail is the simulator script of a task whose every attempt returns errBoom.
	alwaysFail = []sim.Step{{Err: errBoom}}
)

// Tasks and jobs.

func newTask(key string, parents ...string) dag.Task {
	return dag.Task{Key: key, DependsOn: dag.On(parents...)}
}

func newRunIfTask(key string, condition runif.Condition, parents ...string) dag.Task {
	return dag.Task{Key: key, RunIf: condition, DependsOn: dag.On(parents...)}
}

func newNotebookTask(key string, parameters map[string]string, parents ...string) dag.Task {
	task := newTask(key, parents...)
	task.Notebook = &dag.NotebookTask{Path: "/" + key, Parameters: parameters}
	return task
}

// newTemplateTask returns a notebook task whose parameter "p" is template.
func newTemplateTask(key, template string, parents ...string) dag.Task {
	return newNotebookTask(key, map[string]string{"p": template}, parents...)
}

func newForEachTask(key, inputs string, nested dag.Task, parents ...string) dag.Task {
	task := newTask(key, parents...)
	task.ForEach = &dag.ForEachTask{Inputs: inputs, Task: nested}
	return task
}

func newRunJobTask(key string, jobID dag.JobID) dag.Task {
	return dag.Task{Key: key, RunJob: &dag.RunJobTask{JobID: jobID}}
}

// newDurationHealth returns a Health that has only rule, applied to the run duration.
func newDurationHealth(rule dag.HealthRule) *dag.Health {
	rule.Metric = dag.MetricRunDuration
	return &dag.Health{Rules: []dag.HealthRule{rule}}
}

// formatInputs returns a JSON array of elementCount elements.
func formatInputs(elementCount int) string {
	return "[" + strings.Repeat("1,", elementCount-1) + "1]"
}

// generateJob returns a job of taskCount tasks. The shape is "chain", "fan" (fan-out, then fan-in) or "layered"
// (a square of layers, in which each task has three random parents in the previous layer).
func generateJob(shape string, taskCount int) dag.Job {
	formatKey := func(index int) string { return "task_" + strconv.Itoa(index) }
	random := rand.New(rand.NewPCG(1, 2))
	layerWidth := 1
	for layerWidth*layerWidth < taskCount {
		layerWidth++
	}
	job := dag.Job{Name: shape, Tasks: make([]dag.Task, taskCount)}
	for i := range job.Tasks {
		var parents []string
		switch {
		case i == 0:
		case shape == "chain":
			parents = []string{formatKey(i - 1)}
		case shape == "fan" && i < taskCount-1:
			parents = []string{formatKey(0)}
		case shape == "fan":
			for parent := 1; parent < i; parent++ {
				parents = append(parents, formatKey(parent))
			}
		case i >= layerWidth:
			previousLayerStart := (i/layerWidth - 1) * layerWidth
			for range 3 {
				parents = append(parents, formatKey(previousLayerStart+random.IntN(layerWidth)))
			}
		}
		job.Tasks[i] = newTask(formatKey(i), parents...)
	}
	return job
}

// Graphs.

func compileTasks(t testing.TB, tasks ...dag.Task) *dag.Graph {
	t.Helper()
	return compileJob(t, dag.Job{Name: "job", Tasks: tasks})
}

func compileJob(t testing.TB, job dag.Job) *dag.Graph {
	t.Helper()
	graph, err := dag.Compile(job)
	require.NoError(t, err)
	return graph
}

// findAncestors returns the set of the indices of a task's ancestors, by depth-first search.
func findAncestors(graph *dag.Graph, taskIndex int) map[int]bool {
	ancestors := map[int]bool{}
	var visitParents func(int)
	visitParents = func(index int) {
		for parent := range graph.Parents(index) {
			if !ancestors[parent] {
				ancestors[parent] = true
				visitParents(parent)
			}
		}
	}
	visitParents(taskIndex)
	return ancestors
}

// A jobResolver is the type of RunOptions.Jobs.
type jobResolver = func(dag.JobID) (*dag.Graph, error)

// newConstantResolver returns a jobResolver that returns graph for every ID.
func newConstantResolver(graph *dag.Graph) jobResolver {
	return func(dag.JobID) (*dag.Graph, error) { return graph, nil }
}

// resolveNoJobs is a jobResolver that leaves every Run Job task to the executor.
func resolveNoJobs(dag.JobID) (*dag.Graph, error) { return nil, nil }

// newChildJobOptions returns the options of a run with the ID "r" and the given child jobs.
func newChildJobOptions(children map[dag.JobID]*dag.Graph) dag.RunOptions {
	return dag.RunOptions{ID: "r", Jobs: func(id dag.JobID) (*dag.Graph, error) { return children[id], nil }}
}

// Executors.

type executorFunc = dag.ExecutorFunc

var noopExecutor = executorFunc(func(context.Context, *dag.Attempt) error { return nil })

// blockingExecutor blocks until its context is done.
var blockingExecutor = executorFunc(func(ctx context.Context, _ *dag.Attempt) error {
	<-ctx.Done()
	return ctx.Err()
})

// newSleepingExecutor returns an executor that ignores its context and succeeds after duration.
func newSleepingExecutor(duration time.Duration) executorFunc {
	return func(context.Context, *dag.Attempt) error {
		time.Sleep(duration)
		return nil
	}
}

func newFailingExecutor(err error) executorFunc {
	return func(context.Context, *dag.Attempt) error { return err }
}

// newForbiddenExecutor returns an executor that fails the test if it is called.
func newForbiddenExecutor(t *testing.T) executorFunc {
	return func(_ context.Context, attempt *dag.Attempt) error {
		t.Errorf("the executor was called for task %q, expected no call", attempt.Key())
		return nil
	}
}

// newMuxRunner returns a Runner that selects an executor by task key. All other tasks succeed immediately.
func newMuxRunner(executors map[string]executorFunc) *dag.Runner {
	mux := dag.Mux{ByKey: map[string]dag.Executor{}, Default: noopExecutor}
	for key, executor := range executors {
		mux.ByKey[key] = executor
	}
	return &dag.Runner{Executor: mux}
}

// Running.

// runSynctest runs a subtest in virtual time. The subtest fails if it leaks a goroutine.
func runSynctest(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// startRun starts a run and waits until all of its goroutines are blocked. It must be called under synctest.
func startRun(t *testing.T, runner *dag.Runner, graph *dag.Graph, options dag.RunOptions) *dag.Handle {
	t.Helper()
	handle, err := runner.Start(t.Context(), graph, options)
	require.NoError(t, err)
	synctest.Wait()
	return handle
}

// simulateRun returns a simulated run, and the specs of its attempts by task key.
func simulateRun(t *testing.T, graph *dag.Graph, options sim.Options) (*dag.Run, map[string][]dag.AttemptSpec) {
	t.Helper()
	specs := map[string][]dag.AttemptSpec{}
	options.OnAttempt = func(spec dag.AttemptSpec) { specs[spec.Task.Key] = append(specs[spec.Task.Key], spec) }
	run, err := sim.Run(graph, options)
	require.NoError(t, err)
	return run, specs
}

// startFirstAttempt returns a new Machine for graph, and the ID of its first attempt, which has started.
func startFirstAttempt(t *testing.T, graph *dag.Graph) (*dag.Machine, dag.AttemptID) {
	t.Helper()
	machine, err := dag.NewMachine(graph, dag.RunOptions{}, baseTime)
	require.NoError(t, err)
	id := machine.Step(dag.Input{}).Ready[0]
	require.NoError(t, machine.Step(dag.Input{Kind: dag.InputStarted, Attempt: id}).Refused)
	return machine, id
}

func selectRepair(t testing.TB, graph *dag.Graph, run *dag.Run, request repair.Request) *dag.Selection {
	t.Helper()
	selection, err := repair.Select(graph, run, request)
	require.NoError(t, err)
	return selection
}

// Reading runs.

func getTask(t testing.TB, run *dag.Run, key string) dag.TaskRun {
	t.Helper()
	task, err := run.Task(key)
	require.NoError(t, err)
	return task
}

// formatStatus returns "STATE", "STATE/REASON" or "STATE/outcome".
func formatStatus(task dag.TaskRun) string {
	return strings.TrimSuffix(fmt.Sprintf("%s/%s%s", task.State(), task.Reason(), task.Outcome()), "/")
}

// getStatuses returns the result of formatStatus by task key.
func getStatuses(run *dag.Run) map[string]string {
	statuses := map[string]string{}
	for task := range run.Tasks() {
		statuses[task.Key()] = formatStatus(task)
	}
	return statuses
}

// getAttemptCounts returns the number of attempts by task index.
func getAttemptCounts(run *dag.Run) []int {
	var counts []int
	for task := range run.Tasks() {
		counts = append(counts, task.Attempts())
	}
	return counts
}

func getDuration(run *dag.Run) time.Duration { return run.End().Sub(run.Start()) }

// getRepairTime returns a start time for a repair of run.
func getRepairTime(run *dag.Run) time.Time { return cmp.Or(run.End(), baseTime).Add(time.Hour) }

// dumpRun formats the properties of run that crashes and suspensions must not affect, including those of its
// iterations and child runs.
func dumpRun(run *dag.Run) []string {
	lines := []string{fmt.Sprint(run.State(), run.End())}
	for task := range run.Tasks() {
		lines = append(lines, dumpTask(task)...)
	}
	return lines
}

func dumpTask(task dag.TaskRun) []string {
	lines := []string{fmt.Sprint(
		task.Key(), " ", formatStatus(task), task.Attempts(), task.Start(), task.End(),
		task.Stale(), task.Values(), task.RootCauses(), task.Explain().Text,
	)}
	for _, attempt := range task.History() {
		lines = append(lines, fmt.Sprint(attempt))
	}
	for _, iteration := range task.Iterations() {
		lines = append(lines, dumpTask(iteration)...)
	}
	if child := task.Child(); child != nil {
		lines = append(lines, dumpRun(child)...)
	}
	return lines
}

// Serialization.

func encodeJSON(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

// roundTripJSON encodes value and decodes the result.
func roundTripJSON[T any](t testing.TB, value T) T {
	t.Helper()
	var decoded T
	require.NoError(t, json.Unmarshal([]byte(encodeJSON(t, value)), &decoded))
	return decoded
}

func restoreRun(t testing.TB, entries ...[]byte) *dag.Run {
	t.Helper()
	run, err := dag.Restore(entries...)
	require.NoError(t, err)
	return run
}

// roundTripRun encodes run and restores the result.
func roundTripRun(t testing.TB, run *dag.Run) *dag.Run {
	t.Helper()
	return restoreRun(t, []byte(encodeJSON(t, run)))
}
