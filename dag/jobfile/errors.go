package jobfile

import (
	"fmt"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jobjson"
)

// An Error is an error at a position in a file.
type Error struct {
	File string
	// Line and Column start at 1, and Column counts characters. They are zero if
	// unknown, or if the error applies to the entire file.
	Line, Column int
	// Err is a [*dag.Problem] if the error is in a job's settings.
	Err error
}

// Error returns the message with the prefix "file:line:column: ", which editors
// recognize.
func (e *Error) Error() string {
	return e.formatPosition() + ": " + e.Err.Error()
}

func (e *Error) formatPosition() string {
	file := jobjson.QuoteIfUnprintable(e.File)
	switch {
	case e.Line == 0:
		return file
	case e.Column == 0:
		return fmt.Sprintf("%s:%d", file, e.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", file, e.Line, e.Column)
	}
}

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// Errors is the error type of [Open], [Load], [Parse] and [Job.Compile]. It is
// never empty.
type Errors []*Error

// Error returns one line for each error.
func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, err := range e {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the errors, for [errors.Is] and [errors.As].
func (e Errors) Unwrap() []error {
	errs := make([]error, len(e))
	for i, err := range e {
		errs[i] = err
	}
	return errs
}
