package dag_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/runif"
)

func ExampleJob_UnmarshalJSON() {
	var job dag.Job
	err := json.Unmarshal([]byte(`{"tasks": [
		{"task_key": "load", "max_retries": "many"},
		{"task_key": "clean", "depends_no": [{"task_key": "load"}]}
	]}`), &job)
	fmt.Println(err)
	// Output:
	// task "load": max_retries: must be an integer, not "many"; write it in digits, without a fraction
	// task "clean": depends_no: unknown field "depends_no"; did you mean "depends_on"?
}

func TestJobJSON_RoundTripsExactly(t *testing.T) {
	const document = `{"job_id":9007199254740993,"name":"a<b é\n","tasks":[` +
		`{"task_key":"a","depends_on":[],"run_if":"","disabled":false,"max_retries":null,"min_retry_interval_millis":0.5,` +
		`"timeout_seconds":0,"notebook_task":{"notebook_path":"/n","base_parameters":{},"source":"GIT"},"sql_task":null,` +
		`"libraries":[{"z":1.10,"a":12345678901234567890}]},` +
		`{"task_key":"b","for_each_task":{"inputs":"[1]","task":{"task_key":"c","new_task":{}}}}],` +
		`"timeout_seconds":1.000000001,"max_concurrent_runs":0,"queue":{"enabled":false},"continuous":{"pause_seconds":0},"tags":{}}`
	var job dag.Job
	require.NoError(t, json.Unmarshal([]byte(document), &job))
	assert.Equal(t, dag.JobID("9007199254740993"), job.ID)
	assert.Equal(t, time.Second+1, job.Timeout)
	assert.Equal(t, 500*time.Microsecond, job.Tasks[0].MinRetryInterval)
	assert.Equal(t, dag.TypeNotebook, job.Tasks[0].Type())
	assert.Equal(t, dag.TaskType("new_task"), job.Tasks[1].ForEach.Task.Type())
	assert.Equal(t, new(0), job.MaxConcurrentRuns)

	encoded, err := job.MarshalJSON()
	require.NoError(t, err)
	assert.Equal(t, document, string(encoded)) //nolint:testifylint // JSONEq would ignore member order and number syntax

	job.Tasks[0].Disabled = true
	encoded, err = job.MarshalJSON()
	require.NoError(t, err)
	expected := strings.Replace(document, `"disabled":false`, `"disabled":true`, 1)
	assert.Equal(t, expected, string(encoded))
}

func TestJobJSON_AcceptsAlternativeRepresentations(t *testing.T) {
	for member, expected := range map[string]dag.Task{
		`"max_retries":3.0`:         {MaxRetries: 3},
		`"max_retries":"-1"`:        {MaxRetries: -1},
		`"timeout_seconds":"1.5e2"`: {Timeout: 150 * time.Second},
		`"disabled":"True"`:         {Disabled: true},
		`"run_if":"all_Done"`:       {RunIf: runif.AllDone},
		`"run_if":"some_failed"`:    {RunIf: "some_failed"},

		`"depends_on":[{"task_key":1,"outcome":true}]`:       {DependsOn: dag.When("1", dag.OutcomeTrue)},
		`"depends_on":[{"task_key":"a","outcome":"FAILED"}]`: {DependsOn: dag.When("a", dag.OutcomeFailed)},
		`"run_job_task":{"job_id":12345.0}`:                  {RunJob: &dag.RunJobTask{JobID: "12345"}},
		`"for_each_task":{"inputs":[1.10, {"a": "b"}]}`:      {ForEach: &dag.ForEachTask{Inputs: `[1.10,{"a":"b"}]`}},
		`"spark_jar_task":{"parameters":[1.10,false]}`:       {JAR: &dag.JARTask{Parameters: []string{"1.10", "false"}}},
		`"sql_task":{"parameters":{"v":1.10}}`:               {SQL: &dag.SQLTask{Parameters: map[string]string{"v": "1.10"}}},

		`"condition_task":{"left":0,"op":"less_than","right":1e3}`: {
			Condition: &dag.ConditionTask{Left: "0", Op: dag.LessThan, Right: "1e3"},
		},
	} {
		var actual dag.Task
		require.NoError(t, json.Unmarshal([]byte("{"+member+"}"), &actual), member)
		assert.Equal(t, expected, actual, member)
	}
}

func TestJobJSON_ReportsEveryProblem(t *testing.T) {
	job := dag.Job{Name: "kept"}
	err := json.Unmarshal([]byte(`{"name":"x","timeout_seconds":9223372037,"tasks":[
		{"max_retries":1.5,"task_key":"a","disabled":1,"depends_on":["b"],"timeout_seconds":1e-10},
		{"task_key":"b","tags":{"k":1,"k":2},"run_if":"ALL_DONE","run_if":"ALL_FAILED","max_retries":1e999999999},
		{"task_key":"c","for_each_task":{"task":{"Disabled":true,"sql_task":{"parameters":{"p":[]}}}}},
		null]}`), &job)
	var invalid *dag.InvalidJobError
	require.ErrorAs(t, err, &invalid)
	var actual []string
	for _, problem := range invalid.Problems {
		assert.NotEmpty(t, problem.Fix, problem.Field)
		actual = append(actual, fmt.Sprint(problem.Kind, " ", problem.Task, " ", problem.Field))
	}
	value := string(dag.ProblemValue)
	duplicate := string(dag.ProblemDuplicate)
	misspelling := string(dag.ProblemMisspelling)
	assert.Equal(t, []string{
		value + "  timeout_seconds",
		value + " a tasks[0].max_retries",
		value + " a tasks[0].disabled",
		value + " a tasks[0].depends_on[0]",
		value + " a tasks[0].timeout_seconds",
		duplicate + " b tasks[1].run_if",
		duplicate + " b tasks[1].tags.k",
		value + " b tasks[1].max_retries",
		misspelling + " c tasks[2].for_each_task.task.Disabled",
		value + " c tasks[2].for_each_task.task.sql_task.parameters.p",
		value + "  tasks[3]",
	}, actual)
	assert.Equal(t, dag.Job{Name: "kept"}, job, "an error must leave the job unchanged")
}

func TestJobJSON_RejectsOnlyLikelyTypos(t *testing.T) {
	const (
		inJob  = `{%q:1}`
		inTask = `{"tasks":[{%q:1}]}`
		inEdge = `{"tasks":[{"depends_on":[{%q:1}]}]}`
	)
	for _, test := range []struct {
		format     string
		suggestion string // "" if the fields must be accepted
		fieldNames string // separated by spaces
	}{
		{inTask, "depends_on", "depends_no dependsOn depend_on depends dependencies DEPENDS_ON"},
		{inTask, "run_if", "run-if runIf run_fi"},
		{inTask, "disabled", "disable dsiabled is_disabled"},
		{inTask, "max_retries", "max_retry retries max_retires"},
		{inTask, "timeout_seconds", "timeout timeout_s timeout_minutes timeout_in_seconds timout_seconds"},
		{inTask, "min_retry_interval_millis", "min_retry_interval min_retry_interval_ms min_retry_interval_seconds"},
		{inTask, "for_each_task", "foreach_task for_each"},
		{inEdge, "outcome", "outcom outcomes"},
		{inJob, "tasks", "task Tasks"},
		{inJob, "schedule", "shedule"},
		{inTask, "", "run_id run_as description disable_auto_optimization job_cluster_key environment_key existing_cluster_id " +
			"new_cluster libraries compute email_notifications notification_settings webhook_notifications spark_submit_task " +
			"dbt_cloud_task dbt_platform_task dashboard_task power_bi_task alert_task clean_rooms_notebook_task gen_ai_compute_task " +
			"python_operator_task job_task spark_r_task owner disabled_by timeout_reason"},
		{inJob, "", "tags triggers format run_as run_name description deployment edit_mode environments git_source job_clusters " +
			"permissions access_control_list budget_policy_id usage_policy_id performance_target parent_path max_retries"},
	} {
		for name := range strings.FieldsSeq(test.fieldNames) {
			err := json.Unmarshal(fmt.Appendf(nil, test.format, name), new(dag.Job))
			if test.suggestion == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, fmt.Sprintf("unknown field %q; did you mean %q?", name, test.suggestion))
			}
		}
	}
}

func TestJobJSON_EnumsAreCaseInsensitive(t *testing.T) {
	assertDecodesFromLowercase := func(job dag.Job) {
		var actual dag.Job
		require.NoError(t, json.Unmarshal([]byte(strings.ToLower(encodeJSON(t, job))), &actual))
		assert.Equal(t, job, actual)
	}
	operators := []dag.Operator{
		dag.EqualTo, dag.NotEqual, dag.GreaterThan, dag.GreaterThanOrEqual, dag.LessThan, dag.LessThanOrEqual,
	}
	for _, operator := range operators {
		assertDecodesFromLowercase(dag.Job{Health: newDurationHealth(dag.HealthRule{Op: operator})})
	}
	for i, unit := range []dag.PeriodUnit{dag.Minutes, dag.Hours, dag.Days, dag.Weeks} {
		assertDecodesFromLowercase(dag.Job{
			Trigger: &dag.Trigger{
				Periodic:    &dag.Periodic{Unit: unit},
				TableUpdate: &dag.TableUpdate{Condition: []dag.TableCondition{dag.AnyUpdated, dag.AllUpdated}[i%2]},
				PauseStatus: []dag.PauseStatus{dag.Paused, dag.Unpaused}[i%2],
			},
			Continuous: &dag.Continuous{TaskRetryMode: []dag.RetryMode{dag.RetryNever, dag.RetryOnFailure}[i%2]},
		})
	}
}

func TestJobJSON_RoundTripsRandomValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		duration := rapid.Int64Range(math.MinInt64, math.MaxInt64)
		key := rapid.StringN(1, 20, -1).Draw(t, "key")
		job := dag.Job{
			ID:      dag.JobID(rapid.StringMatching(`[0-9e.-]{0,25}`).Draw(t, "id")),
			Timeout: time.Duration(duration.Draw(t, "timeout")),
			Tasks: []dag.Task{{
				Key:              key,
				MaxRetries:       rapid.Int().Draw(t, "retries"),
				MinRetryInterval: time.Duration(duration.Draw(t, "interval")),
				SQL:              &dag.SQLTask{Parameters: map[string]string{key: rapid.String().Draw(t, "value")}},
			}},
		}
		encoded, err := json.Marshal(job)
		require.NoError(t, err)
		var actual dag.Job
		require.NoError(t, json.Unmarshal(encoded, &actual))
		require.Equal(t, job, actual)
	})
}

func TestJobJSON_RejectsUnencodableTasks(t *testing.T) {
	_, err := json.Marshal(dag.Task{Extra: dag.Extra{"tags": []byte("{")}})
	require.ErrorContains(t, err, `extra field "tags" is not JSON`)

	recursiveLoop := new(dag.ForEachTask)
	recursiveLoop.Task.ForEach = recursiveLoop
	_, err = json.Marshal(recursiveLoop.Task)
	require.ErrorContains(t, err, "nested without end")
}
