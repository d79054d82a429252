package sqlstore_test

import (
	"encoding/binary"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestRun_CorruptJournalReturnsErrBadRecord(t *testing.T) {
	for _, table := range []string{"dagrun_entries", "dagrun_recent"} {
		t.Run(table, func(t *testing.T) {
			source := newSQLiteSource(t)
			store := source.openStore(t, sqlstore.Options{NoSync: true})
			db := source.openDB(t)
			commitBatch(t, store, newRunBatch("a"))
			commitBatch(t, store, newEntryBatch("a", "y"))
			var validRow []byte
			require.NoError(t, db.QueryRow("SELECT data FROM "+table).Scan(&validRow))

			// A row starts with its uncompressed size. The first case declares 1 GiB.
			corruptRows := [][]byte{append(binary.AppendUvarint(nil, 1<<30), validRow[1:]...)}
			for i := range validRow {
				flipped := slices.Clone(validRow)
				flipped[i] ^= 1
				corruptRows = append(corruptRows, flipped, validRow[:i])
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for _, row := range corruptRows {
				_, err := db.Exec("UPDATE "+table+" SET data = ?", row)
				require.NoError(t, err)
				run, _, err := store.Run(t.Context(), "a")
				require.ErrorIs(t, err, dag.ErrBadRecord, "%q", row)
				require.Equal(t, "a", run.ID)
			}
			runtime.ReadMemStats(&after)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<29))
		})
	}
}

func TestCommit_SucceedsWithCorruptRecentRow(t *testing.T) {
	source := newSQLiteSource(t)
	store := source.openStore(t, sqlstore.Options{NoSync: true})
	db := source.openDB(t)
	newEndedRuns := func(runID string) []scheduler.RunRecord {
		return []scheduler.RunRecord{{ID: runID, Job: "j", Version: 2, Ended: time.Now()}}
	}
	for _, runID := range []string{"ended", "open", "ending", "reset"} {
		commitBatch(t, store, newRunBatch(runID))
	}
	commitBatch(t, store, scheduler.Batch{Runs: newEndedRuns("ended")})
	commitBatch(t, store, newEntryBatch("open", "lost"))
	_, err := db.Exec("UPDATE dagrun_recent SET data = x'ff'")
	require.NoError(t, err)

	commitBatch(t, store, scheduler.Batch{
		Runs:    append(newEndedRuns("ending"), newRunBatch("new").Runs...),
		Entries: newRunBatch("reset").Entries,
	})
	commitBatch(t, store, newEntryBatch("new", "x"))
	for _, runID := range []string{"ended", "reset", "new"} {
		_, journal, err := store.Run(t.Context(), runID)
		require.NoError(t, err, runID)
		require.Equal(t, [][]byte{[]byte("x")}, journal, runID)
	}
	for _, runID := range []string{"open", "ending"} {
		_, _, err := store.Run(t.Context(), runID)
		require.ErrorIs(t, err, dag.ErrBadRecord, "run %q may have lost an entry", runID)
	}
}
