package render

import (
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A pathNode is a started task, as the last element of a path.
type pathNode struct {
	taskIndex   int
	orderIndex  int       // its index in the topological order
	end         time.Time // zero if the task is in progress
	predecessor *pathNode
}

// findCriticalPath returns the indices of the tasks that determined the duration of a
// pass, in execution order. The path ends with the task that ended last, and each task
// is preceded by its ancestor that ended last. Only startedTasks, which is keyed by task
// index, can be on the path, but the search continues through the other tasks.
//
// order must be a topological order of graph.
func findCriticalPath(graph *dag.Graph, order []int32, startedTasks map[int]dag.TaskRun) []int {
	// pathEnds has, for each task, the task itself if it started, or else its ancestor
	// that ended last.
	pathEnds := make([]*pathNode, len(order))
	var last *pathNode
	for orderIndex, index := range order {
		taskIndex := int(index)
		var predecessor *pathNode
		for parentIndex := range graph.Parents(taskIndex) {
			predecessor = selectLaterNode(predecessor, pathEnds[parentIndex])
		}
		task, hasStarted := startedTasks[taskIndex]
		if !hasStarted {
			pathEnds[taskIndex] = predecessor
			continue
		}
		node := &pathNode{taskIndex: taskIndex, orderIndex: orderIndex, end: task.End(), predecessor: predecessor}
		pathEnds[taskIndex] = node
		last = selectLaterNode(last, node)
	}

	path := []int{} // not nil, so that its JSON encoding is an array
	for node := last; node != nil; node = node.predecessor {
		path = append(path, node.taskIndex)
	}
	slices.Reverse(path)
	return path
}

// selectLaterNode returns the node that ends later. Either may be nil.
func selectLaterNode(a, b *pathNode) *pathNode {
	if a != nil && (b == nil || a.isLaterThan(b)) {
		return a
	}
	return b
}

// isLaterThan reports whether n ends after other. A task in progress ends after every
// task that has ended, and ties are broken by the topological order.
func (n *pathNode) isLaterThan(other *pathNode) bool {
	if n.end.Equal(other.end) {
		return n.orderIndex > other.orderIndex
	}
	if n.end.IsZero() || other.end.IsZero() {
		return n.end.IsZero()
	}
	return n.end.After(other.end)
}
