package scheduler_test

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

var errStoreUnavailable = errors.New("the database is down")

// A faultInjector decides whether a call of a Store method fails, and if so whether
// the call is applied first, as when only its response is lost.
type faultInjector func(method string) (fails, isApplied bool)

// A faultyStore is one replica's connection to a Store.
type faultyStore struct {
	scheduler.Store

	mu          sync.Mutex
	injectFault faultInjector // may be nil
}

func (s *faultyStore) setFaultInjector(injector faultInjector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.injectFault = injector
}

// failAllCalls disconnects the replica from the Store.
func (s *faultyStore) failAllCalls() {
	s.setFaultInjector(func(string) (bool, bool) { return true, false })
}

func (s *faultyStore) decideFault(method string) (fails, isApplied bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.injectFault == nil {
		return false, false
	}
	return s.injectFault(method)
}

func callWithFault[T any](s *faultyStore, method string, call func() (T, error)) (T, error) {
	fails, isApplied := s.decideFault(method)
	if !fails {
		return call()
	}
	if isApplied {
		_, _ = call()
	}
	var zero T
	return zero, errStoreUnavailable
}

func (s *faultyStore) Lease(ctx context.Context, holder string, ttl time.Duration) (int64, error) {
	return callWithFault(s, "Lease", func() (int64, error) { return s.Store.Lease(ctx, holder, ttl) })
}

func (s *faultyStore) Commit(ctx context.Context, batch *scheduler.Batch) error {
	_, err := callWithFault(s, "Commit", func() (struct{}, error) { return struct{}{}, s.Store.Commit(ctx, batch) })
	return err
}

func (s *faultyStore) Job(ctx context.Context, id string) (scheduler.JobRecord, error) {
	return callWithFault(s, "Job", func() (scheduler.JobRecord, error) { return s.Store.Job(ctx, id) })
}

func (s *faultyStore) Jobs(ctx context.Context, after string, limit int) ([]scheduler.JobRecord, error) {
	return callWithFault(s, "Jobs", func() ([]scheduler.JobRecord, error) { return s.Store.Jobs(ctx, after, limit) })
}

func (s *faultyStore) Run(ctx context.Context, id string) (scheduler.RunRecord, [][]byte, error) {
	var journal [][]byte
	record, err := callWithFault(s, "Run", func() (record scheduler.RunRecord, err error) {
		record, journal, err = s.Store.Run(ctx, id)
		return record, err
	})
	return record, journal, err
}

func (s *faultyStore) Runs(ctx context.Context, query scheduler.RunQuery) ([]scheduler.RunRecord, error) {
	return callWithFault(s, "Runs", func() ([]scheduler.RunRecord, error) { return s.Store.Runs(ctx, query) })
}

func (s *faultyStore) Positions(ctx context.Context) ([]scheduler.PositionRecord, error) {
	return callWithFault(s, "Positions", func() ([]scheduler.PositionRecord, error) { return s.Store.Positions(ctx) })
}

func (s *faultyStore) Requests(ctx context.Context) ([]scheduler.RequestRecord, error) {
	return callWithFault(s, "Requests", func() ([]scheduler.RequestRecord, error) { return s.Store.Requests(ctx) })
}
