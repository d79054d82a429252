package local_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

func TestCheck_RejectsTaskBeforeRunStarts(t *testing.T) {
	p := newProject(t, map[string]string{"jupyter.ipynb": "{}", "source.py": ""})
	p.Python = "no-python"
	p.Papermill = "no-papermill"
	p.Java = "no-java"
	p.DBT = "no-dbt"
	p.SQL.Command = []string{"no-sql"}
	for _, test := range []struct {
		task          dag.Task
		expectedError string
	}{
		{newScriptTask("a.py"), "no-python"},
		{dag.Task{PythonWheel: &dag.PythonWheelTask{EntryPoint: "main"}}, "no-python"},
		{newNotebookTask("source", nil), "no-python"},
		{newNotebookTask("jupyter", nil), "no-papermill"},
		{newNotebookTask("created_later.ipynb", nil), "no-papermill"},
		{dag.Task{JAR: &dag.JARTask{MainClass: "A"}}, "no-java"},
		{dag.Task{DBT: &dag.DBTTask{Commands: []string{"dbt run"}}}, "no-dbt"},
		{newSQLFileTask("a.sql", nil), "no-sql"},
		{dag.Task{SQL: &dag.SQLTask{Query: &dag.SQLQuery{ID: "q"}}}, `saved query "q"`},
		{dag.Task{SQL: &dag.SQLTask{}}, "no file or query"},
		{dag.Task{Pipeline: &dag.PipelineTask{ID: "p"}}, "no executor runs a pipeline_task"},
		{dag.Task{}, "task without a type"},
	} {
		test.task.Key = "t"
		graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{test.task}})
		require.NoError(t, err)
		runner := dag.Runner{Executor: p}
		run, err := runner.Run(t.Context(), graph, dag.RunOptions{})
		require.ErrorContains(t, err, test.expectedError)
		assert.Nil(t, run)
	}
	require.ErrorContains(t, dag.Mux{Default: p.Command("no-command")}.Check("", dag.Task{}), "no-command")
	require.ErrorIs(t, new(local.Executor).Check("", newSQLFileTask("a.sql", nil)), dag.ErrNoExecutor)
}

func TestExecute_UnsupportedTypeIsPermanentError(t *testing.T) {
	requirePermanentError(t, newProject(t, nil).runTask(dag.Task{}).Err, "no executor")
}
