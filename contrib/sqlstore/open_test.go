package sqlstore_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestOpen_ConcurrentCallsMigrateOnce(t *testing.T) {
	runOnBothDatabases(t, func(t *testing.T, newSource sourceFactory) {
		for range 5 {
			source := newSource(t)
			errs := make([]error, 6)
			var wg sync.WaitGroup
			for i := range errs {
				wg.Go(func() {
					store, err := source.tryOpenStore(t.Context(), sqlstore.Options{})
					if err == nil {
						err = store.Close()
					}
					errs[i] = err
				})
			}
			wg.Wait()
			require.NoError(t, errors.Join(errs...))
			require.Equal(t, 1, countRows(t, source.openDB(t), "dagrun_lease"))
		}
	})
}

func TestMigration_IsAtomicIdempotentAndForwardOnly(t *testing.T) {
	runOnBothDatabases(t, func(t *testing.T, newSource sourceFactory) {
		source := newSource(t)
		store := source.openStore(t, sqlstore.Options{})
		db := source.openDB(t)
		version := countRows(t, db, "dagrun_schema")
		const migration = "CREATE TABLE later (data {bytes})"

		require.ErrorContains(t, store.ApplyExtraMigrations(t.Context(), migration, "invalid SQL"), "migrate to schema version")
		require.Equal(t, version, countRows(t, db, "dagrun_schema"), "a failed upgrade must roll back all its migrations")

		for range 2 {
			require.NoError(t, store.ApplyExtraMigrations(t.Context(), migration))
			require.Equal(t, version+1, countRows(t, db, "dagrun_schema"))
			require.Zero(t, countRows(t, db, "later"))
		}

		_, err := source.tryOpenStore(t.Context(), sqlstore.Options{})
		require.ErrorContains(t, err, "upgrade dagrun")
	})
}

func TestOpenSQLite_DoesNotParsePathAsURL(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows supports neither these file names nor these permissions")
	}
	for _, name := range []string{"a b.db", "a?mode=memory", "a#b", "100%25.db", "file:a.db", "é.db"} {
		t.Chdir(t.TempDir())
		store := dataSource(name).openStore(t, sqlstore.Options{})
		commitBatch(t, store, scheduler.Batch{Requests: [][]byte{[]byte("x")}})
		files, err := os.ReadDir(".")
		require.NoError(t, err)
		require.Len(t, files, 3, "expected the database, the write-ahead log and the log's index")
		for _, file := range files {
			require.True(t, strings.HasPrefix(file.Name(), name), file.Name())
			info, err := file.Info()
			require.NoError(t, err)
			require.Equal(t, os.FileMode(0o600), info.Mode().Perm(), file.Name())
		}
	}
}

func TestOpenSQLite_RejectsInvalidPaths(t *testing.T) {
	dir := t.TempDir()
	textPath := filepath.Join(dir, "notes.txt")
	content := strings.Repeat("not a database\n", 100)
	require.NoError(t, os.WriteFile(textPath, []byte(content), 0o600))
	for path, expectedMessage := range map[string]string{
		"":         "path is empty, expected the path of a file",
		":memory:": "MemoryStore",
		dir:        "path is a directory",
		textPath:   "not a database",
	} {
		_, err := sqlstore.OpenSQLite(t.Context(), path, sqlstore.Options{})
		require.ErrorContains(t, err, expectedMessage)
	}
	_, err := sqlstore.OpenSQLite(t.Context(), filepath.Join(dir, "absent", "a.db"), sqlstore.Options{})
	require.ErrorIs(t, err, os.ErrNotExist)

	actualContent, err := os.ReadFile(textPath)
	require.NoError(t, err)
	require.Equal(t, content, string(actualContent))
}

func TestOpenPostgres_RejectsInvalidURLs(t *testing.T) {
	url := string(newPostgresSource(t))
	for invalidURL, expectedMessage := range map[string]string{
		strings.Replace(url, "/postgres?", "/absent?", 1):       `"absent" does not exist`,
		strings.Replace(url, "sslmode=disable", "sslmode=x", 1): "sslmode is invalid",
		url + "_absent": "no schema has been selected",
	} {
		_, err := sqlstore.OpenPostgres(t.Context(), invalidURL, sqlstore.Options{})
		require.ErrorContains(t, err, expectedMessage)
		require.NotContains(t, err.Error(), "unused", "the error must not contain the password")
	}
}

func TestOpenPostgres_WorksWithoutCreatePrivilege(t *testing.T) {
	source := newPostgresSource(t)
	source.openStore(t, sqlstore.Options{})
	_, err := source.openDB(t).Exec(`CREATE ROLE app LOGIN; GRANT USAGE ON SCHEMA s1 TO app;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA s1 TO app`)
	require.NoError(t, err)
	store := dataSource(strings.Replace(string(source), "//dagrun:", "//app:", 1)).openStore(t, sqlstore.Options{})
	commitBatch(t, store, scheduler.Batch{Runs: []scheduler.RunRecord{{ID: "r", Version: 1}}})
}

// A test cannot cause a power failure, so this one checks the database's settings.
func TestOpen_ConfiguresDurableWrites(t *testing.T) {
	querySetting := func(source dataSource, opts sqlstore.Options, query string) string {
		value, err := source.openStore(t, opts).QueryInWrite(t.Context(), query)
		require.NoError(t, err)
		return value
	}
	const (
		synchronousNormal = "1"
		synchronousFull   = "2"
	)
	require.Equal(t, synchronousFull, querySetting(newSQLiteSource(t), sqlstore.Options{}, "PRAGMA synchronous"))
	require.Equal(t, synchronousNormal, querySetting(newSQLiteSource(t), sqlstore.Options{NoSync: true}, "PRAGMA synchronous"))
	require.Equal(t, "wal", querySetting(newSQLiteSource(t), sqlstore.Options{}, "PRAGMA journal_mode"))
	require.Equal(t, "2048", querySetting(newSQLiteSource(t), sqlstore.Options{}, "PRAGMA page_size"),
		"page_size must be set before journal_mode")

	source := newPostgresSource(t) // the server's default is synchronous_commit=off
	require.Equal(t, "on", querySetting(source, sqlstore.Options{NoSync: true}, "SHOW synchronous_commit"))
	stricterSource := source + "&synchronous_commit=remote_apply"
	require.Equal(t, "remote_apply", querySetting(stricterSource, sqlstore.Options{}, "SHOW synchronous_commit"))
}
