package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRepair_UpdatesSimulatedRun(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": chainJob, "s.yml": "c: [{result: fail}]"})
	runRepair := func(expectedStatus int, line string) commandResult {
		return runDagrunLine(t, expectedStatus, "repair job.yml --run run "+line)
	}
	runDagrun(t, 1, "simulate", "job.yml", "--fail", "b", "--save", "run")
	original := readFile(t, "run")
	assert.Regexp(t, `a +succeeded +kept`, runRepair(0, "--all-failed --dry-run").stdout)
	assert.Equal(t, original, readFile(t, "run"))

	assert.Equal(t, "a=SUCCESS*1 b=SUCCESS*3 c=FAILED*1", runRepair(1, "--all-failed --script s.yml --json").formatStates())
	assert.Equal(t, "a=SUCCESS*1 b=SUCCESS*3 c=SUCCESS*2", runRepair(0, "--all-failed --json").formatStates())
	assert.Equal(t, "a=SUCCESS*1 b=SUCCESS*4 c=SUCCESS*3", runRepair(0, "--tasks b --dependents --json").formatStates())
	assert.Equal(t, "a=FAILED*2 b=SUCCESS*5 c=SUCCESS*3", runRepair(3, "--tasks a,b --fail a --ignore-run-if --json").formatStates())
	runRepair(0, "--tasks a")
	assert.Contains(t, runRepair(1, "--all-failed").stderr, "nothing to run")

	files, err := filepath.Glob("run*")
	require.NoError(t, err)
	assert.Equal(t, []string{"run"}, files)
}

func TestRepair_KeepsJobTargetVariablesAndParameters(t *testing.T) {
	chdirToFiles(t, map[string]string{"databricks.yml": `
variables: {v: {default: unset}}
targets: {dev: {default: true}, prod: {}}
resources:
  jobs:
    other: {tasks: [{task_key: a}]}
    main:
      parameters: [{name: p, default: unset}]
      tasks:
        - task_key: same
          condition_task: {left: "${bundle.target} ${var.v} {{job.parameters.p}}", op: EQUAL_TO, right: prod 1 2}`})
	runDagrunLine(t, 0, "simulate . --job main --target prod --var v=1 --param p=2 --save run")
	for _, c := range []struct{ flags, expectedOutcome string }{
		{"", "true"},
		{"--var v=3", "false"},
		{"--var v=1", "true"},
		{"--param p=3", "false"},
		{"--param p=2 --target dev", "false"},
	} {
		result := runDagrunLine(t, 0, "repair . --run run --tasks same --json "+c.flags)
		assert.Contains(t, result.stdout, `"outcome": "`+c.expectedOutcome+`"`, c.flags)
	}
}

func TestRepair_RejectionLeavesFileUnchanged(t *testing.T) {
	chdirToFiles(t, map[string]string{
		"job.yml":     chainJob,
		"changed.yml": chainJob + "  - {task_key: d}",
		"other.yml":   "{name: other, tasks: [{task_key: a}]}",
	})
	runDagrun(t, 1, "simulate", "job.yml", "--fail", "b", "--save", "run")
	validRun := readFile(t, "run")
	var parts struct{ Record json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(validRun), &parts))
	for _, c := range []struct{ job, run, expected string }{
		{"changed.yml", validRun, "not the one that the run was made from"},
		{"other.yml", validRun, "not the one that the run was made from"},
		{"job.yml", validRun[:len(validRun)/2], "not a valid saved run"},
		{"job.yml", strings.Replace(validRun, `"FAILED"`, `"SUCCESS"`, 1), "unreadable run record"},
		{"job.yml", "{}", "not a valid saved run"},
		{"job.yml", chainJob, "not a valid saved run"},
		{"job.yml", string(parts.Record), "cannot repair it: mode is \"\""},
	} {
		writeFile(t, "run", c.run)
		assert.Contains(t, runDagrun(t, 1, "repair", c.job, "--run", "run", "--all-failed").stderr, c.expected)
		assert.Equal(t, c.run, readFile(t, "run"))
	}
	assert.Contains(t, runDagrun(t, 0, "view", "job.yml", "--run", "run", "--format", "text").stdout, "b failed",
		"another application's record can be viewed")
}

func TestSave_ReplacesFileAtomically(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	chdirToFiles(t, map[string]string{"job.yml": chainJob})
	runDagrun(t, 1, "simulate", "job.yml", "--fail", "b", "--save", "run")
	before := readFile(t, "run")
	require.NoError(t, os.Link("run", "old"))
	require.NoError(t, os.Symlink("run", "latest"))
	runDagrun(t, 0, "repair", "job.yml", "--run", "latest", "--all-failed")
	assert.Equal(t, before, readFile(t, "old"))
	assert.NotEqual(t, before, readFile(t, "run"))
	info, err := os.Stat("run")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}
