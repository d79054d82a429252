package render_test

import (
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

// newRepairedRun returns a run in which many tasks fail, and fail again in a repair.
func newRepairedRun(t testing.TB, graph *dag.Graph) *dag.Run {
	options := sim.Options{Script: testjobs.Script(graph), Jobs: testjobs.Jobs}
	run := simulateRun(t, graph, options)
	if run.Err() == nil {
		return run
	}
	var err error
	options.Selection, err = repair.Select(graph, run, repair.Request{AllFailed: true})
	require.NoError(t, err)
	return simulateRun(t, graph, options)
}

// The output is written to memory, so the measurement includes its size.
func TestFormats_OutputAndMemoryAreLinearInJobSize(t *testing.T) {
	runForEachFormat(t, func(t *testing.T, format renderFunc) {
		testjobs.AssertLinearMemory(t, 600, func(t testing.TB, graph *dag.Graph) func() {
			run := newRepairedRun(t, graph)
			return func() { renderString(t, format, run) }
		})
	})
}

func BenchmarkRender(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(formats)) {
		b.Run(name, func(b *testing.B) {
			testjobs.Benchmark(b, []int{10_000, 100_000}, func(t testing.TB, graph *dag.Graph) func() {
				run := newRepairedRun(t, graph)
				return func() { require.NoError(t, formats[name](io.Discard, run)) }
			})
		})
	}
}
