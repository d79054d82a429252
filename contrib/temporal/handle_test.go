package temporal

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestHandle_CancelTaskThenCancelRun(t *testing.T) {
	env := newTestEnv(t)
	executor := newBlockingExecutor()
	env.startWorker(executor.Execute)
	handle := env.startRun(compileTasks(t,
		dag.Task{Key: "block1", MaxRetries: 3},
		dag.Task{Key: "block2", DependsOn: dag.On("block1"), RunIf: "ALL_DONE"},
		dag.Task{Key: "last", DependsOn: dag.On("block2"), RunIf: "ALL_DONE"},
	), dag.RunOptions{})
	env.receiveFrom(executor.started)
	snapshot, err := handle.Snapshot(env.ctx)
	require.NoError(t, err)
	require.Equal(t, []dag.State{dag.Running, dag.Blocked}, []dag.State{snapshot.At(0).State(), snapshot.At(1).State()})

	require.ErrorIs(t, handle.CancelTask(env.ctx, "unknown"), dag.ErrUnknownTask)
	require.NoError(t, handle.CancelTask(env.ctx, "block1"))
	require.ErrorIs(t, handle.CancelTask(env.ctx, "block1"), dag.ErrStale)
	require.Equal(t, dag.ErrCanceled, env.receiveFrom(executor.stopCauses))
	require.Equal(t, "block2", env.receiveFrom(executor.started).Key())

	require.NoError(t, handle.Cancel(env.ctx))
	run := env.waitForRun(handle, dag.Canceled)
	require.Len(t, executor.stopCauses, 1, "the run must wait for the attempt to return")
	require.EqualError(t, run.At(1).Err(), "canceled")
	require.Equal(t, dag.Skipped, run.At(2).State())
	require.NoError(t, handle.Cancel(env.ctx))
	require.ErrorIs(t, handle.CancelTask(env.ctx, "last"), dag.ErrStale)
	require.ErrorContains(t, env.attachRun("unknown", 0).CancelTask(env.ctx, "last"), "not found")
}

func TestHandle_CancelBeforeWorkerStarts(t *testing.T) {
	env := newTestEnv(t)
	handle := env.startRun(compileTasks(t, dag.Task{Key: "a"}), dag.RunOptions{})
	require.NoError(t, handle.Cancel(env.ctx))
	env.startWorker(func(context.Context, *dag.Attempt) error { panic("the executor must not be called") })
	require.Zero(t, env.waitForRun(handle, dag.Canceled).At(0).Attempts())
}
