package runqueue_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/scheduler/internal/runqueue"
)

// A modelRun is an unfinished run in the reference model.
type modelRun struct {
	id       string
	parent   *modelRun
	jobIndex int
	isActive bool
	actual   *testRun
}

// A referenceModel applies random operations to a Queue and to one flat list of
// runs, and compares every decision.
type referenceModel struct {
	t      *testing.T
	random *rand.Rand
	queue  testQueue
	jobs   []*testJob

	runs          []*modelRun // in order of arrival
	createdCount  int
	deadlockCount int
}

func TestQueue_MatchesReferenceModel(t *testing.T) {
	deadlockCount := 0
	for seed := range 200 {
		deadlockCount += runRandomScenario(t, seed)
	}
	require.Greater(t, deadlockCount, 100, "the scenarios must exercise deadlock detection")
}

func runRandomScenario(t *testing.T, seed int) (deadlockCount int) {
	defer func() {
		if t.Failed() {
			t.Logf("the seed is %d", seed)
		}
	}()
	model := &referenceModel{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), queue: newTestQueue()}
	for jobIndex := range 3 + seed%4 {
		model.jobs = append(model.jobs, newJob(strconv.Itoa(jobIndex), 1+model.random.IntN(2)))
	}
	for range 100 {
		model.applyRandomOperation()
		model.compareAdmissions()
	}
	for len(model.runs) > 0 {
		model.finishRun(model.runs[0])
	}
	require.Zero(t, model.queue.CountActive())
	require.Empty(t, slices.Collect(model.queue.ListValues()))
	return model.deadlockCount
}

func (m *referenceModel) applyRandomOperation() {
	jobIndex := m.random.IntN(len(m.jobs))
	activeRuns := m.selectRuns(func(run *modelRun) bool { return run.isActive })
	switch choice := m.random.IntN(20); {
	case choice == 0:
		m.jobs[jobIndex].SetPolicy(runqueue.Policy{MaxActiveRuns: m.random.IntN(4), IsQueueEnabled: m.random.IntN(4) > 0})
	case choice < 5 || len(activeRuns) == 0:
		m.submitRun(jobIndex, nil)
	case choice < 10:
		m.finishRun(m.runs[m.random.IntN(len(m.runs))])
	default:
		parent := activeRuns[m.random.IntN(len(activeRuns))]
		expected := m.wouldCloseCycle(parent, jobIndex)
		require.Equal(m.t, expected, m.queue.WouldCloseCycle(parent.id, m.jobs[jobIndex]))
		if !expected {
			m.submitRun(jobIndex, parent)
		}
	}
}

func (m *referenceModel) selectRuns(matches func(*modelRun) bool) []*modelRun {
	return slices.DeleteFunc(slices.Clone(m.runs), func(run *modelRun) bool { return !matches(run) })
}

func (m *referenceModel) countRuns(matches func(*modelRun) bool) int {
	return len(m.selectRuns(matches))
}

func (m *referenceModel) submitRun(jobIndex int, parent *modelRun) {
	m.createdCount++
	run := &modelRun{id: strconv.Itoa(m.createdCount), parent: parent, jobIndex: jobIndex}
	parentID := ""
	if parent != nil {
		parentID = parent.id
	}
	job := m.jobs[jobIndex]
	runCount := m.countRuns(func(other *modelRun) bool { return other.jobIndex == jobIndex })
	isAtCapacity := runCount >= job.GetPolicy().MaxActiveRuns
	require.Equal(m.t, runCount > 0, job.HasRuns())
	require.Equal(m.t, isAtCapacity, job.IsAtCapacity())

	run.actual = m.queue.addRun(job, run.id, parentID)
	m.runs = append(m.runs, run)
	isAccepted := m.queue.Enqueue(run.actual)
	require.Equal(m.t, !isAtCapacity || job.GetPolicy().IsQueueEnabled, isAccepted)
	if !isAccepted {
		m.finishRun(run)
	}
}

// finishRun finishes and removes run and its descendants.
func (m *referenceModel) finishRun(run *modelRun) {
	m.runs = m.selectRuns(func(other *modelRun) bool { return other != run })
	orphanIDs := m.queue.Finish(run.actual)
	m.queue.Remove(run.actual)
	var childIDs []string
	for _, child := range m.selectRuns(func(other *modelRun) bool { return other.parent == run }) {
		childIDs = append(childIDs, child.id)
		m.finishRun(child)
	}
	require.ElementsMatch(m.t, childIDs, orphanIDs)
}

func (m *referenceModel) compareAdmissions() {
	mode := runqueue.AdmitAll
	if m.random.IntN(10) == 0 {
		mode = runqueue.AdmitChildren
	}
	for jobIndex, job := range m.jobs {
		activeCount := m.countRuns(func(run *modelRun) bool { return run.jobIndex == jobIndex && run.isActive })
		var expectedIDs []string
		for _, run := range m.runs {
			isEligible := run.jobIndex == jobIndex && !run.isActive && (mode == runqueue.AdmitAll || run.parent != nil)
			if isEligible && activeCount+len(expectedIDs) < job.GetPolicy().MaxActiveRuns {
				run.isActive = true
				expectedIDs = append(expectedIDs, run.id)
			}
		}
		require.Equal(m.t, expectedIDs, m.queue.admitRuns(job, mode))
	}
	require.Equal(m.t, m.countRuns(func(run *modelRun) bool { return run.isActive }), m.queue.CountActive())
}

// wouldCloseCycle finds a deadlock by simulation: it ends every run that can end,
// except parent, and then checks whether the job has a free slot.
func (m *referenceModel) wouldCloseCycle(parent *modelRun, jobIndex int) bool {
	isSlotAwaited := false
	for ancestor := parent; ancestor != nil; ancestor = ancestor.parent {
		if ancestor.jobIndex == jobIndex {
			return true
		}
		queuedCount := m.countRuns(func(run *modelRun) bool { return run.jobIndex == ancestor.jobIndex && !run.isActive })
		isSlotAwaited = isSlotAwaited || queuedCount > 0
	}
	if !isSlotAwaited {
		// Any deadlock does not involve parent: SetPolicy caused it by lowering a limit.
		return false
	}

	hasEnded := map[*modelRun]bool{}
	hasFreeSlot := func(jobIndex int) bool {
		limit := m.jobs[jobIndex].GetPolicy().MaxActiveRuns
		heldCount := m.countRuns(func(run *modelRun) bool { return run.jobIndex == jobIndex && run.isActive && !hasEnded[run] })
		return limit == 0 || heldCount < limit
	}
	canEnd := func(run *modelRun) bool {
		if !run.isActive {
			return hasFreeSlot(run.jobIndex)
		}
		return run != parent && m.countRuns(func(child *modelRun) bool { return child.parent == run && !hasEnded[child] }) == 0
	}
	for {
		index := slices.IndexFunc(m.runs, func(run *modelRun) bool { return !hasEnded[run] && canEnd(run) })
		if index < 0 {
			break
		}
		hasEnded[m.runs[index]] = true
	}
	if hasFreeSlot(jobIndex) {
		return false
	}
	m.deadlockCount++
	return true
}
