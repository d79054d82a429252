package dag_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

// A quadratic algorithm would take hours in this test, and a recursive one would overflow the 1 MiB stack.
func TestScale_ChainOfMillionTasks(t *testing.T) {
	taskCount := 1_000_000
	if testing.Short() {
		taskCount = 50_000
	}
	previousMaxStack := debug.SetMaxStack(1 << 20)
	defer debug.SetMaxStack(previousMaxStack)
	job := generateJob("chain", taskCount)
	for i := 1; i < taskCount; i += 10 {
		job.Tasks[i].Notebook = &dag.NotebookTask{Path: "{{tasks.task_0.result_state}}"}
	}
	graph := compileJob(t, job)

	failingRunner := dag.Runner{Executor: newFailingExecutor(errBoom)}
	run, err := failingRunner.Run(t.Context(), graph, dag.RunOptions{})
	require.ErrorIs(t, err, errBoom)
	require.Equal(t, []string{"task_0"}, run.At(taskCount-1).RootCauses())
	const expectedSuffix = "task_0 failed: boom"
	for task := range run.Tasks() {
		if explanation := task.Explain().Text; !strings.HasSuffix(explanation, expectedSuffix) {
			t.Fatalf("the explanation is %q, expected the suffix %q", explanation, expectedSuffix)
		}
	}

	selection := selectRepair(t, graph, run, repair.Request{Tasks: []string{"task_0"}, Dependents: true})
	noopRunner := dag.Runner{Executor: noopExecutor}
	run, err = noopRunner.Run(t.Context(), graph, dag.RunOptions{Selection: selection})
	require.NoError(t, err)
	require.Equal(t, 1, run.At(taskCount-1).Attempts())

	job.Tasks[0].DependsOn = dag.On(job.Tasks[taskCount-1].Key)
	_, err = dag.Compile(job)
	require.ErrorContains(t, err, "cycle")
	require.Less(t, len(err.Error()), 1000)
}

func TestScale_JournalEntrySizeIsIndependentOfJobSize(t *testing.T) {
	// Snapshots, and entries that hold the inputs of a loop, do grow with the job and are not measured.
	measureMaxEntrySize := func(graph *dag.Graph) int {
		maxSize := 0
		runner := dag.Runner{Executor: noopExecutor, Save: func(_ context.Context, entry dag.Entry) error {
			if !entry.Whole && !bytes.Contains(entry.Data, []byte(`"inputs"`)) {
				maxSize = max(maxSize, len(entry.Data))
			}
			return nil
		}}
		_, err := runner.Run(t.Context(), graph, dag.RunOptions{})
		require.NoError(t, err)
		return maxSize
	}
	require.Less(t, measureMaxEntrySize(compileJob(t, generateJob("chain", 3000))), 800)
	require.Less(t, measureMaxEntrySize(compileTasks(t, newForEachTask("each", formatInputs(3001), dag.Task{}))), 900)
}

func TestScale_LargeLoopReadsValuesOfLargeLoop(t *testing.T) {
	const iterationCount = 20_000
	graph := compileTasks(t,
		newForEachTask("first", formatInputs(iterationCount), newTask("a")),
		newForEachTask("second", "{{tasks.a.values.v}}", newTemplateTask("b", "{{tasks.a.values.v}}"), "first"),
	)
	run, err := sim.Run(graph, sim.Options{Script: sim.Script{"a": {{Values: map[string]any{"v": "x"}}}}})
	require.NoError(t, err)
	second := getTask(t, run, "second")
	require.Equal(t, iterationCount, second.Attempts())
	require.JSONEq(t, `"x"`, string(second.Iterations()[iterationCount-1].Input()))
}

// assertLinearGrowth asserts that the cost at 4*baseSize is less than 8 times the cost at baseSize.
func assertLinearGrowth(t *testing.T, baseSize int, measureCost func(size int) float64) {
	t.Helper()
	baseCost := measureCost(baseSize)
	largeCost := measureCost(4 * baseSize)
	assert.Less(t, largeCost/baseCost, 8.0, "size %d costs %.3g, size %d costs %.3g", baseSize, baseCost, 4*baseSize, largeCost)
}

func TestScale_JournalSizeIsLinearInRetries(t *testing.T) {
	assertLinearGrowth(t, 25, func(retryCount int) float64 {
		journalSize := 0
		runner := dag.Runner{
			Executor: newFailingExecutor(errors.New(strings.Repeat("x", 10<<10))),
			Save: func(_ context.Context, entry dag.Entry) error {
				journalSize += len(entry.Data)
				return nil
			},
		}
		_, _ = runner.Run(t.Context(), compileTasks(t, dag.Task{Key: "a", MaxRetries: retryCount}), dag.RunOptions{})
		return float64(journalSize)
	})
}

func TestScale_RootCausesAreLinearInChainLength(t *testing.T) {
	assertLinearGrowth(t, 400, func(chainLength int) float64 {
		var tasks []dag.Task
		var parents []string
		script := sim.Script{}
		for i := range 5 {
			key := fmt.Sprint("r", i)
			tasks = append(tasks, newTask(key))
			parents = append(parents, key)
			script[key] = []sim.Step{{Result: sim.Fail}}
		}
		for i := range chainLength {
			key := strconv.Itoa(i)
			tasks = append(tasks, newTask(key, parents...))
			parents = []string{key}
		}
		run, err := sim.Run(compileTasks(t, tasks...), sim.Options{Script: script})
		require.NoError(t, err)
		return testjobs.MeasureAllocatedBytes(func() {
			for task := range run.Tasks() {
				task.RootCauses()
			}
		})
	})
}

func TestScale_CompileIsLinearInReferencesAcrossBarrier(t *testing.T) {
	assertLinearGrowth(t, 1500, func(pairCount int) float64 {
		var tasks []dag.Task
		var extractKeys []string
		for i := range pairCount {
			extractKey := fmt.Sprint("extract", i)
			extractKeys = append(extractKeys, extractKey)
			load := newTask(fmt.Sprint("load", i), "barrier")
			load.Notebook = &dag.NotebookTask{Path: "{{tasks." + extractKey + ".values.path}}"}
			tasks = append(tasks, newTask(extractKey), load)
		}
		tasks = append(tasks, newTask("barrier", extractKeys...))
		return testjobs.MeasureAllocatedBytes(func() { compileTasks(t, tasks...) })
	})
}

func TestScale_IterationsShareUpstreamValues(t *testing.T) {
	assertLinearGrowth(t, 1000, func(fileCount int) float64 {
		files := make([]string, fileCount)
		for i := range files {
			files[i] = fmt.Sprintf("s3://bucket/landing/part-%06d.parquet", i)
		}
		graph := compileTasks(t, newTask("list"), newForEachTask("loop", "{{tasks.list.values.files}}", newTask("n"), "list"))
		return testjobs.MeasureAllocatedBytes(func() {
			_, err := sim.Run(graph, sim.Options{
				Script:    sim.Script{"list": {{Values: map[string]any{"files": files}}}},
				OnAttempt: func(spec dag.AttemptSpec) { spec.Upstream.All() },
			})
			require.NoError(t, err)
		})
	})
}

func TestScale_UnreadUpstreamValuesAreNotCopied(t *testing.T) {
	incrementValue := executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
		parentValue := 0
		if dependencies := attempt.Task().DependsOn; len(dependencies) > 0 {
			require.NoError(t, attempt.Value(dependencies[0].Key, "n", &parentValue))
		}
		return attempt.SetValue("n", parentValue+1)
	})
	assertLinearGrowth(t, 500, func(taskCount int) float64 {
		graph := compileJob(t, generateJob("chain", taskCount))
		var lastSpec dag.AttemptSpec
		allocatedBytes := testjobs.MeasureAllocatedBytes(func() {
			_, err := sim.Run(graph, sim.Options{
				Executor:  incrementValue,
				OnAttempt: func(spec dag.AttemptSpec) { lastSpec = spec },
			})
			require.NoError(t, err)
		})

		decoded := roundTripJSON(t, lastSpec)
		require.Len(t, decoded.Upstream.All(), taskCount-1, "a serialized spec must hold the values of all ancestors")
		require.Equal(t, strconv.Itoa(taskCount), string(dag.Call(t.Context(), incrementValue, decoded).Values["n"]))
		return allocatedBytes
	})
}
