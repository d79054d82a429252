package temporal

import (
	"errors"
	"fmt"

	sdk "go.temporal.io/sdk/temporal"

	"github.com/dagrun/dagrun/dag"
)

var (
	// ErrAlreadyStarted means that Temporal already has the run or repair, whether
	// or not it has ended.
	ErrAlreadyStarted = errors.New("already started")
	// ErrTooLarge means that data exceeds a size limit that Temporal imposes.
	ErrTooLarge = errors.New("too large for Temporal")
)

var (
	errNilClient   = errors.New("temporal: Runner.Client is nil")
	errNilExecutor = fmt.Errorf("%w: Worker.Executor is nil", dag.ErrNoExecutor)
)

// newTooLargeError returns an [ErrTooLarge] for the data that subject describes.
func newTooLargeError(subject string, byteCount, maxBytes int) error {
	return fmt.Errorf("%w: %s has %d KiB when compressed, and the limit is %d KiB; "+
		"store large data elsewhere and pass its location", ErrTooLarge, subject, byteCount>>10+1, maxBytes>>10)
}

// hasErrorType reports whether err's tree contains an error of type E.
func hasErrorType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// A remoteError is an application error from the run workflow.
type remoteError struct {
	message  string
	sentinel error // nil if the error's type has none
}

func (e *remoteError) Error() string { return e.message }
func (e *remoteError) Unwrap() error { return e.sentinel }

// restoreSentinel converts an application error from the run workflow to an error for
// which [errors.Is] matches the original sentinel. It returns any other err unchanged.
func restoreSentinel(err error) error {
	applicationErr, ok := errors.AsType[*sdk.ApplicationError](err)
	if !ok {
		return err
	}
	restored := &remoteError{message: applicationErr.Message()}
	switch applicationErr.Type() {
	case errorTypeStale:
		restored.sentinel = dag.ErrStale
	case errorTypeUnknownTask:
		restored.sentinel = dag.ErrUnknownTask
	case errorTypeTooLarge:
		restored.sentinel = ErrTooLarge
	}
	return restored
}
