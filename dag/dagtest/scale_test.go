package dagtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
)

// prepareThoroughTest returns a workload that stubs every task and iteration of g, and
// makes assertions about each.
func prepareThoroughTest(t testing.TB, g *dag.Graph) func() {
	job := &dagtest.Job{Graph: g, Jobs: testjobs.Jobs, Coverage: new(dagtest.Coverage)}
	var options []dagtest.Option
	for key, steps := range testjobs.Script(g) {
		options = append(options, dagtest.Steps(key, steps...))
	}
	return func() {
		run := job.Run(t, options...)
		states := dagtest.States{}
		for task := range run.Record.Tasks() {
			states[task.Key()] = task.State()
			unmatchedCallCount := len(run.Calls(task.Key()))
			for i, iteration := range task.Iterations() {
				key := fmt.Sprintf("%s[%d]", iteration.Key(), i)
				states[key] = iteration.State()
				unmatchedCallCount -= len(run.Calls(key))
			}
			if task.Type() == dag.TypeForEach {
				require.Zero(t, unmatchedCallCount)
			}
		}
		run.WantStates(states)
	}
}

// prepareGapsQuery returns a workload that computes the coverage gaps after one run of g.
func prepareGapsQuery(t testing.TB, g *dag.Graph) func() {
	job := &dagtest.Job{Graph: g, Jobs: testjobs.Jobs, Coverage: new(dagtest.Coverage)}
	job.Run(t)
	return func() { job.Coverage.Gaps() }
}

func TestRun_MemoryIsLinearInTaskCount(t *testing.T) {
	testjobs.AssertLinearMemory(t, 200, prepareThoroughTest)
}

func BenchmarkThorough(b *testing.B) {
	testjobs.Benchmark(b, []int{300, 3000}, prepareThoroughTest)
}

func BenchmarkGaps(b *testing.B) {
	testjobs.Benchmark(b, []int{1000, 10_000}, prepareGapsQuery)
}

func BenchmarkRun(b *testing.B) {
	for _, taskCount := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(taskCount), func(b *testing.B) {
			tasks := []dag.Task{{Key: "0"}}
			for i := 1; i < taskCount; i++ {
				tasks = append(tasks, dag.Task{Key: fmt.Sprint(i), DependsOn: dag.On(fmt.Sprint(i - 1))})
			}
			job := dagtest.New(b, dag.Job{Tasks: tasks})
			job.Coverage = new(dagtest.Coverage)
			for b.Loop() {
				job.Run(b, dagtest.Takes("0", time.Hour)).WantResult(dag.Success).WantOrder("0", fmt.Sprint(taskCount-1))
			}
		})
	}
}
