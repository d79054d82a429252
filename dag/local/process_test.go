package local_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/local"
)

func TestProcess_ReceivesArgumentsUnchanged(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"src/a.py": pythonPrelude + "set_values(args=sys.argv[1:], cwd=os.getcwd())"})
	expected := map[string]any{"args": []string{specialCharacters, "", "--x"}, "cwd": p.getPath("src")}
	assert.JSONEq(t, encodeJSON(t, expected), p.requireValues(newScriptTask("src/a.py", specialCharacters, "", "--x")))
}

func TestProcess_ReceivesEnvironment(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	t.Setenv("FROM_APPLICATION", "yes")
	p := newProject(t, map[string]string{"a.py": pythonPrelude + `
env = os.environ
attempt = json.load(open(env["DAGRUN_ATTEMPT"]))
set_values(
    inherited=env.get("FROM_APPLICATION"),
    key=env["DAGRUN_TASK_KEY"],
    run=env["DAGRUN_RUN_ID"],
    digits=len(env["DAGRUN_IDEMPOTENCY_KEY"]),
    number=attempt["number"],
    file=attempt["task"]["spark_python_task"]["python_file"],
)
print(env["DAGRUN_VALUES"], end="")`})
	spec := dag.AttemptSpec{Task: newScriptTask("a.py"), RunID: "r", Number: 2}
	spec.Task.Key = "k"
	assert.JSONEq(t,
		`{"inherited": "yes", "key": "k", "run": "r", "digits": 32, "number": 2, "file": "a.py"}`,
		encodeJSON(t, dag.Call(t.Context(), p, spec).Values))
	assert.NoDirExists(t, filepath.Dir(p.log.String()), "the temporary directory is removed when the attempt ends")

	p.Env = []string{"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}
	assert.Equal(t, "null", string(dag.Call(t.Context(), p, spec).Values["inherited"]))
}

func TestProcess_PWDIsWorkingDirectory(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	t.Parallel()
	p := newProject(t, map[string]string{"src/a.py": pythonPrelude + "set_values(pwd=os.environ['PWD'])"})
	assert.JSONEq(t, encodeJSON(t, map[string]string{"pwd": p.getPath("src")}), p.requireValues(newScriptTask("src/a.py")))
}

func TestProcess_SetsValuesThroughFile(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": `import os, sys
content, repeat_count, exit_status = sys.argv[1:]
open(os.environ["DAGRUN_VALUES"], "wb").write(content.encode() * int(repeat_count))
sys.exit(int(exit_status))`})
	for name, test := range map[string]struct{ content, repeatCount, exitStatus, expectedValues, expectedError string }{
		"empty file":            {"", "1", "0", `null`, ""},
		"numbers keep digits":   {`{"a": 1.10, "b": 9007199254740993}`, "1", "0", `{"a":1.10,"b":9007199254740993}`, ""},
		"last value wins":       {"\ufeff{\"a\": 1}\r\n{\"a\": [2]}{\"b\": null}", "1", "0", `{"a":[2],"b":null}`, ""},
		"kept after a failure":  {`{"a": 1}{"b":`, "1", "3", `{"a":1}`, "exit status 3"},
		"not JSON":              {"a=1", "1", "0", `null`, "DAGRUN_VALUES: the file must contain JSON objects"},
		"not an object":         {"[1]", "1", "0", `null`, "the file must contain JSON objects"},
		"larger than the limit": {`{"a": 1}`, "2000000", "0", `null`, "limit of 8 MiB"},
	} {
		result := p.runTask(newScriptTask("a.py", test.content, test.repeatCount, test.exitStatus))
		assert.Equal(t, test.expectedValues, encodeJSON(t, result.Values), name)
		if test.expectedError == "" {
			require.NoError(t, result.Err, name)
		} else {
			require.ErrorContains(t, result.Err, test.expectedError, name)
		}
	}
}

func TestExitError_HasStatusAndCause(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": `print("\x1b[31mloading\x1b[0m")` + "\nraise ValueError('no such table')"})
	err := p.runTask(newScriptTask("a.py")).Err
	exitErr, ok := errors.AsType[*local.ExitError](err)
	require.True(t, ok, "%v", err)
	assert.Equal(t, 1, exitErr.Code)
	assert.True(t, strings.HasPrefix(exitErr.Output, "loading\nTraceback"), exitErr.Output)
	assert.Regexp(t, `^python\S*: exit status 1: ValueError: no such table\nloading`, err.Error())
	assert.False(t, dag.IsPermanent(err))
}

func TestProcess_LargeOutputUsesBoundedMemory(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": `import sys
for _ in range(256): sys.stdout.write("x" * (1 << 20))
sys.exit("the end")`})
	p.Log = nil
	var err error
	allocatedBytes := testjobs.MeasureAllocatedBytes(func() { err = p.runTask(newScriptTask("a.py")).Err })
	exitErr, ok := errors.AsType[*local.ExitError](err)
	require.True(t, ok)
	assert.LessOrEqual(t, len(exitErr.Output), 4096)
	assert.True(t, strings.HasSuffix(exitErr.Output, "xxthe end"))
	assert.Less(t, allocatedBytes, float64(4<<20))
}
