package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

const defaultKillDelay = 5 * time.Second

// A processSpec describes a process to run in a session.
type processSpec struct {
	program string
	args    []string
	dir     string // "" for the application's working directory
	stdin   io.Reader
	stdout  io.Writer // if set, receives standard output in addition to the log
}

// runProcess returns after the process has exited and its process group has been killed.
func (s *session) runProcess(ctx context.Context, spec processSpec) error {
	path, err := findProgram(spec.program)
	if err != nil {
		return dag.Permanent(err)
	}
	if isBatchFile(path) {
		return newPermanentError("%s is a batch file, whose arguments a shell would interpret; name the program that it starts", path)
	}

	output := &tailBuffer{log: s.log}
	cmd := exec.CommandContext(ctx, path, spec.args...)
	cmd.Dir = spec.dir
	cmd.Env = s.env
	if dir, err := filepath.Abs(spec.dir); err == nil {
		cmd.Env = append(slices.Clip(s.env), "PWD="+dir) // overrides the application's PWD
	}
	cmd.Stdin = spec.stdin
	cmd.Stdout = output
	cmd.Stderr = output
	if spec.stdout != nil {
		cmd.Stdout = io.MultiWriter(output, spec.stdout)
	}
	// cmd.Wait blocks while any process of the group holds the output pipe open, for at most this delay.
	cmd.WaitDelay = s.executor.getKillDelay()

	err = runProcessGroup(cmd)
	exitErr, hasExited := errors.AsType[*exec.ExitError](err)
	if hasExited {
		err = &ExitError{Program: filepath.Base(path), Code: exitErr.ExitCode(), Output: output.String(), err: exitErr}
	}
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // ErrWaitDelay: it succeeded, but a descendant held the pipe open
		return nil
	case ctx.Err() == nil:
		return err
	case hasExited:
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	default:
		return context.Cause(ctx)
	}
}

func (e *Executor) getKillDelay() time.Duration {
	if e.KillDelay > 0 {
		return e.KillDelay
	}
	return defaultKillDelay
}

// findProgram searches the PATH for program. It returns an absolute path, because the
// process may start in another directory.
func findProgram(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("a program is missing: %w", err)
	}
	return filepath.Abs(path)
}

func isBatchFile(path string) bool {
	extension := filepath.Ext(path)
	return strings.EqualFold(extension, ".bat") || strings.EqualFold(extension, ".cmd")
}
