package dag_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

// The Error method of a nil *messageError panics.
type messageError struct{ message string }

func (e *messageError) Error() string { return e.message }

func TestRunner_RecoversFromExecutorPanic(t *testing.T) {
	for expectedMessage, executor := range map[string]executorFunc{
		"panic: boom": func(context.Context, *dag.Attempt) error { panic(errBoom) },
		"nil pointer": func(context.Context, *dag.Attempt) error { return (*messageError)(nil) },
		"runtime.Goexit": func(context.Context, *dag.Attempt) error {
			runtime.Goexit()
			return nil
		},
	} {
		runSynctest(t, expectedMessage, func(t *testing.T) {
			runner := newMuxRunner(map[string]executorFunc{"a": executor})
			runner.Limit = 1
			graph := compileTasks(t, dag.Task{Key: "a", MaxRetries: 1}, newRunIfTask("b", runif.AllDone, "a"))
			run, runErr := runner.Run(t.Context(), graph, dag.RunOptions{})
			require.Equal(t, map[string]string{"a": "FAILED", "b": "SUCCESS"}, getStatuses(run))
			require.Equal(t, 2, run.At(0).Attempts(), "rule 6.1: a panic is a failed attempt")

			callErr := dag.Call(t.Context(), executor, dag.AttemptSpec{}).Err
			for _, err := range []error{runErr, callErr} {
				require.ErrorContains(t, err, expectedMessage)
				panicErr, ok := errors.AsType[*dag.PanicError](err)
				require.True(t, ok)
				require.Contains(t, panicErr.Stack, "runner_test.go")
			}
		})
	}
}

func TestMachine_AcceptsPanicWithNilErrorValue(t *testing.T) {
	machine, id := startFirstAttempt(t, compileTasks(t, newTask("a")))
	executor := executorFunc(func(context.Context, *dag.Attempt) error { panic((*fs.PathError)(nil)) })
	result := dag.Call(t.Context(), executor, dag.AttemptSpec{})
	assert.NotPanics(t, func() { machine.Step(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: result}) })
}

// Rule 6.4.
func TestRunner_AbandonsExecutorThatIgnoresContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lateWriteErr := make(chan error)
		runner := newMuxRunner(map[string]executorFunc{"a": func(_ context.Context, attempt *dag.Attempt) error {
			time.Sleep(time.Hour)
			lateWriteErr <- errors.Join(attempt.SetValue("late", 1), attempt.SaveCheckpoint([]byte("x")))
			return nil
		}})
		runner.Limit = 1
		graph := compileTasks(t,
			dag.Task{Key: "a", Timeout: time.Minute, MaxRetries: 3, RetryOnTimeout: true},
			newRunIfTask("b", runif.AllDone, "a"),
		)
		run, err := runner.Run(t.Context(), graph, dag.RunOptions{Grace: 5 * time.Second})
		require.ErrorIs(t, err, dag.ErrAbandoned)
		require.Equal(t, 65*time.Second, getDuration(run))
		require.ErrorIs(t, <-lateWriteErr, dag.ErrStale)
		synctest.Wait()
		require.Equal(t, map[string]string{"a": "TIMEDOUT", "b": "SUCCESS"}, getStatuses(run))
		require.Equal(t, 1, run.At(0).Attempts())
		require.Empty(t, run.At(0).Values())
	})
}

func TestRunError_WrapsTaskErrors(t *testing.T) {
	taskErr := &messageError{message: "disk full"}
	graph := compileTasks(t, dag.Task{Key: "a", MaxRetries: 5}, newRunIfTask("alert", runif.AtLeastOneFailed, "a"))
	runner := newMuxRunner(map[string]executorFunc{"a": newFailingExecutor(fmt.Errorf("wrapped: %w", dag.Permanent(taskErr)))})
	run, err := runner.Run(t.Context(), graph, dag.RunOptions{})
	require.EqualError(t, err, "the run succeeded with failures: a failed: wrapped: disk full")
	require.ErrorIs(t, err, taskErr)
	runErr, _ := errors.AsType[*dag.RunError](err)
	assert.Equal(t, dag.SuccessWithFailures, runErr.State)
	assert.Equal(t, 1, run.At(0).Attempts(), "rule 6.1: a permanent error is not retried")

	runner = newMuxRunner(map[string]executorFunc{"a": newFailingExecutor(err)})
	run, _ = runner.Run(t.Context(), graph, dag.RunOptions{})
	assert.Equal(t, 6, run.At(0).Attempts(), "a permanent error inside another run's RunError must be retried")
}

func TestRunError_DoesNotMatchErrSuspendedFromTask(t *testing.T) {
	runner := dag.Runner{Executor: newFailingExecutor(fmt.Errorf("inner run: %w", dag.ErrSuspended))}
	run, err := runner.Run(t.Context(), compileTasks(t, newTask("a")), dag.RunOptions{})
	require.True(t, run.Ended())
	assert.NotErrorIs(t, err, dag.ErrSuspended)
}

func TestRunner_ValidatesBeforeAnyAttempt(t *testing.T) {
	graph := compileTasks(t,
		newTask("a"),
		newNotebookTask("b", nil),
		dag.Task{Key: "c", SQL: &dag.SQLTask{}},
		newForEachTask("d", "[]", newTask("item")),
		dag.Task{Key: "off", Disabled: true},
		dag.Task{Key: "if", Condition: &dag.ConditionTask{Op: dag.EqualTo}},
	)
	executor := newForbiddenExecutor(t)

	// Tasks without an executor.
	mux := dag.Mux{
		ByKey:  map[string]dag.Executor{"a": executor},
		ByType: map[dag.TaskType]dag.Executor{dag.TypeNotebook: executor},
	}
	run, err := (&dag.Runner{Executor: dag.Mux{Default: mux}}).Run(t.Context(), graph, dag.RunOptions{})
	require.Nil(t, run)
	require.ErrorIs(t, err, dag.ErrNoExecutor)
	require.EqualError(t, err, `task "c": no executor has the key "c" or the type sql_task`+"\n"+
		`task "item": no executor has the key "item"`)

	// An invalid Runner or Graph.
	_, err = new(dag.Runner).Run(t.Context(), graph, dag.RunOptions{})
	require.ErrorContains(t, err, "Runner.Executor")
	_, err = (&dag.Runner{Executor: executor, Limit: -1}).Run(t.Context(), graph, dag.RunOptions{})
	require.ErrorContains(t, err, "negative")
	_, err = (&dag.Runner{Executor: executor}).Run(t.Context(), nil, dag.RunOptions{})
	require.ErrorContains(t, err, "Compile")

	// Invalid options.
	selectedByName := dag.Selected{Key: "a", SelectionReason: dag.SelectedByName}
	selectedByFailure := dag.Selected{Key: "a", SelectionReason: dag.SelectedByFailure}
	for expectedMessage, options := range map[string]dag.RunOptions{
		"UTF-8":          {Parameters: map[string]string{"p": "\xff"}},
		"printed":        {ID: "a\n"},
		"Grace is -1ns":  {Grace: -1},
		"empty":          {Resume: new(dag.Run)},
		"no tasks":       {Selection: &dag.Selection{}},
		"selected twice": {Selection: &dag.Selection{Tasks: []dag.Selected{selectedByName, selectedByName}}},
		"cannot be":      {Selection: &dag.Selection{Tasks: []dag.Selected{selectedByFailure}}},
	} {
		_, err := (&dag.Runner{Executor: executor}).Run(t.Context(), graph, options)
		require.ErrorContains(t, err, expectedMessage)
	}
}

func TestRetry_UnlimitedRetriesHaveBackoffAndBoundedHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		graph := compileJob(t, dag.Job{Timeout: 1000 * time.Second, Tasks: []dag.Task{{Key: "a", MaxRetries: -1}}})
		runner := dag.Runner{Executor: newFailingExecutor(errBoom)}
		run, _ := runner.Run(t.Context(), graph, dag.RunOptions{})
		require.Equal(t, dag.TimedOut, run.State())
		require.InDelta(t, 1020, run.At(0).Attempts(), 5)
		require.Len(t, run.At(0).History(), 100)
		require.ErrorIs(t, run.At(0).Err(), errBoom)
	})
}

func TestRetry_ContinuousJobRetriesTasksWithoutMaxRetries(t *testing.T) {
	graph := compileJob(t, dag.Job{
		Continuous: &dag.Continuous{TaskRetryMode: dag.RetryOnFailure},
		Tasks: []dag.Task{
			{Key: "unset"},
			{Key: "one", MaxRetries: 1},
			{Key: "zero", Extra: dag.Extra{"max_retries": []byte("0")}},
		},
	})
	run, _ := simulateRun(t, graph, sim.Options{Executor: newFailingExecutor(errBoom)})
	assert.Equal(t, []int{4, 2, 1}, getAttemptCounts(run))
}
