package scheduler_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func openDirectory(_ context.Context, url string) (fs.FS, error) { return os.DirFS(url), nil }

// Rule 11.6.
func TestFileArrival_LosesNoFile(t *testing.T) {
	runWithCluster(t, scheduler.Config{Triggers: trigger.Options{Files: openDirectory}}, func(t *testing.T, cluster *testCluster) {
		dir := t.TempDir()
		createFile := func(name string) {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
			advanceTime(time.Minute)
		}
		job := newChainJob("j", "sleep 1h")
		job.Queue = &dag.Queue{Enabled: new(false)}
		job.Trigger = &dag.Trigger{FileArrival: &dag.FileArrival{URL: dir}}
		other := newChainJob("other", "x")
		other.Schedule = &dag.Schedule{Cron: "0 0 * * * ?"}
		createFile("there at first")
		cluster.putJobs(job, other)
		leader := cluster.startReplica()
		createFile("1")
		createFile("2 while running")
		require.NoError(t, leader.shutDown())
		createFile("3 while down")

		// A replica that is shut down while it loads must not change the position.
		ctx, stop := context.WithCancel(cluster.ctx)
		config := cluster.config
		config.HostTriggers = func(dag.Job) ([]trigger.Named, error) {
			stop()
			advanceTime(0)
			return nil, nil
		}
		interrupted, err := scheduler.New(config)
		require.NoError(t, err)
		require.NoError(t, interrupted.Run(ctx))
		// Neither must a replica that cannot watch files.
		cluster.config.Triggers.Files = nil
		require.NoError(t, cluster.startReplica().shutDown())
		cluster.config.Triggers.Files = openDirectory

		cluster.startReplica()
		advanceTime(3 * time.Hour)
		require.NoError(t, cluster.Pause(cluster.ctx, "j"))
		advanceTime(time.Minute)
		createFile("4 while paused")
		job.Trigger.FileArrival.MinTimeBetween = time.Second
		cluster.putJobs(job)
		advanceTime(time.Minute)
		require.Len(t, cluster.getHistory("j"), 2, "new settings do not end a pause")
		require.NoError(t, os.Rename(dir, dir+".away"))
		require.NoError(t, cluster.Resume(cluster.ctx, "j"))
		advanceTime(2 * time.Hour)
		require.NoError(t, os.Rename(dir+".away", dir))
		advanceTime(2 * time.Hour)

		var actual [][]string
		for _, info := range cluster.getHistory("j") {
			actual = append(actual, cluster.waitForState(info.ID, dag.Success).Record.Trigger().Files)
		}
		assert.Equal(t, [][]string{{"1"}, {"2 while running", "3 while down"}, {"4 while paused"}}, actual)
		assert.Len(t, cluster.getHistory("other"), 7)

		errs := cluster.reportedErrors.getItems()
		require.ErrorContains(t, errs[0], `the triggers of job "j" are suspended`)
		var triggerErr *scheduler.TriggerError
		require.ErrorAs(t, errs[len(errs)-1], &triggerErr)
		require.ErrorIs(t, triggerErr, fs.ErrNotExist)
		assert.EqualValues(t, "j", triggerErr.JobID)
		assert.Less(t, len(errs), 140, "it backs off")
	})
}

// Rule 11.7.
func TestContinuous_BacksOffAfterFailures(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		job := newChainJob("j", "sleep 10s", "fail")
		job.Continuous = &dag.Continuous{Pause: new(5 * time.Second)}
		job.MaxConcurrentRuns = new(3)
		cluster.putJobs(job)
		start := time.Now()
		cluster.startReplica()
		advanceTime(45 * time.Second)
		job.Parameters = []dag.Parameter{{Name: "fixed", Default: "yes"}}
		cluster.putJobs(job)
		advanceTime(40 * time.Second)
		var starts []float64
		for _, run := range cluster.getHistory("j") {
			starts = append(starts, run.Start.Sub(start).Seconds())
		}
		assert.Equal(t, []float64{0, 20, 50, 65, 80}, starts)
	})
}

func TestSchedule_NoCatchUpAfterChangeOrResume(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		job := newChainJob("j", "x")
		job.Schedule = &dag.Schedule{Cron: "0 1 0 1 1 ?"}
		cluster.putJobs(job)
		cluster.startReplica()
		advanceTime(30 * time.Minute)
		job.Schedule = &dag.Schedule{Cron: "0 5,35,55 * * * ?"}
		cluster.putJobs(job)
		advanceTime(10 * time.Minute)
		job.Schedule.PauseStatus = dag.Paused
		cluster.putJobs(job)
		advanceTime(20 * time.Minute)
		require.NoError(t, cluster.Resume(cluster.ctx, "j"))
		advanceTime(10 * time.Minute)
		assert.Equal(t, []string{"00:01", "00:35", "01:05"}, cluster.listDueTimes("j"))
	})
}

func TestHostTriggers_PositionSurvivesRestart(t *testing.T) {
	var messages syncList[string]
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		wake := make(chan struct{}, 1)
		const key = "offset\x00\xff"
		queue := trigger.Func(func(_ context.Context, pos trigger.Position, _ trigger.JobState) (trigger.Step, error) {
			offset, _ := strconv.Atoi(pos[key])
			if offset == len(messages.getItems()) {
				return trigger.Step{Wake: wake}, nil
			}
			parameters := map[string]string{"fixed": messages.getItems()[offset]}
			return trigger.Step{
				Firing:  &trigger.Firing{Info: dag.TriggerInfo{Type: "queue"}, Parameters: parameters},
				Changes: trigger.Position{key: strconv.Itoa(offset + 1)},
				Next:    time.Now(),
			}, nil
		})
		cluster.config.HostTriggers = func(dag.Job) ([]trigger.Named, error) {
			return []trigger.Named{{Name: "queue", Trigger: queue}}, nil
		}
		cluster.putJobs(newChainJob("j", "fail"))
		leader := cluster.startReplica()
		messages.appendItem("yes")
		wake <- struct{}{}
		advanceTime(0)
		assert.Equal(t, "SUCCESS", cluster.formatRunStates("j"))
		require.NoError(t, leader.shutDown())
		messages.appendItem("")
		messages.appendItem("yes")
		cluster.startReplica()
		assert.Equal(t, "SUCCESS FAILED SUCCESS", cluster.formatRunStates("j"))
		assert.EqualValues(t, "queue", cluster.getHistory("j")[0].Trigger)
	})
}

func TestSchedule_IdleJobsMakeNoStoreCalls(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		for i := range 10_000 {
			job := newChainJob(strconv.Itoa(i), "x")
			job.Schedule = &dag.Schedule{Cron: "0 0 12 * * ?"}
			cluster.putJobs(job)
		}
		leader := cluster.startReplica()
		advanceTime(time.Second / 2)
		var calls syncList[string]
		leader.connection.setFaultInjector(func(method string) (bool, bool) {
			calls.appendItem(method)
			return false, false
		})
		advanceTime(30 * time.Second)
		assert.Equal(t, slices.Concat(slices.Repeat([]string{"Lease"}, 10), slices.Repeat([]string{"Requests"}, 30)),
			slices.Sorted(slices.Values(calls.getItems())))
	})
}

// Config.HostTriggers fails for an hour, starting either when a new leader loads the
// job or when the leader reloads it after a change.
func TestHostTriggers_RecoverAfterError(t *testing.T) {
	for name, restart := range map[string]bool{"at a restart": true, "at a change": false} {
		t.Run(name, func(t *testing.T) {
			config := scheduler.Config{Triggers: trigger.Options{Missed: trigger.MissedAll}}
			runWithCluster(t, config, func(t *testing.T, cluster *testCluster) {
				var isBrokerDown atomic.Bool
				cluster.config.HostTriggers = func(dag.Job) ([]trigger.Named, error) {
					if isBrokerDown.Load() {
						return nil, errors.New("the broker is down")
					}
					return nil, nil
				}
				job := newChainJob("j", "x")
				job.Schedule = &dag.Schedule{Cron: "0 0 * * * ?"}
				cluster.putJobs(job)
				leader := cluster.startReplica()
				advanceTime(150 * time.Minute)
				isBrokerDown.Store(true)
				if restart {
					require.NoError(t, leader.shutDown())
					cluster.startReplica()
				} else {
					require.NoError(t, cluster.DisableTask(cluster.ctx, "j", "x"))
				}
				advanceTime(time.Hour)
				require.ErrorContains(t, cluster.reportedErrors.getItems()[0], "the broker is down")
				assert.Less(t, len(cluster.reportedErrors.getItems()), 70, "it backs off")
				isBrokerDown.Store(false)
				require.NoError(t, cluster.EnableTask(cluster.ctx, "j", "x")) // after a restart this changes nothing
				advanceTime(time.Hour)

				assert.Equal(t, []string{"01:00", "02:00", "03:00", "04:00"}, cluster.listDueTimes("j"))
			})
		})
	}
}
