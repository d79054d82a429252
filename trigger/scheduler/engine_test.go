package scheduler_test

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
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A remoteEngine stores its runs itself, and never calls Launch.Save.
type remoteEngine struct {
	runner        dag.Runner
	isUnavailable atomic.Bool
	handles       sync.Map
}

func (e *remoteEngine) Start(ctx context.Context, launch scheduler.Launch) (scheduler.Execution, error) {
	if e.isUnavailable.Load() {
		return nil, errors.New("the engine is down")
	}
	handle, ok := e.handles.Load(launch.Options.ID)
	if !ok {
		started, err := e.runner.Start(context.WithoutCancel(ctx), launch.Graph, launch.Options)
		if err != nil {
			return nil, dag.Permanent(err)
		}
		handle = started
		e.handles.Store(launch.Options.ID, started)
	}
	return remoteExecution{Handle: handle.(*dag.Handle), ctx: ctx}, nil
}

type remoteExecution struct {
	*dag.Handle
	ctx context.Context
}

func (e remoteExecution) Wait() (*dag.Run, error) {
	select {
	case <-e.Done():
		return e.Handle.Wait()
	case <-e.ctx.Done():
		return nil, context.Cause(e.ctx)
	}
}

func TestEngine_ReattachesAfterFailover(t *testing.T) {
	engine := &remoteEngine{}
	runWithCluster(t, scheduler.Config{Engine: engine}, func(t *testing.T, cluster *testCluster) {
		engine.runner.Executor = dag.ExecutorFunc(cluster.executeTask)
		engine.isUnavailable.Store(true)
		cluster.putJobs(newParentJob("top", "leaf"), newChainJob("leaf", "sleep 1h"))
		leader := cluster.startReplica()
		id := cluster.queueRun("top")
		advanceTime(time.Minute)
		require.ErrorContains(t, cluster.reportedErrors.getItems()[0], "the engine is down")
		engine.isUnavailable.Store(false)
		advanceTime(time.Minute)
		require.NoError(t, leader.shutDown())
		cluster.startReplica()
		assert.Equal(t, "SUCCESS", formatTaskStates(cluster.waitForState(id, dag.Success)))
		assert.Equal(t, []string{"sleep 1h"}, cluster.attemptKeys.getItems())
	})
}
