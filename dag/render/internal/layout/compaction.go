package layout

import (
	"iter"
	"math"
	"slices"
)

// noConstraint terminates an adjacency list of a blockGraph.
const noConstraint = -1

// A blockGraph has a vertex for each block, identified by its root, and an edge for
// each separation constraint. The edges point away from the corner start.
type blockGraph struct {
	component   *component
	blockRoots  []int
	constraints []separationConstraint
	start       corner
	// The adjacency lists are linked lists of indices into constraints.
	firstConstraint []int // for each block
	nextConstraint  []int // for each constraint
}

// compactBlocks returns a y coordinate for each vertex. It moves every block as
// close as possible to the top or bottom, as start specifies, and then moves each
// one back until it reaches the nearest of its successors.
func (c *component) compactBlocks(blockRoots []int, constraints []separationConstraint, start corner) []int {
	graph := blockGraph{
		component:       c,
		blockRoots:      blockRoots,
		constraints:     constraints,
		start:           start,
		firstConstraint: make([]int, len(blockRoots)),
		nextConstraint:  make([]int, len(constraints)),
	}
	inDegrees := make([]int, len(blockRoots))
	graph.buildAdjacencyLists(inDegrees)

	// Compute the longest path to each block, in topological order (Kahn's algorithm).
	var queue []int
	for index, root := range blockRoots {
		if root == index && inDegrees[root] == 0 {
			queue = append(queue, root)
		}
	}
	distances := make([]int, len(blockRoots))
	for n := 0; n < len(queue); n++ {
		block := queue[n]
		for successor, separation := range graph.getSuccessors(block) {
			distances[successor] = max(distances[successor], distances[block]+separation)
			inDegrees[successor]--
			if inDegrees[successor] == 0 {
				queue = append(queue, successor)
			}
		}
	}

	for _, block := range slices.Backward(queue) {
		if graph.firstConstraint[block] == noConstraint {
			continue
		}
		distances[block] = math.MaxInt
		for successor, separation := range graph.getSuccessors(block) {
			distances[block] = min(distances[block], distances[successor]-separation)
		}
	}

	ys := make([]int, len(blockRoots))
	for index, root := range blockRoots {
		ys[index] = start.orientValue(distances[root])
	}
	return ys
}

// buildAdjacencyLists fills firstConstraint and nextConstraint, and counts the
// incoming edges of each block in inDegrees.
func (g *blockGraph) buildAdjacencyLists(inDegrees []int) {
	for block := range g.firstConstraint {
		g.firstConstraint[block] = noConstraint
	}
	for index, constraint := range g.constraints {
		source, target := g.getBlocks(constraint)
		g.nextConstraint[index] = g.firstConstraint[source]
		g.firstConstraint[source] = index
		inDegrees[target]++
	}
}

// getBlocks returns the endpoints of the edge for constraint.
func (g *blockGraph) getBlocks(constraint separationConstraint) (source, target int) {
	upper := g.blockRoots[constraint.upper]
	lower := g.blockRoots[constraint.lower]
	if g.start.isTop {
		return upper, lower
	}
	return lower, upper
}

// getSuccessors yields the target and the minimum separation of each edge from block.
func (g *blockGraph) getSuccessors(block int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for index := g.firstConstraint[block]; index != noConstraint; index = g.nextConstraint[index] {
			constraint := g.constraints[index]
			_, successor := g.getBlocks(constraint)
			if !yield(successor, g.component.getSeparation(constraint.upper, constraint.lower)) {
				return
			}
		}
	}
}
