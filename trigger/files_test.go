package trigger_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// newFileArrivalPoller returns a poller and the directory that it watches, which
// does not exist yet.
func newFileArrivalPoller(t testing.TB, settings dag.FileArrival) (*testPoller, string) {
	settings.URL = filepath.Join(t.TempDir(), "in")
	poller := newTestPoller(t, "{}", trigger.Options{Files: openDirectory})
	poller.job.Trigger = &dag.Trigger{FileArrival: &settings}
	return poller, settings.URL
}

// Rule 11.4.
func TestFileArrival_FiresForNewPathsOnly(t *testing.T) {
	poller, dir := newFileArrivalPoller(t, dag.FileArrival{})
	writeFiles(t, dir, "old.csv", "a/old.csv")
	poller.requireNoFiring()

	writeFiles(t, dir, "old.csv")
	require.NoError(t, os.Mkdir(filepath.Join(dir, "empty"), 0o700))
	poller.requireNoFiring()
	assert.Empty(t, poller.lastStep.Changes, "an overwrite and an empty directory")

	writeFiles(t, dir, "a/b/c/deep.csv", "last", "ü ber.csv")
	info := poller.requireFiring()
	assert.Equal(t, []string{"a/b/c/deep.csv", "last", "ü ber.csv"}, info.Files)
	assert.Equal(t, dir, info.Location)
	poller.requireNoFiring()

	outside := filepath.Join(dir, "..", "ancient.csv")
	writeFiles(t, dir, "../ancient.csv")
	require.NoError(t, os.Chtimes(outside, time.Unix(1e8, 0), time.Unix(1e8, 0)))
	require.NoError(t, os.Rename(outside, filepath.Join(dir, "ancient.csv")))
	assert.Equal(t, []string{"ancient.csv"}, poller.requireFiring().Files, "moved in with an old modification time")

	require.NoError(t, os.Remove(filepath.Join(dir, "old.csv")))
	poller.requireNoFiring()
	assert.NotContains(t, poller.position, "old.csv")
	writeFiles(t, dir, "old.csv")
	assert.Equal(t, []string{"old.csv"}, poller.requireFiring().Files, "a name that arrives again")
}

func TestFileArrival_MissingDirectoryKeepsPosition(t *testing.T) {
	poller, dir := newFileArrivalPoller(t, dag.FileArrival{})
	require.ErrorIs(t, poller.pollOnce(), fs.ErrNotExist)
	writeFiles(t, dir, "first")
	assert.Equal(t, []string{"first"}, poller.requireFiring().Files, "the directory was missing at the first scan")

	require.NoError(t, os.Rename(dir, dir+".away"))
	require.ErrorIs(t, poller.pollOnce(), fs.ErrNotExist)
	writeFiles(t, dir+".away", "second")
	require.NoError(t, os.Rename(dir+".away", dir))
	assert.Equal(t, []string{"second"}, poller.requireFiring().Files)
}

// A faultyFS returns err when failingName is opened, although its parent lists it.
type faultyFS struct {
	fs.FS
	failingName string
	err         error
}

func (f faultyFS) Open(name string) (fs.File, error) {
	if name == f.failingName {
		return nil, &fs.PathError{Op: "open", Path: name, Err: f.err}
	}
	return f.FS.Open(name)
}

func newFaultyOpener(failingName string, err error) trigger.Opener {
	return func(_ context.Context, dir string) (fs.FS, error) {
		return faultyFS{FS: os.DirFS(dir), failingName: failingName, err: err}, nil
	}
}

// The subdirectory is removed between the listing of its parent and its own.
func TestFileArrival_PartialListingKeepsPosition(t *testing.T) {
	poller, dir := newFileArrivalPoller(t, dag.FileArrival{})
	writeFiles(t, dir, "sub/old")
	poller.requireNoFiring()
	writeFiles(t, dir, "new")
	poller.options.Files = newFaultyOpener("sub", fs.ErrNotExist)
	assert.Equal(t, []string{"new"}, poller.requireFiring().Files)
	poller.options.Files = openDirectory
	poller.requireNoFiring()
}

func TestFileArrival_DebouncesBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		poller, dir := newFileArrivalPoller(t, dag.FileArrival{WaitAfterLastChange: 25 * time.Second, MinTimeBetween: time.Hour})
		writeFiles(t, dir, "old")
		poller.requireNoFiring()
		for i := range 4 {
			time.Sleep(20 * time.Second)
			writeFiles(t, dir, fmt.Sprint(i, ".tmp"))
			poller.requireNoFiring()
			require.NoError(t, os.Rename(filepath.Join(dir, fmt.Sprint(i, ".tmp")), filepath.Join(dir, strconv.Itoa(i))))
			poller.requireNoFiring()
		}
		time.Sleep(24 * time.Second)
		poller.requireNoFiring()
		assert.Equal(t, time.Second, time.Until(poller.lastStep.Next))
		time.Sleep(time.Second)
		assert.Equal(t, []string{"0", "1", "2", "3"}, poller.requireFiring().Files)

		writeFiles(t, dir, "late")
		poller.requireNoFiring()
		time.Sleep(time.Hour - time.Second)
		poller.requireNoFiring()
		time.Sleep(time.Second)
		assert.Equal(t, []string{"late"}, poller.requireFiring().Files)
	})
}

// Rule 11.6.
func TestFileArrival_HoldsWhilePausedOrAtCapacity(t *testing.T) {
	poller, dir := newFileArrivalPoller(t, dag.FileArrival{})
	writeFiles(t, dir, "old")
	for i, state := range []trigger.JobState{{Paused: true}, {AtCapacity: true}, {Paused: true}} {
		poller.jobState = state
		poller.requireNoFiring()
		writeFiles(t, dir, strconv.Itoa(i))
		poller.requireNoFiring()
	}
	poller.jobState = trigger.JobState{}
	assert.Equal(t, []string{"0", "1", "2"}, poller.requireFiring().Files)
	poller.requireNoFiring()
}

// createManyFiles creates fileCount files, 1,000 in each subdirectory of dir. Most
// are hard links, which are much faster to create.
func createManyFiles(t testing.TB, dir string, fileCount int) {
	for i := range fileCount {
		subdirectory := filepath.Join(dir, strconv.Itoa(i/1000))
		if i%1000 == 0 {
			writeFiles(t, subdirectory, "0")
			continue
		}
		if err := os.Link(filepath.Join(subdirectory, "0"), filepath.Join(subdirectory, strconv.Itoa(i))); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFileArrival_HundredThousandFiles(t *testing.T) {
	poller, dir := newFileArrivalPoller(t, dag.FileArrival{})
	require.NoError(t, os.Mkdir(dir, 0o700))
	poller.requireNoFiring()
	createManyFiles(t, dir, 100_000)
	assert.Len(t, poller.requireFiring().Files, 100_000)
	writeFiles(t, dir, "57/new")
	assert.Equal(t, []string{"57/new"}, poller.requireFiring().Files)
	assert.Len(t, poller.lastStep.Changes, 3, "the file and two timestamps")
}

func BenchmarkFilePoll(b *testing.B) {
	for _, fileCount := range []int{1000, 10_000, 100_000} {
		b.Run(strconv.Itoa(fileCount), func(b *testing.B) {
			poller, dir := newFileArrivalPoller(b, dag.FileArrival{})
			createManyFiles(b, dir, fileCount)
			poller.requireNoFiring()
			for b.Loop() {
				poller.requireNoFiring()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*fileCount), "ns/file")
		})
	}
}

// The first scan may occur long after the trigger was created, if the process was
// down or the listing failed.
func TestFileArrival_FirstScanUsesModificationTime(t *testing.T) {
	poller, dir := newFileArrivalPoller(t, dag.FileArrival{})
	poller.jobState.Since = time.Now().Add(-time.Hour)
	writeFiles(t, dir, "before", "a/after", "undated", "misdated")
	for name, modTime := range map[string]time.Time{
		"before":   poller.jobState.Since.Add(-time.Minute),
		"undated":  time.Unix(0, 0),
		"misdated": time.Now().Add(24 * time.Hour),
	} {
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), modTime, modTime))
	}
	poller.options.Files = func(context.Context, string) (fs.FS, error) { return nil, errors.New("unreachable") }
	require.ErrorContains(t, poller.pollOnce(), "unreachable")
	poller.options.Files = openDirectory
	assert.Equal(t, []string{"a/after"}, poller.requireFiring().Files)

	writeFiles(t, dir, "before")
	poller.requireNoFiring()
}

// The root of a mounted volume has a lost+found that only root may read.
func TestFileArrival_UnreadableSubdirectoryDoesNotBlockOthers(t *testing.T) {
	poller, dir := newFileArrivalPoller(t, dag.FileArrival{})
	writeFiles(t, dir, "lost+found/old")
	poller.requireNoFiring()
	writeFiles(t, dir, "a", "lost+found/new", "z/z")
	poller.options.Files = newFaultyOpener("lost+found", fs.ErrPermission)
	require.ErrorIs(t, poller.pollOnce(), fs.ErrPermission)
	require.NotNil(t, poller.lastStep.Firing)
	assert.Equal(t, []string{"a", "z/z"}, poller.lastStep.Firing.Info.Files)
	poller.options.Files = openDirectory
	assert.Equal(t, []string{"lost+found/new"}, poller.requireFiring().Files)
}

func TestFileArrival_IgnoresDirectoryMarker(t *testing.T) {
	bucket := fstest.MapFS{}
	poller := newTestPoller(t, "{}", trigger.Options{Files: func(context.Context, string) (fs.FS, error) { return bucket, nil }})
	poller.job.Trigger = &dag.Trigger{FileArrival: &dag.FileArrival{URL: "s3://lake/"}}
	poller.requireNoFiring()

	bucket["marked/marked"] = &fstest.MapFile{Mode: fs.ModeIrregular}
	poller.requireNoFiring()

	bucket["marked/empty"] = &fstest.MapFile{Mode: fs.ModeIrregular}
	bucket["object/object"] = &fstest.MapFile{Mode: fs.ModeIrregular, Data: []byte("x")}
	bucket["regular/regular"] = &fstest.MapFile{}
	assert.Equal(t, []string{"marked/empty", "object/object", "regular/regular"}, poller.requireFiring().Files)
}
