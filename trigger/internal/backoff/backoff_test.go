package backoff_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/internal/backoff"
)

var (
	testPolicy = backoff.Policy{InitialDelay: time.Second, MaxDelay: 5 * time.Second}

	errOperation = errors.New("operation failed")
	errShutdown  = errors.New("shutting down")
)

func TestComputeDelay_DoublesUpToMaxDelay(t *testing.T) {
	for doublingCount, expectedSeconds := range []time.Duration{1, 2, 4, 5, 5} {
		require.Equal(t, expectedSeconds*time.Second, testPolicy.ComputeDelay(doublingCount))
	}
}

func TestComputeDelay_CapsInitialDelay(t *testing.T) {
	policy := backoff.Policy{InitialDelay: time.Hour, MaxDelay: time.Minute}
	require.Equal(t, time.Minute, policy.ComputeDelay(0))
	require.Equal(t, time.Minute, policy.ComputeDelay(1))
}

func TestComputeDelay_DoesNotOverflow(t *testing.T) {
	policy := backoff.Policy{InitialDelay: time.Second, MaxDelay: math.MaxInt64}
	require.Equal(t, policy.MaxDelay, policy.ComputeDelay(math.MaxInt))
}

func TestComputeDelayFromElapsed_ClampsElapsedTime(t *testing.T) {
	require.Equal(t, time.Second, testPolicy.ComputeDelayFromElapsed(0))
	require.Equal(t, 3*time.Second, testPolicy.ComputeDelayFromElapsed(3*time.Second))
	require.Equal(t, 5*time.Second, testPolicy.ComputeDelayFromElapsed(time.Hour))
}

func TestRetry_BacksOffUntilSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var callSeconds []float64
		var reported []error
		operation := func(context.Context) error {
			callSeconds = append(callSeconds, time.Since(start).Seconds())
			if len(callSeconds) < 6 {
				return errOperation
			}
			return nil
		}
		require.NoError(t, testPolicy.Retry(t.Context(), operation, func(err error) { reported = append(reported, err) }))
		require.Equal(t, []float64{0, 1, 3, 7, 12, 17}, callSeconds)
		require.Len(t, reported, 5)
		require.ErrorIs(t, reported[0], errOperation)
	})
}

func TestRetry_StopsSleepingWhenContextIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 2*time.Second, errShutdown)
		defer cancel()
		start := time.Now()
		err := testPolicy.Retry(ctx, func(context.Context) error { return errOperation }, func(error) {})
		require.ErrorIs(t, err, errShutdown)
		require.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestRetry_CallsNothingAfterContextIsDone(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	callCount := 0
	operation := func(context.Context) error {
		callCount++
		cancel(errShutdown)
		return errOperation
	}
	for range 2 {
		err := testPolicy.Retry(ctx, operation, func(err error) { t.Errorf("unexpected call of onError with %v", err) })
		require.ErrorIs(t, err, errShutdown)
		require.Equal(t, 1, callCount)
	}
}

func TestSleep_ReportsWhetherDelayElapsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		start := time.Now()
		require.True(t, backoff.Sleep(ctx, time.Second))
		require.Equal(t, time.Second, time.Since(start))
		require.False(t, backoff.Sleep(ctx, time.Hour))
		require.Equal(t, time.Minute, time.Since(start))
	})
}
