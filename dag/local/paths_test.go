package local_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// newPathsProject returns a project with the same script in four directories. The script
// sets the value "dir" to the name of its directory.
func newPathsProject(t *testing.T) *testProject {
	t.Helper()
	requirePrograms(t, getPythonProgram())
	const script = pythonPrelude + "set_values(dir=os.path.basename(os.getcwd()))"
	p := newProject(t, map[string]string{
		"jobs/a.py":      script,
		"one/a.py":       script,
		"two/a.py":       script,
		"repo/a.py":      script,
		"repo/.git/HEAD": "",
	})
	p.Dir = func(dag.JobID, string) string { return p.getPath("jobs") }
	p.Paths = map[string]string{
		"/Workspace/":     p.getPath("one"),
		"/Workspace/deep": p.getPath("two"),
		"dbfs:":           p.dir,
		"${root}":         p.dir,
	}
	return p
}

func TestPaths_ResolveToLocalFiles(t *testing.T) {
	p := newPathsProject(t)
	absolutePath := p.getPath("two/a.py")
	for path, expectedDir := range map[string]string{
		"a.py":                 "jobs",
		"../one/a.py":          "one",
		absolutePath:           "two",
		"file:" + absolutePath: "two",
		"/Workspace/a.py":      "one",
		"/Workspace/deep/a.py": "two",
		"dbfs:/one/a.py":       "one",
		"${root}/two/a.py":     "two",
	} {
		assert.JSONEq(t, encodeJSON(t, map[string]string{"dir": expectedDir}), p.requireValues(newScriptTask(path)), path)
	}
}

func TestPaths_MissingFileIsPermanentError(t *testing.T) {
	p := newPathsProject(t)
	for path, expectedError := range map[string]string{
		"":                 "no python_file",
		"b.py":             p.getPath("jobs/b.py"),
		"..":               "there is no file",
		"/Workspaces/a.py": "map its prefix",
		"s3://bucket/a.py": "is not on this machine",
		"${var.dir}/a.py":  "give the substitution a value",
	} {
		requirePermanentError(t, p.runTask(newScriptTask(path)).Err, expectedError)
	}
	require.ErrorIs(t, p.runTask(newScriptTask("b.py")).Err, os.ErrNotExist)
}

func TestPaths_GitSourceIsRelativeToCheckoutRoot(t *testing.T) {
	p := newPathsProject(t)
	p.Dir = func(dag.JobID, string) string { return p.getPath("repo/resources/jobs") }
	task := newScriptTask("a.py")
	task.PythonScript.Extra = dag.Extra{"source": []byte(`"GIT"`)}
	assert.JSONEq(t, `{"dir": "repo"}`, p.requireValues(task))
}
