package dag_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// Rule 6.5.
func TestStop_EndsActiveTasksAndAllowsRepair(t *testing.T) {
	tests := []struct {
		name               string
		stopRun            func(*dag.Handle, context.CancelCauseFunc)
		expectedState      string
		expectedCause      error // of an attempt's context
		expectedContextErr error
		expectedRunErrs    []error
	}{
		{
			name:               "Handle.Cancel",
			stopRun:            func(handle *dag.Handle, _ context.CancelCauseFunc) { handle.Cancel() },
			expectedState:      "CANCELED",
			expectedCause:      dag.ErrCanceled,
			expectedContextErr: context.Canceled,
			expectedRunErrs:    []error{dag.ErrCanceled},
		},
		{
			name:               "context cancellation",
			stopRun:            func(_ *dag.Handle, cancel context.CancelCauseFunc) { cancel(errBoom) },
			expectedState:      "CANCELED",
			expectedCause:      dag.ErrCanceled,
			expectedContextErr: context.Canceled,
			expectedRunErrs:    []error{dag.ErrCanceled, errBoom, context.Canceled},
		},
		{
			name:               "job timeout",
			stopRun:            func(*dag.Handle, context.CancelCauseFunc) {},
			expectedState:      "TIMEDOUT",
			expectedCause:      dag.ErrTimedOut,
			expectedContextErr: context.DeadlineExceeded,
			expectedRunErrs:    []error{dag.ErrTimedOut},
		},
	}
	for _, test := range tests {
		runSynctest(t, test.name, func(t *testing.T) {
			graph := compileJob(t, dag.Job{Timeout: time.Minute, Tasks: []dag.Task{
				{Key: "done"},
				{Key: "busy", MaxRetries: 2, RetryOnTimeout: true},
				{Key: "waiting", MaxRetries: 1, MinRetryInterval: time.Hour},
				newRunIfTask("cleanup", runif.AllDone, "busy"),
				{Key: "off", DependsOn: dag.On("busy"), Disabled: true},
				newForEachTask("each", "[1,2]", newTask("item")),
			}})
			waitForStop := func(ctx context.Context, _ *dag.Attempt) error {
				derived, cancel := context.WithCancel(ctx)
				defer cancel()
				<-derived.Done()
				assert.Equal(t, test.expectedCause, context.Cause(derived))
				assert.Equal(t, test.expectedContextErr, ctx.Err())
				return nil
			}
			runner := newMuxRunner(map[string]executorFunc{
				"busy":    waitForStop,
				"item":    waitForStop,
				"waiting": newFailingExecutor(errors.New("unavailable")),
			})
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			handle, err := runner.Start(ctx, graph, dag.RunOptions{})
			require.NoError(t, err)
			synctest.Wait()

			test.stopRun(handle, cancel)
			run, err := handle.Wait()
			for _, expected := range test.expectedRunErrs {
				require.ErrorIs(t, err, expected)
			}
			require.EqualValues(t, test.expectedState, run.State())
			require.Equal(t, map[string]string{
				"done":    "SUCCESS",
				"busy":    test.expectedState,
				"waiting": test.expectedState,
				"each":    test.expectedState,
				"cleanup": "SKIPPED/UPSTREAM_CANCELED",
				"off":     "DISABLED/EXPLICIT",
			}, getStatuses(run))
			assert.Equal(t, 1, getTask(t, run, "busy").Attempts())
			assert.Equal(t, "cleanup was skipped: the run was stopped before it started", getTask(t, run, "cleanup").Explain().Text)
			secondIteration := getTask(t, run, "each").Iterations()[1]
			assert.Equal(t, "item[1] was skipped: its loop was stopped before it started", secondIteration.Explain().Text)

			selection := selectRepair(t, graph, run, repair.Request{AllFailed: true})
			runner = &dag.Runner{Executor: newSleepingExecutor(20 * time.Second)}
			run, err = runner.Run(t.Context(), graph, dag.RunOptions{Selection: selection})
			require.NoError(t, err, "rule 10.5: a repair clears the stop and restarts the timeout")
			assert.EqualValues(t, test.expectedState, run.History()[0].State)
		})
	}
}

func TestStop_NoAttemptStartsAfterContextIsDone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	runner := &dag.Runner{Executor: executorFunc(func(context.Context, *dag.Attempt) error {
		cancel()
		return nil
	})}
	graph := compileJob(t, generateJob("chain", 2))
	// The first run cancels ctx in its first attempt. The second run starts with ctx already canceled.
	for _, expectedAttemptCounts := range [][]int{{1, 0}, {0, 0}} {
		run, err := runner.Run(ctx, graph, dag.RunOptions{})
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, expectedAttemptCounts, getAttemptCounts(run))
	}
}

func TestCancelTask_BlockedTaskPreservesDependencyOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		graph := compileTasks(t, newTask("a"), newTask("b", "a"), newRunIfTask("c", runif.AtLeastOneFailed, "b"))
		runner := newMuxRunner(map[string]executorFunc{"a": newSleepingExecutor(time.Minute)})
		handle := startRun(t, runner, graph, dag.RunOptions{})
		require.NoError(t, handle.CancelTask("b"))
		require.ErrorIs(t, handle.CancelTask("b"), dag.ErrStale)
		require.ErrorIs(t, handle.CancelTask("x"), dag.ErrUnknownTask)
		run, _ := handle.Wait()
		require.Equal(t, map[string]string{"a": "SUCCESS", "b": "CANCELED", "c": "SUCCESS"}, getStatuses(run))
		require.Equal(t, run.At(0).End(), run.At(2).Start())
		require.ErrorIs(t, handle.CancelTask("a"), dag.ErrStale)
	})
}

func TestTimeout_RetryWaitsForPreviousAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := &dag.Runner{Executor: executorFunc(func(ctx context.Context, _ *dag.Attempt) error {
			deadline, _ := ctx.Deadline()
			assert.Equal(t, time.Second, time.Until(deadline))
			time.Sleep(10 * time.Second)
			return errors.New("still flushing")
		})}
		graph := compileTasks(t, dag.Task{Key: "a", Timeout: time.Second, RetryOnTimeout: true, MaxRetries: 1})
		run, _ := runner.Run(t.Context(), graph, dag.RunOptions{})
		require.Equal(t, 20*time.Second, getDuration(run))
		require.Equal(t, "a timed out after 2 attempts: still flushing", run.At(0).Explain().Text)
	})
}

func TestTimeout_OfLoopCoversAllIterations(t *testing.T) {
	loop := newForEachTask("each", "[1,2,3]", dag.Task{Key: "item", MaxRetries: 3, RetryOnTimeout: true})
	loop.Timeout = 15 * time.Second
	run, _ := simulateRun(t, compileTasks(t, loop), sim.Options{Script: sim.Script{"item": {{Duration: 10 * time.Second}}}})
	var statuses []string
	for _, iteration := range run.At(0).Iterations() {
		statuses = append(statuses, formatStatus(iteration))
	}
	assert.Equal(t, []string{"SUCCESS", "TIMEDOUT", "SKIPPED/UPSTREAM_CANCELED"}, statuses)
	assert.Equal(t, dag.TimedOut, run.At(0).State())
	assert.Equal(t, 15*time.Second, getDuration(run))
}
