package jobfile_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
)

func TestInclude_PathsAndGlobs(t *testing.T) {
	fsys := newMapFS(
		"a[1]/databricks.yaml", `include: ["*.yaml", "jobs/*", 'jobs\x.yml', ../common/z.json, "none/*.yml"]`,
		"a[1]/jobs/README.md", "# Jobs: [",
		"a[1]/jobs/._x.yml", "\x00\x05",
		"a[1]/jobs/empty.yml", "",
		"a[1]/jobs/x.yml", "include: [more/y.yml]\nresources: {jobs: {x: {}}}",
		"a[1]/jobs/more/y.yml", "resources: {jobs: {y: {}}}",
		"common/z.json", `{"resources": {"jobs": {"z": {}}}}`,
	)
	file, err := jobfile.Load(fsys, "a[1]", jobfile.Options{})
	require.NoError(t, err)
	var actual []string
	for _, job := range file.Jobs {
		actual = append(actual, job.Key+" "+job.Dir(""))
	}
	assert.Equal(t, []string{"x a[1]/jobs", "y a[1]/jobs/more", "z common"}, actual)

	bundleFS, err := fs.Sub(fsys, "a[1]")
	require.NoError(t, err)
	_, err = jobfile.Load(bundleFS, ".", jobfile.Options{})
	require.ErrorContains(t, err, `databricks.yaml:1:45: include "../common/z.json": invalid argument: the path leads outside`)
}

func TestBundle_ErrorMessages(t *testing.T) {
	const job = "resources: {jobs: {j: {name: '${var.a}'}}}\n"
	for _, test := range []struct {
		root, included string
		opts           jobfile.Options
		expected       string
	}{
		{root: "include: [gone.yml]", expected: `databricks.yml:1:11: include "gone.yml": file does not exist`},
		{root: "include: [/b.yml]", expected: "outside the file system"},
		{root: "include: ['[']", expected: "syntax error in pattern"},
		{root: "include: b.yml", expected: "include must be a list"},
		{root: "include: [jobs/*.yml]", expected: `no job is defined here, and none in an included file ("jobs/*.yml")`},
		{
			root:     "include: [b.yml]",
			included: "include: [databricks.yml]",
			expected: "b.yml:1:11: the includes form a cycle: databricks.yml -> b.yml -> databricks.yml",
		},
		{
			root:     "include: [b.yml]",
			included: "tasks: []",
			expected: "b.yml:1:1: a file of a bundle must have its job under resources.jobs",
		},
		{
			root:     job + "include: [b.yml]",
			included: job,
			expected: `b.yml:1:20: the job "j" is defined twice, first at databricks.yml:1:20`,
		},
		{root: job + "target: {}", expected: `did you mean "targets"?`},
		{root: job + "targets: {a: {variable: {}}}", expected: `did you mean "variables"?`},
		{root: job + "targets: {a: {default: true}, b: {default: true}}", expected: "both the default"},
		{
			root:     job + "targets: {prod: }",
			opts:     jobfile.Options{Target: "prd"},
			expected: `there is no target "prd"; did you mean "prod"?`,
		},
		{
			root:     "targets: {a: {resources: {jobs: {j: {}}}}, b: }",
			expected: `no job is defined outside a target; specify one of "a"`,
		},
		{
			root:     job + "targets: {a: {resources: {jobs: {j: {timeout_seconds: 1, timeout_seconds: 2}}}}}",
			expected: "timeout_seconds: is given twice",
		},
		{root: job + "variables: {a: '${var.b}', b: 'x${var.a}'}", expected: "cycle: var.a -> var.b -> var.a"},
		{
			root:     job + "variables: {a: 'x${var.b}', b: [1]}",
			expected: `"${var.b}" is a list, which cannot be embedded in a string`,
		},
		{root: job + "variables: {a: {description: x, defaults: 1}}", expected: `did you mean "default"?`},
		{
			root:     job + "variables: {catalog: x}",
			opts:     jobfile.Options{Vars: map[string]string{"catlog": ""}},
			expected: `did you mean "catalog"?`,
		},
		{
			root:     "tasks: [{max_retries: '${var.n}'}]",
			expected: `the variable "n" has no value: load the bundle and target that set it, give it a default, set BUNDLE_VAR_n`,
		},
		{root: "tasks: [{disabled: '${var.off}'}]", expected: "BUNDLE_VAR_off"},
		{root: "schedule: {pause_status: '${var.p}'}", expected: "BUNDLE_VAR_p"},
		{root: "timeout_seconds: ${workspace.t}", expected: "only a workspace can resolve ${workspace.t}"},
	} {
		_, err := jobfile.Load(newMapFS("databricks.yml", test.root, "b.yml", test.included), ".", test.opts)
		var errs jobfile.Errors
		require.ErrorAs(t, err, &errs, test.root)
		assert.Len(t, errs, 1, test.root)
		assert.Contains(t, err.Error(), test.expected)
	}
}

func TestOverride_MergeRules(t *testing.T) {
	file, err := jobfile.Load(newMapFS("databricks.yml", `
include: [jobs/j.yml]
variables:
  cluster: {type: complex, default: {workers: 1, size: small}}
environments:
  prod:
    resources:
      jobs:
        j:
          name:
          tags: {tier: gold}
          parameters: [{name: day, default: today}, {name: new}]
          job_clusters: [{job_cluster_key: c, new_cluster: {workers: 8}}]
          tasks:
            - {task_key: b, depends_on: [{task_key: c}], spark_python_task: {parameters: [two]}}
            - {task_key: a, disabled: false, notebook_task: {notebook_path: prod.py}}
            - {task_key: c, sql_task: {}}
`, "jobs/j.yml", `
resources:
  jobs:
    j:
      name: etl
      tags: {team: data, tier: none}
      parameters: [{name: day, default: never}]
      job_clusters: [{job_cluster_key: c, new_cluster: "${var.cluster}"}]
      tasks:
        - {task_key: a, disabled: true, notebook_task: {notebook_path: dev.py}}
        - {task_key: b, depends_on: [{task_key: a}], spark_python_task: {python_file: b.py, parameters: [one]}}
        - {task_key: loop, for_each_task: {task: {task_key: item}}}
`), ".", jobfile.Options{})
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"name": "etl", "tags": {"team": "data", "tier": "gold"},
		"parameters": [{"name": "day", "default": "today"}, {"name": "new"}],
		"job_clusters": [{"job_cluster_key": "c", "new_cluster": {"workers": 8, "size": "small"}}],
		"tasks": [
			{"task_key": "a", "disabled": false, "notebook_task": {"notebook_path": "prod.py"}},
			{"task_key": "b", "depends_on": [{"task_key": "a"}, {"task_key": "c"}],
				"spark_python_task": {"python_file": "b.py", "parameters": ["one", "two"]}},
			{"task_key": "loop", "for_each_task": {"task": {"task_key": "item"}}},
			{"task_key": "c", "sql_task": {}}]}`, marshalFirstJob(t, file))
	for key, expected := range map[string]string{"a": ".", "b": "jobs", "c": ".", "loop": "jobs", "item": "jobs"} {
		assert.Equal(t, expected, file.Jobs[0].Dir(key), key)
	}
}

func TestTarget_Selection(t *testing.T) {
	const jobs = "resources: {jobs: {j: {name: '${bundle.target}'}}}\n"
	for _, test := range []struct{ text, requested, expected string }{
		{"targets: {a: , b: {default: true}}", "", "b"},
		{"targets: {a: , b: {default: true}}", "a", "a"},
		{"targets: {a: }", "", "a"},
		{"targets: {a: , b: }", "", "${bundle.target}"},
		{"bundle: {name: x}", "", "default"},
		{"", "", "${bundle.target}"},
		{"", "prod", "prod"},
	} {
		file, err := jobfile.Parse("a.yml", []byte(jobs+test.text), jobfile.Options{Target: test.requested})
		require.NoError(t, err)
		assert.Equal(t, test.expected, file.Jobs[0].Settings.Name, test)
	}

	file := parseFile(t, jobs+"targets: {a: {default: true}, b: {resources: {jobs: {k: {}}}}}")
	assert.Equal(t, "a", file.Target)
	assert.Equal(t, []string{"a", "b"}, file.Targets)
	_, err := file.Job("k")
	require.ErrorContains(t, err, `only under another target, such as "b"`)
}

func TestTarget_DevelopmentModePausesTriggers(t *testing.T) {
	const jobs = "resources: {jobs: {j: {schedule: {}, trigger: {pause_status: UNPAUSED}}}}\nvariables: {p: UNPAUSED}\ntargets:\n  t: "
	for target, expected := range map[string]struct {
		pauseStatus       dag.PauseStatus
		maxConcurrentRuns *int
	}{
		"{mode: production}":  {},
		"{mode: development}": {dag.Paused, new(4)},
		"{mode: development, presets: {trigger_pause_status: '${var.p}', jobs_max_concurrent_runs: 2}}": {dag.Unpaused, new(2)},
	} {
		job := parseJob(t, jobs+target).Settings
		assert.Equal(t, expected.pauseStatus, job.Schedule.PauseStatus, target)
		assert.Equal(t, expected.maxConcurrentRuns, job.MaxConcurrentRuns, target)
		assert.Equal(t, dag.Unpaused, job.Trigger.PauseStatus, target)
	}
}

func TestVariable_Precedence(t *testing.T) {
	file, err := jobfile.Load(newMapFS("databricks.yml", `
resources: {jobs: {j: {name: "${var.a} ${var.b} ${var.c} ${var.d} ${var.e} ${var.f}", x: "${var.m}", y: "${var.n}"}}}
variables:
  a: &d {default: default}
  b: *d
  c: *d
  d: *d
  e: *d
  f: *d
  m: {type: complex, default: {replaced: whole}}
  n: {type: complex}
targets:
  t:
    variables: {a: target, b: target, c: target, d: {default: target}, f: {lookup: {cluster: x}}, m: {type: big}}
`, ".databricks/bundle/t/variable-overrides.json", `{"a": "file", "b": "file", "c": "file"}`), ".", jobfile.Options{
		Vars:      map[string]string{"a": "caller", "n": "[1, {k: v}]"},
		LookupEnv: func(key string) (string, bool) { return "env", key == "BUNDLE_VAR_a" || key == "BUNDLE_VAR_b" },
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{"name": "caller env file target default ${var.f}", "x": {"type": "big"}, "y": [1, {"k": "v"}]}`, marshalFirstJob(t, file))
}

func TestSubstitution_Expansion(t *testing.T) {
	const bundle = `
bundle: {name: shop}
workspace: {root_path: "/Users/${workspace.current_user.userName}/${bundle.name}"}
targets: {dev: {workspace: {host: h}}}
variables:
  version: {default: 1.10}
  empty: {default: ""}
  url_dev: {default: u}
  c: {type: complex, default: {list: [a, {b: "${var.c.n}"}], n: 2}}
  alias: {default: "${var.c}"}
resources:
  schemas: {s: {name: "${bundle.name}_${bundle.environment}"}}
  jobs:
    j:
      name: `
	for text, expected := range map[string]string{
		"${var.version}":                     "1.10",
		"v${variables.version.value}!":       "v1.10!",
		"${var.empty}${var.version}":         "1.10",
		"${var.url_${bundle.target}}":        "u",
		"${var.c.list[1].b}${var.alias.n}":   "22",
		"${resources.schemas.s.name}":        "shop_dev",
		"${workspace.host}":                  "h",
		"${workspace.root_path}":             "/Users/${workspace.current_user.userName}/shop",
		"${HOME} ${ } } {{job.id}} ${var.":   "${HOME} ${ } } {{job.id}} ${var.",
		"${var.c.list[2]}${var.c.list[-1]}":  "${var.c.list[2]}${var.c.list[-1]}",
		"${var.version.x}${resources.s.s.n}": "${var.version.x}${resources.s.s.n}",
	} {
		assert.Equal(t, expected, parseJob(t, bundle+"'"+text+"'").Settings.Name)
	}

	text := bundle + "${workspace.root_path} ${var.gone} ${resources.jobs.j.id} ${HOME}"
	assert.Equal(t, []string{"var.gone", "workspace.current_user.userName"}, parseJob(t, text).Unresolved())
	file, err := jobfile.Parse("a.yml", []byte(text), jobfile.Options{Vars: map[string]string{"gone": "x", "workspace.current_user.userName": "me"}})
	require.NoError(t, err)
	assert.Equal(t, "/Users/me/shop x ${resources.jobs.j.id} ${HOME}", file.Jobs[0].Settings.Name)
}
