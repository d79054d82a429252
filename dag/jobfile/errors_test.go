package jobfile_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
)

func TestParse_ErrorPositionsAndMessages(t *testing.T) {
	for _, test := range []struct{ name, text, expected string }{
		{
			"a.yml",
			"tasks:\n  - task_key: é\n    run-if: ALL_DONE\n",
			`a.yml:3:5: task "é": run-if: unknown field "run-if"; did you mean "run_if"?`,
		},
		{"a.json", "{\"tasks\": [\n {\"task_key\": \"é\", \"disable\": true}]}", `a.json:2:20: task "é": disable: unknown field`},
		{
			"a.json",
			"{\n \"name\": \"é\",\n}",
			"a.json:3:1: not valid JSON: invalid character '}' looking for beginning of object key string; remove the comma",
		},
		{"a.json", "// etl\n{}", "; remove the comment"},
		{"a.yml", "```yaml\nname: a\n```\n", "; remove the Markdown fence"},
		{"a.yml", "name:\u00a0a\ntasks: []\n", "; replace the no-break space"},
		{"a.yml", "name:\u00a0a\ntasks:\n- task_key: a\n", "; replace the no-break space"},
		{"a.yml", "bundle:\n  name:\u00a0a\n", `bundle must be a mapping, not "name:\u00a0a"`},
		{
			"a.yml",
			"tasks: [{task_key: a, disabled:true}]",
			`a.yml:1:23: "disabled:true" has no value; put a plain space after its colon`,
		},
		{"a.yml", "tasks: [{task_key: a, disabled:\u00a0true}]", "put a plain space after its colon"},
		{"a.yml", "tasks:\n- task_key: a\n\u00a0\u00a0max_retries: 1\n", "a.yml:3:1: the line is indented with no-break spaces"},
		{"a.yml", "bundle:\n  name:\u00a0a\n", "a.yml:1:1: bundle must be a mapping"},
		{"a.json", "", "a.json:1:1: not valid JSON"},
		{"a.json", "{\"name\": \"caf\xe9\"}", "a.json:1:14: the text is not UTF-8"},
		{
			"a.yml",
			"name: a\ntasks:\n  - task_key: a\n  - task_key: b\n   run_if: x\n  - task_key: c\n",
			"a.yml:5:4: not valid YAML",
		},
		{
			"a.yml",
			"tasks:\n\t- task_key: a\n",
			"a.yml:2:1: not valid YAML: found character that cannot start any token; indent with spaces",
		},
		{"a.yml", "name: a\ntasks: [\n  {task_key: a},\n  {task_key: b}\n  {task_key: c},\n]\n", "a.yml:5:3: not valid YAML"},
		{"a.yml", "name: a\ntasks: *gone\nx: 1\n", "a.yml:2:12: not valid YAML: unknown anchor 'gone'"},
		{"a.yml", "name: {{job.id}}\n", "a.yml:1:7: a key must be a string; if this is a {{reference}}, put the value in quotes"},
		{"a.yml", "tasks: !include t.yml\n", `a.yml:1:8: the tag "!include"`},
		{"a.yml", "tasks: &t [*t]\n", `a.yml:1:12: the alias "t" is used inside its own anchor`},
		{"a.yml", "name: a\n<<: 5\n", "a.yml:2:5: the value of << must be a mapping"},
		{"a.yml", "timeout_seconds: 1\ntimeout_seconds: 2\n", "a.yml:2:1: timeout_seconds: is given twice"},
		{"a.yml", "resources: {jobs: {a: {}}}\nresources: {}\n", `a.yml:2:1: "resources" is given twice`},
		{"a.yml", "resources:\n  job: {}\n", `a.yml:2:3: unknown field "job"; did you mean "jobs"?`},
		{"a.yml", "resources:\n  jobs: [a]\n", "a.yml:2:3: resources.jobs must be a mapping, not a list"},
		{"a.yml", "taks: []\n", `a.yml:1:1: unknown field "taks"; did you mean "tasks"?`},
		{"a.yml", "services: {db: {}}\n", "a.yml:1:1: this is not a job"},
		{"a.yml", "# nothing\n", "a.yml: no job is defined"},
		{"a.yml", "include: [b.yml]\n", "a.yml:1:11: include \"b.yml\": there is no file system"},
		{"a.json", `{"settings": {"tasks": []}, "has_more": true}`, "a.json:1:29: the job is incomplete"},
		{"a.json", `{"settings": {"tasks": []}, "next_page_token": "x"}`, "a.json:1:29: the job is incomplete"},
		{"a.json", `{"jobs": [{"settings": {}, "has_more": true}]}`, "a.json:1:28: the job is incomplete"},
		{"\x1b[2J", "[", `"\x1b[2J":1:1: not valid YAML`},
	} {
		_, err := jobfile.Parse(test.name, []byte(test.text), jobfile.Options{})
		var errs jobfile.Errors
		require.ErrorAs(t, err, &errs, test.text)
		assert.Len(t, errs, 1, test.text)
		assert.Contains(t, err.Error(), test.expected)
	}
}

func TestParse_ReportsAllErrors(t *testing.T) {
	_, err := jobfile.Parse("a.yml", []byte("name: a\ntimeout: 1\n---\ntasks: [{max_retries: x}, {disabled: 2}]"), jobfile.Options{})
	var errs jobfile.Errors
	require.ErrorAs(t, err, &errs)
	assert.Len(t, errs, 3)
	var problem *dag.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, dag.ProblemMisspelling, problem.Kind)
}

func TestLoad_UnreadablePaths(t *testing.T) {
	fsys := newMapFS("a/job.yml", "name: a")
	opts := jobfile.Options{}
	_, err := jobfile.Load(fsys, "b.yml", opts)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.EqualError(t, err, "b.yml: file does not exist")
	_, err = jobfile.Load(fsys, "a/", opts)
	require.ErrorContains(t, err, "a: the directory has no databricks.yml")
	_, err = jobfile.Load(fsys, "../job.yml", opts)
	require.ErrorContains(t, err, "outside the file system")

	file, err := jobfile.Load(fsys, "./a/job.yml", opts)
	require.NoError(t, err)
	assert.Equal(t, "a", file.Dir)
}
