package scheduler

import (
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler/internal/runqueue"
)

// A jobState is the dispatcher's state of one incarnation of a job. It is the
// triggerTarget of that job's triggers.
type jobState struct {
	dispatcher *dispatcher
	compiled   *compiledJob // the latest version
	queue      *runqueue.Job[*runState]
	triggers   *triggerSet
	isDeleted  bool

	// These describe the last active run that ended in this term.
	lastEnd       time.Time
	lastRunFailed bool
}

// newJobState returns a job that has no triggers and admits no run.
func (d *dispatcher) newJobState(compiled *compiledJob) *jobState {
	job := &jobState{dispatcher: d, compiled: compiled, queue: runqueue.NewJob[*runState](string(compiled.id))}
	job.triggers = d.triggers.newTriggerSet(&d.mu, job, compiled.id, compiled.Incarnation)
	return job
}

func newQueuePolicy(settings dag.Job) runqueue.Policy {
	policy := runqueue.Policy{MaxActiveRuns: 1, IsQueueEnabled: true}
	if settings.MaxConcurrentRuns != nil {
		policy.MaxActiveRuns = *settings.MaxConcurrentRuns
	}
	if settings.Queue != nil && settings.Queue.Enabled != nil {
		policy.IsQueueEnabled = *settings.Queue.Enabled
	}
	return policy
}

// hasJob reports whether the dispatcher has this incarnation of a job.
func (d *dispatcher) hasJob(id dag.JobID, incarnation string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.findJobLocked(id, incarnation) != nil
}

// findJobLocked returns this incarnation of a job, or nil.
func (d *dispatcher) findJobLocked(id dag.JobID, incarnation string) *jobState {
	if job := d.jobs[id]; job != nil && job.compiled.Incarnation == incarnation {
		return job
	}
	return nil
}

// putJob adds or updates a job. It deletes an earlier incarnation with the same ID.
func (d *dispatcher) putJob(loaded loadedJob) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.putJobLocked(loaded)
}

func (d *dispatcher) putJobLocked(loaded loadedJob) {
	compiled := loaded.compiled
	job := d.findJobLocked(compiled.id, compiled.Incarnation)
	if job == nil {
		d.deleteJobLocked(compiled.id)
		job = d.newJobState(compiled)
		d.jobs[compiled.id] = job
	}
	job.compiled = compiled
	job.queue.SetPolicy(newQueuePolicy(loaded.settings))
	if compiled.isUsable() {
		job.triggers.replaceTriggersLocked(loaded.triggers)
	} else {
		job.triggers.suspendTriggersLocked()
	}
	d.admitRunsLocked(job)
}

// deleteJob removes a job if it exists, stops its triggers and cancels its runs.
func (d *dispatcher) deleteJob(id dag.JobID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deleteJobLocked(id)
}

func (d *dispatcher) deleteJobLocked(id dag.JobID) {
	job := d.jobs[id]
	if job == nil {
		return
	}
	delete(d.jobs, id)
	job.isDeleted = true
	job.queue.SetPolicy(runqueue.Policy{MaxActiveRuns: 0})
	job.triggers.replaceTriggersLocked(nil)
	for _, run := range job.queue.ListRuns() {
		d.cancelLocked(run, entireRunKey)
	}
}

// getJobStateLocked implements triggerTarget.
func (j *jobState) getJobStateLocked(triggerName string) trigger.JobState {
	return trigger.JobState{
		Paused:     j.compiled.Paused,
		Since:      j.compiled.EnabledSince[triggerName],
		Active:     j.queue.HasRuns(),
		AtCapacity: j.queue.IsAtCapacity(),
		LastEnd:    j.lastEnd,
		LastFailed: j.lastRunFailed,
	}
}

// createTriggeredRunLocked implements triggerTarget.
func (j *jobState) createTriggeredRunLocked(firing *trigger.Firing, positions []PositionRecord) (*commitGroup, error) {
	stored, journal, err := j.compiled.newRun(newRandomID(), runSpec{Parameters: firing.Parameters, Trigger: firing.Info})
	if err != nil {
		return nil, err
	}
	_, group := j.dispatcher.createRunLocked(stored, journal, positions)
	return group, nil
}
