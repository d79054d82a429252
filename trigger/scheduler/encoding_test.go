package scheduler_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A storeFixture is the content of a Store, with each Data as a string.
type storeFixture struct {
	Jobs      []struct{ ID, Data string }
	Runs      []runFixture // oldest first
	Positions []struct{ Trigger, Key, Data string }
	Requests  []string
}

type runFixture struct {
	ID, Job, Data string
	Ended         time.Time
	Journal       []string
}

// loadFixture fills the Store from a file. It applies edit to the Data of each job, run and request.
func (c *testCluster) loadFixture(file string, edit func(string) string) {
	data, err := os.ReadFile(file)
	require.NoError(c.t, err)
	var fixture storeFixture
	require.NoError(c.t, json.Unmarshal(data, &fixture))
	var batch scheduler.Batch
	for _, job := range fixture.Jobs {
		batch.Jobs = append(batch.Jobs, scheduler.JobRecord{ID: job.ID, Version: 1, Data: []byte(edit(job.Data))})
	}
	for _, run := range fixture.Runs {
		record := scheduler.RunRecord{ID: run.ID, Job: run.Job, Version: 1, Ended: run.Ended, Data: []byte(edit(run.Data))}
		batch.Runs = append(batch.Runs, record)
		for _, entry := range run.Journal {
			batch.Entries = append(batch.Entries, scheduler.EntryRecord{Run: run.ID, Data: []byte(entry)})
		}
	}
	for _, position := range fixture.Positions {
		record := scheduler.PositionRecord{Trigger: position.Trigger, Key: position.Key, Data: []byte(position.Data)}
		batch.Positions = append(batch.Positions, record)
	}
	for _, request := range fixture.Requests {
		batch.Requests = append(batch.Requests, []byte(edit(request)))
	}
	require.NoError(c.t, c.store.Commit(c.ctx, &batch))
}

// fakeTables holds the version of each table.
type fakeTables map[string]string

func (f fakeTables) Version(_ context.Context, table string) (string, error) { return f[table], nil }

func newTriggerConfig(files fstest.MapFS, tables fakeTables) scheduler.Config {
	return scheduler.Config{Triggers: trigger.Options{
		Files:  func(context.Context, string) (fs.FS, error) { return files, nil },
		Tables: tables, Missed: trigger.MissedAll,
	}}
}

// Every later version must pass this without changes to the file: testdata/README.md
// describes its content.
func TestEncoding_OpensFormat1(t *testing.T) {
	config := newTriggerConfig(fstest.MapFS{"old": {}, "told": {}, "held": {}, "a/late": {}}, fakeTables{"a": "2", "b": "2"})
	runWithCluster(t, config, func(t *testing.T, cluster *testCluster) {
		advanceTime(190 * time.Minute)
		cluster.loadFixture("testdata/store-v1.json", func(data string) string { return data })
		cluster.startReplica()
		advanceTime(48 * time.Minute)
		getLastTrigger := func(job dag.JobID) dag.TriggerInfo {
			runs := cluster.getHistory(job)
			require.Len(t, runs, 2)
			return cluster.waitForState(runs[1].ID, dag.Success).Record.Trigger()
		}
		assert.Equal(t, []string{"01:00", "02:00", "03:00"}, cluster.listDueTimes("schedule"))
		assert.Equal(t, []string{"00:50", "01:40", "02:30", "03:20"}, cluster.listDueTimes("periodic"))
		assert.Equal(t, []string{"00:00", "03:20"}, cluster.listDueTimes("continuous"))
		assert.Empty(t, cluster.listDueTimes("paused"))
		assert.Equal(t, []string{"a/late", "held"}, getLastTrigger("files").Files)
		assert.Equal(t, []dag.TableVersion{{Name: "b", Version: "2"}}, getLastTrigger("tables").Tables)

		assert.Equal(t, "SUCCESS SUCCESS SUCCESS CANCELED", cluster.formatRunStates("manual"))
		existing, err := cluster.RunNow(cluster.ctx, "manual", scheduler.RunRequest{IdempotencyToken: "token"})
		require.NoError(t, err)
		assert.Equal(t, cluster.getHistory("manual")[0].ID, existing.ID)
		assert.Equal(t, 1, existing.Repair)
		assert.Equal(t, "SUCCESS", cluster.formatRunStates("parent"))
		assert.Equal(t, "SUCCESS", cluster.formatRunStates("child"))

		others := slices.DeleteFunc(cluster.attemptKeys.getItems(), func(key string) bool { return key == "x" })
		assert.ElementsMatch(t, []string{"sleep 20m", "sleep 10m", "fail", "fail", "first"}, others)
		assert.Empty(t, cluster.reportedErrors.getItems())
	})
}

type storeDump struct {
	jobs          []scheduler.JobRecord
	runs          []scheduler.RunRecord
	positionCount int
	requests      []scheduler.RequestRecord
}

func TestEncoding_LeavesNewerFormatUnchanged(t *testing.T) {
	runWithCluster(t, newTriggerConfig(nil, nil), func(t *testing.T, cluster *testCluster) {
		cluster.loadFixture("testdata/store-v1.json", func(data string) string {
			return strings.Replace(data, "{", `{"format_version":2,`, 1)
		})
		dumpStore := func() storeDump {
			jobs, _ := cluster.store.Jobs(cluster.ctx, "", 100)
			runs, _ := cluster.store.Runs(cluster.ctx, scheduler.RunQuery{Limit: 100})
			positions, _ := cluster.store.Positions(cluster.ctx)
			requests, _ := cluster.store.Requests(cluster.ctx)
			return storeDump{jobs: jobs, runs: runs, positionCount: len(positions), requests: requests}
		}
		before := dumpStore()
		cluster.startReplica()
		advanceTime(3 * time.Hour)
		_, err := cluster.RunNow(cluster.ctx, "manual", scheduler.RunRequest{})
		require.ErrorContains(t, err, "upgrade")
		require.ErrorContains(t, cluster.PutJob(cluster.ctx, newChainJob("manual", "x")), "upgrade")
		require.ErrorContains(t, cluster.reportedErrors.getItems()[0], "upgrade")
		assert.Equal(t, before, dumpStore())
	})
}

// A corruptStore cannot read the journal of one run.
type corruptStore struct {
	scheduler.Store
	corruptRunID string
}

func (s *corruptStore) Run(ctx context.Context, id string) (scheduler.RunRecord, [][]byte, error) {
	run, journal, err := s.Store.Run(ctx, id)
	if id == s.corruptRunID {
		return run, nil, fmt.Errorf("%w: a bad sector", dag.ErrBadRecord)
	}
	return run, journal, err
}

func TestEncoding_CorruptJournalFailsOnlyItsRun(t *testing.T) {
	for _, when := range []string{"at a takeover", "on request"} {
		t.Run(when, func(t *testing.T) {
			runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
				store := &corruptStore{Store: cluster.store}
				cluster.replicaStore = store
				cluster.putJobs(newChainJob("j", "x"))
				var leader *replica
				if when == "on request" {
					leader = cluster.startReplica()
				}
				store.corruptRunID = cluster.queueRun("j")
				next := cluster.queueRun("j")
				if leader == nil {
					leader = cluster.startReplica()
				}
				advanceTime(time.Minute)
				require.Equal(t, "FAILED SUCCESS", cluster.formatRunStates("j"))
				assert.Contains(t, cluster.getHistory("j")[0].Message, "a bad sector")

				_, err := leader.GetRun(cluster.ctx, next)
				require.NoError(t, err)
				_, err = leader.GetRun(cluster.ctx, store.corruptRunID)
				require.ErrorIs(t, err, dag.ErrBadRecord)
				_, _, err = leader.ListTaskRuns(cluster.ctx, "j", "x", scheduler.Page{})
				require.ErrorIs(t, err, dag.ErrBadRecord)
			})
		})
	}
}
