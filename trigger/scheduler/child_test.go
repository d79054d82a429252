package scheduler_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func newParentJob(name string, child dag.JobID) dag.Job {
	task := dag.Task{Key: "call", RunJob: &dag.RunJobTask{JobID: child}}
	return dag.Job{Name: name, MaxConcurrentRuns: new(9), Tasks: []dag.Task{task}}
}

// newDelayedParentJob returns a job that runs the task firstKey, and then the job child.
func newDelayedParentJob(name, firstKey string, child dag.JobID) dag.Job {
	job := newChainJob(name, firstKey, "call")
	job.Tasks[1].RunJob = &dag.RunJobTask{JobID: child}
	return job
}

// Rule 12.3.
func TestChildRun_ReleasesSlotOfParent(t *testing.T) {
	runWithCluster(t, scheduler.Config{Limit: 1}, func(t *testing.T, cluster *testCluster) {
		leaf := newChainJob("leaf", "sleep 1m", "fail")
		leaf.MaxConcurrentRuns = new(9)
		cluster.putJobs(newParentJob("top", "middle"), newParentJob("middle", "leaf"), leaf)
		cluster.startReplica()
		start := time.Now()
		failingID := cluster.queueRun("top")
		succeeding, err := cluster.RunNow(cluster.ctx, "top", scheduler.RunRequest{Parameters: map[string]string{"fixed": "yes"}})
		require.NoError(t, err)

		require.ErrorContains(t, cluster.waitForState(failingID, dag.Failed).Err(), "boom")
		run := cluster.waitForState(succeeding.ID, dag.Success)
		assert.InDelta(t, 120, time.Since(start).Seconds(), 3, "the two sleeps do not overlap")

		var id string
		for _, child := range cluster.getHistory("middle") {
			if child.ParentRunID == succeeding.ID {
				id = child.ID
				assert.Equal(t, dag.TriggerRunJobTask, child.Trigger)
			}
		}
		assert.JSONEq(t, `"`+id+`"`, string(run.Record.At(0).Values()["run_id"]))
		for _, event := range cluster.events.getItems() {
			assert.Equal(t, event.JobID == "top", event.ParentRunID == "")
		}
	})
}

func TestChildRun_IsCanceledWithParent(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newParentJob("top", "leaf"), newChainJob("leaf", "sleep 1h"))
		cluster.startReplica()
		var ids []string
		for range 3 {
			ids = append(ids, cluster.queueRun("top"))
			advanceTime(time.Minute)
		}
		require.NoError(t, cluster.CancelRun(cluster.ctx, cluster.getHistory("leaf")[2].ID))
		assert.Equal(t, "FAILED", formatTaskStates(cluster.waitForState(ids[2], dag.Failed)))
		for _, id := range []string{ids[1], ids[0]} {
			require.NoError(t, cluster.CancelRun(cluster.ctx, id))
			cluster.waitForState(id, dag.Canceled)
		}
		assert.Equal(t, "CANCELED CANCELED CANCELED", cluster.formatRunStates("leaf"))
	})
}

func TestChildRun_IsReusedAfterCrash(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newParentJob("top", "leaf"), newChainJob("leaf", "a", "sleep 1h"))
		leader := cluster.startReplica()
		id := cluster.queueRun("top")
		advanceTime(time.Minute)
		leader.simulateCrash()
		cluster.startReplica()
		cluster.waitForState(id, dag.Success)
		assert.Equal(t, "SUCCESS", cluster.formatRunStates("leaf"))
		assert.Equal(t, []string{"a", "sleep 1h", "sleep 1h"}, cluster.attemptKeys.getItems())
	})
}

func TestChildRun_UnknownJobGoesToExecutor(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newParentJob("top", "elsewhere"))
		cluster.startReplica()
		cluster.waitForState(cluster.queueRun("top"), dag.Success)
		assert.Equal(t, []string{"call"}, cluster.attemptKeys.getItems())
	})
}

func TestChildRun_RejectsCycle(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		scheduled := newParentJob("a", "b")
		scheduled.Schedule = &dag.Schedule{Cron: "0 1 0 * * ?"}
		cluster.putJobs(scheduled, newParentJob("b", "a"), newParentJob("c", "{{job.name}}"))
		cluster.startReplica()
		_, err := cluster.RunNow(cluster.ctx, "a", scheduler.RunRequest{})
		require.ErrorContains(t, err, "cycle")
		require.ErrorContains(t, cluster.waitForState(cluster.queueRun("c"), dag.Failed).Err(), "cycle")
		advanceTime(time.Minute)
		assert.Contains(t, cluster.getHistory("a")[0].Message, "cycle")
		assert.Empty(t, cluster.getHistory("b"))
	})
}

func TestChildRun_ManyWithShortHistory(t *testing.T) {
	runWithCluster(t, scheduler.Config{Limit: 2}, func(t *testing.T, cluster *testCluster) {
		cluster.store.History = 1
		leaf := newChainJob("leaf", "x")
		leaf.MaxConcurrentRuns = new(50)
		cluster.putJobs(leaf, dag.Job{Name: "top", Tasks: []dag.Task{{Key: "each", ForEach: &dag.ForEachTask{
			Inputs: "[" + strings.Repeat("0,", 299) + "0]", Concurrency: 300, Task: newParentJob("", "leaf").Tasks[0],
		}}}})
		cluster.startReplica()
		cluster.waitForState(cluster.queueRun("top"), dag.Success)
		assert.Len(t, cluster.attemptKeys.getItems(), 300)
	})
}

// The only slot of each job is held by a run whose child needs the other job's slot.
func TestChildRun_DetectsDeadlock(t *testing.T) {
	newCallerJob := func(name, callee string) dag.Job {
		job := newDelayedParentJob(name, "sleep 1m", dag.JobID("{{job.parameters."+name+"_calls}}"))
		job.Parameters = []dag.Parameter{{Name: name + "_calls", Default: callee}}
		return job
	}
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newCallerJob("a", "b"), newCallerJob("b", "a"))
		cluster.startReplica()
		start := time.Now()
		for _, id := range []string{cluster.queueRun("a"), cluster.queueRun("b")} {
			require.ErrorContains(t, cluster.waitForState(id, dag.Failed).Err(), "cycle")
		}
		assert.Less(t, time.Since(start), time.Hour)
	})
}

// A run of b waits for a slot of job a, whose second slot will become free.
func TestChildRun_FiniteWaitIsNotDeadlock(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(_ *testing.T, cluster *testCluster) {
		withChild := newDelayedParentJob("a", "sleep 1m", "b")
		withChild.MaxConcurrentRuns = new(2)
		withoutChild := newChainJob("a", "sleep 1h")
		withoutChild.MaxConcurrentRuns = new(2)
		cluster.putJobs(withChild, newChainJob("b", "x"))
		cluster.startReplica()
		first := cluster.queueRun("a")
		advanceTime(2 * time.Second)
		cluster.putJobs(withoutChild, newDelayedParentJob("b", "sleep 2m", "a"))
		second := cluster.queueRun("a")
		third := cluster.queueRun("b")
		advanceTime(2 * time.Second)
		cluster.putJobs(newChainJob("b", "x"))
		for _, id := range []string{first, second, third} {
			cluster.waitForState(id, dag.Success)
		}
	})
}

// Once a run has left the history, its idempotency token gives a new run the same ID.
func TestChildRun_IsNewForReusedToken(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.store.History = 1
		cluster.putJobs(newChainJob("leaf", "x"))
		cluster.startReplica()
		for range 2 {
			cluster.putJobs(newParentJob("top", "leaf"))
			info, err := cluster.RunNow(cluster.ctx, "top", scheduler.RunRequest{IdempotencyToken: "t"})
			require.NoError(t, err)
			cluster.waitForState(info.ID, dag.Success)
			advanceTime(time.Minute)
			cluster.putJobs(newChainJob("top", "other"))
			cluster.waitForState(cluster.queueRun("top"), dag.Success)
		}
		assert.Equal(t, []string{"x", "other", "x", "other"}, cluster.attemptKeys.getItems())
		assert.Empty(t, cluster.reportedErrors.getItems())
	})
}

func TestChildRun_IsNewForRepair(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newParentJob("top", "leaf"), newChainJob("leaf", "fail"))
		cluster.startReplica()
		id := cluster.queueRun("top")
		cluster.waitForState(id, dag.Failed)
		cluster.putJobs(newChainJob("leaf", "x"))
		_, err := cluster.Repair(cluster.ctx, id, repair.Request{AllFailed: true})
		require.NoError(t, err)
		cluster.waitForState(id, dag.Success)
		assert.Equal(t, "FAILED SUCCESS", cluster.formatRunStates("leaf"))
		assert.Empty(t, cluster.reportedErrors.getItems())
	})
}
