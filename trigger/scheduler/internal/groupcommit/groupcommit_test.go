package groupcommit_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/scheduler/internal/groupcommit"
)

var errCommit = errors.New("commit failed")

// A fakeStore records the batches that its writer commits. Each int is one entry.
type fakeStore struct {
	t       *testing.T
	writer  *groupcommit.Writer[[]int]
	cancel  context.CancelCauseFunc
	latency time.Duration
	// injectFault, if set, is called in each commit after the latency.
	injectFault func() error

	// The Writer serializes commits, which the race detector verifies on this field.
	batches [][]int
}

// newFakeStore returns a store whose writer is not yet running.
func newFakeStore(t *testing.T, latency time.Duration) *fakeStore {
	ctx, cancel := context.WithCancelCause(t.Context())
	store := &fakeStore{t: t, cancel: cancel, latency: latency}
	store.writer = groupcommit.NewWriter(ctx, groupcommit.Config[[]int]{
		NewBatch:     func(entryCount int) []int { return make([]int, 0, entryCount) },
		CountEntries: func(batch *[]int) int { return len(*batch) },
		Commit:       store.commitBatch,
		OnFailure:    cancel,
	})
	return store
}

func runWithStore(t *testing.T, latency time.Duration, test func(*testing.T, *fakeStore)) {
	synctest.Test(t, func(t *testing.T) {
		store := newFakeStore(t, latency)
		go store.writer.Run()
		test(t, store)
	})
}

func (s *fakeStore) commitBatch(_ context.Context, batch *[]int, sequenceNumber int64) error {
	s.batches = append(s.batches, slices.Clone(*batch))
	assert.EqualValues(s.t, len(s.batches), sequenceNumber)
	time.Sleep(s.latency)
	if s.injectFault != nil {
		return s.injectFault()
	}
	return nil
}

func appendEntry(entry int) func(*[]int) {
	return func(batch *[]int) { *batch = append(*batch, entry) }
}

func TestAdd_GroupsWritesThatArriveDuringCommit(t *testing.T) {
	runWithStore(t, time.Second, func(t *testing.T, store *fakeStore) {
		start := time.Now()
		first := store.writer.Add(appendEntry(1))
		synctest.Wait()
		second := store.writer.Add(appendEntry(2))
		require.Same(t, second, store.writer.Add(appendEntry(3)))
		require.Zero(t, time.Since(start), "Add does not block")

		require.NoError(t, store.writer.Wait(first))
		require.Equal(t, time.Second, time.Since(start))
		require.NoError(t, store.writer.Wait(second))
		require.Equal(t, 2*time.Second, time.Since(start))
		require.Equal(t, [][]int{{1}, {2, 3}}, store.batches)
	})
}

func TestAddBarrier_CommitsEmptyBatchAfterEarlierWrites(t *testing.T) {
	runWithStore(t, time.Second, func(t *testing.T, store *fakeStore) {
		store.writer.Add(appendEntry(1))
		synctest.Wait()
		require.NoError(t, store.writer.Wait(store.writer.AddBarrier()))
		require.Equal(t, [][]int{{1}, {}}, store.batches)
	})
}

func TestWait_ReturnsCauseOfCancellation(t *testing.T) {
	store := newFakeStore(t, 0)
	group := store.writer.Add(appendEntry(1))
	store.cancel(errCommit)
	require.ErrorIs(t, store.writer.Wait(group), errCommit)
}

func TestWriter_FailedCommitBlocksLaterWrites(t *testing.T) {
	runWithStore(t, time.Second, func(t *testing.T, store *fakeStore) {
		store.injectFault = func() error { return errCommit }
		first := store.writer.Add(appendEntry(1))
		synctest.Wait()
		second := store.writer.Add(appendEntry(2))
		require.ErrorIs(t, store.writer.Wait(first), errCommit)
		require.ErrorIs(t, store.writer.Wait(second), errCommit)
		require.ErrorIs(t, store.writer.NewStream().Write(appendEntry(3), false), errCommit)
		require.Equal(t, [][]int{{1}}, store.batches)
	})
}

func TestStream_CommitsOnCallingGoroutine(t *testing.T) {
	store := newFakeStore(t, 0)
	require.NoError(t, store.writer.NewStream().Write(appendEntry(1), false))
	require.Equal(t, [][]int{{1}}, store.batches)
}

func TestStream_PanicInCommitReportsFailure(t *testing.T) {
	store := newFakeStore(t, 0)
	store.injectFault = func() error { panic("boom") }
	require.PanicsWithValue(t, "boom", func() { _ = store.writer.NewStream().Write(appendEntry(1), false) })
	require.ErrorIs(t, store.writer.Wait(store.writer.AddBarrier()), groupcommit.ErrCommitPanicked)
}

func TestStream_FastStreamsShareCommits(t *testing.T) {
	const streamCount = 16
	const writeCount = 100
	runWithStore(t, time.Millisecond, func(t *testing.T, store *fakeStore) {
		var streams sync.WaitGroup
		for streamIndex := range streamCount {
			streams.Go(func() {
				stream := store.writer.NewStream()
				for writeIndex := range writeCount {
					time.Sleep(time.Duration(streamIndex+1) * 10 * time.Microsecond)
					assert.NoError(t, stream.Write(appendEntry(streamIndex), writeIndex == writeCount-1))
				}
			})
		}
		streams.Wait()
		require.Len(t, slices.Concat(store.batches...), streamCount*writeCount)
		require.Less(t, len(store.batches), writeCount+5, "two alternating subsets would need twice as many commits")
	})
}

// A stream writes twice and then stops. The delay is that of the next group.
func TestStream_BatchDelay(t *testing.T) {
	for _, test := range []struct {
		name          string
		latency       time.Duration
		idleTime      time.Duration // between the stream's writes
		isLast        bool
		expectedDelay time.Duration
	}{
		{"lasts as long as a commit", time.Millisecond, time.Millisecond - 1, false, time.Millisecond},
		{"is capped", time.Second, 0, false, groupcommit.MaxBatchDelay},
		{"is skipped for a slow stream", time.Millisecond, time.Millisecond, false, 0},
		{"is skipped after the last write", time.Millisecond, 0, true, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			runWithStore(t, test.latency, func(t *testing.T, store *fakeStore) {
				stream := store.writer.NewStream()
				require.NoError(t, stream.Write(appendEntry(1), false))
				time.Sleep(test.idleTime)
				require.NoError(t, stream.Write(appendEntry(2), test.isLast))

				start := time.Now()
				require.NoError(t, store.writer.Wait(store.writer.AddBarrier()))
				require.Equal(t, test.expectedDelay, time.Since(start)-test.latency)
			})
		})
	}
}
