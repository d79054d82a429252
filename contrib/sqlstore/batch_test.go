package sqlstore_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// The Store reduces each list of a batch to its net effect, while MemoryStore applies
// one record at a time. Long lists with few distinct IDs would expose a difference.
func TestCommit_MatchesMemoryStore(t *testing.T) {
	runOnBothDatabases(t, func(t *testing.T, newSource sourceFactory) {
		store := newSource(t).openStore(t, sqlstore.Options{NoSync: true})
		model := &scheduler.MemoryStore{}
		generator := batchGenerator{random: rand.New(rand.NewPCG(7, 7)), model: model}
		rejectedCount := 0
		for i := range 200 {
			batch := generator.generateBatch(t)
			var expectedErr error
			if model.Commit(t.Context(), &batch) != nil {
				rejectedCount++
				expectedErr = scheduler.ErrConflict
			}
			require.ErrorIs(t, store.Commit(t.Context(), &batch), expectedErr, "batch %d", i)
			require.Equal(t, dumpStore(t, model), dumpStore(t, store), "batch %d", i)
		}
		require.InDelta(t, 100, rejectedCount, 90, "the test must cover both accepted and rejected batches")
	})
}

func TestCommit_BoundsRecentEntries(t *testing.T) {
	source := newSQLiteSource(t)
	store := source.openStore(t, sqlstore.Options{NoSync: true})
	db := source.openDB(t)
	commitBatch(t, store, scheduler.Batch{Runs: newRunBatch("a").Runs})
	maxRowCount := 0
	for range 200 {
		commitBatch(t, store, scheduler.Batch{Entries: []scheduler.EntryRecord{{Run: "a", Data: make([]byte, 10<<10)}}})
		maxRowCount = max(maxRowCount, countRows(t, db, "dagrun_recent"))
	}
	require.InDelta(t, 50, maxRowCount, 2)
	require.Equal(t, 3, countRows(t, db, "dagrun_entries"))
}

// distinctIDCount is the number of IDs that a batchGenerator uses.
const distinctIDCount = 5

// A batchGenerator generates random batches, most of which are valid for the current
// content of model.
type batchGenerator struct {
	random *rand.Rand
	model  scheduler.Store
}

func (g batchGenerator) generateBatch(t *testing.T) (batch scheduler.Batch) {
	jobVersions := map[string]int64{}
	runVersions := map[string]int64{}
	acceptsEntries := map[string]bool{} // by run ID
	for id := range distinctIDCount {
		job, _ := g.model.Job(t.Context(), strconv.Itoa(id))
		run, _, _ := g.model.Run(t.Context(), strconv.Itoa(id))
		jobVersions[job.ID] = job.Version
		runVersions[run.ID] = run.Version
		acceptsEntries[run.ID] = run.Ended.IsZero()
	}
	// Most batches end no run and reset no journal, so that entries accumulate in
	// dagrun_recent before it is flushed.
	canFlush := g.random.IntN(3) == 0
	for range g.random.IntN(6) {
		job := scheduler.JobRecord{ID: g.generateID(), Data: g.generateData()}
		job.Version = g.generateNextVersion(jobVersions[job.ID])
		jobVersions[job.ID] = job.Version
		if len(job.Data) == 0 {
			delete(jobVersions, job.ID)
		}
		batch.Jobs = append(batch.Jobs, job)
	}
	for range g.random.IntN(6) {
		run := scheduler.RunRecord{ID: g.generateID(), Job: "j", Data: g.generateData()}
		run.Version = g.generateNextVersion(runVersions[run.ID])
		if canFlush && g.random.IntN(2) == 0 {
			run.Ended = time.Now()
		}
		runVersions[run.ID] = run.Version
		acceptsEntries[run.ID] = true
		batch.Runs = append(batch.Runs, run)
	}
	for range g.random.IntN(40) {
		if runID := g.generateID(); acceptsEntries[runID] {
			isReset := canFlush && g.random.IntN(8) == 0
			batch.Entries = append(batch.Entries, scheduler.EntryRecord{Run: runID, Reset: isReset, Data: g.generateData()})
		}
		batch.Positions = append(batch.Positions, scheduler.PositionRecord{
			Trigger: g.generateID(),
			Key:     g.maybeClear(g.generateID()),
			Data:    g.generateData(),
		})
	}
	return batch
}

func (g batchGenerator) generateID() string { return strconv.Itoa(g.random.IntN(distinctIDCount)) }

func (g batchGenerator) generateData() []byte {
	return []byte(g.maybeClear(strconv.Itoa(g.random.Int())))
}

// maybeClear returns "" with probability 1/4, and otherwise value.
func (g batchGenerator) maybeClear(value string) string {
	if g.random.IntN(4) == 0 {
		return ""
	}
	return value
}

// generateNextVersion returns version+1, or with probability 1/30 a conflicting version.
func (g batchGenerator) generateNextVersion(version int64) int64 {
	if g.random.IntN(30) == 29 {
		return version + 2
	}
	return version + 1
}

// dumpStore formats the jobs, runs, journals and positions of store for comparison.
func dumpStore(t *testing.T, store scheduler.Store) (lines []string) {
	jobs, err := store.Jobs(t.Context(), "", 99)
	require.NoError(t, err)
	for _, job := range jobs {
		lines = append(lines, fmt.Sprintf("job %s %d %s", job.ID, job.Version, job.Data))
	}
	runs, err := store.Runs(t.Context(), scheduler.RunQuery{Limit: 99})
	require.NoError(t, err)
	for _, run := range runs {
		_, journal, err := store.Run(t.Context(), run.ID)
		require.NoError(t, err)
		lines = append(lines, fmt.Sprintf("run %s %d %d %s %q", run.ID, run.Version, run.Ended.UnixMilli(), run.Data, journal))
	}
	positions, err := store.Positions(t.Context())
	require.NoError(t, err)
	slices.SortFunc(positions, func(a, b scheduler.PositionRecord) int {
		return cmp.Or(cmp.Compare(a.Trigger, b.Trigger), cmp.Compare(a.Key, b.Key))
	})
	return append(lines, fmt.Sprintf("%q", positions))
}
