package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidate_Bundle(t *testing.T) {
	chdirToFiles(t, map[string]string{
		"shop/databricks.yml": `
include: [../common/*.yml]
variables: {retries: {}}
targets:
  dev: {default: true}
  prod: {resources: {jobs: {load: {tasks: [{task_key: c, depends_on: [{task_key: a}, {task_key: b}]}]}}}}`,
		"common/jobs.yml": `
resources:
  jobs:
    load: {tasks: [{task_key: a, max_retries: "${var.retries}"}, {task_key: b, depends_on: [{task_key: a}]}]}
    report: {tasks: [{task_key: r, description: "${workspace.host}"}]}`,
	})
	assert.Regexp(t, `^common.jobs.yml:4:\d+: .*--var retries=`, runDagrun(t, 1, "validate", "shop").stderr)
	assert.JSONEq(t, `[{"job": "load", "target": "dev", "tasks": 2, "edges": 1},
		{"job": "report", "target": "dev", "tasks": 1, "edges": 0, "unresolved": ["workspace.host"]}]`,
		runDagrun(t, 0, "validate", "--json", "shop", "--var", "retries=1").stdout)

	t.Setenv("BUNDLE_VAR_retries", "2")
	t.Chdir("shop")
	absolutePath, err := filepath.Abs("databricks.yml")
	require.NoError(t, err)
	for _, path := range []string{".", "databricks.yml", "../shop/", absolutePath} {
		result := runDagrun(t, 0, "validate", path, "--target=prod", "--job", "load")
		assert.Equal(t, "load (target prod) is valid: 3 tasks, 3 edges\n", result.stdout)
	}
}

func TestValidate_ReportsEveryProblem(t *testing.T) {
	chdirToFiles(t, map[string]string{"jobs.yml": `
resources:
  jobs:
    good: {tasks: [{task_key: a}]}
    broken:
      schedule: {quartz_cron_expression: "0 9 * * *"}
      tasks: [{task_key: a, depends_on: [{task_key: "\e[2Jb"}]}]
    recursive: {tasks: [{task_key: a, run_job_task: {job_id: "${resources.jobs.recursive.id}"}}]}`})
	result := runDagrun(t, 1, "validate", "jobs.yml")
	assert.Equal(t, "good is valid: 1 task, 0 edges\nbroken is invalid: 1 task, 1 edge\nrecursive is invalid: 1 task, 0 edges\n",
		result.stdout)
	assert.Regexp(t, `^jobs.yml:7:.*\njobs.yml:6:18: schedule.*"0 0 9 \* \* \?"\njobs.yml: job "recursive": .*cycle`, result.stderr)
	assert.NotContains(t, result.stderr, "\x1b")
	assert.Equal(t, 2, strings.Count(runDagrun(t, 1, "validate", "jobs.yml", "--json").stdout, `"errors"`))
	assert.Contains(t, runDagrun(t, 1, "validate", "absent.yml").stderr, "absent.yml: ")
}
