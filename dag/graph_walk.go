package dag

import (
	"iter"

	"github.com/dagrun/dagrun/dag/internal/topology"
)

// Parents yields the dependencies of task i, as the parent's index and the
// required outcome, in the job's order. A repeated dependency is yielded once,
// and [OutcomeSucceeded] is yielded as "".
func (g *Graph) Parents(i int) iter.Seq2[int, Outcome] {
	return func(yield func(int, Outcome) bool) {
		for _, edge := range g.topology.GetEdges(int32(i)) {
			if !yield(int(edge.Parent), Outcome(edge.Outcome.String())) {
				return
			}
		}
	}
}

// Children yields each task that depends on task i once, in the job's order.
func (g *Graph) Children(i int) iter.Seq[int] {
	return func(yield func(int) bool) {
		children := g.topology.GetChildren(int32(i))
		for index, child := range children {
			isRepeated := index > 0 && child == children[index-1]
			if !isRepeated && !yield(int(child)) {
				return
			}
		}
	}
}

// Order yields every task in topological order: each after all of its parents.
func (g *Graph) Order() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, index := range g.topology.GetOrder() {
			if !yield(int(index)) {
				return
			}
		}
	}
}

// Ancestors yields, breadth first and once each, the tasks upstream of any of the
// tasks in sources. If include is not nil, the traversal neither yields nor
// continues through a task for which it returns false.
func (g *Graph) Ancestors(sources []int, include func(task int) bool) iter.Seq[int] {
	return g.topology.Walk(topology.Upstream, sources, include)
}

// Descendants is [Graph.Ancestors] for the tasks downstream.
func (g *Graph) Descendants(sources []int, include func(task int) bool) iter.Seq[int] {
	return g.topology.Walk(topology.Downstream, sources, include)
}

func (g *Graph) isAncestor(ancestor, descendant int32) bool {
	return g.cache.reachability.IsAncestor(&g.topology, ancestor, descendant)
}
