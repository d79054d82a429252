package sqlstore_test

import (
	"database/sql"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A table scan or a sort would make a call slower as the history grows.
func TestStatements_UseIndexes(t *testing.T) {
	source := newSQLiteSource(t)
	store := source.openStore(t, sqlstore.Options{NoSync: true})
	model := &scheduler.MemoryStore{}
	generator := batchGenerator{random: rand.New(rand.NewPCG(1, 1)), model: model}
	for range 20 {
		if batch := generator.generateBatch(t); model.Commit(t.Context(), &batch) == nil {
			commitBatch(t, store, batch)
		}
	}
	expiredRun := scheduler.RunRecord{ID: "old", Version: 1, Ended: time.Unix(1, 0)}
	commitBatch(t, store, scheduler.Batch{Runs: []scheduler.RunRecord{expiredRun}, Done: []int64{1}})

	db := source.openDB(t)
	queries := store.ListPreparedStatements()
	require.Greater(t, len(queries), 15)
	for _, query := range queries {
		require.NotRegexp(t, `SCAN dagrun_(jobs|runs|entries|positions|requests)|TEMP B-TREE`, explainQuery(t, db, query), query)
	}
	require.NotRegexp(t, `SCAN dagrun_|(?s)SCAN recent.*SEARCH|TEMP B-TREE`, explainQuery(t, db, sqlstore.SelectRunSQL))
	for filter, expectedIndex := range map[scheduler.RunQuery]string{
		{}:                     "INTEGER PRIMARY KEY",
		{Job: "j"}:             "dagrun_runs_by_job ",
		{Open: true}:           "dagrun_runs_open ",
		{Job: "j", Open: true}: "dagrun_runs_open_by_job ",
	} {
		query, _ := sqlstore.BuildRunsQuery(filter)
		plan := explainQuery(t, db, query)
		require.Contains(t, plan, expectedIndex)
		require.NotContains(t, plan, "TEMP B-TREE")
	}
}

// explainQuery returns SQLite's plan for query, one step per line.
func explainQuery(t *testing.T, db *sql.DB, query string) string {
	rows, err := db.Query("EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?"))...)
	require.NoError(t, err)
	var steps []string
	for rows.Next() {
		var step string
		require.NoError(t, rows.Scan(new(int), new(int), new(int), &step))
		steps = append(steps, step)
	}
	require.NoError(t, rows.Err())
	return strings.Join(steps, "\n")
}
