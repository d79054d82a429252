//go:build unix

package sqlstore_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A fixture is a database that a scheduler wrote at one schema version. Every later
// release must be able to resume from it.

var updateFlag = flag.Bool("update", false, "write the fixtures of the current schema version, which must be unreleased")

// fixtureTaskError is the message of the failed task that is stored in the fixtures.
const fixtureTaskError = "no room"

var unlimitedRetention = sqlstore.Options{Retention: -1}

func TestFixtures_ResumeOnSQLite(t *testing.T) {
	if *updateFlag {
		source := newSQLiteSource(t)
		populateFixture(t, source)
		copyFile(t, string(source), getFixturePath(sqlstore.GetSchemaVersion(), "db"))
	}
	migrateAndDumpSchema := func(source dataSource) (schema string) {
		source.openStore(t, unlimitedRetention)
		require.NoError(t, source.openDB(t).QueryRow("SELECT group_concat(sql ORDER BY name) FROM sqlite_schema").Scan(&schema))
		return schema
	}
	for version := 1; version <= sqlstore.GetSchemaVersion(); version++ {
		source := newSQLiteSource(t)
		copyFile(t, getFixturePath(version, "db"), string(source))
		require.Equal(t, migrateAndDumpSchema(newSQLiteSource(t)), migrateAndDumpSchema(source),
			"a released migration was changed: append a new one instead")
		resumeFixture(t, source)
	}
}

func TestFixtures_ResumeOnPostgres(t *testing.T) {
	if *updateFlag {
		server := startPostgres(t)
		populateFixture(t, server.createSchema())
		dump := server.runCommand("pg_dump", "--host=127.0.0.1", "--port="+strconv.Itoa(server.port), "--username=dagrun",
			"--schema=s1", "--inserts", "--no-owner", "--clean", "--if-exists", "postgres")
		// Remove comments, psql meta-commands, settings and blank lines.
		dump = regexp.MustCompile(`(?m)^(--.*|\\.*|SET .*|)\n`).ReplaceAll(dump, nil)
		require.NoError(t, os.WriteFile(getFixturePath(sqlstore.GetSchemaVersion(), "sql"), dump, 0o600))
	}
	for version := 1; version <= sqlstore.GetSchemaVersion(); version++ {
		dump, err := os.ReadFile(getFixturePath(version, "sql"))
		require.NoError(t, err)
		source := newPostgresSource(t)
		_, err = source.openDB(t).Exec(string(dump))
		require.NoError(t, err)
		resumeFixture(t, source)
	}
}

func getFixturePath(version int, extension string) string {
	return filepath.Join("testdata", fmt.Sprintf("schema%d.%s", version, extension))
}

func copyFile(t *testing.T, sourcePath, destinationPath string) {
	data, err := os.ReadFile(sourcePath)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(destinationPath, data, 0o600))
}

// startScheduler runs a scheduler until stop is called. Its file arrival triggers
// see files.
func startScheduler(
	t *testing.T, store scheduler.Store, files fstest.MapFS, executor dag.ExecutorFunc,
) (s *scheduler.Scheduler, stop func()) {
	s, err := scheduler.New(scheduler.Config{
		Store:    store,
		Executor: executor,
		Drain:    -1,
		Triggers: trigger.Options{Files: func(context.Context, string) (fs.FS, error) { return files, nil }},
		OnError:  func(err error) { t.Error(err) },
	})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- s.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-stopped)
	})
	t.Cleanup(stop)
	return s, stop
}

// populateFixture writes rows to every table: a job, a trigger position with one file,
// a failed run, a run suspended at a checkpoint, and a queued run with its request.
func populateFixture(t *testing.T, source dataSource) {
	ctx := t.Context()
	store := source.openStore(t, unlimitedRetention)
	checkpointSaved := make(chan struct{})
	s, stop := startScheduler(t, store, fstest.MapFS{"old.csv": {}}, func(ctx context.Context, attempt *dag.Attempt) error {
		switch {
		case attempt.Key() == "extract":
			return attempt.SetValue("rows", 42)
		case attempt.Info().Parameters["name"] == "failed":
			return errors.New(fixtureTaskError)
		}
		err := attempt.SaveCheckpoint([]byte("remote-7"))
		close(checkpointSaved)
		<-ctx.Done()
		return errors.Join(err, context.Cause(ctx))
	})
	require.NoError(t, s.PutJob(ctx, dag.Job{
		Name:       "etl",
		Parameters: []dag.Parameter{{Name: "name", Default: "fired"}},
		Tasks:      []dag.Task{{Key: "extract"}, {Key: "load", DependsOn: dag.On("extract")}},
		Trigger:    &dag.Trigger{FileArrival: &dag.FileArrival{URL: "inbox"}},
	}))
	hasPosition := func() bool {
		positions, _ := store.Positions(ctx)
		return len(positions) > 0
	}
	require.Eventually(t, hasPosition, waitTimeout, time.Millisecond)

	_, err := s.Wait(ctx, ensureNamedRun(t, s, "failed"))
	require.ErrorContains(t, err, fixtureTaskError)
	ensureNamedRun(t, s, "suspended")
	<-checkpointSaved
	stop()

	// A backfill is the only kind of queued run that does not expire.
	day := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	_, err = s.Backfill(ctx, "etl", scheduler.BackfillRequest{
		From:       day,
		To:         day.Add(time.Hour),
		Every:      time.Hour,
		Parameters: map[string]string{"name": "queued"},
	})
	require.NoError(t, err)
	require.NoError(t, store.Close())
}

// ensureNamedRun returns the ID of the run whose idempotency token is name, and starts
// that run if it does not exist.
func ensureNamedRun(t *testing.T, s *scheduler.Scheduler, name string) (runID string) {
	request := scheduler.RunRequest{IdempotencyToken: name, Parameters: map[string]string{"name": name}}
	run, err := s.RunNow(t.Context(), "etl", request)
	require.NoError(t, err)
	return run.ID
}

// resumeFixture checks that a scheduler on a fixture resumes the suspended run,
// repairs the failed run, starts the queued run, and fires only for a new file.
func resumeFixture(t *testing.T, source dataSource) {
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	calls := make(chan string, 20)
	recordCall := func(_ context.Context, attempt *dag.Attempt) error {
		rowCount := 0
		if attempt.Key() == "load" {
			_ = attempt.Value("extract", "rows", &rowCount) // set only by tasks that ran in populateFixture
		}
		info := attempt.Info()
		call := fmt.Sprintf("%s %s %d %s %s",
			info.Parameters["name"], attempt.Key(), rowCount, attempt.Checkpoint(), info.Trigger.Files)
		calls <- strings.Join(strings.Fields(call), " ")
		return nil
	}
	s, stop := startScheduler(t, source.openStore(t, unlimitedRetention), fstest.MapFS{"old.csv": {}, "new.csv": {}}, recordCall)

	failedRunID := ensureNamedRun(t, s, "failed")
	_, err := s.Wait(ctx, failedRunID)
	require.ErrorContains(t, err, fixtureTaskError)
	_, err = s.Repair(ctx, failedRunID, repair.Request{AllFailed: true})
	require.NoError(t, err)

	expectedCalls := []string{
		"suspended load 42 remote-7 []", "failed load 42 []",
		"queued extract 0 []", "queued load 0 []",
		"fired extract 0 [new.csv]", "fired load 0 [new.csv]",
	}
	var actualCalls []string
	for range expectedCalls {
		select {
		case call := <-calls:
			actualCalls = append(actualCalls, call)
		case <-ctx.Done():
		}
	}
	require.ElementsMatch(t, expectedCalls, actualCalls)

	runs, _, err := s.ListRuns(ctx, "etl", scheduler.Page{})
	require.NoError(t, err)
	require.Len(t, runs, 4)
	for _, run := range runs {
		_, err := s.Wait(ctx, run.ID)
		require.NoError(t, err)
	}
	stop()
	require.Empty(t, calls)
}
