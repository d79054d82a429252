package scheduler_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// Rule 12.1.
func TestQueue_AppliesLimitAndExpiry(t *testing.T) {
	runWithCluster(t, scheduler.Config{PollInterval: time.Minute, LeaseTTL: time.Hour}, func(t *testing.T, cluster *testCluster) {
		limitTwo := newChainJob("two", "sleep 30h")
		limitTwo.MaxConcurrentRuns = new(2)
		queueDisabled := newChainJob("off", "sleep 30h")
		queueDisabled.Queue = &dag.Queue{Enabled: new(false)}
		limitZero := newChainJob("none", "x")
		limitZero.MaxConcurrentRuns = new(0)
		cluster.putJobs(limitTwo, queueDisabled, limitZero)
		cluster.startReplica()
		for range 5 {
			cluster.queueRun("two")
		}
		cluster.queueRun("off")
		skipped := cluster.queueRun("off")
		cluster.queueRun("none")
		advanceTime(time.Hour)
		assert.Equal(t, "RUNNING RUNNING QUEUED QUEUED QUEUED", cluster.formatRunStates("two"))
		assert.Equal(t, "RUNNING SKIPPED", cluster.formatRunStates("off"))
		assert.Equal(t, "QUEUED", cluster.formatRunStates("none"))
		run, err := cluster.Wait(cluster.ctx, skipped)
		require.ErrorContains(t, err, "max_concurrent_runs of 1, and queue.enabled is false")
		assert.Equal(t, scheduler.MaximumConcurrentRunsReached, run.Reason)

		limitZero.MaxConcurrentRuns = new(1)
		cluster.putJobs(limitZero)
		advanceTime(47*time.Hour - time.Second)
		assert.Equal(t, "SUCCESS", cluster.formatRunStates("none"))
		assert.Equal(t, "SUCCESS SUCCESS RUNNING RUNNING QUEUED", cluster.formatRunStates("two"))
		advanceTime(time.Second)
		assert.Equal(t, "SUCCESS SUCCESS RUNNING RUNNING SKIPPED", cluster.formatRunStates("two"))
	})
}

// Rule 12.2.
func TestRunNow_IsIdempotentAndValidatesRequest(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newChainJob("j", "a", "fail", "c"))
		req := scheduler.RunRequest{IdempotencyToken: "t", Only: []string{"fail+"}, Parameters: map[string]string{"fixed": "yes"}}
		var ids syncList[string]
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				info, err := cluster.RunNow(cluster.ctx, "j", req)
				ids.appendItem(info.ID)
				assert.NoError(t, err)
			})
		}
		wg.Wait()
		cluster.putJobs(newChainJob("j", "other"))
		repeated, err := cluster.RunNow(cluster.ctx, "j", req)
		require.NoError(t, err)
		for _, id := range ids.getItems() {
			assert.Equal(t, repeated.ID, id)
		}

		cluster.startReplica()
		run := cluster.waitForState(repeated.ID, dag.Success)
		assert.Equal(t, "DISABLED SUCCESS SUCCESS", formatTaskStates(run), "the run keeps its settings")
		assert.Equal(t, "SUCCESS", cluster.formatRunStates("j"))

		for _, req := range []scheduler.RunRequest{
			{Only: []string{"a"}},
			{Only: []string{}},
			{Parameters: map[string]string{"p": "\xff"}},
		} {
			_, err = cluster.RunNow(cluster.ctx, "j", req)
			require.ErrorIs(t, err, scheduler.ErrInvalid)
		}
	})
}

func TestRun_FailsWithoutExecutorForTask(t *testing.T) {
	runWithCluster(t, scheduler.Config{Executor: dag.Mux{}}, func(t *testing.T, cluster *testCluster) {
		job := newChainJob("j", "x")
		job.Schedule = &dag.Schedule{Cron: "0 1 * * * ?"}
		cluster.putJobs(job)
		_, err := cluster.RunNow(cluster.ctx, "j", scheduler.RunRequest{})
		require.ErrorIs(t, err, dag.ErrNoExecutor)
		cluster.startReplica()
		advanceTime(2 * time.Minute)
		assert.Equal(t, "FAILED", cluster.formatRunStates("j"))
		assert.ErrorContains(t, cluster.events.getItems()[0].Err, "no executor")
	})
}

func TestRepair_IsQueuedAndCanBeCanceled(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newChainJob("j", "sleep 1m", "fail", "c"))
		cluster.startReplica()
		id := cluster.queueRun("j")
		request := repair.Request{AllFailed: true, Parameters: map[string]string{"fixed": "yes"}}
		_, err := cluster.Repair(cluster.ctx, id, request)
		require.ErrorIs(t, err, dag.ErrNotEnded)
		cluster.waitForState(id, dag.Failed)

		// The repair is queued behind another run, and canceling it there keeps the record.
		cluster.queueRun("j")
		_, err = cluster.Repair(cluster.ctx, id, request)
		require.NoError(t, err)
		advanceTime(5 * time.Second)
		assert.Equal(t, "QUEUED RUNNING", cluster.formatRunStates("j"))
		require.NoError(t, cluster.CancelRun(cluster.ctx, id))
		run := cluster.waitForState(id, dag.Canceled)
		assert.Equal(t, "SUCCESS FAILED SKIPPED", formatTaskStates(run))
		require.ErrorIs(t, run.Err(), dag.ErrCanceled)

		_, err = cluster.Repair(cluster.ctx, id, request)
		require.NoError(t, err)
		run = cluster.waitForState(id, dag.Success)
		assert.Equal(t, []int{1, 1}, []int{run.Repair, run.Record.Repairs()})
		assert.Equal(t, []string{"sleep 1m", "fail", "sleep 1m", "fail", "fail", "c"}, cluster.attemptKeys.getItems())
		_, err = cluster.Repair(cluster.ctx, id, request)
		require.ErrorIs(t, err, repair.ErrEmptySelection)
	})
}

func TestRepair_ImmediatelyAfterWait(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newChainJob("j", "fail"))
		leader := cluster.startReplica()
		start := time.Now()
		info, err := leader.RunNow(cluster.ctx, "j", scheduler.RunRequest{})
		for repairCount := range 40 {
			require.NoError(t, err)
			run, runErr := leader.Wait(cluster.ctx, info.ID)
			require.ErrorContains(t, runErr, "boom")
			require.Equal(t, repairCount, run.Record.Repairs())
			_, err = leader.Repair(cluster.ctx, info.ID, repair.Request{AllFailed: true})
		}
		assert.Zero(t, time.Since(start), "calls on the leader do not wait for a poll")
	})
}

func TestBackfill_QueuesOneRunPerInterval(t *testing.T) {
	var days syncList[string]
	executor := dag.ExecutorFunc(func(_ context.Context, attempt *dag.Attempt) error {
		days.appendItem(attempt.Info().Parameters["at"])
		time.Sleep(30 * time.Hour)
		return nil
	})
	config := scheduler.Config{Executor: executor, PollInterval: time.Hour, LeaseTTL: 9 * time.Hour}
	runWithCluster(t, config, func(t *testing.T, cluster *testCluster) {
		job := newChainJob("j", "x")
		job.Parameters = []dag.Parameter{{Name: "at", Default: "{{backfill.day}} {{job.trigger.time.hour}}"}}
		job.Schedule = &dag.Schedule{Cron: "0 0 12 * * ?", TimeZone: "Europe/Berlin", PauseStatus: dag.Paused}
		job.Queue = &dag.Queue{Enabled: new(false)}
		cluster.putJobs(job)
		cluster.startReplica()
		from := time.Date(1999, 3, 26, 11, 0, 0, 0, time.UTC)
		req := scheduler.BackfillRequest{From: from, To: from.Add(95 * time.Hour), IdempotencyToken: "t"}
		for range 2 {
			runs, err := cluster.Backfill(cluster.ctx, "j", req)
			require.NoError(t, err)
			require.Len(t, runs, 4)
		}
		advanceTime(200 * time.Hour)
		assert.Equal(t, []string{"26 11", "27 11", "28 10", "29 10"}, days.getItems())

		req.Every = time.Nanosecond
		_, err := cluster.Backfill(cluster.ctx, "j", req)
		require.ErrorContains(t, err, "more than 1000")
		_, err = cluster.Backfill(cluster.ctx, "j", scheduler.BackfillRequest{From: from, To: from})
		require.ErrorIs(t, err, scheduler.ErrInvalid)
	})
}

func TestBackfill_RejectsInvalidRange(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newChainJob("j", "x"))
		from := time.Now()
		to := from.Add(time.Hour)
		for expected, req := range map[string]scheduler.BackfillRequest{
			"From must be set":                              {To: to, Every: time.Hour},
			"must be before To":                             {From: to, To: from, Every: time.Hour},
			"Every is -1h0m0s, must not be negative":        {From: from, To: to, Every: -time.Hour},
			"must be positive for a job without a schedule": {From: from, To: to},
		} {
			_, err := cluster.Backfill(cluster.ctx, "j", req)
			require.ErrorIs(t, err, scheduler.ErrInvalid)
			require.ErrorContains(t, err, expected)
		}
	})
}
