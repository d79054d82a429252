package render

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// generateRun simulates a random job whose tasks are not in topological order.
func generateRun(t *testing.T, random *rand.Rand) *dag.Run {
	results := []sim.Result{sim.Succeed, sim.Succeed, sim.Succeed, sim.Fail, sim.Cancel}
	tasks := make([]dag.Task, 1+random.IntN(14))
	script := sim.Script{}
	for index := range tasks {
		task := dag.Task{Key: fmt.Sprint("t", index), Disabled: random.IntN(10) == 0, MaxRetries: random.IntN(2)}
		outcomes := []dag.Outcome{"", "", "", dag.OutcomeFailed, dag.OutcomeSkipped}
		if random.IntN(2) == 0 {
			task.RunIf = runif.Conditions()[random.IntN(6)]
			outcomes = outcomes[:1]
		}
		for _, parentIndex := range random.Perm(index)[:min(index, random.IntN(4))] {
			outcome := outcomes[random.IntN(len(outcomes))]
			task.DependsOn = append(task.DependsOn, dag.When(tasks[parentIndex].Key, outcome)...)
		}
		tasks[index] = task
		script[task.Key] = []sim.Step{{
			Result:   results[random.IntN(len(results))],
			Duration: time.Duration(random.IntN(4)) * time.Second,
		}}
	}
	random.Shuffle(len(tasks), func(a, b int) { tasks[a], tasks[b] = tasks[b], tasks[a] })
	graph, err := dag.Compile(dag.Job{Tasks: tasks})
	require.NoError(t, err)
	run, err := sim.Run(graph, sim.Options{Script: script})
	require.NoError(t, err)
	return run
}

// traceRootCauses returns the keys of a task's root causes, computed as the function
// of the same name in page.js does.
func traceRootCauses(tasks []pageTask, startIndex int) []string {
	isRootCause := map[int]bool{}
	queue := []int{startIndex}
	for len(queue) > 0 {
		task := tasks[queue[0]]
		queue = append(queue[1:], task.CausesVia...)
		for _, causeIndex := range task.DirectCauses {
			isRootCause[causeIndex] = true
		}
	}
	var keys []string
	for _, causeIndex := range slices.Sorted(maps.Keys(isRootCause)) {
		keys = append(keys, tasks[causeIndex].Key)
	}
	return keys
}

func TestPageData_RootCausesMatchTaskRun(t *testing.T) {
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		run := generateRun(t, random)
		data, _ := buildPageData(newView(run))
		for task := range run.Tasks() {
			require.Equal(t, task.RootCauses(), traceRootCauses(data.Tasks, task.Index()), "seed %d, %s", seed, task.Key())
		}

		// After a repair the page may omit root causes, but it never adds one.
		graph := run.Graph()
		request := repair.Request{Tasks: []string{graph.Key(random.IntN(graph.Len()))}, Dependents: seed%2 == 0}
		selection, err := repair.Select(graph, run, request)
		require.NoError(t, err)
		run, err = sim.Run(graph, sim.Options{Selection: selection})
		require.NoError(t, err)
		data, _ = buildPageData(newView(run))
		for task := range run.Tasks() {
			require.Subset(t, task.RootCauses(), traceRootCauses(data.Tasks, task.Index()), "seed %d, %s", seed, task.Key())
		}
		require.NoError(t, HTML(io.Discard, run))
	}
}

func TestPageData_TracesReferenceToDisabledAncestor(t *testing.T) {
	forEach := &dag.ForEachTask{
		Inputs: "{{tasks.list.values.items}}",
		Task:   dag.Task{Notebook: &dag.NotebookTask{Path: "{{tasks.other.values.path}}"}},
	}
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "off", Disabled: true},
		{Key: "other", Disabled: true},
		{Key: "list", DependsOn: dag.On("off")},
		{Key: "loop", DependsOn: dag.On("list", "other"), RunIf: runif.AllDone, ForEach: forEach},
	}})
	require.NoError(t, err)
	data, _ := buildPageData(newView(graph.Plan()))
	assert.Equal(t, []string{"off"}, traceRootCauses(data.Tasks, 3))
}
