package temporal

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestWorker_GracefulShutdownMovesAttempt(t *testing.T) {
	runUntimedAndTimed(t, "block", func(t *testing.T, env *testEnv, graph *dag.Graph) {
		executor := newBlockingExecutor()
		handle := env.startRun(graph, dag.RunOptions{})
		var lastCheckpoint []byte
		const shutdownCount = 6 // more than the limit on lost workers
		for i := range shutdownCount {
			stopWorker := env.startWorker(executor.Execute)
			attempt := env.receiveFrom(executor.started)
			require.Equal(t, i > 0, attempt.Info().Resumed)
			require.Equal(t, lastCheckpoint, attempt.Checkpoint())
			lastCheckpoint = []byte{byte(i)}
			require.NoError(t, attempt.SaveCheckpoint(lastCheckpoint))
			require.ErrorIs(t, attempt.SaveCheckpoint(make([]byte, maxCheckpointBytes+1)), ErrTooLarge)
			stopWorker()
			require.Equal(t, dag.ErrSuspended, env.receiveFrom(executor.stopCauses))
			require.ErrorIs(t, attempt.SaveCheckpoint(nil), dag.ErrStale)
		}

		require.NoError(t, handle.Cancel(env.ctx))
		env.startWorker(executor.Execute)
		require.Equal(t, 1, env.waitForRun(handle, dag.Canceled).At(0).Attempts())
		require.Equal(t, lastCheckpoint, env.receiveFrom(executor.started).Checkpoint(),
			"the executor must be called, so that it can cancel its remote work")
		require.Equal(t, dag.ErrCanceled, env.receiveFrom(executor.stopCauses))
	})
}

func TestWorker_SuspendsAttemptsWhenServerIsUnreachable(t *testing.T) {
	skipUnlessLong(t)
	env := newTestEnv(t)
	server, err := startDevServer()
	require.NoError(t, err)
	stopServer := sync.OnceValue(server.Stop)
	t.Cleanup(func() { _ = stopServer() }) // an error cannot affect the result
	env.Client = server.Client()
	executor := newBlockingExecutor()
	env.startWorker(executor.Execute)
	env.startRun(compileTasks(t, dag.Task{Key: "block"}), dag.RunOptions{})
	attempt := env.receiveFrom(executor.started)
	require.NoError(t, stopServer())
	require.Error(t, attempt.SaveCheckpoint([]byte("x")))
	require.Equal(t, dag.ErrSuspended, env.receiveFrom(executor.stopCauses))
}
