package lease_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/scheduler/internal/lease"
)

const (
	testTTL   = 40 * time.Second // renewed every 8s; a call times out after 20s; the deadline is after 35s
	testToken = 7
)

var errUnavailable = errors.New("the store is unavailable")

// A response is the scripted result of one call of Store.Lease.
type response struct {
	latency time.Duration
	token   int64
	err     error
}

var granted = response{token: testToken}

// A scriptedStore returns its responses in order, and then repeats the last one.
type scriptedStore struct {
	responses []response
	start     time.Time

	callSeconds []float64 // when each call began
	ttls        []time.Duration
	holders     []string
	reported    []error // what Elector.OnError received
}

func (s *scriptedStore) Lease(ctx context.Context, holder string, ttl time.Duration) (int64, error) {
	next := s.responses[min(len(s.ttls), len(s.responses)-1)]
	s.callSeconds = append(s.callSeconds, time.Since(s.start).Seconds())
	s.ttls = append(s.ttls, ttl)
	s.holders = append(s.holders, holder)
	select {
	case <-time.After(next.latency):
		return next.token, next.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func newElector(responses ...response) (*lease.Elector, *scriptedStore) {
	store := &scriptedStore{responses: responses, start: time.Now()}
	return &lease.Elector{
		Store:        store,
		TTL:          testTTL,
		PollInterval: time.Second,
		OnError:      func(err error) { store.reported = append(store.reported, err) },
	}, store
}

// keepAliveUntilLost returns when and why the lease was lost, or context.DeadlineExceeded
// if it was still held after 100 seconds.
func keepAliveUntilLost(t *testing.T, held *lease.Lease) (time.Time, error) {
	ctx, stop := context.WithTimeout(t.Context(), 100*time.Second)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	lostAt := make(chan time.Time, 1)
	context.AfterFunc(ctx, func() { lostAt <- time.Now() })
	held.KeepAlive(ctx, cancel)
	return <-lostAt, context.Cause(ctx)
}

func TestCampaign_PollsUntilGranted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		elector, store := newElector(response{}, response{token: 3, err: errUnavailable}, granted)
		held := elector.Campaign(t.Context(), "a")
		require.EqualValues(t, testToken, held.GetToken())
		require.Equal(t, []float64{0, 1, 2}, store.callSeconds)
		require.Equal(t, []time.Duration{testTTL, testTTL, testTTL}, store.ttls)
		require.Len(t, store.reported, 1)
		require.ErrorIs(t, store.reported[0], errUnavailable)
	})
}

func TestCampaign_ReturnsNilWhenContextIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		elector, store := newElector(response{})
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		require.Nil(t, elector.Campaign(ctx, "a"))
		require.Equal(t, 2500*time.Millisecond, time.Since(store.start))
	})
}

func TestCampaign_CancellationDoesNotInterruptCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		elector, _ := newElector(response{latency: 5 * time.Second, token: testToken})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.NotNil(t, elector.Campaign(ctx, "a"))
	})
}

func TestCampaign_CallTimesOutAfterHalfTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		elector, store := newElector(response{latency: time.Hour}, granted)
		require.NotNil(t, elector.Campaign(t.Context(), "a"))
		require.Equal(t, []float64{0, 21}, store.callSeconds)
		require.ErrorIs(t, store.reported[0], context.DeadlineExceeded)
	})
}

func TestIsExpired_MeasuresFromRequestTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		elector, _ := newElector(response{latency: 10 * time.Second, token: testToken})
		held := elector.Campaign(t.Context(), "a")
		time.Sleep(25*time.Second - time.Nanosecond)
		require.False(t, held.IsExpired())
		time.Sleep(time.Nanosecond)
		require.True(t, held.IsExpired(), "no timer is needed")
	})
}

func TestKeepAlive_RenewsThroughShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := response{err: errUnavailable}
		elector, store := newElector(granted, failure, failure, failure, granted)
		held := elector.Campaign(t.Context(), "a")
		_, reason := keepAliveUntilLost(t, held)
		require.ErrorIs(t, reason, context.DeadlineExceeded)
		require.False(t, held.IsExpired())
		require.Equal(t, []float64{0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96}, store.callSeconds)
		require.Len(t, store.reported, 3)
	})
}

func TestKeepAlive_ReportsLoss(t *testing.T) {
	slowGrant := response{latency: 3 * time.Second, token: testToken}
	for _, test := range []struct {
		name           string
		renewals       []response
		expectedReason error
		expectedAfter  time.Duration
	}{
		{"renewals fail", []response{{err: errUnavailable}}, lease.ErrExpired, 35 * time.Second},
		{"renewals hang", []response{{latency: time.Hour}}, lease.ErrExpired, 35 * time.Second},
		{"renewals hang after a slow one", []response{slowGrant, {latency: time.Hour}}, lease.ErrExpired, 43 * time.Second},
		{"renewal is denied", []response{{}}, lease.ErrSuperseded, 8 * time.Second},
		{"renewal returns a new token", []response{{token: testToken + 2}}, lease.ErrSuperseded, 8 * time.Second},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				elector, store := newElector(append([]response{granted}, test.renewals...)...)
				lostAt, reason := keepAliveUntilLost(t, elector.Campaign(t.Context(), "a"))
				require.ErrorIs(t, reason, test.expectedReason)
				require.Equal(t, test.expectedAfter, lostAt.Sub(store.start))
			})
		})
	}
}

func TestRelease_SendsZeroTTLAfterCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		elector, store := newElector(granted, response{latency: time.Second}, response{err: errUnavailable})
		ctx, cancel := context.WithCancel(t.Context())
		held := elector.Campaign(ctx, "a")
		cancel()
		require.NoError(t, held.Release(ctx))
		require.Equal(t, []time.Duration{testTTL, 0}, store.ttls)
		require.Equal(t, []string{"a", "a"}, store.holders)
		require.ErrorIs(t, held.Release(ctx), errUnavailable)
	})
}
