package local

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// An Executor runs tasks as local processes and SQL statements. The zero value finds
// programs on the PATH, resolves paths against the working directory, and rejects SQL
// tasks. An Executor must not be modified while it is in use.
type Executor struct {
	// Python, Papermill, Java and DBT name the programs. The defaults are python3
	// (python on Windows), papermill, java and dbt.
	Python, Papermill, Java, DBT string

	// SQL configures the database of SQL tasks.
	SQL SQL

	// Dir returns the directory against which a task's relative paths are resolved,
	// normally that of the file that declares the task. The default is the working directory.
	Dir func(job dag.JobID, task string) string

	// Paths maps a prefix of workspace paths, such as /Workspace/etl or dbfs:/jars, to a
	// local directory. The longest prefix that matches complete path elements is used.
	// It applies to the files that a task runs, not to its parameters.
	Paths map[string]string

	// Env is the environment of each process. As in [os/exec.Cmd], nil means the
	// application's environment.
	Env []string

	// Log, if set, opens the writer that receives the standard output and standard error
	// of an attempt's processes. The writer is closed when the attempt ends. A write error
	// does not fail the task.
	Log func(*dag.Attempt) (io.WriteCloser, error)

	// KillDelay is the time between SIGTERM and SIGKILL, in which a process group can shut
	// down gracefully. Keep it less than [dag.RunOptions.Grace]. The default is 5 seconds.
	KillDelay time.Duration
}

// Check implements [dag.Checker]. It returns an error if e does not support the type of t,
// or if the program for t is missing. It does not require the task's files to exist,
// because an earlier task may create them.
func (e *Executor) Check(job dag.JobID, t dag.Task) error {
	var program string
	switch {
	case t.PythonScript != nil, t.PythonWheel != nil:
		program = e.getPythonProgram()
	case t.JAR != nil:
		program = e.getJavaProgram()
	case t.DBT != nil:
		program = e.getDBTProgram()
	case t.SQL != nil:
		return e.SQL.validateTask(t.SQL)
	case t.Notebook != nil:
		program = e.getNotebookProgram(job, t)
	default:
		return newUnsupportedTypeError(t.Type())
	}
	_, err := findProgram(program)
	return err
}

// Execute runs one attempt. If a process fails, the error is an [*ExitError]. An error
// that a retry cannot fix, such as a missing file, is [dag.Permanent].
func (e *Executor) Execute(ctx context.Context, a *dag.Attempt) error {
	task := a.Task()
	switch {
	case task.PythonScript != nil:
		return e.runInSession(ctx, a, (*session).runScript)
	case task.PythonWheel != nil:
		return e.runInSession(ctx, a, (*session).runWheel)
	case task.Notebook != nil:
		return e.runInSession(ctx, a, (*session).runNotebook)
	case task.JAR != nil:
		return e.runInSession(ctx, a, (*session).runJAR)
	case task.DBT != nil:
		return e.runInSession(ctx, a, (*session).runDBT)
	case task.SQL != nil:
		return e.runSQL(ctx, a)
	default:
		return dag.Permanent(newUnsupportedTypeError(task.Type()))
	}
}

func (e *Executor) getPapermillProgram() string { return cmp.Or(e.Papermill, "papermill") }
func (e *Executor) getJavaProgram() string      { return cmp.Or(e.Java, "java") }
func (e *Executor) getDBTProgram() string       { return cmp.Or(e.DBT, "dbt") }

func (e *Executor) getPythonProgram() string {
	if runtime.GOOS == "windows" {
		return cmp.Or(e.Python, "python")
	}
	return cmp.Or(e.Python, "python3")
}

// getNotebookProgram returns the program that runs the notebook of task. If the file does
// not exist yet, the extension in notebook_path decides.
func (e *Executor) getNotebookProgram(job dag.JobID, task dag.Task) string {
	path, err := e.newPathResolver(job, task.Key).findNotebook(task.Notebook)
	if err != nil {
		path = task.Notebook.Path
	}
	if isJupyterNotebook(path) {
		return e.getPapermillProgram()
	}
	return e.getPythonProgram()
}

func newUnsupportedTypeError(taskType dag.TaskType) error {
	return fmt.Errorf("%w runs a %s on this machine", dag.ErrNoExecutor, cmp.Or(taskType, "task without a type"))
}

// newPermanentError formats an error that fails the task without a retry.
func newPermanentError(format string, args ...any) error {
	return dag.Permanent(fmt.Errorf(format, args...))
}
