package runqueue

import "slices"

// A Policy holds the admission settings of a job.
type Policy struct {
	// MaxActiveRuns is the job's max_concurrent_runs. Zero admits no run.
	MaxActiveRuns int
	// IsQueueEnabled lets a run wait for a slot instead of being rejected.
	IsQueueEnabled bool
}

// A Job holds the active and queued runs of one job. Use it with one [Queue] only.
type Job[T any] struct {
	id     string
	policy Policy
	active []*Run[T] // in order of admission
	queued []*Run[T] // in order of arrival
}

// NewJob returns a job with the zero Policy, which admits no run. A job that is
// deleted and created again is a new Job with the same id.
func NewJob[T any](id string) *Job[T] {
	return &Job[T]{id: id}
}

// GetPolicy returns the job's policy.
func (j *Job[T]) GetPolicy() Policy { return j.policy }

// SetPolicy replaces the job's policy. Runs that are active or queued stay so.
func (j *Job[T]) SetPolicy(policy Policy) { j.policy = policy }

// HasRuns reports whether any run is active or queued.
func (j *Job[T]) HasRuns() bool { return j.countRuns() > 0 }

// IsAtCapacity reports whether one more run would be unable to start at once.
func (j *Job[T]) IsAtCapacity() bool { return j.countRuns() >= j.policy.MaxActiveRuns }

func (j *Job[T]) countRuns() int { return len(j.active) + len(j.queued) }

// ListRuns returns the values of the queued runs, followed by the active ones.
func (j *Job[T]) ListRuns() []T {
	values := make([]T, 0, j.countRuns())
	for _, run := range slices.Concat(j.queued, j.active) {
		values = append(values, run.value)
	}
	return values
}
