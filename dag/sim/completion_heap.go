package sim

import (
	"cmp"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A completion is the scheduled end of a running attempt.
type completion struct {
	endTime    time.Time
	startOrder int // breaks ties, so that the simulation is deterministic
	attempt    dag.AttemptID
	result     dag.Result
}

// A completionHeap is a min-heap ordered by endTime, then startOrder. It implements heap.Interface.
type completionHeap []*completion

func (h completionHeap) Len() int { return len(h) }

func (h completionHeap) Less(i, j int) bool {
	return cmp.Or(h[i].endTime.Compare(h[j].endTime), cmp.Compare(h[i].startOrder, h[j].startOrder)) < 0
}

func (h completionHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *completionHeap) Push(x any) { *h = append(*h, x.(*completion)) }

func (h *completionHeap) Pop() any {
	lastIndex := len(*h) - 1
	last := (*h)[lastIndex]
	*h = (*h)[:lastIndex]
	return last
}
