package jobfile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/jobfile"
)

// formatOverrideBundle returns a bundle with the settings job on line 1, and
// override on line 2.
func formatOverrideBundle(job, override string) string {
	return fmt.Sprintf(`resources: {jobs: {j: {%s}}}
targets: {t: {resources: {jobs: {j: {%s}}}}}
variables:
  unset: {type: complex}
  ab: {type: complex, default: [{task_key: a}, {task_key: b}]}
  c: {type: complex, default: [{task_key: c}]}
  small: {type: complex, default: {size: 1, spot: true}}
  big: {type: complex, default: {size: 8}}`, job, override)
}

func TestOverride_RejectsUnmergeableValues(t *testing.T) {
	const noValue = `; the variable "unset" has no value`
	for _, test := range []struct{ job, override, expected string }{
		{
			"tasks: '${var.unset}'",
			"tasks: [{task_key: a}]",
			`job.yml:1:24: "${var.unset}" cannot be merged with a list at job.yml:2:38` + noValue,
		},
		{"tasks: '${var.unset.list}'", "tasks: []", noValue},
		{"tasks: [{task_key: a, depends_on: '${var.unset}'}]", "tasks: [{task_key: a, depends_on: '${var.c}'}]", noValue},
		{"tasks: [{task_key: a, new_cluster: '${var.unset}'}]", "tasks: [{task_key: a, new_cluster: {size: 2}}]", noValue},
		{"schedule: '${var.unset}'", "schedule: {pause_status: PAUSED}", noValue},
		{
			"tags: {team: data}",
			"tags: '${var.unset}'",
			`job.yml:2:38: "${var.unset}" cannot be merged with a mapping at job.yml:1:24` + noValue,
		},
		{
			"tasks: {task_key: a}",
			"tasks: [{task_key: b}]",
			"job.yml:2:38: a list cannot be merged with a mapping at job.yml:1:24",
		},
		{
			"tasks: [{task_key: a, depends_on: b}]",
			"tasks: [{task_key: a, depends_on: []}]",
			"a list cannot be merged with a string",
		},
	} {
		_, err := jobfile.Parse("job.yml", []byte(formatOverrideBundle(test.job, test.override)), jobfile.Options{})
		var errs jobfile.Errors
		require.ErrorAs(t, err, &errs, test.job)
		assert.Len(t, errs, 1, test.job)
		assert.ErrorContains(t, err, test.expected)
	}
}

func TestOverride_WithSubstitutions(t *testing.T) {
	for _, test := range []struct{ name, job, override, expected string }{
		{
			"a list is merged with a substitution",
			"tasks: '${var.ab}'",
			"tasks: [{task_key: b, max_retries: 1}]",
			`{"tasks": [{"task_key": "a"}, {"task_key": "b", "max_retries": 1}]}`,
		},
		{"a substitution replaces another", "tasks: '${var.ab}'", "tasks: '${var.c}'", `{"tasks": [{"task_key": "c"}]}`},
		{
			"a substitution replaces an unresolved one",
			"tasks: '${var.unset}'",
			"tasks: '${var.c}'",
			`{"tasks": [{"task_key": "c"}]}`,
		},
		{
			"a nested substitution replaces another",
			"x: {y: '${var.small}', z: '$${z}'}",
			"x: {y: '${var.big}'}",
			`{"x": {"y": {"size": 8}, "z": "${z}"}}`,
		},
		{"null is ignored", "x: {y: '${var.big}'}, z: ", "x: , z: ", `{"x": {"y": {"size": 8}}, "z": null}`},
		{
			"items without a key are not merged", "job_clusters: ['${var.unset.a}']", "job_clusters: ['${var.unset.b}']",
			`{"job_clusters": ["${var.unset.a}", "${var.unset.b}"]}`,
		},
		{
			"a scalar replaces an unresolved substitution",
			"max_concurrent_runs: '${var.unset}'",
			"max_concurrent_runs: 2",
			`{"max_concurrent_runs": 2}`,
		},
		{
			"items are matched after substitution",
			"tasks: [{task_key: a, x: '${var.small}'}]",
			"tasks: [{task_key: a, x: '${var.big}'}]",
			`{"tasks": [{"task_key": "a", "x": {"size": 8, "spot": true}}]}`,
		},
		{
			"inputs may be a string or a list",
			"tasks: [{task_key: a, for_each_task: {inputs: '[1]'}}]",
			"tasks: [{task_key: a, for_each_task: {inputs: [2]}}]",
			`{"tasks": [{"task_key": "a", "for_each_task": {"inputs": [2]}}]}`,
		},
	} {
		assert.JSONEq(t, test.expected, marshalFirstJob(t, parseFile(t, formatOverrideBundle(test.job, test.override))), test.name)
	}
}

func TestOverride_DuplicateTaskKeys(t *testing.T) {
	const task = "{task_key: a, notebook_task: {notebook_path: x}}"
	const expected = `{"tasks": [{"task_key": "a", "notebook_task": {"notebook_path": "x"}, "max_retries": 2, "disabled": true}]}`
	const duplicates = "{task_key: a, max_retries: 2}, {task_key: a, disabled: true}"
	assert.JSONEq(t, expected, marshalFirstJob(t, parseFile(t, formatOverrideBundle("tasks: ["+task+", "+duplicates+"]", ""))))
	assert.JSONEq(t, expected, marshalFirstJob(t, parseFile(t, formatOverrideBundle("tasks: ["+task+"]", "tasks: ["+duplicates+"]"))))

	for name, tasks := range map[string]string{
		"different notebook":          task + ", {task_key: a, notebook_task: {notebook_path: y}}",
		"identical task":              task + ", " + task,
		"wrongly indented dependency": task + ", {task_key: b, depends_on: }, {task_key: a, outcome: failed}",
		"tasks without a type":        duplicates,
	} {
		_, err := parseJob(t, formatOverrideBundle("tasks: ["+tasks+"]", "tasks: [{task_key: a, max_retries: 1}]")).Compile()
		assert.ErrorContains(t, err, `the key "a" is already taken; give each task a key of its own (the Databricks CLI would merge`, name)
	}

	_, err := parseJob(t, "tasks: ["+task+", {task_key: a, max_retries: 2}]").Compile()
	require.ErrorContains(t, err, "already taken", "tasks are merged only in a bundle")
	assert.NotContains(t, err.Error(), "CLI")
}

// A job with an empty key would load as a standalone job, without overrides or presets.
func TestBundle_RejectsEmptyJobKey(t *testing.T) {
	_, err := jobfile.Parse("job.yml", []byte(`resources: {jobs: {"": {tasks: [{task_key: a}]}}}`), jobfile.Options{})
	require.EqualError(t, err, "job.yml:1:20: the job's key is empty; give it one")
}

func TestOverride_UnknownTaskKey(t *testing.T) {
	const override = "tasks: [{task_key: Publish, disabled: true}]"
	_, err := jobfile.Parse("job.yml", []byte(formatOverrideBundle("tasks: [{task_key: publish, sql_task: {}}]", override)), jobfile.Options{})
	require.EqualError(t, err, `job.yml:2:46: the job has no task "Publish" to override; did you mean "publish"?`)

	job := parseJob(t, formatOverrideBundle("tasks: [{task_key: load}]", override))
	assert.Len(t, job.Settings.Tasks, 2, "in a job whose tasks have no type, the override adds a task")
}
