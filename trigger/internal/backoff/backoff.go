// Package backoff computes exponential backoff delays and sleeps under a context.
// Delays have no jitter, so tests in virtual time can assert them exactly.
package backoff

import (
	"context"
	"time"
)

// A Policy is an exponential backoff: its delay starts at InitialDelay and
// doubles up to MaxDelay. Both must be positive.
type Policy struct {
	InitialDelay time.Duration
	MaxDelay     time.Duration
}

// ComputeDelay returns InitialDelay doubled doublingCount times, or MaxDelay if
// that is less. It does not overflow, however large doublingCount is.
func (p Policy) ComputeDelay(doublingCount int) time.Duration {
	delay := p.InitialDelay
	for range doublingCount {
		if delay > p.MaxDelay/2 {
			return p.MaxDelay
		}
		delay *= 2
	}
	return min(delay, p.MaxDelay)
}

// ComputeDelayFromElapsed returns the delay for an operation that has been
// failing for elapsed: that duration itself, clamped between InitialDelay and
// MaxDelay. The time spent failing thus doubles with each retry. Unlike a count
// of failures, it is not inflated by extra attempts that are made early.
func (p Policy) ComputeDelayFromElapsed(elapsed time.Duration) time.Duration {
	return min(max(elapsed, p.InitialDelay), p.MaxDelay)
}

// Retry calls operation until it returns nil, and then returns nil. After each
// failure it passes the error to onError and sleeps, for InitialDelay at first.
//
// Once ctx is done, Retry makes no further call to either function and returns
// context.Cause(ctx): an error that ctx may have caused is not worth reporting.
func (p Policy) Retry(ctx context.Context, operation func(context.Context) error, onError func(error)) error {
	for retryIndex := 0; ctx.Err() == nil; retryIndex++ {
		err := operation(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			onError(err)
		}
		Sleep(ctx, p.ComputeDelay(retryIndex))
	}
	return context.Cause(ctx)
}

// Sleep waits until delay has elapsed or ctx is done, and reports whether delay
// elapsed first.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
