//go:build unix

package local_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// createNamedPipe creates a named pipe for processes to hold open. waitForExit waits until
// all of them have exited, and returns what they wrote to it.
func (p *testProject) createNamedPipe() (path string, waitForExit func() string) {
	path = p.getPath("pipe")
	require.NoError(p.t, syscall.Mkfifo(path, 0o600))
	contents := make(chan string, 1)
	go func() {
		data, _ := os.ReadFile(path)
		contents <- string(data)
	}()
	return path, func() string {
		select {
		case content := <-contents:
			return content
		case <-time.After(time.Minute):
			p.t.Fatal("a process is still running a minute after its attempt ended")
			return ""
		}
	}
}

// runAndStopWhenReady runs task, and cancels its context with cause when it prints "ready".
func (p *testProject) runAndStopWhenReady(task dag.Task, cause error) error {
	ctx, cancel := context.WithCancelCause(p.t.Context())
	defer cancel(nil)
	p.log.onWrite = func(log string) {
		if strings.Contains(log, "ready\n") {
			cancel(cause)
		}
	}
	return dag.Call(ctx, p, dag.AttemptSpec{Task: task}).Err
}

// forkingScript forks, and both processes hold the pipe in its first argument open. In mode
// "handle" they shut down gracefully on SIGTERM, and otherwise they ignore it. In mode
// "orphan" the parent exits immediately.
const forkingScript = `import os, signal, sys, time
pipe_path, mode = sys.argv[1:]
pipe = os.open(pipe_path, os.O_WRONLY)
def handle_sigterm(*_):
    os.write(pipe, b"handled ")
    os._exit(0)
signal.signal(signal.SIGTERM, handle_sigterm if mode == "handle" else signal.SIG_IGN)
if os.fork():
    if mode == "orphan":
        sys.exit()
else:
    print("ready")
for _ in range(3000):
    time.sleep(0.1)
`

func TestProcessGroup_ShutsDownGracefullyOnStop(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	for _, cause := range []error{dag.ErrCanceled, dag.ErrTimedOut, dag.ErrSuspended} {
		p := newProject(t, map[string]string{"a.py": forkingScript})
		pipe, waitForExit := p.createNamedPipe()
		err := p.runAndStopWhenReady(newScriptTask("a.py", pipe, "handle"), cause)
		require.ErrorIs(t, err, cause, "a stopped attempt does not succeed, even with exit status 0")
		assert.Equal(t, "handled handled ", waitForExit())
	}
}

func TestProcessGroup_IsKilledIfItIgnoresSIGTERM(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": forkingScript})
	p.KillDelay = 10 * time.Millisecond
	pipe, waitForExit := p.createNamedPipe()
	err := p.runAndStopWhenReady(newScriptTask("a.py", pipe, "ignore"), dag.ErrTimedOut)
	require.ErrorIs(t, err, dag.ErrTimedOut)
	require.ErrorContains(t, err, "killed: ready")
	assert.Empty(t, waitForExit())
}

func TestProcessGroup_OrphanIsKilledAfterSuccess(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": forkingScript})
	p.KillDelay = 10 * time.Millisecond
	pipe, waitForExit := p.createNamedPipe()
	require.NoError(t, p.runTask(newScriptTask("a.py", pipe, "orphan")).Err)
	assert.Empty(t, waitForExit())
}

func TestProcessGroup_IsStoppedByTaskTimeout(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{"a.py": "import time; time.sleep(300)"})
	task := newScriptTask("a.py")
	task.Key = "t"
	task.Timeout = 50 * time.Millisecond
	run := p.runJob(task)
	assert.Equal(t, dag.TimedOut, run.At(0).State())
	require.NotErrorIs(t, run.At(0).Err(), dag.ErrAbandoned)
}

// A kernel leads its own Unix session, so a signal to papermill's process group does not reach it.
func TestJupyterNotebook_StopTerminatesKernel(t *testing.T) {
	requirePrograms(t, "papermill")
	t.Parallel()
	const cell = "import time\nopen_pipe = open(pipe, 'w')\nprint('rea' + 'dy', flush=True)\ntime.sleep(300)"
	p := newProject(t, map[string]string{"a.ipynb": buildJupyterNotebook(t, nil, cell)})
	pipe, waitForExit := p.createNamedPipe()
	err := p.runAndStopWhenReady(newNotebookTask("a", map[string]string{"pipe": pipe}), dag.ErrCanceled)
	require.ErrorIs(t, err, dag.ErrCanceled)
	assert.Empty(t, waitForExit())
}
