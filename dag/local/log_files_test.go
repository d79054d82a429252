package local_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

func TestLog_WriteErrorDoesNotFailTask(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": pythonPrelude + "print('x' * 200000); set_values(done=True)"})
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	p.Log = func(*dag.Attempt) (io.WriteCloser, error) { return writer, nil }
	assert.JSONEq(t, `{"done": true}`, p.requireValues(newScriptTask("a.py")))
}

func TestLog_OpenErrorFailsTask(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": ""})
	p.Log = local.LogFiles(p.getPath("a.py")) // not a directory
	require.ErrorContains(t, p.runTask(newScriptTask("a.py")).Err, "opening the log")
}

func TestLogFiles_EscapesNamesAndAppends(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": "import sys; print('out'); print('err', file=sys.stderr)"})
	p.Log = local.LogFiles(p.getPath("logs"))
	longKey := strings.Repeat("k", 300)
	info := dag.AttemptInfo{RunID: "..", Number: 1, Loop: "each", Iteration: 4}
	for _, key := range []string{"../up", "load", "load", longKey + "1", longKey + "2"} {
		spec := dag.AttemptSpec{Task: newScriptTask("a.py"), AttemptInfo: info}
		spec.Task.Key = key
		require.NoError(t, dag.Call(t.Context(), p, spec).Err)
	}
	entries, err := os.ReadDir(p.getPath("logs/%2E%2E"))
	require.NoError(t, err)
	require.Len(t, entries, 4)
	assert.Equal(t, "%2E%2E%2Fup[4].1.log", entries[0].Name())
	data, err := os.ReadFile(p.getPath("logs/%2E%2E/load[4].1.log"))
	require.NoError(t, err)
	assert.Equal(t, []string{"out", "err", "out", "err"}, strings.Fields(string(data)))
}
