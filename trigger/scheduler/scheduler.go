package scheduler

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/dagrun/dagrun/trigger/internal/backoff"
	"github.com/dagrun/dagrun/trigger/scheduler/internal/lease"
)

// A Scheduler is one replica. Its methods are safe for concurrent use, and work
// whether or not [Scheduler.Run] is running.
type Scheduler struct {
	config   *Config // never changes after New
	store    Store   // Config.Store, with a timeout on each call
	reporter *reporter
	elector  lease.Elector
	waiters  waiterRegistry
	// requestAdded is notified when this replica commits a request, so that it
	// need not wait for a poll if it is the leader.
	requestAdded notifier

	isRunning atomic.Bool
	term      atomic.Pointer[leaderTerm] // nil unless this replica is the leader
}

// New returns a scheduler. No trigger fires and no run starts until [Scheduler.Run].
func New(cfg Config) (*Scheduler, error) {
	if err := cfg.validateFields(); err != nil {
		return nil, err
	}
	cfg.applyDefaults()
	store := timeoutStore{store: cfg.Store}
	reporter := &reporter{onError: cfg.OnError, observer: cfg.Observer}
	return &Scheduler{
		config:       &cfg,
		store:        store,
		reporter:     reporter,
		elector:      lease.Elector{Store: store, TTL: cfg.LeaseTTL, PollInterval: cfg.PollInterval, OnError: reporter.reportError},
		requestAdded: newNotifier(),
	}, nil
}

// Run takes part in leader election until ctx is done. It waits for the lease,
// resumes the runs that were active or queued, and then fires triggers and
// executes runs. If it loses the lease it suspends its runs and waits again.
//
// When ctx is done it shuts down gracefully. Triggers stop and queued runs stay
// queued. Active runs have [Config.Drain] to end, and are then suspended for the
// next leader. Run releases the lease and returns nil, or an error if the final
// writes or the release failed. Attempts inherit the values of ctx.
func (s *Scheduler) Run(ctx context.Context) error {
	if !s.isRunning.CompareAndSwap(false, true) {
		return errors.New("the scheduler is already running")
	}
	defer s.isRunning.Store(false)

	for {
		var err error
		if acquired := s.elector.Campaign(ctx, newRandomID()); acquired != nil {
			err = s.serveTerm(ctx, acquired)
		}
		if ctx.Err() != nil {
			return err
		}
		// err can be nil here: a term may finish between the two steps of abortTerm.
		if err != nil {
			s.reporter.reportError(err)
		}
		backoff.Sleep(ctx, s.config.PollInterval)
	}
}

// IsLeader reports whether this replica is the leader, which executes the runs.
func (s *Scheduler) IsLeader() bool { return s.term.Load() != nil }

// getJobCache returns the leader's job cache. On a follower it returns nil, which
// is valid as an empty cache.
func (s *Scheduler) getJobCache() *jobCache {
	if term := s.term.Load(); term != nil {
		return term.jobs
	}
	return nil
}

// commitWithRequests commits the writes of an API call, together with the requests
// that make the leader act on them.
func (s *Scheduler) commitWithRequests(ctx context.Context, batch *Batch, requests ...storedRequest) error {
	for _, request := range requests {
		batch.Requests = append(batch.Requests, encodeRequest(request))
	}
	defer s.requestAdded.notifyReceiver()
	return s.store.Commit(ctx, batch)
}

// retryOnConflict repeats an optimistic read-modify-write until it returns
// anything but ErrConflict.
func retryOnConflict(ctx context.Context, readModifyWrite func() error) error {
	for ctx.Err() == nil {
		if err := readModifyWrite(); !errors.Is(err, ErrConflict) {
			return err
		}
	}
	return ctx.Err()
}
