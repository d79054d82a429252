package scheduler

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/internal/backoff"
)

// jobReloadBackoff applies to a job that failed to load. The cause may be
// transient, such as an error from Config.HostTriggers.
var jobReloadBackoff = backoff.Policy{InitialDelay: time.Second, MaxDelay: time.Minute}

// A jobCache holds the latest compiled version of each job during a term, and
// tracks the jobs that failed to load. It is safe for concurrent use. Its getters
// also work on a nil cache, which is what a follower has.
type jobCache struct {
	config   *Config
	reporter *reporter

	mu         sync.Mutex
	usableJobs map[dag.JobID]*compiledJob
	failedJobs map[dag.JobID]reloadState
}

// A reloadState is the backoff state of a job that failed to load.
type reloadState struct {
	failureCount int
	retryAt      time.Time
}

// A loadedJob is the result of jobCache.loadJob, to be passed to the dispatcher.
// If the job failed to load it has no graph or triggers, and only those settings
// that could be decoded.
type loadedJob struct {
	compiled *compiledJob
	settings dag.Job
	triggers map[string]trigger.Named
}

func newJobCache(config *Config, reporter *reporter) *jobCache {
	return &jobCache{
		config:     config,
		reporter:   reporter,
		usableJobs: map[dag.JobID]*compiledJob{},
		failedJobs: map[dag.JobID]reloadState{},
	}
}

// loadJob compiles record and caches the result. If that fails, it reports the
// error and schedules a reload. It calls the application's callbacks, so the
// caller must not hold the dispatcher's mutex.
func (c *jobCache) loadJob(record JobRecord) loadedJob {
	stored, settings, err := decodeJob(record)
	compiled := &compiledJob{storedJob: stored, id: dag.JobID(record.ID), recordData: record.Data}
	var triggers map[string]trigger.Named
	if err == nil {
		compiled.graph, triggers, err = compileJob(c.config, settings)
	}
	if err == nil {
		c.addUsableJob(compiled)
	} else {
		c.scheduleReload(compiled.id)
		c.reporter.reportError(fmt.Errorf("the triggers of job %q are suspended until it can be loaded: %w", record.ID, err))
	}
	return loadedJob{compiled: compiled, settings: settings, triggers: triggers}
}

func (c *jobCache) addUsableJob(job *compiledJob) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.failedJobs, job.id)
	c.usableJobs[job.id] = job
}

func (c *jobCache) scheduleReload(id dag.JobID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.usableJobs, id)
	previousFailureCount := c.failedJobs[id].failureCount
	c.failedJobs[id] = reloadState{
		failureCount: previousFailureCount + 1,
		retryAt:      time.Now().Add(jobReloadBackoff.ComputeDelay(previousFailureCount)),
	}
}

func (c *jobCache) removeJob(id dag.JobID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.usableJobs, id)
	delete(c.failedJobs, id)
}

// listJobsToReload returns the failed jobs whose backoff delay has elapsed.
func (c *jobCache) listJobsToReload() []dag.JobID {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	var ids []dag.JobID
	for id, state := range c.failedJobs {
		if !state.retryAt.After(now) {
			ids = append(ids, id)
		}
	}
	return ids
}

// getJob returns a job, or nil if it is unknown or failed to load.
func (c *jobCache) getJob(id dag.JobID) *compiledJob {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usableJobs[id]
}

// getGraph returns a job's graph, or nil if the job is unknown or failed to load.
func (c *jobCache) getGraph(id dag.JobID) *dag.Graph {
	if job := c.getJob(id); job != nil {
		return job.graph
	}
	return nil
}

// getOrCompileGraph returns the graph for encodedSettings, which may belong to any
// version of the job.
func (c *jobCache) getOrCompileGraph(id dag.JobID, encodedSettings []byte) (*dag.Graph, error) {
	if job := c.getJob(id); job != nil && bytes.Equal(job.Settings, encodedSettings) {
		return job.graph, nil
	}
	var settings dag.Job
	if err := settings.UnmarshalJSON(encodedSettings); err != nil {
		return nil, err
	}
	return dag.Compile(settings)
}
