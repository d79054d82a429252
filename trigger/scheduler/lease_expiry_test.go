package scheduler

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// A process that resumes after a pause finds that the lease has expired before its
// timer has fired. The first task simulates that by advancing the elector's clock.
func TestLeader_ExpiredLeaseStartsNoAttempt(t *testing.T) {
	const leaseTTL = time.Hour
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var wasPaused atomic.Bool
	executedKeys := make(chan string, 2)
	s, err := New(Config{
		LeaseTTL: leaseTTL,
		Executor: dag.ExecutorFunc(func(_ context.Context, attempt *dag.Attempt) error {
			wasPaused.Store(true)
			executedKeys <- attempt.Key()
			if attempt.Key() == "b" {
				stop()
			}
			return nil
		}),
		OnError: func(error) { stop() }, // the lease is lost
	})
	require.NoError(t, err)
	s.elector.TimeUntil = func(deadline time.Time) time.Duration {
		if wasPaused.Load() {
			return time.Until(deadline) - leaseTTL
		}
		return time.Until(deadline)
	}
	job := dag.Job{Name: "j", Tasks: []dag.Task{{Key: "a"}, {Key: "b", DependsOn: dag.On("a")}}}
	require.NoError(t, s.PutJob(ctx, job))
	queued, err := s.RunNow(ctx, "j", RunRequest{})
	require.NoError(t, err)
	require.NoError(t, s.Run(ctx))
	require.Len(t, executedKeys, 1)

	run, err := s.GetRun(t.Context(), queued.ID)
	require.NoError(t, err)
	require.Equal(t, dag.Running, run.Record.At(1).State(), "task b is left for the next leader")
}
