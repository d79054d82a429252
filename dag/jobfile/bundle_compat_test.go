package jobfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
)

func TestBundle_DetectedDespiteTopLevelAnchors(t *testing.T) {
	const jobs = "resources: {jobs: {j: {tasks: [{task_key: a}, {task_key: b}]}}}"
	for _, anchors := range []string{"default_task: &t {max_retries: 1}", "tasks: &t [{task_key: c}]", "settings: &s {name: x}"} {
		job := parseJob(t, anchors+"\n"+jobs)
		assert.Equal(t, "j", job.Key, anchors)
		assert.Len(t, job.Settings.Tasks, 2, anchors)
	}
	fsys := newMapFS("databricks.yml", "bundle: {name: b}\ninclude: [j.yml]\nbase_task: {a: b}", "j.yml", "tasks: []\n"+jobs)
	file, err := jobfile.Load(fsys, ".", jobfile.Options{})
	require.NoError(t, err)
	assert.Equal(t, "j", file.Jobs[0].Key)
}

func TestBundle_DuplicateKeys(t *testing.T) {
	job := parseJob(t, `
variables:
  v: {default: old}
  v: {default: new}
resources:
  jobs:
    j:
      name: first
      name: second
      parameters: [{name: p, default: a}, {name: q}, {name: p, default: b}]
      tasks:
        - task_key: a
          max_retries: 2
          max_retries: 2
          new_cluster: {num_workers: 1, num_workers: 2, num_workers: 3}
          notebook_task: {base_parameters: {k: x, k: "${var.v}"}}`)
	assert.Equal(t, "second", job.Settings.Name)
	assert.Equal(t, []dag.Parameter{{Name: "p", Default: "b"}, {Name: "q"}}, job.Settings.Parameters)
	task := job.Settings.Tasks[0]
	assert.Equal(t, 2, task.MaxRetries)
	assert.JSONEq(t, `{"num_workers": 3}`, string(task.Extra["new_cluster"]))
	assert.Equal(t, map[string]string{"k": "new"}, task.Notebook.Parameters)
	requireRoundTrip(t, job)

	// Keeping only the last value would lose a task, a dependency or an override.
	for _, text := range []string{
		"tasks: [{task_key: a, task_key: b}]",
		"tasks: [{task_key: a, depends_on: [{task_key: b}], depends_on: [{task_key: c}]}]",
		"tasks: [{task_key: a, sql_task: {warehouse_id: x}, sql_task: {warehouse_id: y}}]",
		"resources: {jobs: {j: {tasks: [{task_key: a}]}, j: {tasks: [{task_key: b}]}}}",
		"targets: {t: {variables: {a: b}}, t: {}}",
	} {
		_, err := jobfile.Parse("job.yml", []byte(text), jobfile.Options{})
		require.ErrorContains(t, err, "given twice", text)
	}
}

func TestBundle_ComplexParameterValueBecomesJSON(t *testing.T) {
	job := parseJob(t, `
variables: {tables: {type: complex, default: [a, 1]}}
resources:
  jobs:
    j:
      parameters: [{name: p, default: "${var.tables}"}]
      tasks:
        - {task_key: a, notebook_task: {base_parameters: {k: {x: true}}}}
        - {task_key: b, for_each_task: {task: {sql_task: {parameters: {k: []}}}}}`)
	assert.JSONEq(t, `["a", 1]`, job.Settings.Parameters[0].Default)
	assert.JSONEq(t, `{"x": true}`, job.Settings.Tasks[0].Notebook.Parameters["k"])
	assert.Equal(t, "[]", job.Settings.Tasks[1].ForEach.Task.SQL.Parameters["k"])
	requireRoundTrip(t, job)

	_, err := jobfile.Parse("job.yml", []byte("spark_python_task: {parameters: [--day: 1]}"), jobfile.Options{})
	require.ErrorContains(t, err, "must be a string, not a mapping")
}

func TestSubstitution_Escape(t *testing.T) {
	const name = "name: '$${day} $${a[0..9]} ${HOME} $$ $${var.price}'"
	job := parseJob(t, "variables: {price: {default: 5}}\nresources: {jobs: {j: {"+name+"}}}")
	assert.Equal(t, "${day} ${a[0..9]} ${HOME} $$ $5", job.Settings.Name)
	assert.Equal(t, "$${day} $${a[0..9]} ${HOME} $$ $${var.price}", parseJob(t, name).Settings.Name, "the escape applies only in a bundle")
}

func TestVariable_SensitiveWithoutValue(t *testing.T) {
	job := parseJob(t, "variables: {token: {sensitive: true}}\nresources: {jobs: {j: {name: 'x ${var.token}'}}}")
	assert.Equal(t, []string{"var.token"}, job.Unresolved())
}

func TestJobDir_DefaultsToGitRoot(t *testing.T) {
	const job = `
git_source: {git_branch: main}
tasks:
  - {task_key: no_source, notebook_task: {notebook_path: src/a}}
  - {task_key: sql, sql_task: {file: {path: src/a.sql}}}
  - {task_key: workspace, notebook_task: {notebook_path: ../src/a.py, source: WORKSPACE}}
  - {task_key: wheel, python_wheel_task: {entry_point: a}}`
	fsys := newMapFS("repo/.git/HEAD", "", "repo/jobs/a.yml", job, "export/a.yml", job)
	for name, expected := range map[string][]string{
		"repo/jobs/a.yml": {"repo", "repo", "repo/jobs", "repo/jobs"},
		"export/a.yml":    {"export", "export", "export", "export"},
	} {
		file, err := jobfile.Load(fsys, name, jobfile.Options{})
		require.NoError(t, err)
		for i, task := range file.Jobs[0].Settings.Tasks {
			assert.Equal(t, expected[i], file.Jobs[0].Dir(task.Key), task.Key)
		}
	}
}
