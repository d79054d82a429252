package topology

import "iter"

// A Direction is the way in which a traversal follows edges.
type Direction uint8

// The directions.
const (
	Upstream   Direction = iota // from a vertex to its parents
	Downstream                  // from a vertex to its children
)

// Walk yields, breadth first and once each, the vertices that a path of one edge
// or more leads to from any of sources. If include is not nil, a vertex for which
// it returns false is neither yielded nor traversed.
func (g *Graph) Walk(direction Direction, sources []int, include func(vertex int) bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		// A bit set keeps a short walk in a large graph cheap.
		visited := make([]uint64, g.GetVertexCount()/64+1)
		var queue, neighbors []int32
		for _, source := range sources {
			queue = append(queue, int32(source))
		}
		for head := 0; head < len(queue); head++ {
			neighbors = g.appendNeighbors(neighbors[:0], queue[head], direction)
			for _, vertex := range neighbors {
				bit := uint64(1) << (vertex % 64)
				if visited[vertex/64]&bit != 0 {
					continue
				}
				visited[vertex/64] |= bit
				if include != nil && !include(int(vertex)) {
					continue
				}
				if !yield(int(vertex)) {
					return
				}
				queue = append(queue, vertex)
			}
		}
	}
}

func (g *Graph) appendNeighbors(neighbors []int32, vertex int32, direction Direction) []int32 {
	if direction == Downstream {
		return append(neighbors, g.GetChildren(vertex)...)
	}
	for _, edge := range g.GetEdges(vertex) {
		neighbors = append(neighbors, edge.Parent)
	}
	return neighbors
}
