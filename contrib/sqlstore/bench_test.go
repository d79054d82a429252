package sqlstore_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// BenchmarkCommit commits one journal entry for each of several runs, as a leader does.
func BenchmarkCommit(b *testing.B) {
	data := bytes.Repeat([]byte("x"), 480) // the size of one task's end and the next task's start
	for _, backend := range []string{"SQLiteNoSync", "SQLite", "PostgreSQL"} {
		for _, runCount := range []int{1, 16, 1000} {
			b.Run(fmt.Sprintf("%s/runs=%d", backend, runCount), func(b *testing.B) {
				store := openBenchmarkStore(b, backend)
				token, err := store.Lease(b.Context(), "leader", time.Hour)
				require.NoError(b, err)
				batch := scheduler.Batch{Token: token}
				for range runCount {
					runID := rand.Text()
					commitBatch(b, store, newRunBatch(runID))
					batch.Entries = append(batch.Entries, scheduler.EntryRecord{Run: runID, Data: data})
				}
				for b.Loop() {
					batch.Number++
					commitBatch(b, store, batch)
				}
				b.ReportMetric(float64(b.N*runCount)/b.Elapsed().Seconds(), "tasks/s")
			})
		}
	}
}

// BenchmarkHistory reads a page from the middle of one job's history.
func BenchmarkHistory(b *testing.B) {
	for _, runCount := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("runs=", runCount), func(b *testing.B) {
			store := newSQLiteSource(b).openStore(b, sqlstore.Options{NoSync: true})
			var history scheduler.Batch
			for i := range runCount {
				history.Runs = append(history.Runs, scheduler.RunRecord{
					ID:      rand.Text(),
					Job:     fmt.Sprint(i % 100),
					Version: 1,
					Ended:   time.Now(),
					Data:    make([]byte, 300),
				})
			}
			commitBatch(b, store, history)
			for b.Loop() {
				page, err := store.Runs(b.Context(), scheduler.RunQuery{Job: "7", Before: int64(runCount / 2), Limit: 25})
				require.NoError(b, err)
				require.Len(b, page, 25)
			}
		})
	}
}

// BenchmarkPositions inserts the position of a file arrival trigger that has scanned
// a directory, and then deletes it one file at a time.
func BenchmarkPositions(b *testing.B) {
	for _, backend := range []string{"SQLite", "PostgreSQL"} {
		for _, fileCount := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/files=%d", backend, fileCount), func(b *testing.B) {
				store := openBenchmarkStore(b, backend)
				var inserts, deletes scheduler.Batch
				for range fileCount {
					position := scheduler.PositionRecord{Trigger: "t", Key: rand.Text()}
					deletes.Positions = append(deletes.Positions, position)
					position.Data = []byte("day=1/part-00000.parquet")
					inserts.Positions = append(inserts.Positions, position)
				}
				for b.Loop() {
					commitBatch(b, store, inserts)
					commitBatch(b, store, deletes)
				}
			})
		}
	}
}

func openBenchmarkStore(b *testing.B, backend string) *sqlstore.Store {
	newSource := newSQLiteSource
	if backend == "PostgreSQL" {
		newSource = newPostgresSource
	}
	return newSource(b).openStore(b, sqlstore.Options{NoSync: backend == "SQLiteNoSync"})
}
