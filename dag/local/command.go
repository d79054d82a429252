package local

import (
	"context"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/shellsplit"
)

// Command returns an executor that runs program with args for each attempt, in the
// application's working directory. It uses e.Env, e.Log and e.KillDelay. The program
// reads the task's settings from the file that DAGRUN_ATTEMPT names. The result also
// implements [dag.Checker].
func (e *Executor) Command(program string, args ...string) dag.Executor {
	return commandExecutor{executor: e, program: program, args: slices.Clone(args)}
}

type commandExecutor struct {
	executor *Executor
	program  string
	args     []string
}

func (c commandExecutor) Check(dag.JobID, dag.Task) error {
	_, err := findProgram(c.program)
	return err
}

func (c commandExecutor) Execute(ctx context.Context, a *dag.Attempt) error {
	return c.executor.runInSession(ctx, a, func(s *session, ctx context.Context) error {
		return s.runProcess(ctx, processSpec{program: c.program, args: c.args})
	})
}

// SplitCommand splits line into a program and its arguments, following the POSIX shell
// rules for quotes and backslashes. It performs no expansion, and no other character is
// special. It returns an error if line is blank.
func SplitCommand(line string) ([]string, error) { return shellsplit.Split(line) }
