package dag_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/runif"
)

// getCompileProblems requires that job is invalid, and returns its problems.
func getCompileProblems(t *testing.T, job dag.Job) []*dag.Problem {
	t.Helper()
	_, err := dag.Compile(job)
	invalid, ok := errors.AsType[*dag.InvalidJobError](err)
	require.True(t, ok, "the error is %v, expected an *InvalidJobError", err)
	return invalid.Problems
}

func TestCompile_RejectsInvalidJobFixtures(t *testing.T) {
	data, err := os.ReadFile("testdata/invalid.yaml")
	require.NoError(t, err)
	var tests []struct {
		Name     string
		Mentions []string
		Job      any
	}
	require.NoError(t, yaml.Unmarshal(data, &tests))
	require.NotEmpty(t, tests)
	for _, test := range tests {
		t.Run(test.Name, func(t *testing.T) {
			var job dag.Job
			err := json.Unmarshal([]byte(encodeJSON(t, test.Job)), &job)
			if err == nil {
				_, err = dag.Compile(job)
			}
			for _, substring := range test.Mentions {
				require.ErrorContains(t, err, substring)
			}
		})
	}
}

func TestCompile_ReportsKindFieldAndFix(t *testing.T) {
	withTasks := func(tasks ...dag.Task) dag.Job { return dag.Job{Tasks: tasks} }
	withParameters := func(parameters ...dag.Parameter) dag.Job {
		return dag.Job{Tasks: []dag.Task{{Key: "a"}}, Parameters: parameters}
	}
	withNested := func(nested dag.Task) dag.Job { return withTasks(newTask("z"), newForEachTask("a", "[1]", nested)) }
	withTemplate := func(template string) dag.Job { return withTasks(newTemplateTask("a", template)) }
	recursiveLoop := &dag.ForEachTask{Inputs: "[]"}
	recursiveLoop.Task.ForEach = recursiveLoop
	const (
		nestedPrefix  = "tasks[1].for_each_task.task."
		templateField = "notebook_task.base_parameters.p"
	)
	tests := []struct {
		job     dag.Job
		kind    dag.ProblemKind
		field   string
		message string // a substring of the problem's message
	}{
		// The job.
		{dag.Job{}, dag.ProblemValue, "tasks", "no tasks"},
		{dag.Job{Tasks: []dag.Task{{Key: "a"}}, Timeout: -1}, dag.ProblemValue, "timeout_seconds", "negative"},
		{dag.Job{Tasks: []dag.Task{{Key: "a"}}, MaxConcurrentRuns: new(-1)}, dag.ProblemValue, "max_concurrent_runs", "negative"},

		// Tasks.
		{withTasks(dag.Task{}), dag.ProblemValue, "tasks[0].task_key", "no key"},
		{withTasks(dag.Task{Key: "a\nb"}), dag.ProblemValue, "tasks[0].task_key", "printed"},
		{withTasks(dag.Task{Key: "a\xff"}), dag.ProblemValue, "tasks[0].task_key", "printed"},
		{withTasks(dag.Task{Key: "a", MaxRetries: -2}), dag.ProblemValue, "tasks[0].max_retries", "-1 for no limit"},
		{withTasks(dag.Task{Key: "a", MinRetryInterval: -1}), dag.ProblemValue, "tasks[0].min_retry_interval_millis", "negative"},
		{
			withTasks(dag.Task{Key: "a", Health: newDurationHealth(dag.HealthRule{Op: dag.LessThan})}),
			dag.ProblemValue, "tasks[0].health.rules[0].op", "GREATER_THAN",
		},
		{
			withTasks(dag.Task{Key: "a", Health: newDurationHealth(dag.HealthRule{Value: -1})}),
			dag.ProblemValue, "tasks[0].health.rules[0].value", "negative",
		},
		{
			withTasks(dag.Task{Key: "a", SQL: &dag.SQLTask{}, DBT: &dag.DBTTask{}}),
			dag.ProblemValue, "tasks[0].sql_task", "both a dbt_task and a sql_task",
		},
		{
			withTasks(dag.Task{Key: "a", Condition: &dag.ConditionTask{Op: "LIKE"}}),
			dag.ProblemValue, "tasks[0].condition_task.op", "NOT_EQUAL",
		},

		// Dependencies.
		{
			withTasks(newTask("a"), dag.Task{Key: "b", DependsOn: dag.When("a", "maybe")}),
			dag.ProblemValue, "tasks[1].depends_on[0].outcome", "skipped",
		},
		{withTasks(newTask("a", "b"), newTask("b", "a"), newTask("c", "b")), dag.ProblemCycle, "tasks[0].depends_on", "a -> b -> a"},

		// The nested task of a For each task.
		{withNested(dag.Task{Key: "z"}), dag.ProblemDuplicate, nestedPrefix + "task_key", "already taken"},
		{withNested(dag.Task{ForEach: recursiveLoop}), dag.ProblemValue, nestedPrefix + "for_each_task", "run_job_task"},
		{withNested(dag.Task{Condition: &dag.ConditionTask{}}), dag.ProblemValue, nestedPrefix + "condition_task", "cannot be nested"},
		{withNested(dag.Task{DependsOn: dag.On("z")}), dag.ProblemValue, nestedPrefix + "depends_on", "move it"},
		{withNested(dag.Task{RunIf: runif.AllDone}), dag.ProblemValue, nestedPrefix + "run_if", "move it"},
		{withNested(dag.Task{Disabled: true}), dag.ProblemValue, nestedPrefix + "disabled", "move it"},
		{
			withNested(newTemplateTask("i", "{{tasks.z.values.n}}")),
			dag.ProblemBadReference, nestedPrefix + templateField, `add a dependency on "z"`,
		},

		// References.
		{withTemplate("{{input}}"), dag.ProblemBadReference, "tasks[0]." + templateField, "outside a For each"},
		{withTemplate("{{job.start_time}}"), dag.ProblemBadReference, "tasks[0]." + templateField, "{{job.start_time.iso_date}}"},
		{withTemplate("{{job.parameter.day}}"), dag.ProblemBadReference, "tasks[0]." + templateField, "{{job.parameters.day}}"},
		{withTemplate("{{tasks.a.values.n}}"), dag.ProblemBadReference, "tasks[0]." + templateField, "not upstream"},
		{
			withTasks(newTask("load"), newTemplateTask("a", "{{tasks.lod.values.n}}", "load")),
			dag.ProblemUnknownTask, "tasks[1]." + templateField, `did you mean "load"`,
		},
		{
			withTasks(dag.Task{Key: "a", Extra: dag.Extra{"new_task": []byte(`{"x":["{{task.nam}}"]}`)}}),
			dag.ProblemBadReference, "tasks[0].new_task", "{{task.name}}",
		},

		// Job parameters.
		{withParameters(dag.Parameter{}), dag.ProblemValue, "parameters[0].name", "no name"},
		{withParameters(dag.Parameter{Name: "p"}, dag.Parameter{Name: "p"}), dag.ProblemDuplicate, "parameters[1].name", "twice"},
		{
			withParameters(dag.Parameter{Name: "p", Default: "{{tasks.a.run_id}}"}),
			dag.ProblemBadReference, "parameters[0].default", "when a run starts",
		},
		{
			withParameters(dag.Parameter{Name: "p", Default: "{{job.parameters.p}}"}),
			dag.ProblemCycle, "parameters[0].default", "p -> p",
		},
		{
			withParameters(dag.Parameter{Name: "day"}, dag.Parameter{Name: "p", Default: "{{job.parameters.dya}}"}),
			dag.ProblemBadReference, "parameters[1].default", `"day"`,
		},
	}
	for _, test := range tests {
		t.Run(test.field+" "+test.message, func(t *testing.T) {
			problems := getCompileProblems(t, test.job)
			require.Len(t, problems, 1)
			assert.Equal(t, test.kind, problems[0].Kind)
			assert.Equal(t, test.field, problems[0].Field)
			assert.NotEmpty(t, problems[0].Fix)
			assert.ErrorContains(t, problems[0], test.message)
		})
	}
}

func TestCompile_ReportsEachCycle(t *testing.T) {
	problems := getCompileProblems(t, dag.Job{Tasks: []dag.Task{
		newTask("a", "b"), newTask("b", "a", "c"),
		newTask("c", "d"), newTask("d", "c"),
		newTask("e", "e"),
	}})
	require.Len(t, problems, 3)
}

// Every task references every task. Compile must accept a reference if and only if findAncestors finds its target.
func TestCompile_AcceptsOnlyReferencesToAncestors(t *testing.T) {
	forEachSeed(t, 150, func(fixture *randomJobFixture) {
		tasks := make([]dag.Task, 2+fixture.IntN(25))
		var allReferences strings.Builder
		for i := range tasks {
			tasks[i].Key = fmt.Sprint("t", i)
			for range fixture.IntN(3) * min(i, 1) {
				tasks[i].DependsOn = append(tasks[i].DependsOn, dag.Dependency{Key: tasks[fixture.IntN(i)].Key})
			}
			fmt.Fprintf(&allReferences, "{{tasks.%s.run_id}}", tasks[i].Key)
		}
		graph := compileTasks(t, tasks...)

		var expected []string
		for i := range tasks {
			tasks[i].Notebook = &dag.NotebookTask{Path: allReferences.String()}
			ancestors := findAncestors(graph, i)
			for target := range tasks {
				switch {
				case target == i:
					expected = append(expected, fmt.Sprintf("t%d: for its own properties use {{task.run_id}} and the like", i))
				case !ancestors[target]:
					expected = append(expected, fmt.Sprintf(`t%d: add a dependency on "t%d"`, i, target))
				}
			}
		}
		var actual []string
		for _, problem := range getCompileProblems(t, dag.Job{Tasks: tasks}) {
			actual = append(actual, problem.Task+": "+problem.Fix)
		}
		require.Equal(t, expected, actual)
	})
}
