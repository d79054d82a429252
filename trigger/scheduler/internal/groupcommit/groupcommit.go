// Package groupcommit combines the writes of many goroutines into few commits.
//
// One commit is in progress at a time. The writes that arrive meanwhile form the
// next group, in order, so a write is durable only if all earlier writes are.
//
// There are two ways to write. [Writer.Add] does not block, and leaves the commit
// to [Writer.Run]. [Stream.Write] blocks until its write is durable. If that write
// makes the group ready, the caller commits the group itself: it has to wait
// anyway, and waking another goroutine costs a large part of a commit.
//
// A stream is fast if it writes again soon after each commit, as a run of short
// tasks does. If the next commit began without the fast streams, they would split
// into subsets that alternate, and need twice as many commits. So a group is
// delayed until they have written, for at most the duration of the last commit
// and never more than [MaxBatchDelay].
package groupcommit

import (
	"context"
	"errors"
	"sync"
	"time"
)

// MaxBatchDelay is the longest that a group waits for fast streams.
const MaxBatchDelay = 2 * time.Millisecond

// ErrCommitPanicked is passed to [Config.OnFailure] if [Config.Commit] panics.
var ErrCommitPanicked = errors.New("a commit panicked")

// Config adapts a [Writer] to a batch type B. All fields are required.
type Config[B any] struct {
	// NewBatch returns an empty batch with capacity for entryCount entries.
	NewBatch func(entryCount int) B
	// CountEntries returns the number of entries in batch. An entry is the kind
	// of write that [Stream.Write] adds, one for each call.
	CountEntries func(batch *B) int

	// Commit makes batch durable, retrying as it sees fit. Calls do not overlap,
	// and sequenceNumber counts them from 1. It must not retain batch.
	Commit func(ctx context.Context, batch *B, sequenceNumber int64) error
	// OnFailure is called if Commit returns an error or panics; a panic then
	// continues. No later group can be committed without breaking the order of
	// writes, so OnFailure must cancel the Writer's context.
	OnFailure func(error)
}

// A Writer collects writes into groups and commits them. It is safe for
// concurrent use.
type Writer[B any] struct {
	ctx        context.Context
	config     Config[B]
	groupReady chan struct{} // wakes Run; has a buffer of one

	// sequenceNumber is that of the latest commit. Only the goroutine that set
	// isCommitting uses it.
	sequenceNumber int64

	mu           sync.Mutex
	pending      *Group[B] // accepts new writes; nil if there are none
	isCommitting bool
	// pending is ready when it has expectedEntryCount entries, or when batchDelay
	// has elapsed. delayTimer is nil until that delay begins.
	expectedEntryCount int
	batchDelay         time.Duration
	delayTimer         *time.Timer
}

// A Group is a set of writes that are committed together. Pass it to [Writer.Wait].
type Group[B any] struct {
	batch           B
	fastStreamCount int           // how many of its writers are expected in the next group
	committed       chan struct{} // closed once batch is durable
}

// NewWriter returns a Writer that works until ctx is done. The caller must also
// call [Writer.Run].
func NewWriter[B any](ctx context.Context, config Config[B]) *Writer[B] {
	return &Writer[B]{ctx: ctx, config: config, groupReady: make(chan struct{}, 1)}
}

// Run commits the groups that no stream commits, until the Writer's context is done.
func (w *Writer[B]) Run() {
	for {
		select {
		case <-w.groupReady:
		case <-w.ctx.Done():
			return
		}
		w.mu.Lock()
		group := w.takeReadyGroupLocked()
		w.mu.Unlock()
		if group != nil {
			w.commitGroup(group)
		}
	}
}

// Add calls write on the batch of the pending group, and returns that group
// without waiting for a commit. All that write adds is committed atomically. It
// runs under the Writer's mutex, so it must not block or call the Writer.
func (w *Writer[B]) Add(write func(batch *B)) *Group[B] {
	w.mu.Lock()
	defer w.mu.Unlock()
	group := w.ensurePendingGroupLocked()
	write(&group.batch)
	w.scheduleCommitLocked()
	return group
}

// AddBarrier returns a group that is committed after all writes added so far. It
// causes a commit even if there is nothing to write.
func (w *Writer[B]) AddBarrier() *Group[B] {
	return w.Add(func(*B) {})
}

// Wait returns nil once group is durable. If the Writer's context is done first
// it returns the context's cause, and group may or may not be durable.
func (w *Writer[B]) Wait(group *Group[B]) error {
	select {
	case <-group.committed:
		return nil
	case <-w.ctx.Done():
		return context.Cause(w.ctx)
	}
}

// addStreamEntry is Add for a stream. If mustCommit is true, the entry made the
// group ready and the caller must pass it to commitGroup.
func (w *Writer[B]) addStreamEntry(write func(*B), isFast bool) (group *Group[B], mustCommit bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	group = w.ensurePendingGroupLocked()
	write(&group.batch)
	if isFast {
		group.fastStreamCount++
	}
	mustCommit = w.takeReadyGroupLocked() != nil
	w.scheduleCommitLocked()
	return group, mustCommit
}

func (w *Writer[B]) ensurePendingGroupLocked() *Group[B] {
	if w.pending == nil {
		w.pending = &Group[B]{batch: w.config.NewBatch(w.expectedEntryCount), committed: make(chan struct{})}
	}
	return w.pending
}

// canCommitLocked reports whether there is a pending group and no commit in progress.
func (w *Writer[B]) canCommitLocked() bool {
	return w.pending != nil && !w.isCommitting
}

func (w *Writer[B]) hasExpectedEntriesLocked() bool {
	return w.config.CountEntries(&w.pending.batch) >= w.expectedEntryCount
}

// scheduleCommitLocked ensures that the pending group will be committed: it wakes
// Run or starts the batch delay. During a commit, finishCommit does so later.
func (w *Writer[B]) scheduleCommitLocked() {
	if !w.canCommitLocked() {
		return
	}
	if w.hasExpectedEntriesLocked() {
		select {
		case w.groupReady <- struct{}{}:
		default:
		}
	} else if w.delayTimer == nil {
		w.delayTimer = time.AfterFunc(w.batchDelay, w.endBatchDelay)
	}
}

// endBatchDelay stops waiting for fast streams. If its timer was stopped too late
// it applies to a later group, which is then merely committed early.
func (w *Writer[B]) endBatchDelay() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.expectedEntryCount = 0
	w.scheduleCommitLocked()
}

// takeReadyGroupLocked closes the pending group to further writes and returns it,
// or returns nil if it is not ready. The caller must pass it to commitGroup.
func (w *Writer[B]) takeReadyGroupLocked() *Group[B] {
	if !w.canCommitLocked() || !w.hasExpectedEntriesLocked() {
		return nil
	}
	if w.delayTimer != nil {
		w.delayTimer.Stop()
		w.delayTimer = nil
	}
	group := w.pending
	w.pending = nil
	w.isCommitting = true
	return group
}

// commitGroup commits group. After a failure isCommitting stays set, so that no
// later group is committed.
func (w *Writer[B]) commitGroup(group *Group[B]) {
	// The caller of Stream.Write may recover from a panic, and the other writers
	// would then wait indefinitely if OnFailure were not called.
	err := ErrCommitPanicked
	defer func() {
		if err != nil {
			w.config.OnFailure(err)
		}
	}()
	w.sequenceNumber++
	start := time.Now()
	err = w.config.Commit(w.ctx, &group.batch, w.sequenceNumber)
	if err == nil {
		w.finishCommit(group, time.Since(start))
	}
}

// finishCommit schedules the next commit and releases the waiters of group.
func (w *Writer[B]) finishCommit(group *Group[B], commitDuration time.Duration) {
	var emptyBatch B
	group.batch = emptyBatch // waiters may retain group

	w.mu.Lock()
	w.isCommitting = false
	w.batchDelay = min(commitDuration, MaxBatchDelay)
	w.expectedEntryCount = group.fastStreamCount
	if w.pending != nil {
		w.expectedEntryCount += w.config.CountEntries(&w.pending.batch)
	}
	w.scheduleCommitLocked()
	w.mu.Unlock()

	close(group.committed)
}
