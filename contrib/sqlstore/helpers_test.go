package sqlstore_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A dataSource is the path of a SQLite file, or a PostgreSQL URL.
type dataSource string

// A sourceFactory returns the dataSource of a new, empty database.
type sourceFactory func(testing.TB) dataSource

func newSQLiteSource(t testing.TB) dataSource {
	return dataSource(filepath.Join(t.TempDir(), "dagrun.db"))
}

// newPostgresSource starts a server, and returns an empty schema on it.
func newPostgresSource(t testing.TB) dataSource { return startPostgres(t).createSchema() }

// runOnBothDatabases runs test as a subtest for SQLite and one for PostgreSQL.
func runOnBothDatabases(t *testing.T, test func(t *testing.T, newSource sourceFactory)) {
	t.Run("SQLite", func(t *testing.T) { test(t, newSQLiteSource) })
	t.Run("PostgreSQL", func(t *testing.T) {
		server := startPostgres(t)
		test(t, func(testing.TB) dataSource { return server.createSchema() })
	})
}

func (source dataSource) isPostgres() bool { return strings.HasPrefix(string(source), "postgres://") }

func (source dataSource) tryOpenStore(ctx context.Context, opts sqlstore.Options) (*sqlstore.Store, error) {
	if source.isPostgres() {
		return sqlstore.OpenPostgres(ctx, string(source), opts)
	}
	return sqlstore.OpenSQLite(ctx, string(source), opts)
}

// openStore opens a Store that is closed when the test ends.
func (source dataSource) openStore(t testing.TB, opts sqlstore.Options) *sqlstore.Store {
	t.Helper()
	store, err := source.tryOpenStore(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

// openDB opens the database for direct SQL access, bypassing the Store.
func (source dataSource) openDB(t testing.TB) *sql.DB {
	t.Helper()
	driver := "sqlite"
	if source.isPostgres() {
		driver = "pgx"
	}
	db, err := sql.Open(driver, string(source))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func countRows(t testing.TB, db *sql.DB, fromClause string) (rowCount int) {
	t.Helper()
	require.NoError(t, db.QueryRow("SELECT count(*) FROM "+fromClause).Scan(&rowCount))
	return rowCount
}

func commitBatch(t testing.TB, store scheduler.Store, batch scheduler.Batch) {
	t.Helper()
	require.NoError(t, store.Commit(t.Context(), &batch))
}

// newRunBatch returns a batch that creates a run whose journal is the entry "x".
func newRunBatch(runID string) scheduler.Batch {
	return scheduler.Batch{
		Runs:    []scheduler.RunRecord{{ID: runID, Job: "j", Version: 1}},
		Entries: []scheduler.EntryRecord{{Run: runID, Reset: true, Data: []byte("x")}},
	}
}

// newEntryBatch returns a batch that appends data to the journal of a run.
func newEntryBatch(runID, data string) scheduler.Batch {
	return scheduler.Batch{Entries: []scheduler.EntryRecord{{Run: runID, Data: []byte(data)}}}
}
