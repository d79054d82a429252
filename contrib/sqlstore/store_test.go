package sqlstore_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
	"github.com/dagrun/dagrun/trigger/scheduler/storetest"
)

func TestStore_Conformance(t *testing.T) {
	runOnBothDatabases(t, func(t *testing.T, newSource sourceFactory) {
		t.Run("OneStore", func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) scheduler.Store { return newSource(t).openStore(t, sqlstore.Options{}) })
		})
		t.Run("ThreeStores", func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) scheduler.Store {
				source := newSource(t)
				openStore := func() scheduler.Store { return source.openStore(t, sqlstore.Options{}) }
				return &roundRobinStore{Store: openStore(), writers: []scheduler.Store{openStore(), openStore()}}
			})
		})
	})
}

// An application may show these messages to its users, so they must not depend on
// the Store.
func TestStore_NotFoundErrorNamesIDOnce(t *testing.T) {
	s, err := scheduler.New(scheduler.Config{
		Store:    newSQLiteSource(t).openStore(t, sqlstore.Options{}),
		Executor: dag.ExecutorFunc(func(context.Context, *dag.Attempt) error { return nil }),
	})
	require.NoError(t, err)
	_, err = s.GetJob(t.Context(), "a")
	require.EqualError(t, err, `job "a": not found`)
	_, err = s.GetRun(t.Context(), "1")
	require.EqualError(t, err, `run "1": not found`)
}

func TestStore_RejectsCallsAfterClose(t *testing.T) {
	store := newSQLiteSource(t).openStore(t, sqlstore.Options{})
	require.NoError(t, store.Close())
	require.ErrorContains(t, store.Commit(t.Context(), &scheduler.Batch{}), "closed")
	_, err := store.Requests(t.Context())
	require.ErrorContains(t, err, "closed")
}

// A roundRobinStore distributes writes over several Stores on one database, so that
// only the database's locks serialize them, as between processes.
type roundRobinStore struct {
	scheduler.Store // serves the reads
	writers         []scheduler.Store
	writeCount      atomic.Int64
}

func (s *roundRobinStore) selectWriter() scheduler.Store {
	return s.writers[int(s.writeCount.Add(1))%len(s.writers)]
}

func (s *roundRobinStore) Commit(ctx context.Context, batch *scheduler.Batch) error {
	return s.selectWriter().Commit(ctx, batch)
}

func (s *roundRobinStore) Lease(ctx context.Context, holder string, ttl time.Duration) (int64, error) {
	return s.selectWriter().Lease(ctx, holder, ttl)
}
