package scheduler

import (
	"context"
	"time"
)

const storeTimeout = 2 * time.Minute

// A timeoutStore limits each call to storeTimeout, in case a connection hangs. The
// caller's context is not enough, since it may have no deadline. A Store
// serializes its writes, so one that never returned would block this replica's
// lease renewals and all of its other writes.
type timeoutStore struct{ store Store }

func (s timeoutStore) Lease(ctx context.Context, holder string, ttl time.Duration) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Lease(ctx, holder, ttl)
}

func (s timeoutStore) Commit(ctx context.Context, batch *Batch) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Commit(ctx, batch)
}

func (s timeoutStore) Job(ctx context.Context, id string) (JobRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Job(ctx, id)
}

func (s timeoutStore) Jobs(ctx context.Context, after string, limit int) ([]JobRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Jobs(ctx, after, limit)
}

func (s timeoutStore) Run(ctx context.Context, id string) (RunRecord, [][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Run(ctx, id)
}

func (s timeoutStore) Runs(ctx context.Context, query RunQuery) ([]RunRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Runs(ctx, query)
}

func (s timeoutStore) Positions(ctx context.Context) ([]PositionRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Positions(ctx)
}

func (s timeoutStore) Requests(ctx context.Context) ([]RequestRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.store.Requests(ctx)
}
