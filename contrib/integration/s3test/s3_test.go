package s3test_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// The subtests share one server, because it is slow to start.
func TestFileArrival_OnS3(t *testing.T) {
	client := startS3Server(t)
	t.Run("DetectsNewObjects", func(t *testing.T) { testDetectsNewObjects(t, client) })
	t.Run("ReportsMissingBucket", func(t *testing.T) { testReportsMissingBucket(t, client) })
	t.Run("ResumesAfterRestart", func(t *testing.T) { testResumesAfterRestart(t, client) })
}

// putObjects creates an object for each key. The objects are empty, because a new server takes 15 seconds to accept data.
func putObjects(t *testing.T, client *s3.Client, keys ...string) {
	t.Helper()
	for _, key := range keys {
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(bucketName), Key: &key})
		require.NoError(t, err)
	}
}

func newFileArrivalJob(url string) dag.Job {
	return dag.Job{
		Name:    "load",
		Tasks:   []dag.Task{{Key: "copy"}},
		Trigger: &dag.Trigger{FileArrival: &dag.FileArrival{URL: url}},
	}
}

func newFileArrivalTrigger(t *testing.T, client *s3.Client, url string) trigger.Trigger {
	triggers, err := trigger.ForJob(newFileArrivalJob(url), trigger.Options{Files: openS3(client)})
	require.NoError(t, err)
	return triggers[0]
}

func testDetectsNewObjects(t *testing.T, client *s3.Client) {
	fileTrigger := newFileArrivalTrigger(t, client, "s3://lake/landing/")
	position := trigger.Position{}
	requirePollReports := func(reason string, expectedFiles ...string) {
		t.Helper()
		step, err := fileTrigger.Poll(t.Context(), position, trigger.JobState{})
		require.NoError(t, err)
		position.Apply(step.Changes)
		if len(expectedFiles) == 0 {
			require.Nil(t, step.Firing, reason)
			return
		}
		require.NotNil(t, step.Firing, reason)
		require.Equal(t, expectedFiles, step.Firing.Info.Files, reason)
	}

	putObjects(t, client, "landing/old.csv")
	requirePollReports("a file that exists at the first poll is not new")

	putObjects(t, client, "landing/a b+é%.csv", "landing/day=1/hour=2/part.csv")
	requirePollReports("subdirectories are included", "a b+é%.csv", "day=1/hour=2/part.csv")
	requirePollReports("a file is reported once")

	putObjects(t, client, "landing/old.csv")
	requirePollReports("an overwritten file is not new")

	putObjects(t, client, "landing.csv", "landing2/x.csv")
	requirePollReports("keys outside the directory are ignored")

	putObjects(t, client, "landing/", "landing/marked/")
	requirePollReports("a directory marker, as the S3 console creates, is not a file")

	putObjects(t, client, "landing/marked/_SUCCESS")
	requirePollReports("a file under a directory marker is reported", "marked/_SUCCESS")

	_, err := client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new(bucketName), Key: new("landing/old.csv")})
	require.NoError(t, err)
	requirePollReports("a deletion is not reported")

	putObjects(t, client, "landing/old.csv")
	requirePollReports("a file that was deleted and created again is new", "old.csv")

	var burstFiles []string
	for i := range 1100 {
		name := fmt.Sprintf("burst/%04d", i)
		burstFiles = append(burstFiles, name)
		putObjects(t, client, "landing/"+name)
	}
	requirePollReports("the listing continues after the first page of 1,000 keys", burstFiles...)
}

func testReportsMissingBucket(t *testing.T, client *s3.Client) {
	_, err := newFileArrivalTrigger(t, client, "s3://absent/").Poll(t.Context(), nil, trigger.JobState{})
	require.ErrorContains(t, err, "NoSuchBucket")
}

func testResumesAfterRestart(t *testing.T, client *s3.Client) {
	const timeout = time.Minute
	databasePath := filepath.Join(t.TempDir(), "dagrun.db")
	triggeredFiles := make(chan []string, 10) // one element per run

	// withScheduler runs a Scheduler on databasePath until body returns.
	withScheduler := func(body func(scheduler.Store)) {
		store, err := sqlstore.OpenSQLite(t.Context(), databasePath, sqlstore.Options{})
		require.NoError(t, err)
		replica, err := scheduler.New(scheduler.Config{
			Store:    store,
			Triggers: trigger.Options{Files: openS3(client), PollInterval: 20 * time.Millisecond},
			Executor: dag.ExecutorFunc(func(_ context.Context, attempt *dag.Attempt) error {
				triggeredFiles <- attempt.Info().Trigger.Files
				return nil
			}),
		})
		require.NoError(t, err)
		require.NoError(t, replica.PutJob(t.Context(), newFileArrivalJob("s3://lake/inbox")))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		stopped := make(chan error, 1)
		go func() { stopped <- replica.Run(ctx) }()
		body(store)
		cancel()
		require.NoError(t, <-stopped)
		require.NoError(t, store.Close())
	}
	waitForRun := func(expectedFiles ...string) {
		select {
		case actualFiles := <-triggeredFiles:
			require.Equal(t, expectedFiles, actualFiles)
		case <-time.After(timeout):
			t.Fatalf("no run started for %q within %v", expectedFiles, timeout)
		}
	}

	withScheduler(func(store scheduler.Store) {
		hasSavedPosition := func() bool {
			positions, _ := store.Positions(t.Context())
			return len(positions) > 0
		}
		require.Eventually(t, hasSavedPosition, timeout, 5*time.Millisecond, "the first poll of an empty directory must save a position")
		putObjects(t, client, "inbox/first.csv")
		waitForRun("first.csv")
	})
	putObjects(t, client, "inbox/while-down.csv")
	withScheduler(func(scheduler.Store) { waitForRun("while-down.csv") })
	require.Empty(t, triggeredFiles)
}
