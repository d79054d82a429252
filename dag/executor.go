package dag

import (
	"context"
	"fmt"
)

// An Executor runs attempts on the application's compute. It is called from many
// goroutines at once, for every task but an If/else, a For each itself, and a
// child job.
type Executor interface {
	// Execute does the work and returns nil if it succeeded. It should return
	// soon after ctx is done; [context.Cause] then gives [ErrCanceled],
	// [ErrTimedOut] or [ErrSuspended]. A panic counts as an error.
	Execute(ctx context.Context, a *Attempt) error
}

// A Checker is an [Executor] that can detect in advance that it cannot run a task.
// A [Runner] calls it for each task that may run, and rejects the run if any call
// returns an error. References in the settings are not yet substituted.
type Checker interface {
	// Check is given the ID of the task's job, which may be a child job.
	Check(JobID, Task) error
}

// ExecutorFunc makes a function an [Executor].
type ExecutorFunc func(ctx context.Context, a *Attempt) error

// Execute calls f.
func (f ExecutorFunc) Execute(ctx context.Context, a *Attempt) error { return f(ctx, a) }

// A Mux is an [Executor] that routes each attempt to another. A run with a task
// that has no route is rejected before it starts.
type Mux struct {
	// ByKey takes precedence. A nested task is routed by its own key.
	ByKey  map[string]Executor
	ByType map[TaskType]Executor
	// Default gets the other tasks. It may be nil.
	Default Executor
}

func (m Mux) findExecutor(key string, taskType TaskType) (Executor, error) {
	for _, executor := range [...]Executor{m.ByKey[key], m.ByType[taskType], m.Default} {
		if executor != nil {
			return executor, nil
		}
	}
	if taskType == "" {
		return nil, fmt.Errorf("%w has the key %q", ErrNoExecutor, key)
	}
	return nil, fmt.Errorf("%w has the key %q or the type %s", ErrNoExecutor, key, taskType)
}

// Execute calls the executor that the attempt is routed to.
func (m Mux) Execute(ctx context.Context, a *Attempt) error {
	executor, err := m.findExecutor(a.Key(), a.Type())
	if err != nil {
		return Permanent(err)
	}
	return executor.Execute(ctx, a)
}

// Check returns [ErrNoExecutor] for a task that has no route. Otherwise it calls
// the task's executor, if that is a [Checker].
func (m Mux) Check(job JobID, t Task) error {
	executor, err := m.findExecutor(t.Key, t.Type())
	if checker, ok := executor.(Checker); ok {
		return checker.Check(job, t)
	}
	return err
}

// Call runs one attempt outside a [Runner], for a driver of a [Machine] or for
// a test of an executor. A panic or [runtime.Goexit] becomes a [*PanicError].
func Call(ctx context.Context, e Executor, spec AttemptSpec) Result {
	attempt := newStandaloneAttempt(spec)
	err := callWithRecover(func() error { return callExecutor(ctx, e, attempt) })
	output := attempt.closeAttempt()
	return Result{Err: err, Values: output.copyValues(), Rows: output.copyRows()}
}

// callExecutor may panic, in the executor or in the methods of the error that it returns.
func callExecutor(ctx context.Context, executor Executor, attempt *Attempt) error {
	err := executor.Execute(ctx, attempt)
	if err != nil {
		probeError(err)
	}
	return err
}
