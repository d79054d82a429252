package dag

import "fmt"

// A journalWriter is the state of passing a run's journal to [Runner.Save]. This is
// a group commit: the changes made during one save go into the next entry, so many
// attempts share it. Handle.mu guards it.
type journalWriter struct {
	isSaving bool
	// isWorkerAboutToSave reports that a worker will call waitForStartSavedLocked
	// before it unlocks h.mu. It has to wait for a save, so it performs that save.
	isWorkerAboutToSave bool
	// takenCount counts the entries taken from the Machine, and savedCount those of
	// them that are durable.
	takenCount, savedCount int
	err                    error // of the save that failed; none follows it
}

// flushJournalLocked ensures that the Machine's changes and events will be saved.
func (h *Handle) flushJournalLocked() {
	if h.journal.err != nil {
		h.machine.swapEvents(nil) // a resume repeats these events
		return
	}
	if !h.journal.isWorkerAboutToSave && h.claimSaveLocked() {
		go h.saveEntry()
	}
}

// claimSaveLocked reports whether the caller must call saveEntry.
func (h *Handle) claimSaveLocked() bool {
	hasWork := h.machine.hasChanges() || h.machine.getEventCount() > 0
	if h.journal.isSaving || h.journal.err != nil || !hasWork {
		return false
	}
	h.journal.isSaving = true
	h.goroutineCount++
	return true
}

// saveEntry saves the next entry. The caller must not hold h.mu.
func (h *Handle) saveEntry() {
	h.mu.Lock()
	events := h.machine.swapEvents(nil)
	entry, err := h.machine.Changes()
	h.journal.takenCount++
	h.mu.Unlock()

	hasReturned := false
	defer func() {
		if !hasReturned {
			err = newPanicError(recover())
		}
		h.finishSave(events, err)
	}()
	if err == nil && entry.Data != nil {
		err = h.runner.Save(h.detachedCtx, entry)
	}
	hasReturned = true
}

// finishSave releases events for delivery, or suspends the run if err is not nil.
func (h *Handle) finishSave(events []pendingEvent, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.journal.savedCount = h.journal.takenCount
		h.events.saved = append(h.events.saved, events...)
	} else {
		h.journal.err = fmt.Errorf("saving run %s failed, so nothing more was started: %w", h.ID(), err)
		_ = h.machine.suspendRun() // rejected only if there is nothing left to stop
	}
	h.journal.isSaving = false
	h.goroutineCount--
	h.progress.Broadcast()
	h.dispatchLocked()
}

// saveOnWorkerLocked calls saveEntry on the worker of attempt, which avoids two
// goroutine switches for each task of a chain. It unlocks h.mu meanwhile.
func (h *Handle) saveOnWorkerLocked(attempt *Attempt) {
	hasReturned := false
	defer func() {
		if !hasReturned { // Save called runtime.Goexit
			go h.replaceWorker(attempt, ErrSuspended)
		}
	}()
	h.mu.Unlock()
	h.saveEntry()
	h.mu.Lock()
	hasReturned = true
}

// getRequiredEntryCountLocked returns the savedCount at which every change so far is durable.
func (h *Handle) getRequiredEntryCountLocked() int {
	if h.machine.hasChanges() {
		return h.journal.takenCount + 1
	}
	return h.journal.takenCount
}

// waitForSaveLocked waits until entryCount entries are saved. It unlocks h.mu meanwhile.
func (h *Handle) waitForSaveLocked(entryCount int) error {
	for h.journal.savedCount < entryCount {
		if h.journal.err != nil {
			return h.journal.err
		}
		h.progress.Wait()
	}
	return nil
}

// waitForStartSavedLocked waits until the start of attempt is saved. If its executor
// must no longer be called, it returns the error to report as its result.
func (h *Handle) waitForStartSavedLocked(attempt *Attempt) error {
	isTimeoutPaused := h.machine.pauseTimeout(attempt.task)
	entryCount := h.getRequiredEntryCountLocked()
	h.journal.isWorkerAboutToSave = false
	if h.claimSaveLocked() {
		h.saveOnWorkerLocked(attempt)
	}
	if h.waitForSaveLocked(entryCount) != nil || !attempt.isActive() {
		return ErrSuspended
	}
	h.advanceTimeLocked(h.clock.getTime())
	h.dispatchLocked()
	if !attempt.isActive() {
		return ErrSuspended
	}
	if cause := h.machine.getStopCause(attempt.task); cause != nil {
		return cause
	}
	if isTimeoutPaused {
		attempt.setDeadline(h.machine.restartTimeout(attempt.task))
		h.dispatchLocked()
	}
	return nil
}

// saveCheckpoint returns once data is durable, if the Runner saves.
func (h *Handle) saveCheckpoint(attempt *Attempt, data []byte) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !attempt.isActive() {
		return fmt.Errorf("%w: the attempt has ended", ErrStale)
	}
	h.machine.setCheckpoint(attempt.task, data)
	if h.runner.Save == nil {
		return nil
	}
	h.dispatchLocked()
	return h.waitForSaveLocked(h.getRequiredEntryCountLocked())
}
