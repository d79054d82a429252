package lint_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint"
)

func TestWitness_ReplaysDespiteRetries(t *testing.T) {
	for _, maxRetries := range []int{-1, 5} {
		job := newCleanupJob()
		job.Timeout = time.Duration(maxRetries+1) * time.Minute
		job.Tasks[0].MaxRetries = maxRetries
		job.Tasks[0].MinRetryInterval = time.Hour
		g, linter := newLinter(t, job, lint.Options{})
		findings := linter.Findings()
		require.Len(t, findings, 1)
		assert.Equal(t, dag.SuccessWithFailures, replayWitness(t, g, findings[0].Witness).State())
	}
}

func TestWitness_StubsMatchLoopInputs(t *testing.T) {
	parameters := []dag.Parameter{
		{Name: "empty", Default: "[]"},
		{Name: "other", Default: `[{"table": 1}]`},
		{Name: "good", Default: `[{"table": {"name": "t"}}]`},
	}
	nestedTask := dag.Task{Notebook: &dag.NotebookTask{Path: "{{input.table.name}}"}}
	for _, inputs := range []string{
		"{{tasks.a.values.list}}",
		" {{tasks.a.output.rows}}",
		"{{tasks.a.output.first_row.list}}",
		"[{{tasks.a.output.first_row}}]",
		"[{{tasks.a.values.x}}, {{tasks.a.values.`y z`}}]",
		`[{"table": {"name": "{{tasks.a.values.x}}"}}]`,
		"{{tasks.n.values.x}}",
		"{{job.parameters.undeclared}}",
		"{{job.parameters.empty}}",
		"{{job.parameters.other}}",
		"{{job.parameters.good}}",
	} {
		t.Run(inputs, func(t *testing.T) {
			g, linter := newLinter(t, dag.Job{
				Parameters: parameters,
				Tasks: []dag.Task{
					{Key: "a"},
					{Key: "b", DependsOn: dag.On("a"), ForEach: &dag.ForEachTask{Inputs: "[1]", Task: dag.Task{Key: "n"}}},
					{Key: "each", DependsOn: dag.On("b"), ForEach: &dag.ForEachTask{Inputs: inputs, Task: nestedTask}},
				},
			}, lint.Options{})
			for _, fact := range []lint.Fact{lint.Succeeds("each"), lint.Fails("each")} {
				answer, err := linter.Can(fact)
				require.NoError(t, err)
				require.Equal(t, lint.Possible, answer.Verdict, answer)
				assert.Positive(t, replayWitness(t, g, answer.Witness).At(2).Attempts())
				assert.NotContains(t, answer.Witness.Parameters, "good")
			}
		})
	}
}

func TestWitness_StubsUpdatedTables(t *testing.T) {
	const tasks = `tasks:
- {task_key: each, for_each_task: {inputs: "{{job.trigger.table_update.updated_tables}}", task: {task_key: n}}}
- {task_key: load}
- {task_key: cleanup, depends_on: [{task_key: load}], run_if: ALL_DONE}`
	for _, testCase := range []struct{ trigger, expectedItem string }{
		{"", `"table"`},
		{"trigger: {table_update: {table_names: [main.orders, main.users]}}", `"main.orders"`},
	} {
		g, linter := newLinter(t, parseJob(t, tasks+"\n"+testCase.trigger), lint.Options{})
		findings := linter.Findings()
		require.Len(t, findings, 1)
		require.False(t, findings[0].Undecided, findings[0])
		run := replayWitness(t, g, findings[0].Witness)
		assert.Equal(t, dag.SuccessWithFailures, run.State())
		assert.JSONEq(t, testCase.expectedItem, string(run.At(0).Iterations()[0].Input()))
	}
}

func TestCan_UndecidedIfEveryReplayDiverges(t *testing.T) {
	job := parseJob(t, `[{task_key: each, for_each_task: {inputs: "{{job.name}}", task: {task_key: n}}}]`)
	_, linter := newLinter(t, job, lint.Options{})
	answer, err := linter.Can(lint.Succeeds("each"))
	require.NoError(t, err)
	assert.Equal(t, lint.Undecided, answer.Verdict)
	assert.Contains(t, answer.String(), "not a JSON array")
}
