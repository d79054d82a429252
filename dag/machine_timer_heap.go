package dag

import (
	"cmp"
	"container/heap"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

type timer struct {
	due       unixtime.Nanos
	task      taskRef
	heapIndex int
}

// A timerHeap is a min-heap by due time. A timer is in the heap if and only if the
// runState of its task points to it.
type timerHeap []*timer

// findTimerField returns the field that points to the timer of t, or nil if that
// field has not been allocated.
func (t taskRef) findTimerField() **timer {
	switch {
	case t.isRun():
		return &t.timer
	case t.taskStates == nil:
		return nil
	case !t.isIteration():
		return &t.taskStates[t.taskIndex].timer
	}
	if loop := t.getLoopState(); loop != nil && loop.timers != nil {
		return &loop.timers[t.iteration]
	}
	return nil
}

func (t taskRef) ensureTimerField() **timer {
	if field := t.findTimerField(); field != nil {
		return field
	}
	if !t.isIteration() {
		return &t.ensureTaskState(t.taskIndex).timer
	}
	loop := t.getLoopState()
	loop.timers = make([]*timer, len(t.getLoopRecord().iterations))
	return &loop.timers[t.iteration]
}

func (h *timerHeap) setTimer(task taskRef, due unixtime.Nanos) {
	field := task.ensureTimerField()
	if existing := *field; existing != nil {
		existing.due = due
		heap.Fix(h, existing.heapIndex)
		return
	}
	*field = &timer{due: due, task: task}
	heap.Push(h, *field)
}

func (h *timerHeap) removeTimer(task taskRef) {
	if field := task.findTimerField(); field != nil && *field != nil {
		heap.Remove(h, (*field).heapIndex)
		*field = nil
	}
}

// Less orders equal times from the outermost run inward, so that a job's timeout
// fires before that of its task, and in the same order after a resume.
func (h timerHeap) Less(i, j int) bool {
	if h[i].due != h[j].due {
		return h[i].due < h[j].due
	}
	return compareTaskRefs(h[i].task, h[j].task) < 0
}

// compareTaskRefs orders a run before its tasks and its child runs, and a loop
// before its iterations.
func compareTaskRefs(a, b taskRef) int {
	if a.runState != b.runState {
		return cmp.Compare(a.run.childNumber, b.run.childNumber)
	}
	// This relies on noTask and noIteration being less than any index.
	return cmp.Or(cmp.Compare(a.taskIndex, b.taskIndex), cmp.Compare(a.iteration, b.iteration))
}

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex = i
	h[j].heapIndex = j
}

func (h *timerHeap) Push(element any) {
	added := element.(*timer)
	added.heapIndex = len(*h)
	*h = append(*h, added)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	removed := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return removed
}
