package sqlstore_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestGroupCommit_SharesOneTransaction(t *testing.T) {
	source := newPostgresSource(t)
	errs := commitAsGroup(t, source.openStore(t, sqlstore.Options{}), newRunBatch("a"), newRunBatch("b"), newRunBatch("c"))
	require.NoError(t, errors.Join(errs...))
	require.Equal(t, 1, countRows(t, source.openDB(t), "(SELECT DISTINCT xmin::text FROM dagrun_runs) AS transactions"))
}

func TestGroupCommit_IsolatesRejectedBatches(t *testing.T) {
	runOnBothDatabases(t, func(t *testing.T, newSource sourceFactory) {
		source := newSource(t)
		errs := commitAsGroup(t, source.openStore(t, sqlstore.Options{}),
			newRunBatch("a"), newRunBatch("b"), newRunBatch("a"), scheduler.Batch{Token: 9}, newRunBatch("c"))
		for i, expected := range []error{nil, nil, scheduler.ErrConflict, scheduler.ErrLeaseLost, nil} {
			require.ErrorIs(t, errs[i], expected, "batch %d", i)
		}
		require.Equal(t, 3, countRows(t, source.openDB(t), "dagrun_entries"))
	})
}

func TestGroupCommit_DropsCanceledCommit(t *testing.T) {
	source := newSQLiteSource(t)
	store := source.openStore(t, sqlstore.Options{})
	unblock := blockWriter(t, store)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, store.Commit(ctx, new(newRunBatch("a"))), context.Canceled)
	_, err := store.Lease(ctx, "a", time.Hour)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, unblock())
	commitBatch(t, store, newRunBatch("b"))
	require.Equal(t, 1, countRows(t, source.openDB(t), "dagrun_runs"))
}

func TestLease_BlockedWriteLosesItsLock(t *testing.T) {
	t.Parallel()
	source := newPostgresSource(t)
	blockedStore := source.openStore(t, sqlstore.Options{})
	otherStore := source.openStore(t, sqlstore.Options{})
	unblock := blockWriter(t, blockedStore)

	// A commit that is waiting for the lock can be canceled, and writes nothing.
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, otherStore.Commit(ctx, new(newRunBatch("a"))), context.DeadlineExceeded)

	token, err := otherStore.Lease(t.Context(), "other", time.Hour)
	require.NoError(t, err)
	require.Positive(t, token)
	require.Error(t, unblock(), "the server must have aborted the blocked transaction")
	commitBatch(t, blockedStore, newRunBatch("a"))
}

// blockWriter keeps a write transaction of store open until unblock is called.
// unblock returns the result of that transaction.
func blockWriter(t *testing.T, store *sqlstore.Store) (unblock func() error) {
	blocked := make(chan struct{})
	unblocked := make(chan struct{})
	result := make(chan error, 1)
	go func() {
		result <- store.CallInWrite(t.Context(), func() {
			close(blocked)
			<-unblocked
		})
	}()
	<-blocked
	unblock = sync.OnceValue(func() error {
		close(unblocked)
		return <-result
	})
	t.Cleanup(func() { _ = unblock() })
	return unblock
}

// commitAsGroup commits batches as one group, in order, and returns the result of each.
func commitAsGroup(t *testing.T, store *sqlstore.Store, batches ...scheduler.Batch) []error {
	unblock := blockWriter(t, store)
	errs := make([]error, len(batches))
	var wg sync.WaitGroup
	for i := range batches {
		wg.Go(func() { errs[i] = store.Commit(t.Context(), &batches[i]) })
		for store.CountPendingCommits() <= i {
			runtime.Gosched()
		}
	}
	require.NoError(t, unblock())
	wg.Wait()
	return errs
}
