package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A syncList is a slice that is safe for concurrent use.
type syncList[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *syncList[T]) appendItem(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *syncList[T]) getItems() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// A testCluster is a Store, and a log of what its replicas have done. The embedded
// Scheduler is a follower: it accepts calls, and is never run.
type testCluster struct {
	*scheduler.Scheduler
	t      *testing.T
	ctx    context.Context
	config scheduler.Config
	store  *scheduler.MemoryStore
	// replicaStore is the Store of each new replica: store, or a wrapper of it.
	replicaStore scheduler.Store

	attemptKeys    syncList[string]
	events         syncList[dag.Event]
	reportedErrors syncList[error]
}

// runWithCluster runs test in virtual time. The executor defaults to executeTask.
func runWithCluster(t *testing.T, config scheduler.Config, test func(*testing.T, *testCluster)) {
	synctest.Test(t, func(t *testing.T) {
		store := &scheduler.MemoryStore{History: 1e6}
		cluster := &testCluster{t: t, ctx: t.Context(), store: store, replicaStore: store}
		if config.Engine == nil && config.Executor == nil {
			config.Executor = dag.ExecutorFunc(cluster.executeTask)
		}
		config.Observer = cluster.events.appendItem
		config.OnError = cluster.reportedErrors.appendItem
		config.Store = store
		cluster.config = config
		var err error
		cluster.Scheduler, err = scheduler.New(config)
		require.NoError(t, err)
		test(t, cluster)
	})
}

// executeTask acts on the task's key: "sleep 1m" sleeps, "fail" fails unless the
// parameter "fixed" is set, and any other task succeeds.
func (c *testCluster) executeTask(ctx context.Context, attempt *dag.Attempt) error {
	c.attemptKeys.appendItem(attempt.Key())
	if argument, ok := strings.CutPrefix(attempt.Key(), "sleep "); ok {
		duration, _ := time.ParseDuration(argument)
		select {
		case <-time.After(duration):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if attempt.Key() == "fail" && attempt.Info().Parameters["fixed"] == "" {
		return errors.New("boom")
	}
	return nil
}

// A replica is a running Scheduler.
type replica struct {
	*scheduler.Scheduler
	connection *faultyStore
	shutDown   func() error // returns the result of Run
}

func (c *testCluster) startReplica() *replica {
	connection := &faultyStore{Store: c.replicaStore}
	config := c.config
	config.Store = connection
	s, err := scheduler.New(config)
	require.NoError(c.t, err)

	ctx, cancel := context.WithCancel(context.WithoutCancel(c.ctx))
	runResult := make(chan error, 1)
	go func() { runResult <- s.Run(ctx) }()
	shutDown := sync.OnceValue(func() error {
		cancel()
		return <-runResult
	})
	c.t.Cleanup(func() { _ = shutDown() })
	synctest.Wait()
	return &replica{Scheduler: s, connection: connection, shutDown: shutDown}
}

// simulateCrash stops the replica without letting it write, and does not wait.
func (r *replica) simulateCrash() {
	r.connection.failAllCalls()
	go func() { _ = r.shutDown() }()
}

// newChainJob returns a job in which each task depends on the previous one.
func newChainJob(name string, keys ...string) dag.Job {
	job := dag.Job{Name: name}
	for i, key := range keys {
		job.Tasks = append(job.Tasks, dag.Task{Key: key, DependsOn: dag.On(keys[max(i-1, 0):i]...)})
	}
	return job
}

func (c *testCluster) putJobs(jobs ...dag.Job) {
	c.t.Helper()
	for _, job := range jobs {
		require.NoError(c.t, c.PutJob(c.ctx, job))
	}
}

// queueRun calls RunNow, and returns the run's ID.
func (c *testCluster) queueRun(jobID dag.JobID) string {
	c.t.Helper()
	info, err := c.RunNow(c.ctx, jobID, scheduler.RunRequest{})
	require.NoError(c.t, err)
	return info.ID
}

// waitForState waits until a run has ended, and asserts its final state.
func (c *testCluster) waitForState(runID string, expected dag.State) *scheduler.Run {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, 100*time.Hour)
	defer cancel()
	run, err := c.Wait(ctx, runID)
	require.NotNil(c.t, run, err)
	assert.Equal(c.t, expected, run.State, err)
	synctest.Wait()
	return run
}

// getHistory returns a job's runs, oldest first.
func (c *testCluster) getHistory(jobID dag.JobID) []scheduler.RunInfo {
	c.t.Helper()
	var history []scheduler.RunInfo
	page := scheduler.Page{Size: 7}
	for {
		runs, nextToken, err := c.ListRuns(c.ctx, jobID, page)
		require.NoError(c.t, err)
		history = append(history, runs...)
		if nextToken == "" {
			slices.Reverse(history)
			return history
		}
		page.Token = nextToken
	}
}

// listDueTimes returns the hour and minute at which each run of a job was due.
func (c *testCluster) listDueTimes(jobID dag.JobID) []string {
	var dueTimes []string
	for _, run := range c.getHistory(jobID) {
		dueTimes = append(dueTimes, run.Due.Format("15:04"))
	}
	return dueTimes
}

func (c *testCluster) formatRunStates(jobID dag.JobID) string {
	var states []string
	for _, run := range c.getHistory(jobID) {
		states = append(states, string(run.State))
	}
	return strings.Join(states, " ")
}

func formatTaskStates(run *scheduler.Run) string {
	var states []string
	for task := range run.Record.Tasks() {
		states = append(states, fmt.Sprint(task.State()))
	}
	return strings.Join(states, " ")
}

// advanceTime advances virtual time, and waits until all goroutines are blocked.
func advanceTime(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}
