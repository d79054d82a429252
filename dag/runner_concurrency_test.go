package dag_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestRunner_BlockedTaskDoesNotDelayOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := dag.Runner{Executor: newSleepingExecutor(time.Second)}
		run, err := runner.Run(t.Context(), compileJob(t, generateJob("fan", 2000)), dag.RunOptions{})
		require.NoError(t, err)
		require.Equal(t, 3*time.Second, getDuration(run))
	})
}

func TestRunner_BlockedTasksAmongFastTasksDoNotDelayOthers(t *testing.T) {
	for _, blockingPeriod := range []int64{2, 20, 2000} {
		runSynctest(t, fmt.Sprint("one in ", blockingPeriod), func(t *testing.T) {
			job := dag.Job{Tasks: make([]dag.Task, 10_000)}
			for i := range job.Tasks {
				job.Tasks[i].Key = fmt.Sprint("t", i)
			}
			var callCount atomic.Int64
			runner := dag.Runner{Executor: executorFunc(func(context.Context, *dag.Attempt) error {
				if callCount.Add(1)%blockingPeriod == 0 {
					time.Sleep(time.Second)
				}
				return nil
			})}
			run, err := runner.Run(t.Context(), compileJob(t, job), dag.RunOptions{})
			require.NoError(t, err)
			assert.Equal(t, time.Second, getDuration(run))
		})
	}
}

func TestLimit_IsSharedByRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 3
		var activeCount atomic.Int32
		var hasReachedLimit atomic.Bool
		runner := &dag.Runner{Limit: limit, Executor: executorFunc(func(context.Context, *dag.Attempt) error {
			count := activeCount.Add(1)
			defer activeCount.Add(-1)
			assert.LessOrEqual(t, int(count), limit)
			if count == limit {
				hasReachedLimit.Store(true)
			}
			time.Sleep(time.Second)
			return nil
		})}
		graph := compileTasks(t, newTask("a"), newTask("b"), newTask("c"))
		startTime := time.Now()
		var runs sync.WaitGroup
		for range 4 {
			runs.Go(func() {
				_, err := runner.Run(t.Context(), graph, dag.RunOptions{})
				assert.NoError(t, err)
			})
		}
		runs.Wait()
		require.Equal(t, 4*time.Second, time.Since(startTime))
		require.True(t, hasReachedLimit.Load())
	})
}

// Rules 6.2 and 6.3: a task that waits for a retry holds no slot, and time in the queue does not count toward a timeout.
func TestLimit_WaitingUsesNoSlotOrTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := newMuxRunner(map[string]executorFunc{
			"a": newFailingExecutor(errBoom),
			"b": newSleepingExecutor(time.Minute),
			"c": newSleepingExecutor(time.Second),
		})
		runner.Limit = 1
		graph := compileTasks(t,
			dag.Task{Key: "a", MaxRetries: 1, MinRetryInterval: time.Hour},
			dag.Task{Key: "b"},
			dag.Task{Key: "c", Timeout: 2 * time.Second},
		)
		handle := startRun(t, runner, graph, dag.RunOptions{})
		require.Equal(t, map[string]string{"a": "WAITING_FOR_RETRY", "b": "RUNNING", "c": "QUEUED"}, getStatuses(handle.Snapshot()))
		run, _ := handle.Wait()
		require.Equal(t, "SUCCESS", getStatuses(run)["c"])
		require.Equal(t, time.Hour, getDuration(run))
	})
}

func TestLimit_ReleaseSlotUnblocksNestedRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runner *dag.Runner
		runner = newMuxRunner(map[string]executorFunc{"parent": func(ctx context.Context, attempt *dag.Attempt) error {
			attempt.ReleaseSlot()
			attempt.ReleaseSlot() // It is idempotent.
			_, err := runner.Run(ctx, compileTasks(t, newTask("child")), dag.RunOptions{})
			return err
		}})
		runner.Limit = 1
		_, err := runner.Run(t.Context(), compileTasks(t, newTask("parent")), dag.RunOptions{})
		require.NoError(t, err)
	})
}

func TestLimit_RunWaitingForSlotCanBeCanceled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := &dag.Runner{Limit: 1, Executor: blockingExecutor}
		graph := compileTasks(t, newTask("a"))
		holder := startRun(t, runner, graph, dag.RunOptions{})
		waiter := startRun(t, runner, graph, dag.RunOptions{})
		for _, handle := range []*dag.Handle{waiter, holder} {
			handle.Cancel()
			_, err := handle.Wait()
			require.ErrorIs(t, err, dag.ErrCanceled)
		}
		require.Equal(t, "SKIPPED/UPSTREAM_CANCELED", getStatuses(waiter.Snapshot())["a"])
	})
}
