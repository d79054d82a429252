package dag

// A worker is a goroutine that executes attempts one after another. It reports one
// and starts the next with one lock of h.mu and one reading of the clock.
//
// While any attempt is ready, exactly one standby worker is starting, or is blocked
// until it can start one. So short tasks share few goroutines, and a task that blocks
// delays no other. Nothing polls or spins.

func (h *Handle) runStandbyWorker() {
	h.mu.Lock()
	if h.machine.hasReadyAttempt() {
		h.advanceTimeLocked(h.clock.getTime())
	}
	h.hasStandbyWorker = false
	h.runWorker(h.takeAttemptLocked())
}

// runWorker executes attempt, and then others until none is ready. It is called with
// h.mu locked, and unlocks it.
func (h *Handle) runWorker(attempt *Attempt) {
	// runtime.Goexit cannot be recovered from, so after it or a panic a new goroutine
	// replaces this one. One deferred call then covers any number of attempts.
	var executing *Attempt
	defer func() {
		if executing != nil {
			go h.replaceWorker(executing, newPanicError(recover()))
		}
	}()
	for attempt != nil {
		var err error
		if h.runner.Save != nil {
			err = h.waitForStartSavedLocked(attempt)
		}
		h.mu.Unlock()
		if err == nil {
			executing = attempt
			err = callExecutor((*attemptContext)(attempt), h.runner.Executor, attempt)
			executing = nil
		}
		attempt = h.reportAndTakeAttempt(attempt, err)
	}
	h.mu.Unlock()
}

// replaceWorker continues for a worker that exited during attempt.
func (h *Handle) replaceWorker(attempt *Attempt, err error) {
	h.runWorker(h.reportAndTakeAttempt(attempt, err))
}

// reportAndTakeAttempt reports that attempt returned err, and returns the next attempt,
// or nil if the worker is to exit. It locks h.mu, and returns with it locked.
func (h *Handle) reportAndTakeAttempt(attempt *Attempt, err error) *Attempt {
	output := attempt.closeAttempt()
	now := h.clock.getTime()
	h.mu.Lock()
	if attempt.isActive() {
		h.advanceTimeLocked(now)
		if h.machine.hasAbandonedAttempts() {
			h.dispatchLocked()
		}
	}
	if !attempt.isActive() {
		return nil // it was abandoned, and goroutineCount no longer includes this worker
	}
	h.deactivateAttemptLocked(attempt)
	h.machine.finishAttempt(attempt.task, err, output)
	return h.takeAttemptLocked()
}

// takeAttemptLocked starts the next ready attempt. If it returns nil, the calling
// worker must exit. It may unlock h.mu while it waits.
func (h *Handle) takeAttemptLocked() *Attempt {
	var attempt *Attempt
	if h.machine.hasReadyAttempt() && (h.runner.Observer == nil || h.waitForObserverLocked()) {
		if h.slots == nil {
			attempt = h.startAttemptLocked()
		} else {
			attempt = h.startAttemptInSlotLocked()
		}
	}
	if attempt == nil {
		h.goroutineCount--
	}
	h.dispatchLocked()
	return attempt
}

func (h *Handle) startAttemptInSlotLocked() *Attempt {
	if !h.acquireSlotLocked() {
		return nil
	}
	attempt := h.startAttemptLocked()
	if attempt == nil {
		<-h.slots
		return nil
	}
	h.active.entries[attempt.activeIndex].hasSlot = true
	return attempt
}

// acquireSlotLocked reports whether it acquired a slot. If none is free, one worker of
// the run waits as its standby worker, in a queue with those of other runs.
func (h *Handle) acquireSlotLocked() (isAcquired bool) {
	select {
	case h.slots <- struct{}{}:
		return true
	default:
	}
	if h.hasStandbyWorker {
		return false
	}
	h.waitAsStandbyWorkerLocked(func() {
		h.mu.Unlock()
		defer h.mu.Lock()
		select {
		case h.slots <- struct{}{}:
			isAcquired = true
		case <-h.machineDone:
		}
	})
	return isAcquired
}

// waitAsStandbyWorkerLocked makes the calling worker the standby worker during wait,
// which unlocks h.mu while it blocks.
func (h *Handle) waitAsStandbyWorkerLocked(wait func()) {
	h.hasStandbyWorker = true
	h.dispatchLocked()
	wait()
	h.hasStandbyWorker = false
	h.advanceTimeLocked(h.clock.getTime())
}

// startAttemptLocked returns nil if every attempt in the ready queue was stale.
func (h *Handle) startAttemptLocked() *Attempt {
	started, ok := h.machine.startNextAttempt()
	if !ok {
		return nil
	}
	attempt := h.attempts.allocateAttempt()
	attempt.handle = h
	attempt.task = started.task
	attempt.number = started.number
	if started.isResumed {
		attempt.state.Store(newStateFromCheckpoint(h.machine.getCheckpoint(started.task)))
	}
	if started.deadline != 0 {
		attempt.setDeadline(started.deadline)
	}
	h.active.addAttempt(attempt)
	h.journal.isWorkerAboutToSave = true
	return attempt
}

// maxAttemptBatchSize fills one of the allocator's size classes.
const maxAttemptBatchSize = 134

// An attemptAllocator allocates Attempts in batches. It never reuses one, since an
// executor may retain it.
type attemptAllocator struct {
	unused    []Attempt
	batchSize int // of the next batch
}

func (a *attemptAllocator) allocateAttempt() *Attempt {
	if len(a.unused) == 0 {
		a.unused = make([]Attempt, a.batchSize)
		a.batchSize = min(2*a.batchSize, maxAttemptBatchSize)
	}
	last := len(a.unused) - 1
	attempt := &a.unused[last]
	a.unused = a.unused[:last]
	return attempt
}
