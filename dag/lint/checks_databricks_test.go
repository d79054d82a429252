package lint_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/lint"
)

func formatDatabricksFindings(t *testing.T, job dag.Job) []string {
	t.Helper()
	texts := formatFindings(t, job, lint.Options{Databricks: true})
	return slices.DeleteFunc(texts, func(text string) bool { return !strings.Contains(text, "[databricks]") })
}

func TestDatabricks_ReportsRejectedSettings(t *testing.T) {
	const notebook = "notebook_task: {notebook_path: x}"
	// twoTasks ends inside task b, so that a case can add settings to it.
	const twoTasks = "tasks: [{task_key: a, condition_task: {left: '{{job.id}}', op: EQUAL_TO, right: b}}, {task_key: b, " + notebook
	const noFinding = ""
	for _, testCase := range []struct{ job, expected string }{
		{twoTasks + ", depends_on: [{task_key: a, outcome: 'true'}]}]", noFinding},
		{twoTasks + ", depends_on: [{task_key: a}]}]", "b depends on the If/else a without true or false"},
		{twoTasks + ", depends_on: [{task_key: a, outcome: failed}]}]", "outcome failed"},
		{twoTasks + ", depends_on: [{task_key: a, outcome: skipped}]}]", "outcome skipped"},
		{
			"[{task_key: a, " + notebook + "}, {task_key: b, " + notebook + ", depends_on: [{task_key: a, outcome: succeeded}]}]",
			"outcome succeeded",
		},
		{twoTasks + "}]\ncontinuous: {pause_status: UNPAUSED}", noFinding},
		{twoTasks + "}]\ncontinuous: {pause_seconds: 5}", "the job has continuous.pause_seconds"},
		{twoTasks + ", max_retries: 1}]\ncontinuous: {}", "max_retries"},
		{twoTasks + ", depends_on: [{task_key: a, outcome: 'true'}]}]\ncontinuous: {}", "dependencies"},
		{twoTasks + "}]\ntrigger: {file_arrival: {url: x, wait_after_last_change_seconds: 60}}", noFinding},
		{twoTasks + "}]\ntrigger: {file_arrival: {url: x, wait_after_last_change_seconds: 59}}", "file_arrival.wait_after"},
		{twoTasks + "}]\ntrigger: {table_update: {table_names: [x], min_time_between_triggers_seconds: 1}}", "table_update.min_time"},
		{"[{task_key: a}]", "no type"},
		{"[{task_key: a b, " + notebook + "}]", `the key "a b"`},
		{"[{task_key: a, python_wheel_task: {entry_point: m}}]", "package_name"},
		{"[{task_key: a, for_each_task: {inputs: [1], concurrency: 100, task: {task_key: n, " + notebook + "}}}]", noFinding},
		{"[{task_key: a, for_each_task: {inputs: [1], concurrency: 101, task: {task_key: n, " + notebook + "}}}]", "concurrency of 101"},
		{"[{task_key: a, for_each_task: {inputs: [1], task: {task_key: n}}}]", "the nested task of a has no type"},
	} {
		actual := formatDatabricksFindings(t, parseJob(t, testCase.job))
		if testCase.expected == noFinding {
			assert.Empty(t, actual, testCase.job)
		} else if assert.Len(t, actual, 1, testCase.job) {
			assert.Contains(t, actual[0], testCase.expected)
		}
	}
}

func TestDatabricks_LimitsTaskCount(t *testing.T) {
	for taskCount, expectedCount := range map[int]int{1000: 0, 1001: 1} {
		job := testjobs.Chain(taskCount)
		job.Tasks[0].Notebook = &dag.NotebookTask{}
		assert.Len(t, formatDatabricksFindings(t, job), expectedCount)
	}
}
