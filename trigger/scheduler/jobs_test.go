package scheduler_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestJobs_CreateReadUpdateDelete(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		cluster.putJobs(newChainJob("c", "x"), newChainJob("a", "x"), newChainJob("b", "x", "y", "z"))
		jobs, next, err := cluster.ListJobs(cluster.ctx, scheduler.Page{Size: 2})
		require.NoError(t, err)
		assert.Equal(t, []dag.JobID{"a", "b"}, []dag.JobID{jobs[0].Settings.ID, jobs[1].Settings.ID})
		jobs, next, err = cluster.ListJobs(cluster.ctx, scheduler.Page{Size: 1, Token: next})
		require.NoError(t, err)
		assert.Equal(t, "c", jobs[0].Settings.Name)
		assert.Empty(t, next)

		// Rule 4.2: z is disabled in runs, but not in the settings.
		require.NoError(t, cluster.DisableTask(cluster.ctx, "b", "y"))
		job, err := cluster.GetJob(cluster.ctx, "b")
		require.NoError(t, err)
		assert.Equal(t, []bool{true, false}, []bool{job.Settings.Tasks[1].Disabled, job.Settings.Tasks[2].Disabled})
		require.ErrorIs(t, cluster.DisableTask(cluster.ctx, "b", "nope"), dag.ErrUnknownTask)

		require.NoError(t, cluster.DeleteJob(cluster.ctx, "a"))
		for _, id := range []dag.JobID{"a", "", "a\x00", dag.JobID(strings.Repeat("a", 999))} {
			_, err = cluster.GetJob(cluster.ctx, id)
			require.ErrorIs(t, err, scheduler.ErrNotFound)
			require.ErrorIs(t, cluster.Pause(cluster.ctx, id), scheduler.ErrNotFound)
			require.ErrorIs(t, cluster.DeleteJob(cluster.ctx, id), scheduler.ErrNotFound)
			_, err = cluster.Wait(cluster.ctx, string(id))
			require.ErrorIs(t, err, scheduler.ErrNotFound)
		}

		invalid := newChainJob("bad", "x", "x")
		invalid.Schedule = &dag.Schedule{Cron: "soon"}
		err = cluster.PutJob(cluster.ctx, invalid)
		require.ErrorIs(t, err, scheduler.ErrInvalid)
		require.ErrorContains(t, err, `task "x"`)
		require.ErrorContains(t, err, "quartz_cron_expression")
		require.ErrorContains(t, cluster.PutJob(cluster.ctx, newChainJob("", "x")), "is not a valid job ID")
		_, _, err = cluster.ListRuns(cluster.ctx, "b", scheduler.Page{Token: "x"})
		require.ErrorIs(t, err, scheduler.ErrInvalid)
	})
}

func TestJobs_ConcurrentUpdatesAreNotLost(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		keys := strings.Split("abcdefghijklmnop", "")
		cluster.putJobs(newChainJob("j", keys...))
		var wg sync.WaitGroup
		for _, key := range keys {
			wg.Go(func() { assert.NoError(t, cluster.DisableTask(cluster.ctx, "j", key)) })
		}
		wg.Wait()
		job, err := cluster.GetJob(cluster.ctx, "j")
		require.NoError(t, err)
		for _, task := range job.Settings.Tasks {
			assert.True(t, task.Disabled, task.Key)
		}
	})
}

func TestDeleteJob_CancelsRuns(t *testing.T) {
	for _, hasLeader := range []bool{true, false} {
		runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
			job := newChainJob("j", "sleep 1h")
			job.Schedule = &dag.Schedule{Cron: "1,2 0 0 * * ?"}
			cluster.putJobs(job)
			leader := cluster.startReplica()
			advanceTime(time.Minute)
			if !hasLeader {
				require.NoError(t, leader.shutDown())
			}
			require.NoError(t, cluster.DeleteJob(cluster.ctx, "j"))
			cluster.putJobs(newChainJob("j", "new"))
			cluster.queueRun("j")
			cluster.startReplica()
			advanceTime(time.Minute)
			assert.Equal(t, "CANCELED CANCELED SUCCESS", cluster.formatRunStates("j"))
			positions, err := cluster.store.Positions(cluster.ctx)
			require.NoError(t, err)
			assert.Empty(t, positions)
		})
	}
}
