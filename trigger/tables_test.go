package trigger_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// A deltaPoller polls a table update trigger on the Delta tables a and b.
type deltaPoller struct {
	*testPoller
	dir              string // has a subdirectory for each table
	unreachableTable string
}

func newDeltaPoller(t *testing.T, settings dag.TableUpdate) *deltaPoller {
	p := &deltaPoller{dir: t.TempDir()}
	p.testPoller = newTestPoller(t, "{}", trigger.Options{Tables: trigger.DeltaTables{Open: p.openTable}})
	settings.Tables = []string{"a", "b", "a"}
	p.job.Trigger = &dag.Trigger{TableUpdate: &settings}
	return p
}

func (p *deltaPoller) openTable(_ context.Context, table string) (fs.FS, error) {
	if table == p.unreachableTable {
		return nil, errors.New("unreachable")
	}
	return os.DirFS(filepath.Join(p.dir, table)), nil
}

func (p *deltaPoller) writeCommit(table string, version int) {
	writeFiles(p.t, p.dir, fmt.Sprintf("%s/_delta_log/%020d.json", table, version))
}

type tableVersions = []dag.TableVersion

// Rules 11.5 and 11.6.
func TestTableUpdate_AnyUpdated(t *testing.T) {
	poller := newDeltaPoller(t, dag.TableUpdate{})
	poller.writeCommit("a", 0)
	require.ErrorIs(t, poller.pollOnce(), fs.ErrNotExist)
	poller.writeCommit("b", 0)
	assert.Equal(t, tableVersions{{Name: "b", Version: "0"}}, poller.requireFiring().Tables, "a new table")
	poller.requireNoFiring()

	for i, state := range []trigger.JobState{{AtCapacity: true}, {Paused: true}} {
		poller.jobState = state
		poller.writeCommit("a", i+1)
		poller.writeCommit("b", i+1)
		poller.requireNoFiring()
	}
	poller.jobState = trigger.JobState{}
	poller.unreachableTable = "b"
	require.ErrorContains(t, poller.pollOnce(), `table "b": unreachable`)
	assert.Equal(t, tableVersions{{Name: "a", Version: "2"}}, poller.lastStep.Firing.Info.Tables)
	poller.unreachableTable = ""
	assert.Equal(t, tableVersions{{Name: "b", Version: "2"}}, poller.requireFiring().Tables)
}

func TestTableUpdate_AllUpdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		poller := newDeltaPoller(t, dag.TableUpdate{Condition: dag.AllUpdated, WaitAfterLastChange: time.Minute})
		poller.writeCommit("a", 0)
		poller.writeCommit("b", 0)
		poller.requireNoFiring()
		poller.writeCommit("a", 1)
		poller.requireNoFiring()
		time.Sleep(time.Hour)
		poller.requireNoFiring()
		for _, table := range []string{"b", "a"} {
			poller.writeCommit(table, 2)
			poller.requireNoFiring()
			time.Sleep(59 * time.Second)
			poller.requireNoFiring()
		}
		time.Sleep(time.Second)
		assert.Equal(t, tableVersions{{Name: "a", Version: "2"}, {Name: "b", Version: "2"}}, poller.requireFiring().Tables)
		poller.requireNoFiring()
	})
}

func TestDeltaTables_ReadsLatestVersion(t *testing.T) {
	const logPrefix = "_delta_log/000000000000000000"
	ignoredFiles := []string{
		"_delta_log/_last_checkpoint", "_delta_log/_staged_commits/00000000000000000099.u.json",
		logPrefix + "99.json.tmp", logPrefix + "99.crc", "_delta_log/.00000000000000000099.json.crc", "_delta_log/99.json",
	}
	for expected, files := range map[string][]string{
		"0": {logPrefix + "00.json"},
		"12": {
			logPrefix + "10.checkpoint.parquet", logPrefix + "11.json", logPrefix + "12.json",
			logPrefix + "10.00000000000000000012.compacted.json",
		},
		"20": {logPrefix + "20.checkpoint.0000000001.0000000002.parquet"},
		"30": {logPrefix + "30.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"},
		"":   nil,
	} {
		dir := t.TempDir()
		writeFiles(t, dir, append(files, ignoredFiles...)...)
		actual, err := trigger.DeltaTables{Open: openDirectory}.Version(t.Context(), dir)
		assert.Equal(t, expected, actual)
		assert.Equal(t, expected == "", errors.Is(err, fs.ErrNotExist), err)
	}
}

func TestTableUpdate_UnlistedTableLosesBaseline(t *testing.T) {
	poller := newDeltaPoller(t, dag.TableUpdate{})
	poller.writeCommit("a", 0)
	poller.writeCommit("b", 0)
	poller.requireNoFiring()
	poller.job.Trigger.TableUpdate.Tables = []string{"a"}
	poller.requireNoFiring()
	poller.writeCommit("b", 1)
	poller.job.Trigger.TableUpdate.Tables = []string{"a", "b"}
	poller.requireNoFiring()
	poller.writeCommit("b", 2)
	assert.Equal(t, tableVersions{{Name: "b", Version: "2"}}, poller.requireFiring().Tables)
}

func TestTables_NameMissingField(t *testing.T) {
	_, err := trigger.DeltaTables{}.Version(t.Context(), "orders")
	require.ErrorContains(t, err, "DeltaTables.Open")
	_, err = trigger.SQLTables{Query: "SELECT 1"}.Version(t.Context(), "orders")
	require.ErrorContains(t, err, "SQLTables.DB")
}
