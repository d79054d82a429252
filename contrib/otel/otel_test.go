package otel_test

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/dagrun/dagrun/contrib/otel"
	"github.com/dagrun/dagrun/dag"
)

func compileJob(t testing.TB, name string, tasks ...dag.Task) *dag.Graph {
	graph, err := dag.Compile(dag.Job{Name: name, Tasks: tasks})
	require.NoError(t, err)
	return graph
}

func newRunner(t testing.TB, config otel.Config, executor dag.ExecutorFunc) *dag.Runner {
	telemetry, err := otel.New(config)
	require.NoError(t, err)
	return &dag.Runner{Executor: telemetry.Executor(executor), Observer: telemetry.Observe}
}

func noopExecutor(context.Context, *dag.Attempt) error { return nil }

func TestNew_RejectsSampleOutOfRange(t *testing.T) {
	for _, sample := range []float64{-1, 50, math.NaN()} {
		_, err := otel.New(otel.Config{Sample: sample})
		require.ErrorContains(t, err, fmt.Sprintf("Config.Sample is %v, must be between 0 and 1", sample))
	}
}

func TestExecutor_PreservesErrNoExecutor(t *testing.T) {
	telemetry, err := otel.New(otel.Config{})
	require.NoError(t, err)
	for _, next := range []dag.Executor{nil, dag.Mux{}} {
		runner := dag.Runner{Executor: telemetry.Executor(next)}
		_, err = runner.Start(t.Context(), compileJob(t, "etl", dag.Task{Key: "a"}), dag.RunOptions{})
		require.ErrorIs(t, err, dag.ErrNoExecutor)
	}
}

func BenchmarkRun(b *testing.B) {
	for _, taskCount := range []int{10, 1000, 100_000} {
		b.Run(strconv.Itoa(taskCount), func(b *testing.B) {
			tasks := make([]dag.Task, taskCount)
			for i := range tasks {
				tasks[i].Key = strconv.Itoa(i)
			}
			graph := compileJob(b, "etl", tasks...)
			runner := newRunner(b, otel.Config{
				Spans:         sdktrace.NewSimpleSpanProcessor(tracetest.NewNoopExporter()),
				MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())),
			}, noopExecutor)
			for b.Loop() {
				_, err := runner.Run(b.Context(), graph, dag.RunOptions{})
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*taskCount), "ns/task")
		})
	}
}
