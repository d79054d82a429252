package scheduler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler/internal/lease"
)

// minShutdownGrace is a lower bound on Config.Grace when the timeout for suspending
// runs and committing their last writes is computed.
const minShutdownGrace = time.Minute

// A leaderTerm connects the components that exist while this replica holds the lease:
//
//	requestProcessor  reads requests from the Store, and passes jobs and runs to the dispatcher
//	jobCache          compiles jobs, and tracks those that failed to load
//	triggerManager    polls triggers, and passes their firings to the dispatcher
//	dispatcher        owns the state of jobs and runs, and applies the run queue's decisions
//	runSupervisor     executes on the Engine each run that the dispatcher starts
//	batchWriter       commits the writes of all of these, in order and fenced by the lease
//
// Their in-memory state includes uncommitted writes, and is never rolled back: a
// failed commit is retried until the term ends, and the next term starts from the
// Store.
type leaderTerm struct {
	config *Config
	lease  *lease.Lease

	// A term shuts down in three stages, one for each context. Each context is done
	// no earlier than the one before it.
	admissionCtx  context.Context // while triggers fire and queued runs start
	runCtx        context.Context // while active runs may continue
	writeCtx      context.Context // while the lease is renewed and writes are committed
	stopAdmission context.CancelFunc
	stopRuns      context.CancelCauseFunc
	stopWrites    context.CancelCauseFunc

	writer     *batchWriter
	jobs       *jobCache
	triggers   *triggerManager
	dispatcher *dispatcher
	requests   *requestProcessor

	services sync.WaitGroup // lease renewal, the writer and the request processor
}

// serveTerm leads until ctx is done or the lease is lost, and then releases the
// lease. It returns nil after a graceful shutdown.
func (s *Scheduler) serveTerm(ctx context.Context, acquired *lease.Lease) error {
	term := s.newTerm(ctx, acquired)
	defer term.stopAdmission()
	stopWatchingCtx := context.AfterFunc(ctx, term.stopAdmission)
	defer stopWatchingCtx()

	term.services.Go(func() { acquired.KeepAlive(term.writeCtx, term.handleLeaseLost) })
	term.services.Go(term.writer.Run)

	// This fails only if the term is already shutting down.
	if snapshot, err := readSnapshot(term.admissionCtx, s.store, s.reporter); err == nil {
		state := term.decodeSnapshot(snapshot, s.reporter)
		s.term.Store(term)
		term.dispatcher.restoreState(state)
		term.services.Go(func() { term.requests.processRequests(term.runCtx) })
		<-term.admissionCtx.Done()
		term.dispatcher.drainRuns(s.config.Drain)
	}

	term.dispatcher.stopDispatching(term.suspendRuns)
	s.term.Store(nil)
	termErr := term.flushAndStop()
	releaseErr := acquired.Release(ctx)
	term.triggers.waitForWatchers()
	return errors.Join(termErr, releaseErr)
}

// newTerm creates the components of a term, whose contexts inherit the values of
// ctx but not its cancellation. It starts no goroutine.
func (s *Scheduler) newTerm(ctx context.Context, acquired *lease.Lease) *leaderTerm {
	term := &leaderTerm{config: s.config, lease: acquired}
	ctx = context.WithoutCancel(ctx)
	term.writeCtx, term.stopWrites = context.WithCancelCause(ctx)
	term.runCtx, term.stopRuns = context.WithCancelCause(ctx)
	term.admissionCtx, term.stopAdmission = context.WithCancel(term.runCtx)

	term.writer = newBatchWriter(term.writeCtx, s.store, acquired.GetToken(), s.reporter, term.abortTerm)
	term.jobs = newJobCache(s.config, s.reporter)
	term.triggers = newTriggerManager(term.admissionCtx, term.writer, s.reporter)
	supervisor := &runSupervisor{
		config:   s.config,
		store:    s.store,
		reporter: s.reporter,
		writer:   term.writer,
		jobs:     term.jobs,
		engine:   s.config.Engine,
	}
	term.dispatcher = newDispatcher(dispatcherConfig{
		admissionCtx: term.admissionCtx,
		runCtx:       term.runCtx,
		writer:       term.writer,
		triggers:     term.triggers,
		supervisor:   supervisor,
		waiters:      &s.waiters,
		reporter:     s.reporter,
	})
	if supervisor.engine == nil {
		supervisor.engine = newLocalEngine(s.config, s.reporter, term.dispatcher, &localExecutor{
			executor:    s.config.Executor,
			dispatcher:  term.dispatcher,
			reporter:    s.reporter,
			getRun:      s.GetRun,
			verifyLease: term.verifyLease,
		})
	}
	term.requests = &requestProcessor{
		store:        s.store,
		reporter:     s.reporter,
		pollInterval: s.config.PollInterval,
		requestAdded: s.requestAdded,
		jobs:         term.jobs,
		dispatcher:   term.dispatcher,
	}
	return term
}

// suspendRuns interrupts the active runs, and leaves them for the next leader.
func (t *leaderTerm) suspendRuns() { t.stopRuns(dag.ErrSuspended) }

// abortTerm ends the term at once, without committing the pending writes.
func (t *leaderTerm) abortTerm(cause error) {
	t.suspendRuns()
	t.stopWrites(cause)
}

func (t *leaderTerm) handleLeaseLost(reason error) {
	t.abortTerm(fmt.Errorf("%w: %w", ErrLeaseLost, reason))
}

// verifyLease reports whether the lease is still valid, and aborts the term if not.
func (t *leaderTerm) verifyLease() bool {
	if t.lease.IsExpired() {
		t.handleLeaseLost(lease.ErrExpired)
		return false
	}
	return true
}

// flushAndStop waits until the suspended runs have returned and all writes are
// committed, and then stops the services. It returns the reason why the term was
// aborted, if it was.
func (t *leaderTerm) flushAndStop() error {
	timeout := max(t.config.Grace, minShutdownGrace) + t.config.LeaseTTL
	timer := time.AfterFunc(timeout, func() {
		t.abortTerm(fmt.Errorf("the last writes of the term were not committed within %v", timeout))
	})
	t.dispatcher.waitForWorkers()
	_ = t.writer.Wait(t.writer.AddBarrier()) // its error is the cause of writeCtx
	timer.Stop()

	err := context.Cause(t.writeCtx)
	t.stopWrites(nil)
	t.services.Wait()
	return err
}
