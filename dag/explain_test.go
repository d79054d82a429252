package dag_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

func TestExplain_DescribesEachStatus(t *testing.T) {
	graph := compileTasks(t,
		newTask("ingest"),
		newTask("enrich"),
		dag.Task{Key: "off", Disabled: true},
		newTask("stopped"),
		dag.Task{Key: "flaky", MaxRetries: 2},
		dag.Task{Key: "slow", Timeout: time.Second},
		dag.Task{Key: "if", Condition: &dag.ConditionTask{Op: dag.NotEqual}},
		newForEachTask("each", "[1,2]", newTask("item")),
		newTask("clean", "ingest"),
		newTask("publish", "enrich", "clean"),
		dag.Task{Key: "then", DependsOn: dag.When("if", dag.OutcomeTrue)},
		newRunIfTask("cleanup", runif.AllDone, "then"),
		newTask("child", "off"),
		newRunIfTask("grandchild", runif.NoneFailed, "child"),
		newRunIfTask("alert", runif.AtLeastOneFailed, "enrich"),
		dag.Task{
			Key:       "undo",
			RunIf:     runif.AtLeastOneSuccess,
			DependsOn: slices.Concat(dag.When("enrich", dag.OutcomeFailed), dag.When("if", dag.OutcomeSkipped)),
		},
		newRunIfTask("join", runif.NoneFailed, "flaky", "slow", "stopped"),
		newTask("last", "join"),
		newTask("next", "stopped"),
	)
	run, _ := simulateRun(t, graph, sim.Options{Script: sim.Script{
		"ingest":  {{Err: errors.New("connection refused\nsecond line")}},
		"flaky":   alwaysFail,
		"item[1]": alwaysFail,
		"slow":    {{Result: sim.Hang}},
		"stopped": {{Result: sim.Cancel}},
	}})
	var actual []string
	for task := range run.Tasks() {
		actual = append(actual, task.Explain().Text)
	}
	assert.Equal(t, []string{
		"ingest failed: connection refused",
		"enrich succeeded",
		"off is disabled in the job",
		"stopped was canceled",
		"flaky failed after 3 attempts: boom",
		"slow timed out",
		"if was false",
		"each failed: 1 of 2 iterations did not succeed; item[1] failed: boom",
		"clean was skipped: it needs ingest to succeed; ingest failed: connection refused",
		"publish was skipped: it needs all of enrich, clean to succeed; clean was skipped because ingest failed: connection refused",
		"then was skipped: it needs if to be true; if was false",
		"cleanup was skipped: it needs a parent on a branch that is taken; then was skipped because if was false",
		"child is disabled: it needs off to succeed; off is disabled in the job",
		"grandchild is disabled: it needs child to be enabled; child is disabled because off is disabled in the job",
		"alert was skipped: it needs enrich to fail; enrich succeeded",
		"undo was skipped: it needs enrich to fail or if to be skipped; enrich succeeded; if was false",
		"join was skipped: it needs none of stopped, flaky, slow to fail; flaky failed after 3 attempts: boom; slow timed out",
		"last was skipped: it needs join to succeed; join was skipped because flaky failed after 3 attempts: boom (among other causes)",
		"next was skipped: it needs stopped to succeed; stopped was canceled",
	}, actual)
	assert.Equal(t, []dag.Edge{
		{Parent: "enrich", State: dag.Success, EdgeState: runif.OK},
		{Parent: "clean", State: dag.Skipped, Reason: dag.UpstreamFailed, EdgeState: runif.Failed, IsDecisive: true},
	}, getTask(t, run, "publish").Explain().Edges)
	assert.Equal(t, []string{"flaky", "slow"}, getTask(t, run, "last").RootCauses())
}

func TestExplain_DescribesPlannedTasks(t *testing.T) {
	plan := compileTasks(t,
		dag.Task{Key: "a", Disabled: true},
		newTask("b"),
		newRunIfTask("c", runif.NoneFailed, "a", "b"),
		newForEachTask("d", "{{tasks.a.values.v}}", dag.Task{}, "a"),
	).Plan()
	assert.Equal(t, "b is waiting to start", plan.At(1).Explain().Text)
	assert.Equal(t, "c is waiting: it needs none of a, b to fail", plan.At(2).Explain().Text)
	assert.Equal(t, `d will fail: no value for {{tasks.a.values.v}}: task "a" is disabled`, plan.At(3).Explain().Text)
	assert.Equal(t, []string{"a"}, plan.Disabled())
	assert.Equal(t, []string{"d"}, plan.Doomed())
}

func TestExplain_StaleTaskKeepsRecordedCause(t *testing.T) {
	graph := compileTasks(t, newTask("a"), newTask("b", "a"))
	run, _ := simulateRun(t, graph, sim.Options{Script: sim.Script{"a": alwaysFail}})
	selection := selectRepair(t, graph, run, repair.Request{Tasks: []string{"a"}})
	run, _ = simulateRun(t, graph, sim.Options{Selection: selection})
	const expected = "b was skipped: it needs a to succeed; a failed: boom (before a repair) " +
		"(stale: a later repair selected an upstream task)"
	assert.Equal(t, expected, getTask(t, run, "b").Explain().Text)
	assert.EqualError(t, run.Err(), "the run failed: "+expected)
}

func TestExplain_TruncatesTextButNotRootCauses(t *testing.T) {
	var tasks []dag.Task
	var failingKeys []string
	script := sim.Script{}
	for i := range 50 {
		key := fmt.Sprint("t", i)
		tasks = append(tasks, newTask(key))
		failingKeys = append(failingKeys, key)
		script[key] = alwaysFail
	}
	tasks = append(tasks, newTask("join", failingKeys...), newTask("end", "join"))
	run, _ := simulateRun(t, compileTasks(t, tasks...), sim.Options{Script: script})
	assert.Equal(t, failingKeys, getTask(t, run, "end").RootCauses())
	assert.Contains(t, getTask(t, run, "join").Explain().Text, "all of t0, t1, t2, t3, and 46 more to succeed")
	assert.Less(t, len(run.Err().Error()), 120)
}
