//go:build unix

package sqlstore_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// auditHistory lets one last replica finish all runs, and then checks the stored
// history against the event log.
func (c *testCluster) auditHistory() {
	t := c.t
	runs := c.finishRuns()
	crashLimitRunCount := auditRunStates(t, runs)
	firings := auditFirings(t, runs)
	summary := auditEvents(t, runs, c.events)

	for runID, run := range runs {
		for task := range run.Record.Tasks() {
			hasStarted := summary.startedTasks[runTaskKey{runID: runID, taskIndex: task.Index()}]
			require.True(t, hasStarted || task.State() != dag.Success, "a task of run %s succeeded without starting", runID)
		}
	}
	require.Positive(t, summary.eventCounts[eventRunAccepted])
	require.Positive(t, summary.restartCount, "no fault interrupted a task in flight")

	t.Logf("faults: %v", c.faultCounts)
	t.Logf("%d runs of %d tasks: %d accepted by RunNow (%d on a follower), %d cron and %d counter firings, %d files",
		len(runs), chainLength, summary.eventCounts[eventRunAccepted], summary.eventCounts[eventAcceptedByFollower],
		len(firings["cron"]), len(firings["counter"]), len(firings["files"]))
	t.Logf("%d interrupted attempts restarted; %d started on a former leader; %d failed after 5 crashes",
		summary.restartCount, summary.formerLeaderStartCount, crashLimitRunCount)
}

// auditRunStates checks that no crash consumed a retry, and that every run succeeded
// or reached the crash limit. It returns the number of runs that reached the limit.
func auditRunStates(t *testing.T, runs map[string]*scheduler.Run) (crashLimitRunCount int) {
	for runID, run := range runs {
		if run.State != dag.Success {
			// An attempt that is in flight during five crashes is treated as their cause.
			require.Contains(t, run.Message, "crashed or was lost 5 times", "run %s", runID)
			crashLimitRunCount++
		}
		for task := range run.Record.Tasks() {
			require.LessOrEqual(t, task.Attempts(), 1, "a crash consumed a retry in run %s", runID)
		}
	}
	return crashLimitRunCount
}

// auditFirings checks that no firing was lost or duplicated. It returns the sequence
// numbers of each job's firings, which are Unix times or file names.
func auditFirings(t *testing.T, runs map[string]*scheduler.Run) map[dag.JobID][]int {
	firings := map[dag.JobID][]int{}
	for _, run := range runs {
		if run.JobID == "cron" || run.JobID == "counter" {
			firings[run.JobID] = append(firings[run.JobID], int(run.Due.Unix()))
		}
		for _, fileName := range run.Record.Trigger().Files {
			number, err := strconv.Atoi(fileName)
			require.NoError(t, err)
			firings[run.JobID] = append(firings[run.JobID], number)
		}
	}
	for _, jobID := range []dag.JobID{"cron", "counter", "files"} {
		numbers := firings[jobID]
		require.NotEmpty(t, numbers, "job %s never fired", jobID)
		slices.Sort(numbers)
		for i := 1; i < len(numbers); i++ {
			require.Equal(t, numbers[i-1]+1, numbers[i], "job %s lost or duplicated a firing", jobID)
		}
	}
	require.Equal(t, 1, firings["counter"][0])
	return firings
}

type runTaskKey struct {
	runID     string
	taskIndex int
}

// An eventSummary holds the totals of an event log.
type eventSummary struct {
	eventCounts            map[eventKind]int
	startedTasks           map[runTaskKey]bool
	restartCount           int // starts of a task that had started before
	formerLeaderStartCount int
}

// auditEvents checks that no run in events was lost or ended twice, that no saved task
// started again, and that no former leader made progress.
func auditEvents(t *testing.T, runs map[string]*scheduler.Run, events []replicaEvent) eventSummary {
	type formerLeaderKey struct {
		runID         string
		pid           int
		failoverCount int
	}
	summary := eventSummary{eventCounts: map[eventKind]int{}, startedTasks: map[runTaskKey]bool{}}
	// A task is known to be saved when the observer was notified of it, or when the
	// next task of the chain started.
	savedTaskCounts := map[string]int{}
	endedRuns := map[string]bool{}
	formerLeaderStarts := map[formerLeaderKey]bool{}
	var leaderPID, failoverCount int
	for _, event := range events {
		runID := event.runID
		summary.eventCounts[event.kind]++
		if runID != "" {
			require.NotNil(t, runs[runID], "run %s is not stored, but has the event %q", runID, event.kind)
		}
		switch {
		case event.kind == eventElected && event.pid != leaderPID:
			leaderPID = event.pid
			failoverCount++
		case event.kind == eventTaskSaved:
			savedTaskCounts[runID] = max(savedTaskCounts[runID], event.taskIndex+1)
		case event.kind == eventRunEnded:
			require.False(t, endedRuns[runID], "run %s ended twice", runID)
			endedRuns[runID] = true
		case event.kind == eventTaskStarted && !event.isFromLeader:
			// A replica that was paused just before it called the executor still calls
			// it. Its writes are fenced, so it cannot start a second task of that run.
			key := formerLeaderKey{runID: runID, pid: event.pid, failoverCount: failoverCount}
			require.False(t, formerLeaderStarts[key], "a former leader continued run %s", runID)
			formerLeaderStarts[key] = true
			summary.formerLeaderStartCount++
		case event.kind == eventTaskStarted:
			require.GreaterOrEqual(t, event.taskIndex, savedTaskCounts[runID], "a saved task of run %s started again", runID)
			savedTaskCounts[runID] = event.taskIndex
		}
		if event.kind == eventTaskStarted {
			key := runTaskKey{runID: runID, taskIndex: event.taskIndex}
			if summary.startedTasks[key] {
				summary.restartCount++
			}
			summary.startedTasks[key] = true
		}
	}
	return summary
}

// finishRuns replaces all replicas by one without clients, waits until the last file
// has fired and all runs have ended, and returns the runs by ID.
func (c *testCluster) finishRuns() map[string]*scheduler.Run {
	t := c.t
	ctx := t.Context()
	for pid := range c.replicas {
		c.killReplica(pid)
	}
	lastPID := c.startReplica(0)
	c.waitForSavedTask()

	store := c.source.openStore(t, sqlstore.Options{})
	s, err := newReplicaScheduler(store) // only for API calls: Run is never called
	require.NoError(t, err)
	c.waitUntil("the schedule to fire", func() bool { return getLatestRecord(t, s, "cron") != nil })
	c.addFile()
	c.waitUntil("the last file to fire", func() bool {
		record := getLatestRecord(t, s, "files")
		return record != nil && slices.Contains(record.Trigger().Files, strconv.Itoa(c.fileCount))
	})

	for _, job := range newReplicaJobs(c.watchedDir) {
		require.NoError(t, s.Pause(ctx, dag.JobID(job.Name)))
	}
	c.waitUntil("all runs to end", func() bool {
		requests, err := store.Requests(ctx)
		require.NoError(t, err)
		openRuns, err := store.Runs(ctx, scheduler.RunQuery{Open: true, Limit: 1})
		require.NoError(t, err)
		return len(requests) == 0 && len(openRuns) == 0
	})
	c.killReplica(lastPID)
	if !c.source.isPostgres() {
		require.Equal(t, 1, countRows(t, c.source.openDB(t), "pragma_integrity_check WHERE integrity_check = 'ok'"))
	}
	return loadAllRuns(t, s)
}

// getLatestRecord returns the record of the job's most recent run, or nil if there is none.
func getLatestRecord(t *testing.T, s *scheduler.Scheduler, jobID dag.JobID) *dag.Run {
	infos, _, err := s.ListRuns(t.Context(), jobID, scheduler.Page{Size: 1})
	require.NoError(t, err)
	if len(infos) == 0 {
		return nil
	}
	run, err := s.GetRun(t.Context(), infos[0].ID)
	require.NoError(t, err)
	return run.Record
}

func loadAllRuns(t *testing.T, s *scheduler.Scheduler) map[string]*scheduler.Run {
	runs := map[string]*scheduler.Run{}
	page := scheduler.Page{Size: 1000}
	for {
		infos, nextToken, err := s.ListRuns(t.Context(), "", page)
		require.NoError(t, err)
		for _, info := range infos {
			runs[info.ID], err = s.GetRun(t.Context(), info.ID)
			require.NoError(t, err)
		}
		if nextToken == "" {
			return runs
		}
		page.Token = nextToken
	}
}
