package trigger_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

func TestValidate_ReportsEveryProblem(t *testing.T) {
	err := trigger.Validate(dag.Job{
		Schedule: &dag.Schedule{Cron: "0 2 * * *", TimeZone: "Mars/Olympus", PauseStatus: "paused"},
		Trigger: &dag.Trigger{
			FileArrival: &dag.FileArrival{MinTimeBetween: -1},
			TableUpdate: &dag.TableUpdate{Condition: "SOME", WaitAfterLastChange: -1},
			Periodic:    &dag.Periodic{Unit: "YEARS"},
		},
		Continuous: &dag.Continuous{Pause: new(-time.Second), TaskRetryMode: "ALWAYS"},
	})
	var invalid *dag.InvalidJobError
	require.ErrorAs(t, err, &invalid)
	var fields []string
	for _, problem := range invalid.Problems {
		fields = append(fields, problem.Field)
	}
	assert.ElementsMatch(t, []string{
		"schedule.pause_status", "schedule.timezone_id", "schedule.quartz_cron_expression",
		"trigger.file_arrival.url", "trigger.file_arrival.min_time_between_triggers_seconds",
		"trigger.table_update.table_names", "trigger.table_update.condition",
		"trigger.table_update.wait_after_last_change_seconds",
		"trigger.periodic.unit", "trigger.periodic.interval", "continuous.pause_seconds", "continuous.task_retry_mode",
	}, fields)
	require.ErrorContains(t, err, `write "0 0 2 * * ?"`)
}

func TestValidate_RejectsInvalidSettings(t *testing.T) {
	for jobJSON, expected := range map[string]string{
		`{"continuous": {"pause_seconds": -2}}`:                                           "continuous.pause_seconds: -2s is negative",
		`{"trigger": {}}`:                                                                 "trigger: is empty",
		`{"trigger": {"periodic": {"interval": 99999, "unit": "WEEKS"}}}`:                 "use 1 to 15250",
		`{"schedule": {"quartz_cron_expression": "0 0 * * * ?", "timezone_id": "Local"}}`: "not a known time zone",
	} {
		require.ErrorContains(t, trigger.Validate(parseJob(t, jobJSON)), expected)
	}
}

func TestForJob_RequiresFileSource(t *testing.T) {
	job := parseJob(t, `{"trigger": {"file_arrival": {"url": "/etc"}}}`)
	require.NoError(t, trigger.Validate(job))
	_, err := trigger.ForJob(job, trigger.Options{})
	require.ErrorContains(t, err, "set trigger.Options.Files")
}

// An application without the scheduler passes the Named itself to a Watcher.
func TestNamed_PausedDiscardsCustomFiring(t *testing.T) {
	alwaysFire := func(context.Context, trigger.Position, trigger.JobState) (trigger.Step, error) {
		return trigger.Step{Firing: &trigger.Firing{}, Changes: trigger.Position{"offset": "1"}}, nil
	}
	named := trigger.Named{Paused: true, Trigger: trigger.Func(alwaysFire)}
	step, err := named.Poll(t.Context(), trigger.Position{}, trigger.JobState{})
	require.NoError(t, err)
	assert.Zero(t, step)
}
