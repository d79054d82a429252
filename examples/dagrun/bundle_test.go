package main

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSave_RejectsEveryFileOfBundle(t *testing.T) {
	files := map[string]string{
		"databricks.yml": "include: [jobs/*.json]",
		"jobs/a.json":    `{"resources": {"jobs": {"a": {"tasks": [{"task_key": "a"}]}}}}`,
	}
	chdirToFiles(t, files)
	for name, content := range files {
		assert.Contains(t, runDagrun(t, 2, "simulate", ".", "--save", name).stderr, "would overwrite")
		assert.Equal(t, content, readFile(t, name))
	}
}

func TestLoad_BundleFragmentWithUnresolvedVariables(t *testing.T) {
	chdirToFiles(t, map[string]string{"job.yml": `
schedule: {quartz_cron_expression: "${var.cron}", timezone_id: "${var.zone}"}
tasks: [{task_key: a, condition_task: {left: "${var.env}", op: EQUAL_TO, right: prod}}]`})
	assert.Contains(t, runDagrun(t, 0, "validate", "job.yml").stdout,
		"is valid: 1 task, 0 edges; without a value: var.cron, var.env, var.zone")
	assert.Contains(t, runDagrun(t, 1, "validate", "job.yml", "--var", "zone=Mars").stderr, "not a known time zone")
	assert.Contains(t, runDagrun(t, 0, "simulate", "job.yml").stderr, "var.env", "the If/else compared an unresolved substitution")
}

func TestRun_WorkspaceFilePathIsBundleDirectory(t *testing.T) {
	requireProgram(t, "python3")
	chdirToFiles(t, map[string]string{
		"b/databricks.yml": `
resources:
  jobs:
    j:
      tasks:
        - {task_key: a, spark_python_task: {python_file: src/a.py, parameters: &args ["${workspace.file_path}/conf"]}}
        - {task_key: b, spark_python_task: {python_file: "/Workspace/${workspace.file_path}/src/a.py", parameters: *args}}
        - {task_key: c, spark_python_task: {python_file: "${workspace.root_path}/files/src/a.py", parameters: *args}}`,
		"b/src/a.py": "import sys; open(sys.argv[1])",
		"b/conf":     "",
	})
	runDagrun(t, 1, "run", "b", "--fail", "a", "--save", "run.json")
	result := runDagrun(t, 0, "repair", "b", "--run", "run.json", "--all-failed", "--json")
	assert.Equal(t, "a=SUCCESS*2 b=SUCCESS*1 c=SUCCESS*1", result.formatStates())
}

func TestLoad_ParentOfSymlinkedDirectory(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege")
	}
	chdirToFiles(t, map[string]string{"real/job.yml": chainJob, "real/sub/file": ""})
	require.NoError(t, os.Symlink("real/sub", "link"))
	output, err := newSubprocess(t, "link", "validate", filepath.Join("..", "job.yml")).CombinedOutput()
	require.NoError(t, err, "%s", output)
}
