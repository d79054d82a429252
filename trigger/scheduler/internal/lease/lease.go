// Package lease implements leader election on a lease in a shared store.
//
// A replica calls [Elector.Campaign] to become the leader, [Lease.KeepAlive] to
// remain it, and [Lease.Release] to step down. It sends [Lease.GetToken] with each
// write as a fencing token, so that the store rejects a deposed leader's writes.
package lease

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dagrun/dagrun/trigger/internal/backoff"
)

// The reasons for which a lease is lost.
var (
	// ErrExpired means that the local deadline passed without a renewal.
	ErrExpired = errors.New("it could not be renewed in time")
	// ErrSuperseded means that a renewal did not return the lease's token.
	ErrSuperseded = errors.New("another holder has acquired it")
)

// These divide Elector.TTL.
const (
	renewalsPerTTL      = 5 // the interval between renewals is TTL/5
	callTimeoutDivisor  = 2 // a call of Store.Lease times out after TTL/2
	safetyMarginDivisor = 8 // the local deadline is TTL/8 before the lease expires
)

// A Store grants the lease.
type Store interface {
	// Lease acquires or renews the lease for ttl and returns its fencing token,
	// or 0 if another holder has it. A ttl of zero releases the lease.
	Lease(ctx context.Context, holder string, ttl time.Duration) (token int64, err error)
}

// An Elector campaigns for the lease. All fields but TimeUntil are required, and
// none may change after the first call.
type Elector struct {
	Store Store
	// TTL is how long the lease lasts after each acquisition or renewal.
	TTL time.Duration
	// PollInterval is the delay between attempts to acquire the lease.
	PollInterval time.Duration
	// OnError receives the errors of acquisitions and renewals, which are retried.
	OnError func(error)
	// TimeUntil, if set, replaces [time.Until]. Tests use it to simulate a process
	// pause, after which the clock is ahead of the timers.
	TimeUntil func(time.Time) time.Duration
}

// Campaign blocks until holder has acquired the lease, or returns nil when ctx is
// done. A lease that is granted while ctx ends is still returned, so that the
// caller can release it.
//
// Use a new holder for each campaign. The Store then issues a new token, and
// rejects any write of the previous term that is still in flight.
func (e *Elector) Campaign(ctx context.Context, holder string) *Lease {
	for ctx.Err() == nil {
		requestedAt := time.Now()
		token, err := e.callStore(ctx, holder, e.TTL)
		if err != nil {
			e.OnError(fmt.Errorf("acquire the lease: %w", err))
		} else if token != 0 {
			acquired := &Lease{elector: e, holder: holder, token: token}
			acquired.extendDeadline(requestedAt)
			return acquired
		}
		backoff.Sleep(ctx, e.PollInterval)
	}
	return nil
}

// callStore ignores the cancellation of ctx: an interrupted call could leave the
// lease granted to a holder that does not know it.
func (e *Elector) callStore(ctx context.Context, holder string, ttl time.Duration) (int64, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.TTL/callTimeoutDivisor)
	defer cancel()
	return e.Store.Lease(ctx, holder, ttl)
}

// A Lease is the right to lead for one term. It is safe for concurrent use.
type Lease struct {
	elector *Elector
	holder  string
	token   int64
	// deadline is when the holder must stop leading unless it has renewed the
	// lease. It precedes the expiry in the Store by a safety margin, so that the
	// holder's work is interrupted before another leader can start it again.
	deadline atomic.Pointer[time.Time]
}

// GetToken returns the fencing token, which is positive.
func (l *Lease) GetToken() int64 { return l.token }

// IsExpired reports whether the deadline has passed. Check it before starting
// work that the token cannot fence: after a process pause it is true before the
// timer of [Lease.KeepAlive] has fired.
func (l *Lease) IsExpired() bool { return l.getRemainingTime() <= 0 }

// KeepAlive renews the lease until ctx is done. If the lease is lost it calls
// onLost with [ErrExpired] or [ErrSuperseded], and onLost must then cancel ctx.
// Expiry is reported from another goroutine, even while a renewal is blocked, so
// onLost may be called more than once and concurrently.
func (l *Lease) KeepAlive(ctx context.Context, onLost func(reason error)) {
	elector := l.elector
	expiryTimer := time.AfterFunc(l.getRemainingTime(), func() { onLost(ErrExpired) })
	defer expiryTimer.Stop()

	for backoff.Sleep(ctx, elector.TTL/renewalsPerTTL) {
		requestedAt := time.Now()
		token, err := elector.callStore(ctx, l.holder, elector.TTL)
		switch {
		case err != nil:
			elector.OnError(fmt.Errorf("renew the lease: %w", err))
		case token != l.token:
			onLost(ErrSuperseded)
		default:
			l.extendDeadline(requestedAt)
			expiryTimer.Reset(l.getRemainingTime())
		}
	}
}

// Release voids the token and lets another replica acquire the lease at once. It
// works even if ctx is done. Call it after [Lease.KeepAlive] has returned.
func (l *Lease) Release(ctx context.Context) error {
	if _, err := l.elector.callStore(ctx, l.holder, 0); err != nil {
		return fmt.Errorf("release the lease: %w", err)
	}
	return nil
}

// extendDeadline measures the TTL from when the request was sent, since the Store
// may have granted the lease at any time between then and its response.
func (l *Lease) extendDeadline(requestedAt time.Time) {
	ttl := l.elector.TTL
	l.deadline.Store(new(requestedAt.Add(ttl - ttl/safetyMarginDivisor)))
}

func (l *Lease) getRemainingTime() time.Duration {
	deadline := *l.deadline.Load()
	if l.elector.TimeUntil != nil {
		return l.elector.TimeUntil(deadline)
	}
	return time.Until(deadline)
}
