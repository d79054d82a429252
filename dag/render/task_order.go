package render

import (
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/topology"
)

// sortTasks returns the task indices in depth-first topological order. That is the
// order of the job's definition, except that a task's ancestors are moved before it.
// dag.Graph.Order is breadth first, so it would reorder a job that is already sorted.
func sortTasks(graph *dag.Graph) []int32 {
	if isTopologicallySorted(graph) { // the common case, which needs no search
		order := make([]int32, graph.Len())
		for taskIndex := range order {
			order[taskIndex] = int32(taskIndex)
		}
		return order
	}
	// All lists of parents are slices of one buffer, to avoid an allocation per task.
	buffer := make([]int32, 0, graph.Len())
	order, _ := topology.SortDepthFirst(graph.Len(), func(taskIndex int32) []int32 {
		start := len(buffer)
		for parentIndex := range graph.Parents(int(taskIndex)) {
			buffer = append(buffer, int32(parentIndex))
		}
		return buffer[start:]
	})
	return order
}

// isTopologicallySorted reports whether the job defines every task after its parents.
func isTopologicallySorted(graph *dag.Graph) bool {
	for taskIndex := range graph.Len() {
		for parentIndex := range graph.Parents(taskIndex) {
			if parentIndex > taskIndex {
				return false
			}
		}
	}
	return true
}
