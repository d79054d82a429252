package scheduler

import (
	"errors"
	"fmt"

	"github.com/dagrun/dagrun/dag"
)

// ErrInvalid matches the error of a call that was rejected because of its
// arguments, in addition to any more specific error. A retry will not help.
var ErrInvalid = errors.New("invalid request")

// An invalidError makes an error match ErrInvalid without changing its message.
type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }

func markInvalid(err error) error { return invalidError{error: err} }

// A TriggerError is an error from one of a job's triggers.
type TriggerError struct {
	JobID dag.JobID
	// Trigger is the trigger's name, as in [trigger.Named].
	Trigger string
	Err     error
}

func (e *TriggerError) Error() string {
	return fmt.Sprintf("job %q: trigger %q: %v", e.JobID, e.Trigger, e.Err)
}

// Unwrap returns e.Err.
func (e *TriggerError) Unwrap() error { return e.Err }
