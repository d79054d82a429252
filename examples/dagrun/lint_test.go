package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLint_FindingsAndQueries(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": chainJob, "jobs.yml": `
resources:
  jobs:
    good: {tasks: [{task_key: a b}]}
    masked: {tasks: [{task_key: load}, {task_key: cleanup, depends_on: [{task_key: load}], run_if: ALL_DONE}]}`})
	assert.Regexp(t, `^good: 0 findings\nmasked: 1 finding\n.*masked-failure`, runDagrun(t, 1, "lint", "jobs.yml").stdout)
	assert.Regexp(t, `"job": "masked",\s+"rule": "masked-failure"`, runDagrun(t, 1, "lint", "jobs.yml", "--json").stdout)
	assert.JSONEq(t, "[]", runDagrun(t, 0, "lint", "jobs.yml", "--json", "--waive", "masked-failure=cleanup").stdout)
	runDagrun(t, 1, "lint", "jobs.yml", "--waive", "masked-failure=load")
	runDagrun(t, 0, "lint", "jobs.yml", "--job", "good")
	runDagrun(t, 1, "lint", "jobs.yml", "--job", "good", "--databricks")

	for line, expected := range map[string]string{
		"job.yml --can c=runs,a=fails":                 "never",
		"jobs.yml --job masked --can load=fails,green": "possible",
		"job.yml --needs c":                            "b succeeds",
		"job.yml --if-fails a":                         "b, c",
		"job.yml --if-disabled b --json":               `"c"`,
	} {
		assert.Contains(t, runDagrunLine(t, 0, "lint "+line).stdout, expected, line)
	}
	writeFile(t, "job.yml", chainJob+"  - {task_key: a}")
	assert.Contains(t, runDagrun(t, 1, "lint", "job.yml").stderr, "job.yml:8:")
}
