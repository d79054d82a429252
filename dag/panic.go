package dag

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// A PanicError is the failure of an attempt whose executor panicked or called
// [runtime.Goexit].
type PanicError struct {
	// Value is what was passed to panic, and nil for Goexit.
	Value any
	Stack string

	err error
}

// Error returns the value on its first line, and then the stack.
func (e *PanicError) Error() string {
	if e.Value == nil {
		return "runtime.Goexit was called\n\n" + e.Stack
	}
	return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the value, if it is an error.
func (e *PanicError) Unwrap() error { return e.err }

// newPanicError takes the result of recover. Call it from the deferred function,
// while the stack still has the frames that panicked.
func newPanicError(value any) (e *PanicError) {
	e = &PanicError{Value: value, Stack: string(debug.Stack())}
	if err, ok := value.(error); ok {
		defer func() { _ = recover() }() // an error whose methods panic is not wrapped
		probeError(err)
		e.err = err
	}
	return e
}

// probeError calls the methods of an application's error at a point where a panic
// is recovered. A nil pointer in err would otherwise panic later, with Handle.mu held.
func probeError(err error) {
	_ = err.Error()
	_ = IsPermanent(err)
	_ = errors.Is(err, ErrStale)
}

// callWithRecover calls an application's function on a new goroutine, and returns a
// [*PanicError] if it panics or calls [runtime.Goexit].
func callWithRecover(call func() error) error {
	result := make(chan error, 1)
	go func() {
		hasReturned := false
		defer func() {
			if !hasReturned {
				result <- newPanicError(recover())
			}
		}()
		result <- call()
		hasReturned = true
	}()
	return <-result
}
