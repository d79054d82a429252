package dag

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// maxJobDepth limits the nesting of jobs that run other jobs.
const maxJobDepth = 100

// resolveChildJobs calls lookup for every job that the run may start, so that a cycle
// or a failed lookup is rejected before anything runs.
func (m *Machine) resolveChildJobs(lookup func(JobID) (*Graph, error)) error {
	root := &m.root
	mayStartJob := slices.ContainsFunc(root.graph.childJobTasks, func(index int32) bool { return !root.isInactive(index) })
	switch {
	case !mayStartJob:
		return nil
	case lookup == nil && root.run.resolvesJobs:
		// The executor would get tasks that it has never had, and might report success.
		return errors.New("the run starts other jobs: set RunOptions.Jobs, as when it began")
	case lookup == nil:
		return nil
	}
	m.childJobs = map[JobID]*Graph{}
	return m.resolveJobsOf(root.graph, root.isInactive, []JobID{root.graph.job.ID}, lookup)
}

// resolveJobsOf adds the jobs that g runs to m.childJobs, recursively. path has the
// IDs of the jobs from the root to g.
func (m *Machine) resolveJobsOf(g *Graph, isInactive func(int32) bool, path []JobID, lookup func(JobID) (*Graph, error)) error {
	for _, index := range g.childJobTasks {
		key := g.keys[index]
		id := g.getSettings(g.locateExecutedTask(index)).RunJob.JobID
		if isInactive(index) || id == "" || strings.Contains(string(id), "{{") {
			continue
		}
		if start := slices.Index(path, id); start >= 0 {
			return fmt.Errorf("task %q: jobs run each other in a cycle: %s", key, joinStrings(append(path[start:], id), " -> "))
		}
		if _, isResolved := m.childJobs[id]; isResolved {
			continue
		}
		if len(path) > maxJobDepth {
			return fmt.Errorf("task %q: jobs run other jobs more than %d deep", key, maxJobDepth)
		}
		child, err := lookup(id)
		if err != nil {
			return fmt.Errorf("task %q: job %s: %w", key, id, err)
		}
		m.childJobs[id] = child
		if child == nil {
			continue
		}
		m.root.run.resolvesJobs = true
		if err := m.resolveJobsOf(child, child.isInactive, append(path, id), lookup); err != nil {
			return err
		}
	}
	return nil
}

// isInactive reports whether the task at index will not run in a normal run.
func (g *Graph) isInactive(index int32) bool { return g.initialStatuses[index].IsTerminal() }

// isInactive reports whether the task at index will not run in this pass.
func (s *runState) isInactive(index int32) bool { return s.run.records[index].status.IsTerminal() }

// findChildJob returns the job that a task with settings runs as a child, or nil.
func (m *Machine) findChildJob(settings *Task) *Graph {
	if _, isOverridden := m.outcomeOverrides[settings]; isOverridden || settings.RunJob == nil {
		return nil
	}
	return m.childJobs[settings.RunJob.JobID]
}

// startChildRun starts an attempt that is a run of job. The driver does not execute
// that attempt, so it holds no slot that the child's tasks might need.
func (m *Machine) startChildRun(task taskRef, record *taskRecord, job *Graph) {
	m.recordNewAttempt(task, record)
	r, _ := newResolver(task, record.attemptCount) // scheduleAttempt has validated it
	child, err := newRun(job, nil, r.resolveSettings().RunJob.Parameters)
	if err != nil {
		m.endAttempt(task, record, rules.Failed, err, false)
		return
	}
	root := m.root.run
	root.childCount++
	child.childNumber = root.childCount
	child.id = deriveChildRunID(root.id, child.childNumber)
	child.trigger = TriggerInfo{Type: TriggerRunJobTask, Time: m.now.ToTime()}
	child.workspace = root.workspace
	child.getLatestPass().start = m.now
	record.ensureDetail().child = child
	m.enterChildRun(task, record, false)
}

// enterChildRun creates the runState for the child run in record, and starts or resumes it.
func (m *Machine) enterChildRun(task taskRef, record *taskRecord, isResumed bool) {
	s := new(runState)
	if err := s.initState(record.detail.child, task); err != nil {
		record.detail.child = nil
		m.endAttempt(task, record, rules.Failed, err, false)
		return
	}
	s.rootRunID = m.root.run.id
	m.childStates = setMapEntry(m.childStates, s.run.childNumber, s)
	if !isResumed {
		m.markCreated(s.newRunRef())
	}
	m.startRun(s, isResumed)
}

// onChildRunEnded ends the attempt that started child.
func (m *Machine) onChildRunEnded(child *runState) {
	delete(m.childStates, child.run.childNumber)
	task := child.parentTask
	record := task.getRecord()
	switch state := child.run.State(); {
	case state == Success || state == SuccessWithFailures || state == Skipped:
		m.endAttempt(task, record, rules.Success, nil, false)
	case record.detail.stop != notStopped:
		// The child ended because the task was stopped, so its error adds nothing.
		m.endAttempt(task, record, rules.Failed, nil, true)
	default:
		m.endAttempt(task, record, rules.Failed, fmt.Errorf("job %s: %w", task.getSettings().RunJob.JobID, child.run.Err()), true)
	}
}
