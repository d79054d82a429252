// Package runqueue decides which runs may start. It applies each job's concurrency
// limit, queues the other runs in FIFO order, computes when they expire, indexes
// child runs by their parent, and detects deadlocks between jobs.
//
// It is a pure data structure: it has no goroutines, clock reads or I/O, and is
// not safe for concurrent use. The caller acts on its decisions. A run's lifecycle is:
//
//	Add -> Enqueue -> AdmitNext -> Finish -> Remove
//
// Activate replaces Enqueue and AdmitNext for a run that is already in progress,
// and Finish may be called at any point after Add.
package runqueue

import (
	"iter"
	"slices"
	"time"
)

// MaxQueueTime is how long a run may stay queued, unless it is a backfill run.
const MaxQueueTime = 48 * time.Hour

// An AdmissionMode specifies which queued runs may start.
type AdmissionMode uint8

// The admission modes.
const (
	// AdmitAll is normal operation.
	AdmitAll AdmissionMode = iota
	// AdmitChildren is for a graceful shutdown. It admits only runs that their
	// parent waits for, since the parent could not end without them.
	AdmitChildren
	// AdmitNone admits no run.
	AdmitNone
)

type runPhase uint8

const (
	phaseAdded runPhase = iota
	phaseQueued
	phaseActive
	phaseFinished
)

// RunOptions describes a run to [Queue.Add].
type RunOptions struct {
	ID string
	// ParentID is the ID of the run that started this one, or "".
	ParentID string
	// IsAwaited means that the parent cannot end before this run does. It is
	// false for the repair of a child run, which has a parent but outlives it.
	IsAwaited bool
	// IsBackfill exempts the run from rejection and expiry.
	IsBackfill bool
	// QueuedAt is when the run was requested.
	QueuedAt time.Time
}

// A Run is a run in a [Queue], with the caller's value of type T.
type Run[T any] struct {
	value   T
	options RunOptions
	job     *Job[T]
	phase   runPhase
}

// GetExpiryTime returns when the run is to be skipped if it is still queued. It
// returns false for a run that is not queued or never expires.
func (r *Run[T]) GetExpiryTime() (time.Time, bool) {
	if r.phase != phaseQueued || r.options.IsBackfill {
		return time.Time{}, false
	}
	return r.options.QueuedAt.Add(MaxQueueTime), true
}

// A Queue holds the runs of all jobs.
type Queue[T any] struct {
	runs map[string]*Run[T]
	// children holds the unfinished runs with IsAwaited, by ParentID. The parent
	// need not be in runs, so runs can be added in any order.
	children    map[string]map[*Run[T]]struct{}
	activeCount int
}

// New returns an empty queue.
func New[T any]() *Queue[T] {
	return &Queue[T]{runs: map[string]*Run[T]{}, children: map[string]map[*Run[T]]struct{}{}}
}

// CountActive returns the number of active runs over all jobs.
func (q *Queue[T]) CountActive() int { return q.activeCount }

// Lookup returns the value of the run with this ID, from Add until Remove.
func (q *Queue[T]) Lookup(runID string) (value T, ok bool) {
	if run, ok := q.runs[runID]; ok {
		return run.value, true
	}
	return value, false
}

// ListValues returns the values of all runs, in no particular order.
func (q *Queue[T]) ListValues() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, run := range q.runs {
			if !yield(run.value) {
				return
			}
		}
	}
}

// Add indexes a run of job. The run is neither queued nor active yet.
func (q *Queue[T]) Add(job *Job[T], options RunOptions, value T) *Run[T] {
	run := &Run[T]{value: value, options: options, job: job}
	q.runs[options.ID] = run
	if options.IsAwaited {
		if q.children[options.ParentID] == nil {
			q.children[options.ParentID] = map[*Run[T]]struct{}{}
		}
		q.children[options.ParentID][run] = struct{}{}
	}
	return run
}

// Enqueue appends a newly added run to the queue of its job. It rejects the run
// and returns false if the job is at capacity and its queue is disabled.
func (q *Queue[T]) Enqueue(run *Run[T]) bool {
	job := run.job
	if job.IsAtCapacity() && !job.policy.IsQueueEnabled && !run.options.IsBackfill {
		return false
	}
	run.phase = phaseQueued
	job.queued = append(job.queued, run)
	return true
}

// AdmitNext activates the first queued run of job that mode allows, and returns
// its value. It returns false if there is none or job has no free slot. Call it
// until it returns false after each Enqueue, Finish and [Job.SetPolicy].
func (q *Queue[T]) AdmitNext(job *Job[T], mode AdmissionMode) (value T, ok bool) {
	if mode == AdmitNone || len(job.active) >= job.policy.MaxActiveRuns {
		return value, false
	}
	for _, run := range job.queued {
		if mode == AdmitAll || run.options.IsAwaited {
			job.queued = removeRun(job.queued, run)
			q.Activate(run)
			return run.value, true
		}
	}
	return value, false
}

// Activate makes a newly added run active regardless of its job's limit. It is
// for a run that a previous leader admitted.
func (q *Queue[T]) Activate(run *Run[T]) {
	run.phase = phaseActive
	run.job.active = append(run.job.active, run)
	q.activeCount++
}

// Finish frees the slot or queue position of run. It returns the unfinished
// children that run was waiting for, in no particular order, for the caller to
// cancel. [Queue.Lookup] finds run until it is removed.
func (q *Queue[T]) Finish(run *Run[T]) (orphans []T) {
	job := run.job
	switch run.phase {
	case phaseActive:
		job.active = removeRun(job.active, run)
		q.activeCount--
	case phaseQueued:
		job.queued = removeRun(job.queued, run)
	}
	run.phase = phaseFinished

	siblings := q.children[run.options.ParentID]
	delete(siblings, run)
	if len(siblings) == 0 {
		delete(q.children, run.options.ParentID)
	}
	for child := range q.children[run.options.ID] {
		orphans = append(orphans, child.value)
	}
	return orphans
}

// Remove deletes a finished run, after which its ID may be added again.
func (q *Queue[T]) Remove(run *Run[T]) {
	delete(q.runs, run.options.ID)
}

// removeRun deletes run, which must be in runs, and keeps the order of the others.
// It shifts the elements before run, so removing the first takes constant time.
func removeRun[T any](runs []*Run[T], run *Run[T]) []*Run[T] {
	copy(runs[1:], runs[:slices.Index(runs, run)])
	runs[0] = nil
	return runs[1:]
}
