package dag

import "fmt"

// An eventDispatcher is the state of delivering a run's events to [Runner.Observer].
// Delivery has a goroutine only while there are events. Handle.mu guards it.
type eventDispatcher struct {
	isDelivering bool
	// saved has the events whose journal entry is saved. If the Runner does not save,
	// events are taken directly from the Machine.
	saved []pendingEvent
	// freeBuffer is the last batch that was delivered, for reuse.
	freeBuffer []pendingEvent
	pooled     *eventBuffers
	err        error // from the first panic in the observer
}

// eventBuffers are the two that a run fills and delivers alternately. Growing them
// would be most of the cost of observing a short run, so a Runner pools them.
type eventBuffers [2][]pendingEvent

// maxEventBacklog is the number of undelivered events above which no attempt starts.
const maxEventBacklog = 1024

// getBacklogSizeLocked returns the number of events that can be delivered.
func (h *Handle) getBacklogSizeLocked() int {
	if h.runner.Save != nil {
		return len(h.events.saved)
	}
	return h.machine.getEventCount()
}

// swapBacklogLocked returns the events that can be delivered, and appends later ones
// to buffer.
func (h *Handle) swapBacklogLocked(buffer []pendingEvent) []pendingEvent {
	if h.runner.Save == nil {
		return h.machine.swapEvents(buffer)
	}
	backlog := h.events.saved
	h.events.saved = buffer
	return backlog
}

func (h *Handle) flushEventsLocked() {
	if !h.events.isDelivering && h.getBacklogSizeLocked() > 0 {
		h.events.isDelivering = true
		h.goroutineCount++
		go h.runDelivery(nil)
	}
}

// runDelivery calls the observer with batch, and then with each backlog until there
// is none. h.mu is never held during a call.
func (h *Handle) runDelivery(batch []pendingEvent) {
	isInObserver := false
	defer func() {
		if isInObserver {
			h.restartDelivery(batch, newPanicError(recover()))
		}
	}()
	for hasBatch := true; hasBatch; {
		isInObserver = true
		deliverEvents(batch, h.runner.Observer)
		isInObserver = false
		clear(batch) // so that a buffer in the pool retains no run
		batch, hasBatch = h.takeNextBatch(batch)
	}
}

// takeNextBatch recycles delivered. If there is no next batch, it ends the delivery.
func (h *Handle) takeNextBatch(delivered []pendingEvent) ([]pendingEvent, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delivered != nil {
		h.events.freeBuffer = delivered[:0]
	}
	if h.getBacklogSizeLocked() == 0 {
		h.events.isDelivering = false
		h.goroutineCount--
		h.dispatchLocked()
		return nil, false
	}
	batch := h.swapBacklogLocked(h.events.freeBuffer)
	h.events.freeBuffer = nil
	h.progress.Broadcast()
	return batch, true
}

// restartDelivery continues with the rest of batch after the observer panicked or
// called runtime.Goexit.
func (h *Handle) restartDelivery(batch []pendingEvent, cause *PanicError) {
	err := fmt.Errorf("the observer of run %s: %w", h.ID(), cause)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.events.err == nil {
		h.events.err = err
	}
	go h.runDelivery(batch)
}

// waitForObserverLocked waits until the backlog is within maxEventBacklog. Only the
// standby worker waits; any other gets false, and must exit.
func (h *Handle) waitForObserverLocked() bool {
	if h.getBacklogSizeLocked() <= maxEventBacklog {
		return true
	}
	if h.hasStandbyWorker {
		return false
	}
	h.waitAsStandbyWorkerLocked(func() {
		for h.getBacklogSizeLocked() > maxEventBacklog {
			h.progress.Wait()
		}
	})
	return true
}

func (h *Handle) borrowEventBuffersLocked() {
	buffers, ok := h.runner.eventBufferPool.Get().(*eventBuffers)
	if !ok {
		buffers = new(eventBuffers)
	}
	h.swapBacklogLocked(buffers[0])
	h.events.freeBuffer = buffers[1]
	h.events.pooled = buffers
}

func (h *Handle) returnEventBuffersLocked() {
	buffers := h.events.pooled
	buffers[0] = h.swapBacklogLocked(nil)
	buffers[1] = h.events.freeBuffer
	h.events.freeBuffer = nil
	h.runner.eventBufferPool.Put(buffers)
}
