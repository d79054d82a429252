package jobfile_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestJobCompile_ReportsPositions(t *testing.T) {
	job := parseJob(t, `tasks:
  - task_key: a
    timeout_seconds: -1
  - task_key: b
    depends_on:
      - task_key: a
      - task_key: gone
  - task_key: c
    for_each_task:
      inputs: ${var.items}
      task:
        task_key: d
        notebook_task:
          base_parameters:
            spark.id: "{{job.naem}}"
`)
	expected := []position{{line: 3, column: 5}, {line: 7, column: 9}, {line: 10, column: 7}, {line: 15, column: 13}}
	_, err := job.Compile()
	assert.ElementsMatch(t, expected, getErrorPositions(t, err), err)
	require.ErrorContains(t, err, "BUNDLE_VAR_items")

	slices.Reverse(job.Settings.Tasks)
	job.Settings.Tasks = slices.Insert(job.Settings.Tasks, 0, dag.Task{Key: "new", MaxRetries: -2})
	_, err = job.Compile()
	assert.ElementsMatch(t, append(expected, position{line: 1, column: 1}), getErrorPositions(t, err),
		"reordered tasks keep their positions, and a new task has the position of the job: %v", err)
}

func TestJobCompile_RejectsJobWithoutTasks(t *testing.T) {
	job := parseJob(t, "schedule:\n  quartz_cron_expression: \"0 15 6 * * ?\"\n  timezone_id: \"UTC\"\n")
	assert.Equal(t, &dag.Schedule{Cron: "0 15 6 * * ?", TimeZone: "UTC"}, job.Settings.Schedule)
	_, err := job.Compile()
	assert.Equal(t, []position{{line: 1, column: 1}}, getErrorPositions(t, err))
}
