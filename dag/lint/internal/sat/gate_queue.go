package sat

// A gateQueue is a priority queue of the gates that may be inconsistent with their
// operands, because the search has changed the gate or an operand.
type gateQueue struct {
	heap     []int32 // a binary min-heap of variables
	isQueued []bool  // by variable: whether it is in heap
	// checked has the gates that were popped, which backtracking must queue again.
	checked []int32
	// scannedCount is the length of the prefix of the trail whose changes are queued.
	scannedCount int
}

// pushGate adds variable, unless it is already queued. It is small enough to be inlined.
func (q *gateQueue) pushGate(variable int32) {
	if q.isQueued[variable] {
		return
	}
	q.isQueued[variable] = true
	q.heap = append(q.heap, variable)
	// Sift up. Index 0 is its own parent, which ends the loop.
	heap := q.heap
	for child := len(heap) - 1; variable < heap[(child-1)/2]; child = (child - 1) / 2 {
		heap[child] = heap[(child-1)/2]
		heap[(child-1)/2] = variable
	}
}

// popGate moves the lowest variable from heap to checked.
func (q *gateQueue) popGate() {
	q.isQueued[q.heap[0]] = false
	q.checked = append(q.checked, q.heap[0])
	lastIndex := len(q.heap) - 1
	q.heap[0] = q.heap[lastIndex]
	q.heap = q.heap[:lastIndex]
	// Sift down.
	heap := q.heap
	for child := 1; child < len(heap); child = 2*child + 1 {
		if child+1 < len(heap) && heap[child+1] < heap[child] {
			child++
		}
		parent := (child - 1) / 2
		if heap[parent] < heap[child] {
			return
		}
		heap[child], heap[parent] = heap[parent], heap[child]
	}
}

// requeueSince pushes the gates that were checked since level began.
func (q *gateQueue) requeueSince(level decisionLevel) {
	for _, variable := range q.checked[level.checkedGateCount:] {
		q.pushGate(variable)
	}
	q.checked = q.checked[:level.checkedGateCount]
	q.scannedCount = min(q.scannedCount, level.trailLength)
}

func (q *gateQueue) removeAll() {
	for _, variable := range q.heap {
		q.isQueued[variable] = false
	}
	q.heap = q.heap[:0]
	q.checked = q.checked[:0]
}
