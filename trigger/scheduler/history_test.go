package scheduler_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestListTaskRuns_IncludesRemovedTask(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.startReplica()
		cluster.putJobs(newChainJob("j", "a", "fail"))
		cluster.waitForState(cluster.queueRun("j"), dag.Failed)
		require.NoError(t, cluster.DisableTask(cluster.ctx, "j", "fail"))
		cluster.waitForState(cluster.queueRun("j"), dag.Success)
		require.NoError(t, cluster.EnableTask(cluster.ctx, "j", "fail"))
		cluster.waitForState(cluster.queueRun("j"), dag.Failed)
		cluster.putJobs(newChainJob("j", "a"))
		cluster.waitForState(cluster.queueRun("j"), dag.Success)

		var actual []dag.State
		page := scheduler.Page{Size: 3}
		for {
			tasks, next, err := cluster.ListTaskRuns(cluster.ctx, "j", "fail", page)
			require.NoError(t, err)
			for _, task := range tasks {
				actual = append(actual, task.Task.State())
			}
			if next == "" {
				break
			}
			page.Token = next
		}
		assert.Equal(t, []dag.State{dag.Failed, dag.Disabled, dag.Failed}, actual)
	})
}

func TestMemoryStore_BoundsHistory(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.store.History = 3
		cluster.startReplica()
		long := newChainJob("j", "sleep 1h")
		long.MaxConcurrentRuns = new(2)
		cluster.putJobs(long)
		cluster.queueRun("j")
		long.Tasks[0].Key = "quick"
		cluster.putJobs(long)
		for range 10 {
			cluster.waitForState(cluster.queueRun("j"), dag.Success)
		}
		assert.Equal(t, "RUNNING SUCCESS SUCCESS SUCCESS", cluster.formatRunStates("j"))

		for i := range 10 {
			id := dag.JobID(fmt.Sprint("temporary", i))
			cluster.putJobs(newChainJob(string(id), "x"))
			cluster.waitForState(cluster.queueRun(id), dag.Success)
			require.NoError(t, cluster.DeleteJob(cluster.ctx, id))
		}
		assert.Len(t, cluster.getHistory(""), 4+3)
	})
}
