package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlan_AppliesOverrides(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": chainJob + "  - {task_key: 'd,e', disabled: true}\n"})
	before := readFile(t, "job.yml")
	plan := runDagrun(t, 0, "plan", "job.yml", "--disable", "b", "--enable", "d,e").stdout
	for _, row := range []string{`a +planned`, `b +disabled`, `c +upstream disabled`, `d,e +planned`} {
		assert.Regexp(t, row, plan)
	}
	assert.Regexp(t, `c +not selected`, runDagrun(t, 0, "plan", "job.yml", "--only", "+b").stdout)
	assert.Equal(t, before, readFile(t, "job.yml"))
}

func TestView_RendersEveryFormat(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": chainJob, "other.yml": "{name: other, tasks: [{task_key: a}]}"})
	runDagrun(t, 1, "simulate", "job.yml", "--fail", "b", "--save", "run")
	for format, marker := range map[string]string{
		"html": "<html", "SVG": "<svg", "mermaid": "flowchart LR", "dot": "digraph", "text": "TASK",
	} {
		plan := runDagrun(t, 0, "view", "job.yml", "--format", format).stdout
		run := runDagrun(t, 0, "view", "job.yml", "--format", format, "--run", "run").stdout
		assert.Contains(t, plan, marker)
		assert.Contains(t, run, marker)
		assert.Contains(t, run, "upstream failed")
		assert.NotEqual(t, plan, run)
		preview := runDagrunLine(t, 0, "repair job.yml --run run --all-failed --dry-run --format "+format).stdout
		assert.Contains(t, preview, "kept")
	}
	assert.Contains(t, runDagrun(t, 0, "view", "job.yml").stdout, "<html")
	assert.Contains(t, runDagrun(t, 1, "view", "other.yml", "--run", "run").stderr, `has no job "chain"`)
	assert.Contains(t, runDagrun(t, 1, "view", "other.yml", "--run", "run", "--job", "other").stderr, `is a run of "chain"`)
	writeFile(t, "job.yml", chainJob+"  - {task_key: d}")
	assert.Contains(t, runDagrun(t, 0, "view", "job.yml", "--run", "run").stderr, "the run as recorded")
}
