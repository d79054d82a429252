package dag

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// These are the causes with which an attempt's context is canceled, as
// [context.Cause] returns them. The error of a task or a run that was canceled or
// timed out also wraps the first or the second. Stored records contain the
// messages of those two, and are compared with them.
var (
	// ErrCanceled is for a canceled task or run. An executor may also return it,
	// when its remote work was canceled: the task then ends [Canceled].
	ErrCanceled = errors.New("canceled")
	// ErrTimedOut is for the timeout of the task, of its loop or of the job.
	ErrTimedOut = errors.New("timed out")
	// ErrSuspended is for a graceful shutdown. Remote work should be left running:
	// the attempt will start again when the run is resumed.
	ErrSuspended = errors.New("the run was suspended")
)

var (
	// ErrAbandoned is in the error of a task whose executor was requested to stop
	// and did not return in time. See [RunOptions.Grace].
	ErrAbandoned = errors.New("abandoned: the executor did not return within the grace period")
	// ErrStale rejects an input that is a duplicate or no longer applies, such as
	// canceling a task that has ended.
	ErrStale = errors.New("stale or duplicate request")
	// ErrUnknownTask rejects a key that names no task of the job.
	ErrUnknownTask = errors.New("unknown task")
	// ErrNoValue is for a value, output or parameter that was never set.
	ErrNoValue = errors.New("no value")
	// ErrNoExecutor rejects a task that no executor can run.
	ErrNoExecutor = errors.New("no executor")
	// ErrNotEnded rejects the repair of a run that is in progress or suspended.
	ErrNotEnded = errors.New("the run has not ended")
	// ErrJobChanged rejects repairing or resuming a run with another job, or with
	// one whose tasks or dependencies are no longer those of the run.
	ErrJobChanged = errors.New("the job is not the one that the run was made from")
	// ErrBadRecord is in the error for a run record or a journal that is truncated,
	// altered, or from a later version of dagrun.
	ErrBadRecord = errors.New("unreadable run record")
)

// Permanent marks an executor's error as not retryable. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err prevents a retry. A driver that sends errors
// between processes must preserve this.
func IsPermanent(err error) bool {
	return matchError(err, func(err error) bool {
		_, ok := err.(permanentError) //nolint:errorlint // matchError unwraps
		return ok
	})
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// isCancellation reports whether err, from an executor, cancels its task.
func isCancellation(err error) bool {
	return matchError(err, func(err error) bool { return err == ErrCanceled }) //nolint:errorlint // matchError unwraps
}

// matchError reports whether match returns true for any error in err's tree. Unlike
// errors.Is it does not unwrap a *RunError, whose errors belong to another run.
func matchError(err error, match func(error) bool) bool {
	switch wrapper := err.(type) { //nolint:errorlint // this is the unwrapping
	case nil, *RunError:
		return false
	case interface{ Unwrap() error }:
		return match(err) || matchError(wrapper.Unwrap(), match)
	case interface{ Unwrap() []error }:
		return slices.ContainsFunc(wrapper.Unwrap(), func(err error) bool { return matchError(err, match) })
	}
	return match(err)
}

// A summaryError wraps errors under a message of its own.
type summaryError struct {
	message string
	errs    []error
}

func (e *summaryError) Error() string   { return e.message }
func (e *summaryError) Unwrap() []error { return e.errs }

// cancellationErrors are those by which an executor reports only that it was stopped.
var cancellationErrors = []error{context.Canceled, context.DeadlineExceeded, ErrCanceled, ErrTimedOut}

// newStopError returns the error of a task that was stopped. It wraps executorErr,
// unless that is nil or one of cancellationErrors.
func newStopError(stop stopKind, executorErr error) error {
	if executorErr == nil || slices.Contains(cancellationErrors, executorErr) {
		return stop.getCause()
	}
	return fmt.Errorf("%w: %w", stop.getCause(), executorErr)
}

// formatFirstLine truncates the message of err for use in a sentence.
func formatFirstLine(err error) string {
	const maxBytes = 300
	line, _, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	if len(line) > maxBytes {
		line = strings.ToValidUTF8(line[:maxBytes], "") + "…"
	}
	return strings.TrimSpace(line)
}
