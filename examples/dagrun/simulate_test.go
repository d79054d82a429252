package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSimulate_FlagsDetermineStates(t *testing.T) {
	chdirToFiles(t, map[string]string{
		"job.yml":   chainJob,
		"alert.yml": chainJob + "  - {task_key: alert, depends_on: [{task_key: c}], run_if: AT_LEAST_ONE_FAILED}",
		"retry.yml": "b: [{result: fail}, {}]",
	})
	for _, c := range []struct {
		line           string
		expectedStatus int
		expectedStates string
	}{
		{"job.yml", 0, "a=SUCCESS*1 b=SUCCESS*1 c=SUCCESS*1"},
		{"job.yml --fail b", 1, "a=SUCCESS*1 b=FAILED*2 c=SKIPPED/UPSTREAM_FAILED*0"},
		{"job.yml --script retry.yml --fail c", 1, "a=SUCCESS*1 b=SUCCESS*2 c=FAILED*1"},
		{"alert.yml --fail c", 3, "a=SUCCESS*1 b=SUCCESS*1 c=FAILED*1 alert=SUCCESS*1"},
		{"job.yml --disable a", 0, "a=DISABLED/EXPLICIT*0 b=DISABLED/UPSTREAM_DISABLED*0 c=DISABLED/UPSTREAM_DISABLED*0"},
		{"job.yml --only b+", 0, "a=DISABLED/NOT_SELECTED*0 b=SUCCESS*1 c=SUCCESS*1"},
		{"job.yml --only 'a, b' --fail a --ignore-run-if", 3, "a=FAILED*1 b=SUCCESS*1 c=DISABLED/NOT_SELECTED*0"},
		{"job.yml --fail a --fail c --ignore-run-if", 1, "a=FAILED*1 b=SUCCESS*1 c=FAILED*1"},
	} {
		assert.Equal(t, c.expectedStates, runDagrun(t, c.expectedStatus, splitArgs(t, "simulate --json "+c.line)...).formatStates(), c.line)
	}
	assert.Contains(t, runDagrun(t, 1, "simulate", "job.yml", "--fail", "b").stdout, "b failed")
	assert.Empty(t, runDagrun(t, 0, "simulate", "job.yml", "--param", "day=a=b").stderr)
	assert.Contains(t, runDagrun(t, 0, "simulate", "job.yml", "--param", "dya=1").stderr, `no parameter "dya"`)
}

func TestSimulate_TableUpdate(t *testing.T) {
	chdirToFiles(t, map[string]string{
		"job.yml": `
tasks:
  - task_key: each
    for_each_task: {inputs: "{{job.trigger.table_update.updated_tables}}", task: {task_key: one}}`,
	})
	assert.Equal(t, "each=FAILED*0", runDagrun(t, 1, "simulate", "job.yml", "--json").formatStates())
	assert.Equal(t, "each=SUCCESS*3", runDagrunLine(t, 0, "simulate job.yml --json --updated a.b,a.c --updated d").formatStates())
}

func TestSimulate_ETLExample(t *testing.T) {
	result := runDagrun(t, 0, "simulate", "../etl", "--script", "../etl/script.yml", "--json")
	assert.Equal(t, expectedETLStates, result.formatStates())
	assert.InDelta(t, 85.2, result.parseRun().Seconds, 1e-9)
	assert.Contains(t, runDagrun(t, 1, "simulate", "../etl").stderr, "--script")
}

func TestSimulate_NonTerminatingRunIsNotSaved(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": "tasks: [{task_key: a, max_retries: -1}]"})
	assert.Contains(t, runDagrun(t, 1, "simulate", "job.yml", "--fail", "a", "--save", "run").stderr, "never ends")
	assert.NoFileExists(t, "run")
}

func BenchmarkSimulate(b *testing.B) {
	for _, taskCount := range []int{10, 1000, 50_000} {
		b.Run(fmt.Sprint(taskCount), func(b *testing.B) {
			var job strings.Builder
			job.WriteString("tasks:\n- task_key: t0\n")
			for i := 1; i < taskCount; i++ {
				fmt.Fprintf(&job, "- {task_key: t%d, depends_on: [{task_key: t%d}]}\n", i, i-1)
			}
			chdirToFiles(b, map[string]string{"job.yml": job.String()})
			c := console{stdout: io.Discard, stderr: io.Discard}
			args := []string{"simulate", "job.yml", "--fail", "t1", "--json", "--save", "run"}
			for b.Loop() {
				require.Equal(b, 1, c.runCommandLine(b.Context(), args))
			}
		})
	}
}
