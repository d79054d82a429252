package dagtest_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/sim"
)

var twoIterationLoop = dag.Task{Key: "each", ForEach: &dag.ForEachTask{Inputs: "[1, 2]", Task: dag.Task{Key: "copy"}}}

// newParentJob returns a job of parentTask and "start", which runs a child job of childTask.
func newParentJob(t *testing.T, parentTask, childTask dag.Task) *dagtest.Job {
	t.Helper()
	parent := dagtest.New(t, dag.Job{Tasks: []dag.Task{parentTask, {Key: "start", RunJob: &dag.RunJobTask{JobID: "child"}}}})
	child := dagtest.New(t, dag.Job{Tasks: []dag.Task{childTask}})
	parent.Jobs = func(dag.JobID) (*dag.Graph, error) { return child.Graph, nil }
	return parent
}

func TestChildJob_IsLoadedFromBundle(t *testing.T) {
	job := dagtest.LoadJob(t, "testdata/bundle", "parent", jobfile.Options{Vars: map[string]string{"catalog": "test"}})
	job.Coverage = new(dagtest.Coverage)
	run := job.Run(t).WantParams("start", map[string]string{"catalog": "test"})
	child := run.Child("start").WantParams("work", map[string]string{"catalog": "test"})
	assert.Len(t, run.Calls("work"), 1, "the parent has its own task with the same key")
	assert.Len(t, child.Calls("work"), 1)
	assert.Equal(t, `[job "child": no run in which page runs (it does when work fails)]`, fmt.Sprint(job.Coverage.Gaps()))
}

func TestChildJob_LoopKeyAndNestedKeyAreEquivalent(t *testing.T) {
	job := newParentJob(t, dag.Task{Key: "other"}, twoIterationLoop)
	job.Run(t, dagtest.Fail("copy"), dagtest.Takes("each", time.Minute)).
		WantElapsed(2 * time.Minute).
		WantResult(dag.Failed)
	job.Run(t, dagtest.Takes("each", time.Minute), dagtest.Fail("copy[1]")).
		WantElapsed(2 * time.Minute).
		Child("start").WantStates(dagtest.States{"copy[0]": dag.Success, "copy[1]": dag.Failed})
}

func TestChildJob_IterationOutOfRangeStopsTest(t *testing.T) {
	job := newParentJob(t, dag.Task{Key: "other"}, twoIterationLoop)
	output := captureFailures(t, func(t testing.TB) { job.Run(t, dagtest.Fail("copy[2]")) })
	assert.Contains(t, output, "there is no copy[2]: each has 2 iterations")
}

func TestChildJob_TaskDoesNotShadowLoopOfAnotherJob(t *testing.T) {
	conditionWithSameKey := dag.Task{Key: "copy", Condition: &dag.ConditionTask{Left: "1", Op: dag.EqualTo, Right: "1"}}
	expectedStates := dagtest.States{"copy[0]": dag.Success, "copy[1]": dag.Failed}
	for _, key := range []string{"each[1]", "copy[1]"} {
		newParentJob(t, twoIterationLoop, conditionWithSameKey).
			Run(t, dagtest.Takes("each", time.Minute), dagtest.Fail(key)).
			WantElapsed(2 * time.Minute).
			WantStates(expectedStates)
		newParentJob(t, conditionWithSameKey, twoIterationLoop).
			Run(t, dagtest.Branch("copy", false), dagtest.Takes("each", time.Minute), dagtest.Fail(key)).
			WantElapsed(2 * time.Minute).
			WantStates(dagtest.States{"copy": dagtest.False}).
			Child("start").WantStates(expectedStates)
	}
}

func TestChildJob_IsLookedUpOnce(t *testing.T) {
	job := newParentJob(t, dag.Task{Key: "other"}, twoIterationLoop)
	lookupCount := 0
	countLookups := dagtest.With(func(o *sim.Options) {
		o.Jobs = func(id dag.JobID) (*dag.Graph, error) {
			lookupCount++
			return job.Jobs(id)
		}
	})
	job.Run(t, dagtest.Takes("each", time.Minute), dagtest.Fail("copy[1]"), countLookups).WantElapsed(2 * time.Minute)
	assert.Equal(t, 1, lookupCount)
}
