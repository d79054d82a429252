package local_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

const cellSeparator = "\n\n# COMMAND ----------\n\n"

// buildJupyterNotebook returns the JSON of a notebook with a code cell for each of sources.
func buildJupyterNotebook(t *testing.T, metadata map[string]any, sources ...string) string {
	var cells []any
	for _, source := range sources {
		cells = append(cells, map[string]any{
			"cell_type":       "code",
			"source":          source,
			"metadata":        struct{}{},
			"outputs":         []any{},
			"execution_count": nil,
		})
	}
	if metadata == nil {
		metadata = map[string]any{}
	}
	return encodeJSON(t, map[string]any{"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells})
}

// dbutilsCell uses widgets, task values and notebook.exit, and imports a module from the notebook's directory.
const dbutilsCell = `
import sibling
dbutils.widgets.text("provided", "unused")
dbutils.widgets.dropdown("other", "default", ["default"])
values = dbutils.jobs.taskValues
values.set("widgets", [dbutils.widgets.get(name) for name in ("provided", "not-a-name", "class", "other")])
values.set(key="sum", value=values.get("first", "n") + values.get("first", "unset", default=10) + sibling.n)
dbutils.notebook.exit("exited early")
values.set("sum", 0)
`

// requireDBUtilsWorks runs notebooks/a, which must contain dbutilsCell, after an upstream
// task, and checks its values.
func requireDBUtilsWorks(t *testing.T, p *testProject) *dag.Run {
	t.Helper()
	p.writeFile("first.py", pythonPrelude+"set_values(n=1)")
	p.writeFile("notebooks/sibling.py", "n = 100")
	first := newScriptTask("first.py")
	first.Key = "first"
	second := newNotebookTask("notebooks/a", map[string]string{"provided": specialCharacters, "not-a-name": "1", "class": "2"})
	second.Key = "second"
	second.DependsOn = dag.On("first")

	run := p.runJob(first, second)
	require.NoError(t, run.Err())
	assert.JSONEq(t, encodeJSON(t, []string{specialCharacters, "1", "2", "default"}), string(run.At(1).Values()["widgets"]))
	assert.Equal(t, "111", string(run.At(1).Values()["sum"]))
	assert.Contains(t, p.log.String(), "exited early")
	return run
}

func TestSourceNotebook_HasDBUtilsAndArguments(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	t.Parallel()
	source := strings.Join([]string{
		"# Databricks notebook source\n# MAGIC %md\n# MAGIC %sql is not a command here",
		"# MAGIC %run ./lib/setup",
		"assert from_setup" + dbutilsCell,
	}, cellSeparator)
	p := newProject(t, map[string]string{
		"notebooks/a.py":         "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n"),
		"notebooks/lib/setup.py": "from_setup = True",
		"args.py":                pythonPrelude + "set_values(args=sys.argv[1:], main=__name__)",
	})
	requireDBUtilsWorks(t, p)
	task := newNotebookTask("args.py", map[string]string{"a": "1"})
	assert.JSONEq(t, `{"args": ["--a=1"], "main": "__main__"}`, p.requireValues(task))
}

func TestSourceNotebook_ReportsErrors(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	t.Parallel()
	p := newProject(t, map[string]string{
		"sql_cell.py":  "print('began')" + cellSeparator + "# MAGIC %sql\n# MAGIC DROP TABLE t",
		"no_widget.py": "dbutils.widgets.get('day')",
		"no_value.py":  "dbutils.jobs.taskValues.get('t', 'k', debugValue=1)",
		"b.scala":      "",
	})
	require.ErrorContains(t, p.runTask(newNotebookTask("sql_cell", nil)).Err, "sql_cell.py:5: this %sql cell cannot run")
	assert.NotContains(t, p.log.String(), "began")
	require.ErrorContains(t, p.runTask(newNotebookTask("no_widget", nil)).Err, "no parameter 'day'")
	require.ErrorContains(t, p.runTask(newNotebookTask("no_value", nil)).Err, "no upstream task 't' has set 'k'")
	requirePermanentError(t, p.runTask(newNotebookTask("b.scala", nil)).Err, "only .py and .ipynb")
	requirePermanentError(t, p.runTask(newNotebookTask("c", nil)).Err, "nor with .py or .ipynb")
}

func TestSourceNotebook_RunsMagicCellsSavedByWorkspace(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	t.Parallel()
	cells := []string{
		"# MAGIC %pip install x",
		"dbutils.library.restartPython()",
		"# DBTITLE 1,Setup\n# MAGIC %run\n# MAGIC\n# MAGIC ./setup",
		"# MAGIC %python\n# MAGIC if n:\n# MAGIC     n += 1",
		"dbutils.jobs.taskValues.set('n', n)",
	}
	p := newProject(t, map[string]string{"a.py": strings.Join(cells, cellSeparator), "setup.py": "n = 1"})
	assert.JSONEq(t, `{"n": 2}`, p.requireValues(newNotebookTask("a", nil)))
}

func TestJupyterNotebook_HasDBUtilsAndIsNotModified(t *testing.T) {
	requirePrograms(t, getPythonProgram(), "papermill")
	t.Parallel()
	notebook := buildJupyterNotebook(t, nil, "dbutils.jobs.taskValues.set('variable', provided)", dbutilsCell)
	p := newProject(t, map[string]string{"notebooks/a.ipynb": notebook})
	run := requireDBUtilsWorks(t, p)
	assert.JSONEq(t, encodeJSON(t, specialCharacters), string(run.At(1).Values()["variable"]))
	contentAfterRun, err := os.ReadFile(p.getPath("notebooks/a.ipynb"))
	require.NoError(t, err)
	assert.Equal(t, notebook, string(contentAfterRun))
}

func TestJupyterNotebook_ReportsErrors(t *testing.T) {
	requirePrograms(t, "papermill")
	t.Parallel()
	metadata := map[string]any{"kernelspec": map[string]string{"name": "python3", "language": "python", "display_name": "Python"}}
	p := newProject(t, map[string]string{
		"a.ipynb": buildJupyterNotebook(t, metadata, "raise ValueError('no such table')"),
		"b.ipynb": "print(1)",
	})
	require.ErrorContains(t, p.runTask(newNotebookTask("a.ipynb", nil)).Err, "exit status 1: ValueError: no such table\n")
	requirePermanentError(t, p.runTask(newNotebookTask("b.ipynb", nil)).Err, "is not a Jupyter notebook")
}
