package dag_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

func TestParameters_PropagateOnlyToKeyValueTasks(t *testing.T) {
	newTaskParameters := func() map[string]string { return map[string]string{"a": "task", "b": "task", "c": "task"} }
	graph := compileJob(t, dag.Job{
		Parameters: []dag.Parameter{{Name: "a", Default: "job"}, {Name: "b", Default: "job"}},
		Tasks: []dag.Task{
			newNotebookTask("notebook", newTaskParameters()),
			{Key: "sql", SQL: &dag.SQLTask{Parameters: newTaskParameters()}},
			{Key: "job", RunJob: &dag.RunJobTask{Parameters: newTaskParameters()}},
			{Key: "named", PythonWheel: &dag.PythonWheelTask{NamedParameters: newTaskParameters()}},
			{Key: "list", PythonWheel: &dag.PythonWheelTask{Parameters: []string{"x"}}},
		},
	})
	_, specs := simulateRun(t, graph, sim.Options{Parameters: map[string]string{"a": "run"}})
	expected := map[string]string{"a": "run", "b": "job", "c": "task"}
	assert.Equal(t, expected, specs["notebook"][0].Task.Notebook.Parameters)
	assert.Equal(t, expected, specs["sql"][0].Task.SQL.Parameters)
	assert.Equal(t, expected, specs["job"][0].Task.RunJob.Parameters)
	assert.Equal(t, expected, specs["named"][0].Task.PythonWheel.NamedParameters)
	assert.Empty(t, specs["list"][0].Task.PythonWheel.NamedParameters)
	assert.Equal(t, map[string]string{"a": "run", "b": "job"}, specs["list"][0].Parameters)
}

func TestParameters_OverriddenReferenceIsNotResolved(t *testing.T) {
	graph := compileTasks(t, newTask("a"), newTemplateTask("b", "{{tasks.a.values.unset}}", "a"))
	run, specs := simulateRun(t, graph, sim.Options{Parameters: map[string]string{"p": "override"}})
	require.Equal(t, dag.Success, run.State())
	assert.Equal(t, "override", specs["b"][0].Task.Notebook.Parameters["p"])
}

func TestParameters_RepairKeepsOriginalDateAndDefaults(t *testing.T) {
	job := dag.Job{
		Tasks: []dag.Task{{Key: "a"}},
		Parameters: []dag.Parameter{
			{Name: "day", Default: "{{job.start_time.iso_date}}"},
			{Name: "table", Default: "old"},
			{Name: "path", Default: "{{job.parameters.table}}/{{job.repair_count}}"},
		},
	}
	run, _ := simulateRun(t, compileJob(t, job), sim.Options{
		Start:      baseTime,
		Script:     sim.Script{"a": alwaysFail},
		Parameters: map[string]string{"x": "1", "y": "1"},
	})

	job.Parameters[1].Default = "new"
	job.Parameters = append(job.Parameters, dag.Parameter{Name: "added", Default: "yes"})
	graph := compileJob(t, job)
	selection := selectRepair(t, graph, run, repair.Request{AllFailed: true, Parameters: map[string]string{"y": "2"}})
	_, specs := simulateRun(t, graph, sim.Options{
		Start:     baseTime.AddDate(0, 1, 0),
		Selection: selection,
	})
	expected := map[string]string{"day": "2026-03-07", "table": "old", "path": "old/1", "added": "yes", "x": "1", "y": "2"}
	assert.Equal(t, expected, specs["a"][0].Parameters)
}

func TestParameters_RejectsExponentialExpansion(t *testing.T) {
	job := dag.Job{Tasks: []dag.Task{{Key: "a"}}, Parameters: []dag.Parameter{{Name: "p0", Default: "lol"}}}
	for i := range 80 {
		previous := fmt.Sprintf("{{job.parameters.p%d}}", i)
		job.Parameters = append(job.Parameters, dag.Parameter{Name: fmt.Sprint("p", i+1), Default: previous + previous})
	}
	_, err := sim.Run(compileJob(t, job), sim.Options{})
	require.ErrorContains(t, err, "more than 16 MiB")
}
