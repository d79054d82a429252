package scheduler_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A serialStore serializes writes, as a database does, and calls beforeCommit
// at the start of each commit.
type serialStore struct {
	scheduler.Store
	writeSemaphore chan struct{}
	beforeCommit   func(context.Context, *scheduler.Batch) error
}

func (c *testCluster) useSerialStore(beforeCommit func(context.Context, *scheduler.Batch) error) {
	c.replicaStore = &serialStore{Store: c.store, writeSemaphore: make(chan struct{}, 1), beforeCommit: beforeCommit}
}

func (s *serialStore) writeExclusively(ctx context.Context, write func() error) error {
	select {
	case s.writeSemaphore <- struct{}{}:
		defer func() { <-s.writeSemaphore }()
		return write()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *serialStore) Lease(ctx context.Context, holder string, ttl time.Duration) (token int64, err error) {
	err = s.writeExclusively(ctx, func() (err error) {
		token, err = s.Store.Lease(ctx, holder, ttl)
		return err
	})
	return token, err
}

func (s *serialStore) Commit(ctx context.Context, batch *scheduler.Batch) error {
	return s.writeExclusively(ctx, func() error {
		if err := s.beforeCommit(ctx, batch); err != nil {
			return err
		}
		return s.Store.Commit(ctx, batch)
	})
}

// newNumberedJob returns a chain of taskCount tasks, with keys from formatKey.
func newNumberedJob(name string, taskCount int, formatKey func(taskIndex int) string) dag.Job {
	keys := make([]string, taskCount)
	for i := range keys {
		keys[i] = formatKey(i)
	}
	job := newChainJob(name, keys...)
	job.MaxConcurrentRuns = new(100)
	return job
}

func TestGroupCommit_SharesCommits(t *testing.T) {
	const taskCount = 100
	const commitLatency = time.Millisecond
	// The keys differ, and each task sleeps for about duration.
	newSleepKeys := func(duration time.Duration) func(int) string {
		return func(i int) string { return "sleep " + (duration + time.Duration(i)).String() }
	}
	for name, test := range map[string]struct {
		runCount  int
		formatKey func(int) string
	}{
		"by runs whose tasks take no time": {16, strconv.Itoa},
		"by runs of short tasks":           {16, newSleepKeys(commitLatency / 4)},
	} {
		t.Run(name, func(t *testing.T) {
			runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
				var commitCount atomic.Int64
				cluster.useSerialStore(func(context.Context, *scheduler.Batch) error {
					commitCount.Add(1)
					time.Sleep(commitLatency)
					return nil
				})
				cluster.putJobs(newNumberedJob("j", taskCount, test.formatKey))
				leader := cluster.startReplica()
				for range test.runCount {
					go func() {
						_, err := leader.RunNow(cluster.ctx, "j", scheduler.RunRequest{})
						assert.NoError(t, err)
					}()
				}
				advanceTime(time.Minute)
				assert.Len(t, cluster.attemptKeys.getItems(), test.runCount*taskCount)
				// Starting and ending add a few commits. Two alternating halves would need twice as many.
				assert.Less(t, commitCount.Load(), int64(taskCount+4*test.runCount))
			})
		})
	}

	t.Run("without waiting for slow tasks", func(t *testing.T) {
		runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
			cluster.useSerialStore(func(context.Context, *scheduler.Batch) error {
				time.Sleep(commitLatency)
				return nil
			})
			cluster.putJobs(newNumberedJob("fast", taskCount, strconv.Itoa))
			cluster.putJobs(newNumberedJob("slow", taskCount, newSleepKeys(5*commitLatency/2)))
			cluster.queueRun("slow")
			id := cluster.queueRun("fast")
			cluster.startReplica()
			run := cluster.waitForState(id, dag.Success)
			assert.Less(t, run.End.Sub(run.Start), (taskCount+10)*commitLatency)
		})
	})
}

// The context of the call has no deadline, and lease renewals are blocked behind it.
func TestStoreTimeout_ReplicaRecoversFromHungCall(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		var shouldHang atomic.Bool
		cluster.useSerialStore(func(ctx context.Context, _ *scheduler.Batch) error {
			if shouldHang.Swap(false) {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		cluster.putJobs(newChainJob("j", "x"))
		leader := cluster.startReplica()
		shouldHang.Store(true)
		hungResult := make(chan error, 1)
		go func() {
			_, err := leader.RunNow(cluster.ctx, "j", scheduler.RunRequest{})
			hungResult <- err
		}()
		advanceTime(time.Minute)
		assert.False(t, leader.IsLeader())
		advanceTime(90 * time.Second)
		require.True(t, leader.IsLeader())
		require.ErrorIs(t, <-hungResult, context.DeadlineExceeded)
		cluster.waitForState(cluster.queueRun("j"), dag.Success)
	})
}

func TestGroupCommit_PanicEndsTerm(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		var shouldPanic atomic.Bool
		cluster.useSerialStore(func(context.Context, *scheduler.Batch) error {
			if shouldPanic.Swap(false) {
				panic("boom")
			}
			return nil
		})
		cluster.putJobs(newChainJob("j", "sleep 1m", "next"))
		id := cluster.queueRun("j")
		cluster.startReplica()
		shouldPanic.Store(true)
		cluster.waitForState(id, dag.Success)
		assert.Equal(t, []string{"sleep 1m", "sleep 1m", "next"}, cluster.attemptKeys.getItems())
		require.ErrorContains(t, errors.Join(cluster.reportedErrors.getItems()...), "a commit panicked")
	})
}
