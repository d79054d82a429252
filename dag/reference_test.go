package dag_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

// simulateTemplate simulates a job in which every kind of reference has a target. Its last task is the loop "last",
// whose nested task "reader" has template as its parameter "p".
func simulateTemplate(t *testing.T, template string) (*dag.Run, map[string][]dag.AttemptSpec) {
	const inputs = `[{"a": {"b": 1.50}, "s": "x\"y"}]`
	last := newForEachTask("last", inputs, newTemplateTask("reader", template), "ok", "bad", "off", "each", "the.key")
	last.RunIf = runif.AllDone
	graph := compileJob(t, dag.Job{
		ID:   "42",
		Name: "nightly",
		Parameters: []dag.Parameter{
			{Name: "path", Default: "/d/{{job.parameters.day}}"},
			{Name: "day", Default: "{{job.start_time.iso_date}}"},
			{Name: "who", Default: "{{task.name}}"},
		},
		Tasks: []dag.Task{
			newNotebookTask("ok", nil),
			{Key: "bad", MaxRetries: 1},
			{Key: "off", Disabled: true},
			{Key: "the.key"},
			newForEachTask("each", "[1,2,3]", newNotebookTask("item", nil)),
			last,
		},
	})
	options := dag.RunOptions{
		ID:         "7",
		Parameters: map[string]string{"raw": "{{job.id}}", "a.b": "dotted"},
		Workspace:  dag.Workspace{ID: "w", URL: "u"},
		Trigger: dag.TriggerInfo{
			Type:     dag.TriggerTable,
			Time:     baseTime.In(time.FixedZone("", 3600)).Add(-24 * time.Hour),
			Location: "in/",
			Tables:   []dag.TableVersion{{Name: "c.s.t", Version: "12", Committed: baseTime}},
		},
	}
	script := sim.Script{
		"ok": {{
			Values: map[string]any{
				"s": "<a&b>",
				"n": json.Number("12345678901234567890.10"),
				"o": map[string]any{"k": []any{true, nil, "<"}},
			},
			Rows: []map[string]any{{"c": "first"}, {"c": "second"}},
		}},
		"bad": {
			{Err: errBoom, Values: map[string]any{"v": "lost"}},
			{Err: errBoom, Values: map[string]any{"w": "kept"}},
		},
		"the.key": {{Values: map[string]any{"a b": 1}}},
		"item[0]": {{Values: map[string]any{"v": "x"}}},
		"item[2]": {{Values: map[string]any{"v": 3}}},
	}
	return simulateRun(t, graph, sim.Options{Start: baseTime, RunOptions: options, Script: script})
}

func TestReference_ResolvesEachKind(t *testing.T) {
	tests := []struct{ template, expected string }{
		{"{{job.id}} {{job.name}} {{ job.run_id }} {{job.repair_count}}", "42 nightly 7 0"},
		{"{{job.parameters.path}} {{job.parameters.raw}} {{job.parameters.who}}", "/d/2026-03-07 {{job.id}} reader"},
		{"{{job.parameters.a.b}} {{job.parameters.`a.b`}}", "dotted dotted"},
		{"{{job.start_time.iso_datetime}} {{job.start_time.timestamp_ms}}", "2026-03-07T14:05:09Z 1772892309000"},
		{"{{job.start_time.year}}-{{job.start_time.month}}-{{job.start_time.day}}", "2026-3-7"},
		{"{{job.start_time.hour}}:{{job.start_time.minute}}:{{job.start_time.second}}", "14:5:9"},
		{"{{job.start_time.iso_weekday}} {{job.start_time.is_weekday}}", "6 false"},
		{"{{job.trigger.time.hour}} {{job.trigger.time.is_weekday}} [{{backfill.iso_date}}]", "14 true []"},
		{"{{job.trigger.type}} {{job.trigger.file_arrival.location}}", "table in/"},
		{"{{job.trigger.table_update.updated_tables}}", `["c.s.t"]`},
		{"{{job.trigger.table_update.`c.s.t`.version}} {{job.trigger.table_update.x.version}}", "12 "},
		{"{{job.trigger.table_update.c.s.t.commit_timestamp.iso_date}}", "2026-03-07"},
		{"{{task.name}} {{task.execution_count}} {{task.notebook_path}}", "reader 1 /reader"},
		{"{{tasks.ok.result_state}} {{tasks.bad.result_state}} {{tasks.off.result_state}}", "success failed disabled"},
		{"[{{tasks.ok.error_code}}] {{tasks.bad.error_code}} {{tasks.off.error_code}}", "[] RUN_EXECUTION_ERROR DISABLED"},
		{"{{tasks.bad.execution_count}} {{tasks.each.execution_count}}", "2 1"},
		{"{{tasks.ok.notebook_path}} {{tasks.item.notebook_path}}", "/ok /item"},
		{
			"{{tasks.ok.values.s}} {{tasks.ok.values.n}} {{tasks.ok.values.o}}",
			`<a&b> 12345678901234567890.10 {"k":[true,null,"<"]}`,
		},
		{"{{tasks.bad.values.w}} {{tasks.`the.key`.values.`a b`}}", "kept 1"},
		{"{{tasks.ok.output.rows}}", `[{"c":"first"},{"c":"second"}]`},
		{"{{tasks.ok.output.first_row}} {{tasks.ok.output.first_row.c}}", `{"c":"first"} first`},
		{"{{tasks.item.values.v}} {{tasks.each.values.v}}", `["x",null,3] ["x",null,3]`},
		{"{{input}} {{input.a.b}} {{input.s}}", `{"a":{"b":1.50},"s":"x\"y"} 1.50 x"y`},
		{"{{workspace.id}} {{workspace.url}}", "w u"},
		{"{{job_id}} {{parent_run_id}} {{task_key}} {{task_retry_count}} {{start_date}}", "42 7 reader 0 2026-03-07"},
		{
			"{{secrets/a/b}} {{item}} {{job.name | upper}} {{job.name} {{}} {{a.b}}",
			"{{secrets/a/b}} {{item}} {{job.name | upper}} {{job.name} {{}} {{a.b}}",
		},
		{`{"a":{{{job.id}}}}`, `{"a":{42}}`},
	}
	for _, test := range tests {
		_, specs := simulateTemplate(t, test.template)
		require.Len(t, specs["reader"], 1, test.template)
		assert.Equal(t, test.expected, specs["reader"][0].Task.Notebook.Parameters["p"], test.template)
	}
}

func TestReference_ResolvesInEverySetting(t *testing.T) {
	expectedTasks := newTaskOfEachType("job")
	attemptCount := 0
	checkAttempt := func(spec dag.AttemptSpec) {
		index := slices.IndexFunc(expectedTasks, func(task dag.Task) bool { return task.Key == spec.Task.Key })
		require.Equal(t, expectedTasks[index], spec.Task)
		attemptCount++
	}
	_, err := sim.Run(compileTasks(t, newTaskOfEachType("{{job.name}}")...), sim.Options{OnAttempt: checkAttempt})
	require.NoError(t, err)
	require.Equal(t, 8, attemptCount)
}

func TestReference_MissingValueFailsTaskWithoutAttempt(t *testing.T) {
	for template, expectedMessage := range map[string]string{
		"{{tasks.bad.values.v}}":          `task "bad" failed and did not set it`,
		"{{tasks.off.values.v}}":          `task "off" is disabled`,
		"{{tasks.bad.output.rows}}":       "did not set it",
		"{{tasks.ok.output.first_row.x}}": "did not set it",
		"{{job.parameters.nope}}":         "no such parameter",
		"{{input.a.c}}":                   `has no "c"`,
	} {
		run, specs := simulateTemplate(t, template)
		assert.Empty(t, specs["reader"], template)
		require.ErrorIs(t, getTask(t, run, "last").Err(), dag.ErrNoValue, template)
		assert.ErrorContains(t, getTask(t, run, "last").Err(), expectedMessage)
	}
}

func TestReference_TaskRunIDIsSameInTaskAndDescendant(t *testing.T) {
	graph := compileTasks(t,
		newTemplateTask("a", "{{task.run_id}}"),
		newTemplateTask("b", "{{tasks.a.run_id}}", "a"),
		newTemplateTask("c", "{{run_id}}"),
	)
	_, specs := simulateRun(t, graph, sim.Options{})
	getResolvedID := func(key string) string { return specs[key][0].Task.Notebook.Parameters["p"] }
	assert.Regexp(t, `^\d+$`, getResolvedID("a"))
	assert.Equal(t, getResolvedID("a"), getResolvedID("b"))
	assert.NotEqual(t, getResolvedID("a"), getResolvedID("c"))
}

func TestReference_EscapesValueInJSONSetting(t *testing.T) {
	graph := compileTasks(t, dag.Task{Key: "a", Extra: dag.Extra{
		"new_task":    []byte(`{"{{job.id}}" : ["\\", "{{job.parameters.p}}", 1.10]}`),
		"description": []byte(`"{{job.naem}}"`),
	}})
	_, specs := simulateRun(t, graph, sim.Options{Parameters: map[string]string{"p": `", "x`}})
	task := specs["a"][0].Task
	const expected = `{"{{job.id}}" : ["\\", "\", \"x", 1.10]}`
	assert.Equal(t, expected, string(task.Extra["new_task"])) //nolint:testifylint // the exact bytes must be preserved
	assert.Equal(t, dag.TaskType("new_task"), task.Type())
}

func TestReference_ValueStaysInOneCommandArgument(t *testing.T) {
	graph := compileTasks(t, dag.Task{Key: "a", DBT: &dag.DBTTask{Commands: []string{
		`dbt run {{job.parameters.none}} -s {{ job.parameters.p }}+ ` +
			`--vars '{a: {{job.parameters.p}}{{task.name}}}' "{{job.parameters.none}}"`,
		"dbt {{item}}",
	}}})
	parameters := map[string]string{"none": "", "p": "x' --full-refresh"}
	_, specs := simulateRun(t, graph, sim.Options{Parameters: parameters})
	assert.Equal(t, [][]string{
		{"dbt", "run", "-s", "x' --full-refresh+", "--vars", "{a: x' --full-refresha}", ""},
		{"dbt", "{{item}}"},
	}, specs["a"][0].Commands)
}

func TestReference_ConditionOperandMustBeScalar(t *testing.T) {
	condition := &dag.ConditionTask{Left: "{{tasks.a.values.v}}", Op: dag.NotEqual, Right: "true"}
	graph := compileTasks(t, newTask("a"), dag.Task{Key: "if", DependsOn: dag.On("a"), Condition: condition})
	tests := []struct {
		value    any
		expected string
	}{
		{true, "SUCCESS/false"},
		{"[1]", "SUCCESS/true"},
		{[]int{1}, "FAILED"},
		{nil, "FAILED"},
		{struct{}{}, "FAILED"},
	}
	for _, test := range tests {
		run, _ := simulateRun(t, graph, sim.Options{Script: sim.Script{"a": {{Values: map[string]any{"v": test.value}}}}})
		assert.Equal(t, test.expected, getStatuses(run)["if"], "%#v", test.value)
	}
}

// For any string in a setting, either Compile rejects the job or the run ends.
func FuzzReferences(f *testing.F) {
	f.Add("{{job.id}}")
	f.Add("{{tasks.a.values.`k`}}")
	f.Add("{{{input.a.b}}}")
	f.Add("{{ tasks.item.output.first_row.c }}")
	f.Add("{{job.trigger.table_update.a.b.version}}")
	f.Add("[1]")
	f.Fuzz(func(t *testing.T, template string) {
		extra := dag.Extra{"x_task": []byte(encodeJSON(t, template))}
		for _, job := range []dag.Job{
			{Tasks: []dag.Task{{Key: "a"}, newForEachTask("b", `[{"a":1}]`, newTemplateTask("item", template), "a")}},
			{Tasks: []dag.Task{{Key: "a"}, newForEachTask("b", template, dag.Task{Extra: extra}, "a")}},
			{
				Tasks:      []dag.Task{{Key: "a", Condition: &dag.ConditionTask{Left: template, Op: dag.LessThan, Right: "1"}}},
				Parameters: []dag.Parameter{{Name: "p", Default: template}},
			},
		} {
			graph, err := dag.Compile(job)
			if err != nil {
				continue
			}
			run, _ := simulateRun(t, graph, sim.Options{})
			require.True(t, run.Ended())
		}
	})
}
