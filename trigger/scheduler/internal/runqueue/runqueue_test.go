package runqueue_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/scheduler/internal/runqueue"
)

// In these tests the value of a run is its ID.
type (
	testJob = runqueue.Job[string]
	testRun = runqueue.Run[string]
)

type testQueue struct{ *runqueue.Queue[string] }

func newTestQueue() testQueue { return testQueue{Queue: runqueue.New[string]()} }

func newJob(id string, maxActiveRuns int) *testJob {
	job := runqueue.NewJob[string](id)
	job.SetPolicy(runqueue.Policy{MaxActiveRuns: maxActiveRuns, IsQueueEnabled: true})
	return job
}

func (q testQueue) addRun(job *testJob, id, parentID string) *testRun {
	return q.Add(job, runqueue.RunOptions{ID: id, ParentID: parentID, IsAwaited: parentID != ""}, id)
}

// submitRun adds and enqueues a run, and admits it if job has a free slot.
func (q testQueue) submitRun(job *testJob, id, parentID string) *testRun {
	run := q.addRun(job, id, parentID)
	q.Enqueue(run)
	q.admitRuns(job, runqueue.AdmitAll)
	return run
}

func (q testQueue) admitRuns(job *testJob, mode runqueue.AdmissionMode) (ids []string) {
	for {
		id, ok := q.AdmitNext(job, mode)
		if !ok {
			return ids
		}
		ids = append(ids, id)
	}
}

func TestAdmitNext_AdmitsInOrderUpToLimit(t *testing.T) {
	queue := newTestQueue()
	job := newJob("j", 2)
	first := queue.addRun(job, "a", "")
	queue.Enqueue(first)
	for _, id := range []string{"b", "c", "d"} {
		queue.Enqueue(queue.addRun(job, id, ""))
	}
	require.Equal(t, []string{"a", "b"}, queue.admitRuns(job, runqueue.AdmitAll))
	require.Equal(t, []string{"c", "d", "a", "b"}, job.ListRuns())

	queue.Finish(first)
	require.Equal(t, []string{"c"}, queue.admitRuns(job, runqueue.AdmitAll))
	require.Equal(t, 2, queue.CountActive())
}

func TestAdmitNext_AppliesMode(t *testing.T) {
	queue := newTestQueue()
	job := newJob("j", 9)
	queue.Enqueue(queue.addRun(job, "root", ""))
	queue.Enqueue(queue.Add(job, runqueue.RunOptions{ID: "repair", ParentID: "p"}, "repair"))
	queue.Enqueue(queue.addRun(job, "child", "p"))
	require.Empty(t, queue.admitRuns(job, runqueue.AdmitNone))
	require.Equal(t, []string{"child"}, queue.admitRuns(job, runqueue.AdmitChildren))
	require.Equal(t, []string{"root", "repair"}, queue.admitRuns(job, runqueue.AdmitAll))
}

func TestEnqueue_DisabledQueueRejectsAllButBackfills(t *testing.T) {
	queue := newTestQueue()
	job := runqueue.NewJob[string]("j")
	job.SetPolicy(runqueue.Policy{MaxActiveRuns: 1})
	require.True(t, queue.Enqueue(queue.addRun(job, "a", "")))
	require.False(t, queue.Enqueue(queue.addRun(job, "b", "")))
	require.True(t, queue.Enqueue(queue.Add(job, runqueue.RunOptions{ID: "c", IsBackfill: true}, "c")))
	require.Equal(t, []string{"a", "c"}, job.ListRuns())
}

func TestGetExpiryTime_AppliesOnlyToQueuedRuns(t *testing.T) {
	queue := newTestQueue()
	job := newJob("j", 1)
	queuedAt := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
	run := queue.Add(job, runqueue.RunOptions{ID: "a", QueuedAt: queuedAt}, "a")
	backfill := queue.Add(job, runqueue.RunOptions{ID: "b", QueuedAt: queuedAt, IsBackfill: true}, "b")
	queue.Enqueue(run)
	queue.Enqueue(backfill)

	expiryTime, canExpire := run.GetExpiryTime()
	require.True(t, canExpire)
	require.Equal(t, queuedAt.Add(48*time.Hour), expiryTime)
	_, canExpire = backfill.GetExpiryTime()
	require.False(t, canExpire)

	queue.admitRuns(job, runqueue.AdmitAll)
	_, canExpire = run.GetExpiryTime()
	require.False(t, canExpire)
}

func TestFinish_ReturnsUnfinishedChildren(t *testing.T) {
	queue := newTestQueue()
	childJob := newJob("child", 1)
	queue.Finish(queue.submitRun(childJob, "finished", "p"))
	queue.submitRun(childJob, "active", "p")
	queue.submitRun(childJob, "queued", "p")
	parent := queue.submitRun(newJob("parent", 1), "p", "")
	require.ElementsMatch(t, []string{"active", "queued"}, queue.Finish(parent))

	_, ok := queue.Lookup("p")
	require.True(t, ok)
	queue.Remove(parent)
	require.ElementsMatch(t, []string{"finished", "active", "queued"}, slices.Collect(queue.ListValues()))
}

func TestWouldCloseCycle_DetectsRecursion(t *testing.T) {
	queue := newTestQueue()
	queue.submitRun(newJob("a", 9), "a1", "")
	queue.submitRun(newJob("b", 9), "b1", "a1")
	require.True(t, queue.WouldCloseCycle("b1", newJob("a", 9)), "a new incarnation has the same ID")
	require.True(t, queue.WouldCloseCycle("b1", newJob("b", 9)))
	require.False(t, queue.WouldCloseCycle("b1", newJob("c", 9)))
	require.False(t, queue.WouldCloseCycle("unknown", newJob("a", 9)))
}

// Run a1 waits for a slot of job b, and b1 is about to wait for a slot of job a.
func TestWouldCloseCycle_DetectsMutualWait(t *testing.T) {
	for limitOfA, expected := range map[int]bool{0: false, 1: true, 2: false} {
		queue := newTestQueue()
		jobA := newJob("a", limitOfA)
		jobB := newJob("b", 1)
		queue.Activate(queue.addRun(jobA, "a1", ""))
		queue.submitRun(jobB, "b1", "")
		queue.submitRun(jobB, "b2", "a1")
		require.Equal(t, expected, queue.WouldCloseCycle("b1", jobA), "limit %d", limitOfA)
	}
}
