package temporal

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestEngine_StartsAndRepairsTriggeredRun(t *testing.T) {
	env := newTestEnv(t)
	var isFixed atomic.Bool
	env.startWorker(func(context.Context, *dag.Attempt) error {
		if isFixed.Load() {
			return nil
		}
		return errors.New("task error")
	})
	runEndedEvents := make(chan dag.Event, 100)
	s, _ := env.startScheduler(scheduler.Config{Observer: func(event dag.Event) { runEndedEvents <- event }})
	parentID := dag.JobID(env.TaskQueue)
	require.NoError(t, s.PutJob(env.ctx, dag.Job{ID: "child", Name: "child", Tasks: []dag.Task{{Key: "work"}}}))
	require.NoError(t, s.PutJob(env.ctx, dag.Job{
		ID:       parentID,
		Name:     "parent",
		Schedule: &dag.Schedule{Cron: "* * * * * ?"},
		Tasks:    []dag.Task{{Key: "call", RunJob: &dag.RunJobTask{JobID: "child"}}},
	}))
	runID := env.receiveFrom(runEndedEvents).RunID
	require.NoError(t, s.Pause(env.ctx, parentID))
	run := env.waitForRun(env.attachRun(runID, 0), dag.Failed)
	require.Equal(t, dag.TriggerPeriodic, run.Trigger().Type)
	require.ErrorContains(t, run.At(0).Child().Err(), "task error")

	isFixed.Store(true)
	_, err := s.Repair(env.ctx, runID, repair.Request{AllFailed: true})
	require.NoError(t, err)
	repaired, err := s.Wait(env.ctx, runID)
	require.NoError(t, err)
	require.NoError(t, repaired.Err())
	env.waitForRun(env.attachRun(runID, 1), dag.Success)
}

func TestEngine_RunSurvivesSchedulerRestart(t *testing.T) {
	env := newTestEnv(t)
	executor := newBlockingExecutor()
	env.startWorker(executor.Execute)
	config := scheduler.Config{Store: new(scheduler.MemoryStore)}
	s, stop := env.startScheduler(config)
	require.NoError(t, s.PutJob(env.ctx, dag.Job{ID: "j", Name: "j", Tasks: []dag.Task{{Key: "block1"}, {Key: "block2"}}}))
	info, err := s.RunNow(env.ctx, "j", scheduler.RunRequest{})
	require.NoError(t, err)
	env.receiveFrom(executor.started)
	env.receiveFrom(executor.started)
	hasSnapshot := func() bool {
		run, err := s.GetRun(env.ctx, info.ID)
		return err == nil && run.Record != nil && run.Record.At(0).State() == dag.Running
	}
	require.Eventually(t, hasSnapshot, time.Minute, 50*time.Millisecond, "GetRun must return the record of a run in progress")
	stop()

	s, _ = env.startScheduler(config)
	require.NoError(t, s.CancelTask(env.ctx, info.ID, "block1"))
	require.Equal(t, dag.ErrCanceled, env.receiveFrom(executor.stopCauses))
	require.Empty(t, executor.stopCauses)
	require.NoError(t, s.CancelRun(env.ctx, info.ID))
	run, err := s.Wait(env.ctx, info.ID)
	require.ErrorIs(t, err, dag.ErrCanceled)
	require.Equal(t, dag.Canceled, run.State)
	require.Empty(t, executor.started, "no attempt may restart")
}

// startScheduler runs a scheduler on e.Engine until stop is called or the test ends.
func (e *testEnv) startScheduler(config scheduler.Config) (s *scheduler.Scheduler, stop func()) {
	config.Engine = e.Engine()
	config.Drain = -1
	config.OnError = func(err error) { e.t.Error(err) }
	s, err := scheduler.New(config)
	require.NoError(e.t, err)
	ctx, cancel := context.WithCancel(e.ctx)
	var wg sync.WaitGroup
	wg.Go(func() { assert.NoError(e.t, s.Run(ctx)) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	e.t.Cleanup(stop)
	return s, stop
}
