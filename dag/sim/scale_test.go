package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/sim"
)

// prepareScriptedRun returns a workload that simulates g with a step for every task and iteration.
func prepareScriptedRun(t testing.TB, g *dag.Graph) func() {
	opts := sim.Options{Script: testjobs.Script(g), Jobs: testjobs.Jobs}
	return func() {
		_, err := sim.Run(g, opts)
		require.NoError(t, err)
	}
}

func TestRun_MemoryIsLinearInTaskCount(t *testing.T) {
	testjobs.AssertLinearMemory(t, 400, prepareScriptedRun)
}

func BenchmarkScript(b *testing.B) {
	testjobs.Benchmark(b, []int{1000, 10_000}, prepareScriptedRun)
}
