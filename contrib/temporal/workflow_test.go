package temporal

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestTimeout_RetriesOrAbandonsAfterGracePeriod(t *testing.T) {
	env := newTestEnv(t)
	blocking := newBlockingExecutor()
	testEnded := make(chan struct{})
	defer close(testEnded)
	ignoreContext := dag.ExecutorFunc(func(context.Context, *dag.Attempt) error {
		<-testEnded
		return nil
	})
	env.startCustomWorker(Worker{
		Executor: dag.Mux{Default: blocking, ByKey: map[string]dag.Executor{"unresponsive": ignoreContext}},
	})
	// Each task has its own run and grace period, so that a slow server cannot exceed
	// the grace period of the task that does return.
	startTimedRun := func(key string, grace time.Duration) *Handle {
		task := dag.Task{Key: key, Timeout: 3 * time.Second, MaxRetries: 1, RetryOnTimeout: true}
		return env.startRun(compileTasks(t, task), dag.RunOptions{Grace: grace})
	}
	responsive := startTimedRun("block", time.Hour)
	unresponsive := startTimedRun("unresponsive", time.Second)

	run := env.waitForRun(responsive, dag.Failed)
	require.Equal(t, dag.ErrTimedOut, env.receiveFrom(blocking.stopCauses))
	require.Equal(t, dag.TimedOut, run.At(0).State())
	require.Equal(t, 2, run.At(0).Attempts())

	run = env.waitForRun(unresponsive, dag.Failed)
	require.ErrorIs(t, run.At(0).Err(), dag.ErrAbandoned)
	require.Equal(t, 1, run.At(0).Attempts())
}

func TestTimeout_ExcludesWaitForWorker(t *testing.T) {
	env := newTestEnv(t)
	env.activitySlotCount = 1
	executor := newBlockingExecutor()
	env.startWorker(executor.Execute)
	// This run occupies the only slot for longer than the timeouts of the next run.
	slotHolder := env.startRun(compileTasks(t, dag.Task{Key: "block", Timeout: 18 * time.Second}), dag.RunOptions{})
	env.receiveFrom(executor.started)

	forEach := newForEachTask("each", formatRange(12), 12)
	forEach.ForEach.Task.Timeout = 15 * time.Second
	child := compileTasks(t, dag.Task{Key: "inner", Timeout: 15 * time.Second})
	handle := env.startRun(compileTasks(t,
		forEach,
		dag.Task{Key: "canceled", Timeout: time.Hour},
		dag.Task{Key: "call", RunJob: &dag.RunJobTask{JobID: "7"}},
	), dag.RunOptions{Jobs: newJobLookup(child)})
	require.NoError(t, handle.CancelTask(env.ctx, "canceled"))
	snapshot, err := handle.Snapshot(env.ctx)
	require.NoError(t, err)
	require.Equal(t, dag.Queued, snapshot.At(0).Iterations()[0].State())

	env.waitForRun(slotHolder, dag.Failed)
	run := env.waitForRun(handle, dag.Failed)
	actualStates := []dag.State{run.At(0).State(), run.At(1).State(), run.At(2).State()}
	require.Equal(t, []dag.State{dag.Success, dag.Canceled, dag.Success}, actualStates)
	require.Equal(t, []int{12, 0}, []int{run.At(0).Attempts(), run.At(1).Attempts()})
	require.Greater(t, len(env.listExecutions(handle)), 1)
}

func TestContinueAsNew_DoesNotInterruptAttempts(t *testing.T) {
	env := newTestEnv(t)
	blocking := newBlockingExecutor()
	forEachEnded := make(chan struct{})
	var mu sync.Mutex // guards callCounts and eventCounts
	callCounts := map[string]int{}
	eventCounts := map[dag.EventKind]int{}
	env.startCustomWorker(Worker{
		Executor: dag.ExecutorFunc(func(ctx context.Context, attempt *dag.Attempt) error {
			mu.Lock()
			callCounts[attempt.IdempotencyKey()]++
			mu.Unlock()
			switch attempt.Key() {
			case "long":
				<-forEachEnded
			case "after":
				close(forEachEnded)
			}
			return blocking.Execute(ctx, attempt)
		}),
		Observer: func(event dag.Event) {
			mu.Lock()
			defer mu.Unlock()
			eventCounts[event.Kind]++
			if event.Task == "after" {
				panic("a panic in the observer must not affect the run")
			}
		},
	})
	handle := env.startRun(compileTasks(t,
		dag.Task{Key: "long"},
		dag.Task{Key: "block"},
		newForEachTask("each", formatRange(30), 1),
		dag.Task{Key: "after", DependsOn: dag.On("each")},
	), dag.RunOptions{})
	env.receiveFrom(blocking.started)
	env.receiveFrom(forEachEnded)
	require.Empty(t, blocking.stopCauses)
	require.NoError(t, handle.CancelTask(env.ctx, "block"), "a stop must reach the batch of an earlier execution")
	run := env.waitForRun(handle, dag.Failed)
	require.Equal(t, dag.Success, getTask(t, run, "long").State())
	require.EqualError(t, getTask(t, run, "block").Err(), "canceled")
	require.Greater(t, len(env.listExecutions(handle)), 5, "the test needs more executions than the limit on lost workers")
	require.Len(t, callCounts, 33)
	for _, callCount := range callCounts {
		require.Equal(t, 1, callCount)
	}
	require.Equal(t, 1, eventCounts[dag.EventRunStarted])
	require.GreaterOrEqual(t, eventCounts[dag.EventAttemptEnded], 33)
	require.Zero(t, eventCounts[dag.EventRunResumed]+eventCounts[dag.EventAttemptResumed])
}

func TestTerminate_RunWorkflowCancelsAttempts(t *testing.T) {
	env := newTestEnv(t)
	executor := newBlockingExecutor()
	env.startWorker(executor.Execute)
	handle := env.startRun(compileTasks(t, dag.Task{Key: "block"}), dag.RunOptions{})
	env.receiveFrom(executor.started)
	require.NoError(t, env.Client.TerminateWorkflow(env.ctx, handle.WorkflowID(), "", "test"))
	run, err := handle.Wait(env.ctx)
	require.Nil(t, run)
	require.ErrorContains(t, err, "terminated")
	require.True(t, dag.IsPermanent(err))
	require.Equal(t, dag.ErrCanceled, env.receiveFrom(executor.stopCauses))
}

func TestTerminate_BatchWorkflowCountsAsLostWorker(t *testing.T) {
	env := newTestEnv(t)
	executor := newBlockingExecutor()
	env.startWorker(executor.Execute)
	handle := env.startRun(compileTasks(t, dag.Task{Key: "block"}), dag.RunOptions{})
	env.receiveFrom(executor.started)
	require.NoError(t, env.Client.TerminateWorkflow(env.ctx, formatBatchWorkflowID(handle.WorkflowID(), 1), "", "test"))
	info := env.receiveFrom(executor.started).Info()
	require.True(t, info.Resumed)
	require.Equal(t, 1, info.Number)
}
