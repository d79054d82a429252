package dagtest_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

func TestCoverage_IsSharedByParallelTests(t *testing.T) {
	var coverage dagtest.Coverage
	require.Contains(t, captureFailures(t, coverage.WantAll), "no run")
	t.Cleanup(func() { coverage.WantAll(t) })
	for _, option := range []dagtest.Option{dagtest.Param("env", "prod"), dagtest.Fail("script"), dagtest.Disable("other")} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			job := newSampleJob(t)
			job.Coverage = &coverage
			job.Run(t, option)
		})
	}
}

func TestCoverage_GapsAreReachableAndHaveWitness(t *testing.T) {
	failedOrSkipped := append(dag.When("b", dag.OutcomeFailed), dag.When("b", dag.OutcomeSkipped)...)
	job := dagtest.New(t, dag.Job{Tasks: []dag.Task{
		{Key: "a"},
		{Key: "b", DependsOn: dag.On("a")},
		{Key: "fixed", Condition: &dag.ConditionTask{Left: "1", Op: dag.EqualTo, Right: "1"}},
		{Key: "off", DependsOn: dag.When("a", dag.OutcomeFailed), Disabled: true},
		{Key: "either", DependsOn: failedOrSkipped, RunIf: runif.AtLeastOneSuccess},
	}})
	job.Coverage = new(dagtest.Coverage)
	job.Run(t, dagtest.Fail("b"))
	gaps := job.Coverage.Gaps()
	require.Len(t, gaps, 1, "an unreachable branch is not a gap")
	require.Equal(t, "no run in which b is skipped and either runs (it does when a fails)", gaps[0].String())

	job.Run(t, dagtest.With(func(o *sim.Options) { o.Script = gaps[0].Witness.Script }))
	require.Empty(t, job.Coverage.Gaps())
}
