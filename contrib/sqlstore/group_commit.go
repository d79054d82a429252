package sqlstore

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A pendingCommit is a call of Commit that is waiting for the writer.
type pendingCommit struct {
	ctx    context.Context
	batch  scheduler.Batch
	result chan error // buffered, because the caller may have stopped waiting
}

// Commit implements [scheduler.Store], with group commit: the calls that arrive
// during one transaction share the next transaction and its flush to disk. Each
// batch is still applied or rejected independently.
func (s *Store) Commit(ctx context.Context, b *scheduler.Batch) error {
	select {
	case w := <-s.writerSemaphore:
		defer s.releaseWriter(w)
		err := w.runTransaction(ctx, func(tx transaction) error { return tx.applyBatch(b, s.retention) })
		return wrapError("commit", err)
	default:
	}

	pending := &pendingCommit{ctx: ctx, batch: cloneBatch(b), result: make(chan error, 1)}
	s.enqueueCommit(pending)
	select {
	case err := <-pending.result:
		return wrapError("commit", err)
	case <-ctx.Done():
		return wrapError("commit", ctx.Err())
	}
}

// cloneBatch copies the lists of batch, so that the caller of Commit can reuse them
// if its context ends while the batch is pending.
func cloneBatch(batch *scheduler.Batch) scheduler.Batch {
	clone := *batch
	clone.Jobs = slices.Clone(batch.Jobs)
	clone.Runs = slices.Clone(batch.Runs)
	clone.Entries = slices.Clone(batch.Entries)
	clone.Positions = slices.Clone(batch.Positions)
	clone.Requests = slices.Clone(batch.Requests)
	clone.Done = slices.Clone(batch.Done)
	return clone
}

// enqueueCommit adds pending to the next group. The first member of a group starts
// the goroutine that commits it.
func (s *Store) enqueueCommit(pending *pendingCommit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pendingCommits = append(s.pendingCommits, pending)
	if len(s.pendingCommits) == 1 {
		go s.commitNextGroup()
	}
}

// commitNextGroup waits for the writer, and commits the calls that are pending then.
func (s *Store) commitNextGroup() {
	w := <-s.writerSemaphore
	defer s.releaseWriter(w)

	s.mu.Lock()
	group := slices.DeleteFunc(s.pendingCommits, func(pending *pendingCommit) bool { return pending.ctx.Err() != nil })
	s.pendingCommits = nil
	s.mu.Unlock()

	s.commitGroup(w, group)
}

// commitGroup applies the batches of group in one transaction, and sends a result to
// every member. If a batch fails, it rolls back and retries each half of the group.
func (s *Store) commitGroup(w *writer, group []*pendingCommit) {
	if len(group) == 0 {
		return
	}
	ctx, cancel := newGroupContext(group)
	defer cancel()
	hasFailedBatch := false
	err := w.runTransaction(ctx, func(tx transaction) error {
		for _, pending := range group {
			if err := tx.applyBatch(&pending.batch, s.retention); err != nil {
				hasFailedBatch = true
				return err
			}
		}
		return nil
	})
	if hasFailedBatch && len(group) > 1 {
		middleIndex := len(group) / 2
		s.commitGroup(w, group[:middleIndex])
		s.commitGroup(w, group[middleIndex:])
		return
	}
	for _, pending := range group {
		pending.result <- err
	}
}

// newGroupContext returns a context that is canceled when the contexts of all
// members of group are done.
func newGroupContext(group []*pendingCommit) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	var doneCount atomic.Int64
	stopFuncs := make([]func() bool, len(group))
	for i, pending := range group {
		stopFuncs[i] = context.AfterFunc(pending.ctx, func() {
			if doneCount.Add(1) == int64(len(group)) {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stopFuncs {
			stop()
		}
		cancel()
	}
}
