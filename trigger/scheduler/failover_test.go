package scheduler_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestShutdown_DrainsThenSuspendsRuns(t *testing.T) {
	runWithCluster(t, scheduler.Config{Drain: time.Minute}, func(t *testing.T, cluster *testCluster) {
		top := newParentJob("top", "leaf")
		top.Tasks = append(top.Tasks, dag.Task{Key: "sleep 20s"})
		top.Tasks[0].DependsOn = dag.On("sleep 20s")
		cluster.putJobs(newChainJob("short", "sleep 30s"), newChainJob("long", "a", "sleep 1h", "b"), top, newChainJob("leaf", "x"))
		first := cluster.startReplica()
		second := cluster.startReplica()
		cluster.queueRun("short")
		cluster.queueRun("short")
		cluster.queueRun("top")
		long := cluster.queueRun("long")
		advanceTime(5 * time.Second)
		assert.Equal(t, []bool{true, false}, []bool{first.IsLeader(), second.IsLeader()})
		require.ErrorContains(t, first.Run(cluster.ctx), "already running")
		require.NoError(t, second.shutDown())

		start := time.Now()
		require.NoError(t, first.shutDown())
		assert.Equal(t, time.Minute, time.Since(start))
		assert.Equal(t, "SUCCESS QUEUED", cluster.formatRunStates("short"))
		assert.Equal(t, "SUCCESS", cluster.formatRunStates("top"), "its child is admitted during the drain")
		assert.Equal(t, "RUNNING", cluster.formatRunStates("long"))

		assert.True(t, cluster.startReplica().IsLeader(), "the lease was released")
		assert.Equal(t, 1, cluster.waitForState(long, dag.Success).Record.At(1).Attempts())
		expectedKeys := []string{"sleep 30s", "sleep 30s", "sleep 20s", "x", "a", "sleep 1h", "sleep 1h", "b"}
		assert.ElementsMatch(t, expectedKeys, cluster.attemptKeys.getItems())
		assert.Empty(t, cluster.reportedErrors.getItems())
	})
}

func TestFailover_DisconnectedLeaderStopsBeforeSuccessorStarts(t *testing.T) {
	var inFlightCount, startCount atomic.Int32
	executor := dag.ExecutorFunc(func(ctx context.Context, _ *dag.Attempt) error {
		defer inFlightCount.Add(-1)
		assert.EqualValues(t, 1, inFlightCount.Add(1))
		startCount.Add(1)
		<-ctx.Done()
		return ctx.Err()
	})
	runWithCluster(t, scheduler.Config{Executor: executor}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newChainJob("j", "x"))
		first := cluster.startReplica()
		second := cluster.startReplica()
		id := cluster.queueRun("j")
		advanceTime(time.Minute)

		first.connection.failAllCalls()
		advanceTime(5 * time.Second)
		first.connection.setFaultInjector(nil)
		advanceTime(time.Minute)
		assert.True(t, first.IsLeader(), "a short outage is tolerated")

		first.connection.failAllCalls()
		advanceTime(16 * time.Second)
		assert.Equal(t, []bool{false, true}, []bool{first.IsLeader(), second.IsLeader()})
		first.connection.setFaultInjector(nil)
		require.NoError(t, first.CancelRun(cluster.ctx, id))
		cluster.waitForState(id, dag.Canceled)
		assert.EqualValues(t, 2, startCount.Load())
	})
}

// A leader whose process was paused learns that it is deposed only when the Store
// rejects its fencing token.
func TestFailover_DeposedLeaderIsFenced(t *testing.T) {
	runWithCluster(t, scheduler.Config{LeaseTTL: time.Hour}, func(t *testing.T, cluster *testCluster) {
		job := newChainJob("j", "sleep 1m", "next")
		job.Schedule = &dag.Schedule{Cron: "0 * * * * ?"}
		cluster.putJobs(job)
		spy := &holderSpy{Store: cluster.store}
		cluster.config.Store = spy
		s, err := scheduler.New(cluster.config)
		require.NoError(t, err)
		ctx, stop := context.WithCancel(cluster.ctx)
		go func() { _ = s.Run(ctx) }()
		advanceTime(90 * time.Second)

		_, err = cluster.store.Lease(cluster.ctx, spy.holders.getItems()[0], 0)
		require.NoError(t, err)
		_, err = cluster.store.Lease(cluster.ctx, "successor", time.Hour)
		require.NoError(t, err)
		advanceTime(5 * time.Minute)
		assert.False(t, s.IsLeader())
		assert.Equal(t, "RUNNING", cluster.formatRunStates("j"))
		assert.Equal(t, []string{"sleep 1m"}, cluster.attemptKeys.getItems())
		require.ErrorIs(t, errors.Join(cluster.reportedErrors.getItems()...), scheduler.ErrLeaseLost)
		stop()
	})
}

type holderSpy struct {
	scheduler.Store
	holders syncList[string]
}

func (s *holderSpy) Lease(ctx context.Context, holder string, ttl time.Duration) (int64, error) {
	s.holders.appendItem(holder)
	return s.Store.Lease(ctx, holder, ttl)
}

func TestFailover_CancellationSurvivesCrash(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newParentJob("top", "leaf"), newChainJob("leaf", "sleep 1h"))
		leader := cluster.startReplica()
		active := cluster.queueRun("top")
		advanceTime(time.Minute)
		queued := cluster.queueRun("leaf")
		leader.connection.setFaultInjector(func(method string) (bool, bool) { return method == "Commit", false })
		require.NoError(t, cluster.CancelRun(cluster.ctx, queued))
		require.NoError(t, cluster.CancelRun(cluster.ctx, active))
		advanceTime(2 * time.Second)
		leader.simulateCrash()
		cluster.startReplica()
		cluster.waitForState(active, dag.Canceled)
		assert.Nil(t, cluster.waitForState(queued, dag.Canceled).Record)
		assert.Equal(t, "CANCELED CANCELED", cluster.formatRunStates("leaf"))
	})
}

// The leader crashes at each of its commits: once before the commit is applied, and
// once after. The last scenario has no crash, since the leader has no more commits.
func TestFailover_CrashAtEveryCommit(t *testing.T) {
	hasCrashed := true
	for scenarioIndex := 0; hasCrashed; scenarioIndex++ {
		crashCommitIndex := scenarioIndex / 2
		isCommitApplied := scenarioIndex%2 == 1
		runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
			job := newChainJob("top", "a", "call", "b")
			job.Tasks[1].RunJob = &dag.RunJobTask{JobID: "leaf"}
			job.Schedule = &dag.Schedule{Cron: "0 1 0 * * ?"}
			cluster.putJobs(job, newChainJob("leaf", "x"))
			leader := cluster.startReplica()
			commitCount := 0
			isDisconnected := false
			leader.connection.setFaultInjector(func(method string) (bool, bool) {
				if method != "Commit" || isDisconnected {
					return isDisconnected, false
				}
				isDisconnected = commitCount == crashCommitIndex
				commitCount++
				return isDisconnected, isCommitApplied
			})
			cluster.startReplica()
			advanceTime(5 * time.Minute)
			hasCrashed = !leader.IsLeader()
			assert.Equal(t, "SUCCESS SUCCESS", cluster.formatRunStates(""), scenarioIndex)
			assert.Equal(t, []string{"a", "x", "b"}, slices.Compact(cluster.attemptKeys.getItems()), scenarioIndex)
			assert.LessOrEqual(t, len(cluster.attemptKeys.getItems()), 4, "only the attempt in flight is restarted")
			assert.True(t, hasCrashed || scenarioIndex > 8)
		})
	}
}
