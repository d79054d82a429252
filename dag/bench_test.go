package dag_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// benchmarkShapes runs benchmark for each shape and size of job.
func benchmarkShapes(b *testing.B, benchmark func(b *testing.B, job dag.Job, graph *dag.Graph)) {
	for _, shape := range []string{"chain", "fan", "layered"} {
		for _, taskCount := range []int{10, 1000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape, taskCount), func(b *testing.B) {
				job := generateJob(shape, taskCount)
				graph := compileJob(b, job)
				b.ReportAllocs()
				benchmark(b, job, graph)
				reportTimePerTask(b, taskCount)
			})
		}
	}
}

func reportTimePerTask(b *testing.B, taskCount int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*taskCount), "ns/task")
}

func discardEntry(context.Context, dag.Entry) error { return nil }

func BenchmarkCompile(b *testing.B) {
	benchmarkShapes(b, func(b *testing.B, job dag.Job, _ *dag.Graph) {
		for b.Loop() {
			if _, err := dag.Compile(job); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkPlan(b *testing.B) {
	benchmarkShapes(b, func(b *testing.B, _ dag.Job, graph *dag.Graph) {
		for b.Loop() {
			graph.Plan()
		}
	})
}

func benchmarkRunner(b *testing.B, runner *dag.Runner) {
	benchmarkShapes(b, func(b *testing.B, _ dag.Job, graph *dag.Graph) {
		for b.Loop() {
			if _, err := runner.Run(context.Background(), graph, dag.RunOptions{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkRunner(b *testing.B) {
	benchmarkRunner(b, &dag.Runner{Executor: noopExecutor})
}

func BenchmarkRunnerLimited(b *testing.B) {
	benchmarkRunner(b, &dag.Runner{Executor: noopExecutor, Limit: 4})
}

// BenchmarkRunnerObserved adds the cost of events, and of an executor that calls ctx.Done.
func BenchmarkRunnerObserved(b *testing.B) {
	executor := executorFunc(func(ctx context.Context, _ *dag.Attempt) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		default:
			return nil
		}
	})
	benchmarkRunner(b, &dag.Runner{Executor: executor, Observer: func(dag.Event) {}})
}

func BenchmarkRunnerSaving(b *testing.B) {
	benchmarkRunner(b, &dag.Runner{Executor: noopExecutor, Save: discardEntry})
}

func BenchmarkSim(b *testing.B) {
	benchmarkShapes(b, func(b *testing.B, _ dag.Job, graph *dag.Graph) {
		for b.Loop() {
			if _, err := sim.Run(graph, sim.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
