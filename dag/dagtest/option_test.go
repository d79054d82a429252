package dagtest_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/dag/sim"
)

func TestOptions_IterationInheritsFromLoop(t *testing.T) {
	job := newSampleJob(t)
	for _, loopKey := range []string{"each", "copy"} {
		job.Run(t, dagtest.Takes(loopKey, time.Minute), dagtest.Fail("copy[0]")).
			WantElapsed(2 * time.Minute).
			WantStates(dagtest.States{"copy[0]": dag.Failed, "copy[1]": dag.Success})
		job.Run(t, dagtest.Fail(loopKey), dagtest.Takes("each[0]", time.Minute)).
			WantElapsed(time.Minute).
			WantStates(dagtest.States{"copy[0]": dag.Failed})
		run := job.Run(t, dagtest.Sets(loopKey, "a", 1), dagtest.Sets(loopKey, "b", 1), dagtest.Sets("copy[1]", "b", 2))
		assert.Len(t, run.Task("copy[1]").Values(), 2)
		assert.EqualValues(t, "2", run.Task("copy[1]").Values()["b"])
	}
}

func TestOptions_LoopKeyAndNestedKeyAreEquivalent(t *testing.T) {
	run := newSampleJob(t).Run(t, dagtest.Fail("copy"), dagtest.Takes("each", time.Minute)).
		WantStates(dagtest.States{"copy": dag.Failed, "each": dag.Failed}).
		WantAttempts("copy", 2).
		WantElapsed(2 * time.Minute)
	assert.Len(t, run.Calls("copy"), 2)
}

func TestOptions_CombineForOneTask(t *testing.T) {
	attemptCount := 0
	run := newSampleJob(t).Run(t,
		dagtest.Sets("ingest", "a", 1),
		dagtest.Sets("ingest", "b", 2),
		dagtest.Rows("ingest", map[string]any{"n": 3}),
		dagtest.Takes("ingest", time.Second),
		dagtest.With(func(o *sim.Options) {
			o.Script = sim.Script{"ingest": {{Result: sim.Fail, Values: map[string]any{"b": 4}}}}
			o.OnAttempt = func(dag.AttemptSpec) { attemptCount++ }
		}),
	)
	run.WantElapsed(time.Second).WantStates(dagtest.States{"ingest": dag.Failed})
	ingest := run.Task("ingest")
	assert.Equal(t, `1 4 [{"n":3}]`, fmt.Sprintf("%s %s %s", ingest.Values()["a"], ingest.Values()["b"], ingest.Rows()))
	assert.Equal(t, 3, attemptCount)
	assert.Len(t, run.Calls("ingest"), 1)
}

func TestOptions_IterationOfSkippedLoopIsAccepted(t *testing.T) {
	newSampleJob(t).Run(t, dagtest.Fail("ingest"), dagtest.Fail("copy[1]")).WantStates(dagtest.States{"each": dag.Skipped})
}

func TestOptions_InvalidOptionStopsTest(t *testing.T) {
	type options = []dagtest.Option
	for name, test := range map[string]struct {
		options       options
		expectedError string
	}{
		"unknown key in Fail":    {options{dagtest.Fail("ingset")}, unknownTaskError},
		"unknown key in Sets":    {options{dagtest.Sets("ingset", "a", 1)}, unknownTaskError},
		"unknown key in Disable": {options{dagtest.Disable("ingset")}, unknownTaskError},
		"two results": {
			options{dagtest.Fail("ingest"), dagtest.Hang("ingest")},
			`two options set the result of "ingest"`,
		},
		"two results of an iteration": {
			options{dagtest.Fail("each[1]"), dagtest.Hang("copy[1]")},
			`two options set the result of "copy[1]"`,
		},
		"duration of an If/else": {
			options{dagtest.Branch("is_prod", true), dagtest.Takes("is_prod", time.Hour)},
			"the duration is 1h0m0s, but an If/else takes no time",
		},
		"value of an If/else": {
			options{dagtest.Fail("is_prod"), dagtest.Sets("is_prod", "a", 1)},
			"sets no values",
		},
		"value of an executor": {
			options{dagtest.Execute("other", dag.Mux{}), dagtest.Sets("other", "a", 1)},
			"remove Sets",
		},
		"nil function":            {options{dagtest.With(nil)}, "configure is nil"},
		"nil executor":            {options{dagtest.Execute("other", nil)}, "executor is nil"},
		"non-terminating run":     {options{dagtest.Hang("other")}, "other hangs"},
		"negative failure count":  {options{dagtest.Flaky("other", -1)}, "failureCount is -1"},
		"failure count too large": {options{dagtest.Flaky("other", math.MaxInt)}, "use Fail"},
	} {
		t.Run(name, func(t *testing.T) {
			assertFailureOutput(t, func(t testing.TB) { newSampleJob(t).Run(t, test.options...) }, test.expectedError)
		})
	}
}
