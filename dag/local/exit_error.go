package local

import (
	"fmt"
	"os/exec"
	"strings"
)

// An ExitError reports that a process failed.
type ExitError struct {
	// Program is the base name of the program.
	Program string
	// Code is the exit status, or -1 if a signal terminated the process.
	Code int
	// Output is the last 4 KiB of its standard output and standard error, without ANSI color codes.
	Output string

	err *exec.ExitError
}

// Error returns the exit status and the most likely cause on the first line, which is
// the line that explanations quote. The output follows on further lines.
func (e *ExitError) Error() string {
	status := fmt.Sprintf("%s: %v", e.Program, e.err)
	if e.Output == "" {
		return status
	}
	cause := findLikelyCause(e.Output)
	if cause == e.Output {
		return status + ": " + cause
	}
	return status + ": " + cause + "\n" + e.Output
}

// Unwrap returns the [*exec.ExitError].
func (e *ExitError) Unwrap() error { return e.err }

// findLikelyCause returns the last unindented line of output, which skips the frames of
// a stack trace. If every line is indented, it returns the first.
func findLikelyCause(output string) string {
	cause, _, _ := strings.Cut(output, "\n")
	for line := range strings.Lines(output) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && strings.HasPrefix(line, trimmed) {
			cause = trimmed
		}
	}
	return cause
}
