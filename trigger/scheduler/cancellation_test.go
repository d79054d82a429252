package scheduler_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestCancel_QueuedRunActiveRunAndTask(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		job := newChainJob("j", "first", "sleep 1h", "handler")
		job.Tasks[2].RunIf = "AT_LEAST_ONE_FAILED"
		cluster.putJobs(job)
		cluster.startReplica()
		first := cluster.queueRun("j")
		second := cluster.queueRun("j")
		third := cluster.queueRun("j")
		advanceTime(time.Minute)
		require.NoError(t, cluster.CancelRun(cluster.ctx, third))
		assert.Nil(t, cluster.waitForState(third, dag.Canceled).Record)

		require.ErrorIs(t, cluster.CancelTask(cluster.ctx, first, "nope"), dag.ErrUnknownTask)
		require.ErrorIs(t, cluster.CancelTask(cluster.ctx, first, ""), dag.ErrUnknownTask)
		require.ErrorIs(t, cluster.CancelTask(cluster.ctx, first, "first"), dag.ErrStale)
		require.NoError(t, cluster.CancelTask(cluster.ctx, first, "sleep 1h"))
		assert.Equal(t, "SUCCESS CANCELED SUCCESS", formatTaskStates(cluster.waitForState(first, dag.SuccessWithFailures)))

		require.NoError(t, cluster.CancelRun(cluster.ctx, second))
		assert.Equal(t, "SUCCESS CANCELED SKIPPED", formatTaskStates(cluster.waitForState(second, dag.Canceled)))
		require.ErrorIs(t, cluster.CancelRun(cluster.ctx, second), dag.ErrStale)

		requests, err := cluster.store.Requests(cluster.ctx)
		require.NoError(t, err)
		assert.Empty(t, requests)
	})
}

func TestCancelTask_InQueuedRunPreventsAttempt(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		job := dag.Job{Name: "j", MaxConcurrentRuns: new(0), Tasks: []dag.Task{{Key: "a"}, {Key: "b"}}}
		cluster.putJobs(job)
		cluster.startReplica()
		var ids []string
		for range 100 {
			id := cluster.queueRun("j")
			require.NoError(t, cluster.CancelTask(cluster.ctx, id, "a"))
			ids = append(ids, id)
		}
		job.MaxConcurrentRuns = new(10)
		cluster.putJobs(job)
		advanceTime(time.Minute)
		assert.NotContains(t, cluster.attemptKeys.getItems(), "a")
		for _, id := range ids {
			run, err := cluster.GetRun(cluster.ctx, id)
			require.NoError(t, err)
			require.Equal(t, "CANCELED SUCCESS", formatTaskStates(run))
		}
	})
}

// An attempt that was in flight is resumed with a canceled context, so that it can clean up.
func TestCancelRun_WithoutLeaderStartsNoNewWork(t *testing.T) {
	var startedCount, canceledCount atomic.Int64
	executor := dag.ExecutorFunc(func(ctx context.Context, _ *dag.Attempt) error {
		if ctx.Err() == nil {
			startedCount.Add(1)
		} else {
			canceledCount.Add(1)
		}
		<-ctx.Done()
		return ctx.Err()
	})
	runWithCluster(t, scheduler.Config{Executor: executor}, func(t *testing.T, cluster *testCluster) {
		const runCount = 100
		job := newChainJob("j", "x")
		job.MaxConcurrentRuns = new(runCount)
		cluster.putJobs(job)
		for range runCount {
			cluster.queueRun("j")
		}
		require.NoError(t, cluster.startReplica().shutDown())
		for _, run := range cluster.getHistory("j") {
			require.NoError(t, cluster.CancelRun(cluster.ctx, run.ID))
		}
		cluster.startReplica()
		for _, run := range cluster.getHistory("j") {
			cluster.waitForState(run.ID, dag.Canceled)
		}
		assert.EqualValues(t, runCount, startedCount.Load())
		assert.EqualValues(t, runCount, canceledCount.Load())
	})
}
