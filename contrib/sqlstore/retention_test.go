package sqlstore_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestRetention_DeletesOnlyExpiredRuns(t *testing.T) {
	const day = 24 * time.Hour
	ageByRunID := map[string]time.Duration{"open": 0, "1h": time.Hour, "59d": 59 * day, "61d": 61 * day}
	runOnBothDatabases(t, func(t *testing.T, newSource sourceFactory) {
		for retention, expectedIDs := range map[time.Duration][]string{
			0:   {"open", "1h", "59d"},
			day: {"open", "1h"},
			-1:  {"open", "1h", "59d", "61d"},
		} {
			source := newSource(t)
			store := source.openStore(t, sqlstore.Options{Retention: retention})
			for runID, age := range ageByRunID {
				batch := newRunBatch(runID)
				if age > 0 {
					batch.Runs[0].Ended = time.Now().Add(-age)
				}
				commitBatch(t, store, batch)
			}
			runs, err := store.Runs(t.Context(), scheduler.RunQuery{Limit: 9})
			require.NoError(t, err)
			var actualIDs []string
			for _, run := range runs {
				actualIDs = append(actualIDs, run.ID)
			}
			require.ElementsMatch(t, expectedIDs, actualIDs)
			require.Equal(t, len(expectedIDs), countRows(t, source.openDB(t), "dagrun_entries"))
		}
	})
}

func TestRetention_LeaseRenewalPrunesBacklogIncrementally(t *testing.T) {
	runOnBothDatabases(t, func(t *testing.T, newSource sourceFactory) {
		source := newSource(t)
		var backlog scheduler.Batch
		for i := range 200 {
			run := scheduler.RunRecord{ID: strconv.Itoa(i), Version: 1, Ended: time.UnixMilli(int64(i))}
			backlog.Runs = append(backlog.Runs, run)
		}
		commitBatch(t, source.openStore(t, sqlstore.Options{Retention: -1}), backlog)
		store := source.openStore(t, sqlstore.Options{})
		db := source.openDB(t)
		for _, expectedRunCount := range []int{72, 0} {
			_, err := store.Lease(t.Context(), "a", time.Hour)
			require.NoError(t, err)
			require.Equal(t, expectedRunCount, countRows(t, db, "dagrun_runs"))
		}
	})
}
