package dag

// activeAttempts is the set of attempts that a run's workers are executing. Adding
// and removing one takes no hashing until the first lookup by key, which only a stop
// needs.
type activeAttempts struct {
	entries       []activeEntry
	entriesBuffer [2]activeEntry
	// freeIndex is the head of the free list in entries, or notActive.
	freeIndex int32
	byKey     map[attemptKey]*Attempt // nil until the first findAttempt
}

type activeEntry struct {
	attempt       *Attempt // nil in the free list
	nextFreeIndex int32
	hasSlot       bool // it holds a slot of Runner.Limit
}

// notActive is the index of no entry.
const notActive = -1

// isActive reports that a has neither returned nor been abandoned. The caller must
// hold Handle.mu.
func (a *Attempt) isActive() bool { return a.activeIndex != notActive }

func (s *activeAttempts) initEntries() {
	s.entries = s.entriesBuffer[:0]
	s.freeIndex = notActive
}

func (s *activeAttempts) addAttempt(attempt *Attempt) {
	if s.freeIndex == notActive {
		s.freeIndex = int32(len(s.entries))
		s.entries = append(s.entries, activeEntry{nextFreeIndex: notActive})
	}
	entry := &s.entries[s.freeIndex]
	entry.attempt = attempt
	attempt.activeIndex = s.freeIndex
	s.freeIndex = entry.nextFreeIndex
	if s.byKey != nil {
		s.byKey[attempt.task.getAttemptKey()] = attempt
	}
}

func (s *activeAttempts) removeAttempt(attempt *Attempt) {
	if s.byKey != nil {
		delete(s.byKey, attempt.task.getAttemptKey())
	}
	s.entries[attempt.activeIndex] = activeEntry{nextFreeIndex: s.freeIndex}
	s.freeIndex = attempt.activeIndex
	attempt.activeIndex = notActive
}

// findAttempt returns nil if the attempt with id is not active.
func (s *activeAttempts) findAttempt(id AttemptID) *Attempt {
	if s.byKey == nil {
		s.byKey = map[attemptKey]*Attempt{}
		for _, entry := range s.entries {
			if entry.attempt != nil {
				s.byKey[entry.attempt.task.getAttemptKey()] = entry.attempt
			}
		}
	}
	if attempt := s.byKey[id.getAttemptKey()]; attempt != nil && attempt.number == id.Number {
		return attempt
	}
	return nil
}

// deactivateAttemptLocked removes an attempt that has returned or been abandoned.
func (h *Handle) deactivateAttemptLocked(attempt *Attempt) {
	h.releaseSlotLocked(attempt)
	h.active.removeAttempt(attempt)
}

func (h *Handle) releaseSlotLocked(attempt *Attempt) {
	if h.slots == nil || !attempt.isActive() {
		return
	}
	if entry := &h.active.entries[attempt.activeIndex]; entry.hasSlot {
		entry.hasSlot = false
		<-h.slots
	}
}

// stopAttemptsLocked executes [Output.Stop] and [Output.Abandon].
func (h *Handle) stopAttemptsLocked() {
	stops, abandoned := h.machine.takeStops()
	for _, stop := range stops {
		// An attempt that was stopped just as it returned is no longer active.
		if attempt := h.active.findAttempt(stop.Attempt); attempt != nil {
			attempt.cancelContext(stop.Cause)
		}
	}
	for _, id := range abandoned {
		h.deactivateAttemptLocked(h.active.findAttempt(id))
		h.goroutineCount--
	}
}
