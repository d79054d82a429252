package repair_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// Package drivertest covers the execution of selections.

// simulateFailedRun returns a job and a run of it in which task b failed.
func simulateFailedRun(t *testing.T) (*dag.Graph, *dag.Run) {
	g, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "a"},
		{Key: "b", DependsOn: dag.On("a")},
		{Key: "c", DependsOn: dag.On("b")},
		{Key: "off", DependsOn: dag.On("b"), Disabled: true},
		{Key: "child", DependsOn: dag.On("off")},
		{Key: "cleanup", DependsOn: dag.On("child"), RunIf: runif.AllDone},
		{Key: "c++", DependsOn: dag.On("c"), RunIf: runif.AllDone},
	}})
	require.NoError(t, err)
	run, err := sim.Run(g, sim.Options{Script: sim.Script{"b": {{Result: sim.Fail}}}})
	require.NoError(t, err)
	return g, run
}

func TestSelect_PreviewListsKeptAndStaleTasks(t *testing.T) {
	g, run := simulateFailedRun(t)
	for _, testCase := range []struct{ request, expected string }{
		{
			`{"rerun_all_failed_tasks": true, "latest_repair_id": 0}`,
			"[{b FAILED} {c FAILED}] kept [a off child cleanup c++] stale [cleanup c++]",
		},
		{
			`{"rerun_all_failed_tasks": true, "rerun_dependent_tasks": true}`,
			"[{b FAILED} {c FAILED} {child DEPENDENT} {cleanup DEPENDENT} {c++ DEPENDENT}] kept [a off] stale []",
		},
		{
			`{"rerun_tasks": ["off"], "job_parameters": {"day": "yesterday"}}`,
			"[{off NAMED}] kept [a b c child cleanup c++] stale [cleanup]",
		},
	} {
		var req repair.Request
		require.NoError(t, json.Unmarshal([]byte(testCase.request), &req))
		selection, err := repair.Select(g, run, req)
		require.NoError(t, err)
		plan, err := g.Preview(selection)
		require.NoError(t, err)
		assert.Equal(t, testCase.expected, fmt.Sprint(selection.Tasks, " kept ", plan.Kept(), " stale ", plan.Stale()))
		assert.Equal(t, req.Parameters, selection.Parameters)
	}
}

func TestSelect_RepairKeepsBaseRunAndHistory(t *testing.T) {
	g, run := simulateFailedRun(t)
	before, err := json.Marshal(run)
	require.NoError(t, err)
	selection, err := repair.Select(g, run, repair.Request{AllFailed: true})
	require.NoError(t, err)
	repaired, err := sim.Run(g, sim.Options{Selection: selection})
	require.NoError(t, err)
	after, err := json.Marshal(run)
	require.NoError(t, err)
	assert.JSONEq(t, string(before), string(after))

	assert.Equal(t, run.ID(), repaired.ID())
	history := repaired.History()
	require.Len(t, history, 2)
	assert.Equal(t, []dag.State{dag.SuccessWithFailures, dag.Success}, []dag.State{history[0].State, history[1].State})
	assert.Equal(t, dag.Failed, history[0].Tasks[1].State())
	assert.Len(t, history[1].Tasks, 2)
	attempts := repaired.At(1).History()
	require.Len(t, attempts, 2)
	require.ErrorIs(t, attempts[0].Err, sim.ErrScripted)
	assert.Equal(t, []int{2, 1}, []int{attempts[1].Number, attempts[1].Repair})
}

func TestSelect_RejectsInvalidRequests(t *testing.T) {
	g, run := simulateFailedRun(t)
	successfulRun, err := sim.Run(g, sim.Options{})
	require.NoError(t, err)
	machine, err := dag.NewMachine(g, dag.RunOptions{}, time.Now())
	require.NoError(t, err)
	for _, testCase := range []struct {
		run      *dag.Run
		req      repair.Request
		expected error
	}{
		{machine.Run(), repair.Request{AllFailed: true}, dag.ErrNotEnded},
		{run, repair.Request{}, repair.ErrAmbiguous},
		{run, repair.Request{AllFailed: true, Tasks: []string{"a"}}, repair.ErrAmbiguous},
		{run, repair.Request{Tasks: []string{"x"}}, dag.ErrUnknownTask},
		{run, repair.Request{Tasks: []string{"a", "a"}}, repair.ErrRepeatedTask},
		{successfulRun, repair.Request{AllFailed: true}, repair.ErrEmptySelection},
		{run, repair.Request{AllFailed: true, LatestRepairID: new(1)}, repair.ErrStaleRepairID},
	} {
		_, err := repair.Select(g, testCase.run, testCase.req)
		require.ErrorIs(t, err, testCase.expected)
	}
	_, err = repair.Select(g, nil, repair.Request{})
	require.Error(t, err)
}

func TestOnly_ExpandsPatterns(t *testing.T) {
	g, _ := simulateFailedRun(t)
	for expected, patterns := range map[string][]string{
		"[{c++ NAMED}]":                                                         {"c++"},
		"[{c NAMED} {c++ REACHED}]":                                             {"c+", "c"},
		"[{a REACHED} {b REACHED} {c REACHED} {c++ NAMED}]":                     {"+c++"},
		"[{child REACHED} {cleanup NAMED}]":                                     {"+cleanup"},
		"[{a REACHED} {b REACHED} {off NAMED} {child REACHED} {cleanup NAMED}]": {"+cleanup", "off"},
	} {
		selection, err := repair.Only(g, patterns...)
		require.NoError(t, err)
		assert.Equal(t, expected, fmt.Sprint(selection.Tasks))
	}
	_, err := repair.Only(g, "+claenup+")
	require.ErrorContains(t, err, `unknown task "claenup"; did you mean "cleanup"?`)
	_, err = repair.Only(g)
	require.ErrorIs(t, err, repair.ErrEmptySelection)
}

func TestDefault_SelectsEnabledTasks(t *testing.T) {
	g, _ := simulateFailedRun(t)
	selection, err := repair.Default(g)
	require.NoError(t, err)
	plan, err := g.Preview(selection)
	require.NoError(t, err)
	assert.Equal(t, []string{"off"}, plan.Disabled(), "10.2: disabling does not propagate")
}

func TestPartialRun_RejectsNilGraph(t *testing.T) {
	_, err := repair.Only(nil, "a")
	require.ErrorContains(t, err, "the graph is nil")
	_, err = repair.Default(nil)
	require.ErrorContains(t, err, "the graph is nil")
}
