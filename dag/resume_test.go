package dag_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// compileChain returns the job a -> b.
func compileChain(t *testing.T) *dag.Graph {
	return compileTasks(t, newTask("a"), newTask("b", "a"))
}

func TestResume_KeepsIdempotencyKeyCheckpointAndAttemptCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var journal fakeJournal
		graph := compileChain(t)
		var calledTasks, idempotencyKeys []string
		executor := executorFunc(func(ctx context.Context, attempt *dag.Attempt) error {
			calledTasks = append(calledTasks, attempt.Key())
			if attempt.Key() == "a" {
				return attempt.SetValue("n", 1)
			}
			idempotencyKeys = append(idempotencyKeys, attempt.IdempotencyKey())
			if attempt.Info().Resumed {
				assert.Equal(t, "remote-7", string(attempt.Checkpoint()))
				return attempt.Value("a", "n", new(int))
			}
			assert.NoError(t, attempt.SaveCheckpoint([]byte("remote-7")))
			return blockingExecutor(ctx, attempt)
		})
		journal.runAndCrash(t, graph, executor)
		run, err := journal.startOrResume(t, graph, executor).Wait()
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "b"}, calledTasks)
		assert.Equal(t, idempotencyKeys[0], idempotencyKeys[1])
		assert.Equal(t, 1, run.At(1).Attempts())

		_, err = journal.startOrResume(t, graph, executor).Wait()
		require.NoError(t, err)
		assert.Len(t, calledTasks, 3, "resuming an ended run must not call the executor")
	})
}

func TestResume_KeepsValuesSetBeforeCheckpoint(t *testing.T) {
	graph := compileTasks(t,
		newTask("a"),
		dag.Task{Key: "b", DependsOn: dag.On("a"), Notebook: &dag.NotebookTask{Path: "{{tasks.a.values.id}}"}},
	)
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	runner := dag.Runner{Executor: executorFunc(func(ctx context.Context, attempt *dag.Attempt) error {
		if attempt.Key() == "b" || attempt.Checkpoint() != nil {
			return nil
		}
		assert.NoError(t, attempt.SetValue("id", 7))
		assert.NoError(t, attempt.SaveCheckpoint([]byte("submitted")))
		cancel(dag.ErrSuspended)
		return blockingExecutor(ctx, attempt)
	})}
	suspended, err := runner.Run(ctx, graph, dag.RunOptions{})
	require.ErrorIs(t, err, dag.ErrSuspended)
	_, err = runner.Run(t.Context(), graph, dag.RunOptions{Resume: suspended})
	assert.NoError(t, err)
}

func TestResume_FailsTaskAfterRepeatedCrashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var journal fakeJournal
		graph := compileChain(t)
		for range 5 {
			journal.runAndCrash(t, graph, blockingExecutor)
		}
		_, err := journal.startOrResume(t, graph, noopExecutor).Wait()
		require.ErrorContains(t, err, "a failed: its worker crashed or was lost 5 times")
	})
}

func TestResume_KeepsRetryAndTimeoutDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var journal fakeJournal
		graph := compileTasks(t,
			dag.Task{Key: "retried", MaxRetries: 1, MinRetryInterval: time.Hour},
			dag.Task{Key: "timed", Timeout: 40 * time.Minute},
		)
		executor := newMuxRunner(map[string]executorFunc{"retried": newFailingExecutor(errBoom), "timed": blockingExecutor}).Executor
		journal.runAndCrash(t, graph, executor)
		time.Sleep(30 * time.Minute)
		run, _ := journal.startOrResume(t, graph, executor).Wait()
		assert.Equal(t, time.Hour, run.At(0).End().Sub(run.Start()))
		assert.Equal(t, 40*time.Minute, run.At(1).End().Sub(run.Start()))
	})
}

// The executor is called with a context that is already done, so that it can stop its remote work.
func TestResume_StoppedRunCallsInterruptedAttemptOnce(t *testing.T) {
	for expectedCause, expectedState := range map[error]dag.State{dag.ErrCanceled: dag.Canceled, dag.ErrTimedOut: dag.TimedOut} {
		runSynctest(t, expectedCause.Error(), func(t *testing.T) {
			var journal fakeJournal
			graph := compileJob(t, dag.Job{Timeout: time.Hour, Tasks: compileChain(t).Job().Tasks})
			journal.runAndCrash(t, graph, blockingExecutor)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if expectedState == dag.Canceled {
				cancel()
			} else {
				time.Sleep(2 * time.Hour)
			}
			var causes []error
			runner := dag.Runner{Executor: executorFunc(func(ctx context.Context, _ *dag.Attempt) error {
				causes = append(causes, context.Cause(ctx))
				return ctx.Err()
			})}
			run, _ := runner.Run(ctx, graph, dag.RunOptions{Resume: journal.loadRun(t)})
			assert.Equal(t, []error{expectedCause}, causes)
			assert.Equal(t, expectedState, run.State())
		})
	}
}

func TestResume_KeepsTimeMonotonic(t *testing.T) {
	graph := compileTasks(t, newForEachTask("loop", "[1,2]", newTask("n")))
	script := sim.Script{"n[0]": {{Duration: time.Hour}}, "n[1]": {{Result: sim.Hang}}}
	interrupted, err := sim.Run(graph, sim.Options{Script: script})
	require.ErrorIs(t, err, sim.ErrNonTerminating)
	run, err := sim.Run(graph, sim.Options{Resume: interrupted})
	require.NoError(t, err)
	last := run.At(0).Iterations()[1]
	assert.GreaterOrEqual(t, last.End().Sub(last.Start()), time.Duration(0))
}

func TestSuspend_IsNeitherCrashNorCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var journal fakeJournal
		graph := compileChain(t)
		executor := executorFunc(func(ctx context.Context, _ *dag.Attempt) error {
			<-ctx.Done()
			assert.Equal(t, dag.ErrSuspended, context.Cause(ctx))
			return ctx.Err()
		})
		for range 10 {
			handle := journal.startOrResume(t, graph, executor)
			handle.Suspend()
			run, err := handle.Wait()
			require.Equal(t, dag.ErrSuspended, err)
			require.Equal(t, dag.Running, run.State())
		}
		_, err := journal.startOrResume(t, graph, noopExecutor).Wait()
		require.NoError(t, err)
	})
}

func TestSuspend_WaitsForGracePeriodAndKeepsSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		graph := compileTasks(t, newTask("unresponsive"), newTask("a"), newTask("b", "a"))
		runner := newMuxRunner(map[string]executorFunc{
			"unresponsive": newSleepingExecutor(time.Hour),
			"a":            newSleepingExecutor(time.Second),
		})
		handle, err := runner.Start(ctx, graph, dag.RunOptions{})
		require.NoError(t, err)
		synctest.Wait()
		suspendTime := time.Now()
		cancel(dag.ErrSuspended)
		run, err := handle.Wait()
		require.ErrorIs(t, err, dag.ErrSuspended)
		require.Equal(t, 30*time.Second, time.Since(suspendTime))
		require.Equal(t, map[string]string{"unresponsive": "QUEUED", "a": "SUCCESS", "b": "QUEUED"}, getStatuses(run))
		time.Sleep(time.Hour) // The unresponsive executor must return before the test ends.
	})
}

func TestMachine_RejectsInputFromLostWorker(t *testing.T) {
	for name, staleInput := range map[string]dag.Input{
		"finished": {Kind: dag.InputFinished, Result: dag.Result{Err: context.Canceled}},
		"lost":     {Kind: dag.InputLost},
	} {
		t.Run(name, func(t *testing.T) {
			machine, lostID := startFirstAttempt(t, compileTasks(t, newTask("a")))
			replacementID := machine.Step(dag.Input{Kind: dag.InputLost, Attempt: lostID}).Ready[0]
			machine.Step(dag.Input{Kind: dag.InputStarted, Attempt: replacementID})
			staleInput.Attempt = lostID
			output := machine.Step(staleInput)
			assert.ErrorIs(t, output.Refused, dag.ErrStale, "the task's state is %s", machine.Run().At(0).State())
		})
	}
}
