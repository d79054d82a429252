package runqueue

// WouldCloseCycle reports whether the run parentID must not start a child run of
// job, for one of two reasons:
//
//   - Recursion: the parent or one of its ancestors is a run of that job.
//   - Deadlock: each slot of job is held by a run that waits, directly or not,
//     for the parent to end. For example, two runs each hold the slot that the
//     other's child needs.
//
// Static validation rejects most cycles earlier. It cannot see those that involve
// a job ID which is a dynamic reference, or a run with outdated settings.
func (q *Queue[T]) WouldCloseCycle(parentID string, job *Job[T]) bool {
	parent := q.runs[parentID]
	// A run can depend on the parent only by being its ancestor, or through a
	// queued run that needs the slot of the parent or of an ancestor.
	isSlotAwaited := false
	for run := parent; run != nil; run = q.runs[run.options.ParentID] {
		if run.job.id == job.id {
			return true
		}
		isSlotAwaited = isSlotAwaited || len(run.job.queued) > 0
	}
	return isSlotAwaited && q.wouldDeadlock(parent, job)
}

// wouldDeadlock reports whether job could never admit a run if parent never ended.
func (q *Queue[T]) wouldDeadlock(parent *Run[T], job *Job[T]) bool {
	search := deadlockSearch[T]{queue: q, parent: parent, unblocked: map[*Job[T]]bool{}}
	// A pass assumes that a job which it reaches again is blocked. So it is
	// repeated until it finds no further unblocked job.
	for {
		unblockedCount := len(search.unblocked)
		search.visited = map[*Job[T]]bool{}
		if !search.isJobBlocked(job) {
			return false
		}
		if len(search.unblocked) == unblockedCount {
			return true
		}
	}
}

// A deadlockSearch is a depth-first search of the wait-for graph, on the
// assumption that parent never ends.
type deadlockSearch[T any] struct {
	queue     *Queue[T]
	parent    *Run[T]
	visited   map[*Job[T]]bool // in the current pass
	unblocked map[*Job[T]]bool // in any pass
}

// isJobBlocked reports whether every slot of job is held by a blocked run.
func (s *deadlockSearch[T]) isJobBlocked(job *Job[T]) bool {
	if s.unblocked[job] {
		return false
	}
	if s.visited[job] {
		return true
	}
	s.visited[job] = true

	blockedCount := 0
	for _, run := range job.active {
		if s.isRunBlocked(run) {
			blockedCount++
		}
	}
	// A job with a limit of zero waits for new settings, not for a run.
	if limit := job.policy.MaxActiveRuns; blockedCount < limit || limit == 0 {
		s.unblocked[job] = true
		return false
	}
	return true
}

// isRunBlocked reports whether run can never end.
func (s *deadlockSearch[T]) isRunBlocked(run *Run[T]) bool {
	if run.phase == phaseQueued {
		return s.isJobBlocked(run.job)
	}
	for child := range s.queue.children[run.options.ID] {
		if s.isRunBlocked(child) {
			return true
		}
	}
	return run == s.parent
}
