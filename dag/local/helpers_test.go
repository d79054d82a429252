package local_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

// specialCharacters is a string that a shell or incorrect quoting would alter.
const specialCharacters = `-a "b" 'c' $HOME; $(echo d) * \e {f} é` + "\nnext"

// pythonPrelude defines set_values, with which a test's Python code sets task values.
const pythonPrelude = `import json, os, sys
def set_values(**values):
    with open(os.environ["DAGRUN_VALUES"], "a") as f:
        json.dump(values, f)
`

func getPythonProgram() string {
	if runtime.GOOS == "windows" {
		return "python"
	}
	return "python3"
}

// requirePrograms skips the test if one of programs is not on the PATH. In CI it fails the test instead.
func requirePrograms(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		if os.Getenv("CI") != "" {
			t.Fatalf("%s is not on the PATH", program)
		}
		t.Skipf("%s is not on the PATH", program)
	}
}

// A testProject is a temporary directory of files, and an executor for them that captures its log.
type testProject struct {
	local.Executor
	t   testing.TB
	dir string
	log logBuffer
}

// A logBuffer is an in-memory destination for Executor.Log.
type logBuffer struct {
	mu      sync.Mutex // guards buffer
	buffer  bytes.Buffer
	onWrite func(log string) // if set, called with the whole log after each write
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buffer.Write(data)
	if b.onWrite != nil {
		b.onWrite(b.buffer.String())
	}
	return len(data), nil
}

func (b *logBuffer) Close() error { return nil }

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// newProject creates a project with the given file contents, by relative path. The name of
// its directory contains characters that are special in glob patterns and format strings.
func newProject(t testing.TB, files map[string]string) *testProject {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	p := &testProject{t: t, dir: filepath.Join(root, "my [project] {1}")}
	p.Dir = func(dag.JobID, string) string { return p.dir }
	p.Log = func(*dag.Attempt) (io.WriteCloser, error) { return &p.log, nil }
	require.NoError(t, os.Mkdir(p.dir, 0o700))
	for name, content := range files {
		p.writeFile(name, content)
	}
	return p
}

func (p *testProject) getPath(name string) string { return filepath.Join(p.dir, name) }

func (p *testProject) writeFile(name, content string) {
	require.NoError(p.t, os.MkdirAll(filepath.Dir(p.getPath(name)), 0o700))
	require.NoError(p.t, os.WriteFile(p.getPath(name), []byte(content), 0o600))
}

// runTask runs one attempt of task, without a job.
func (p *testProject) runTask(task dag.Task) dag.Result {
	task.Key = "task"
	return dag.Call(p.t.Context(), p, dag.AttemptSpec{Task: task})
}

// requireValues runs a task that must succeed, and returns its values as JSON.
func (p *testProject) requireValues(task dag.Task) string {
	p.t.Helper()
	result := p.runTask(task)
	require.NoError(p.t, result.Err)
	return encodeJSON(p.t, result.Values)
}

// runJob runs a job of tasks on a Runner. The run may fail.
func (p *testProject) runJob(tasks ...dag.Task) *dag.Run {
	p.t.Helper()
	graph, err := dag.Compile(dag.Job{Tasks: tasks})
	require.NoError(p.t, err)
	runner := dag.Runner{Executor: p}
	run, err := runner.Run(p.t.Context(), graph, dag.RunOptions{})
	require.NotNil(p.t, run, "%v", err)
	return run
}

func encodeJSON(t testing.TB, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func newScriptTask(file string, args ...string) dag.Task {
	return dag.Task{PythonScript: &dag.PythonScriptTask{File: file, Parameters: args}}
}

func newNotebookTask(path string, parameters map[string]string) dag.Task {
	return dag.Task{Notebook: &dag.NotebookTask{Path: path, Parameters: parameters}}
}

func newSQLFileTask(path string, parameters map[string]string) dag.Task {
	return dag.Task{SQL: &dag.SQLTask{File: &dag.SQLFile{Path: path}, Parameters: parameters}}
}

// newLibrariesSetting returns the libraries of a task: a PyPI package, which the executor
// must ignore, and the library of the given kind at path.
func newLibrariesSetting(t testing.TB, kind, path string) dag.Extra {
	libraries := []map[string]any{
		{"pypi": map[string]string{"package": "x"}},
		{kind: path},
	}
	return dag.Extra{"libraries": json.RawMessage(encodeJSON(t, libraries))}
}

func requirePermanentError(t *testing.T, err error, expectedSubstring string) {
	t.Helper()
	require.ErrorContains(t, err, expectedSubstring)
	require.True(t, dag.IsPermanent(err), "expected a permanent error: %v", err)
}
