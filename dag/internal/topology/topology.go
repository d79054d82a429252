// Package topology holds the structure of a directed graph in flat adjacency
// arrays, and the algorithms over it: topological sort, cycle detection,
// traversal and reachability. Nothing recurses, so a graph may have any depth.
package topology

import (
	"cmp"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// An Edge is a dependency of a vertex on Parent.
type Edge struct {
	Parent  int32
	Outcome rules.Outcome
}

// A Graph has vertices numbered from 0. To build one, call [Graph.Init], then
// [Graph.AddEdge] and [Graph.FinishVertex] for each vertex in order, and last
// [Graph.Sort]. After that it is immutable, and safe for concurrent use.
type Graph struct {
	// The edges of vertex v are edges[edgeOffsets[v]:edgeOffsets[v+1]], and its
	// children are likewise in children.
	edgeOffsets  []int32
	edges        []Edge
	childOffsets []int32
	children     []int32

	order         []int32
	rootCount     int
	maxReadyCount int

	// inDegrees is scratch memory for Sort.
	inDegrees []int32
}

// GetBufferSize returns the length of the buffer for [Graph.Init].
func GetBufferSize(vertexCount, maxEdgeCount int) int { return 4*vertexCount + 2 + maxEdgeCount }

// Init prepares g for vertexCount vertices and at most maxEdgeCount edges. It
// takes over buffer, which must be zeroed, so that the caller can allocate it
// together with arrays of its own: allocation dominates the cost of a small graph.
func (g *Graph) Init(vertexCount, maxEdgeCount int, buffer []int32) {
	takeSlice := func(length int) []int32 {
		slice := buffer[:length:length]
		buffer = buffer[length:]
		return slice
	}
	g.edgeOffsets = takeSlice(vertexCount + 1)
	g.childOffsets = takeSlice(vertexCount + 1)
	g.children = takeSlice(maxEdgeCount)
	g.order = takeSlice(vertexCount)[:0]
	g.inDegrees = takeSlice(vertexCount)
	g.edges = make([]Edge, 0, maxEdgeCount)
}

// AddEdge adds an edge to the first vertex that is not finished.
func (g *Graph) AddEdge(edge Edge) { g.edges = append(g.edges, edge) }

// FinishVertex sorts the edges of vertex and removes duplicates.
func (g *Graph) FinishVertex(vertex int32) {
	offset := g.edgeOffsets[vertex]
	edges := g.edges[offset:]
	for i := 1; i < len(edges); i++ {
		if edges[i-1].Parent >= edges[i].Parent {
			slices.SortFunc(edges, CompareEdges)
			g.edges = g.edges[:int(offset)+len(slices.Compact(edges))]
			break
		}
	}
	g.edgeOffsets[vertex+1] = int32(len(g.edges))
}

// CompareEdges is the order of the edges of a vertex.
func CompareEdges(a, b Edge) int {
	return cmp.Compare(int64(a.Parent)<<8|int64(a.Outcome), int64(b.Parent)<<8|int64(b.Outcome))
}

// GetVertexCount returns the number of vertices.
func (g *Graph) GetVertexCount() int { return len(g.inDegrees) }

// GetEdges returns the edges of vertex, sorted and distinct. Do not modify them.
func (g *Graph) GetEdges(vertex int32) []Edge {
	return g.edges[g.edgeOffsets[vertex]:g.edgeOffsets[vertex+1]]
}

// GetEdgeRange returns the range of the edges of vertex among all edges, for a
// caller that keeps a parallel array.
func (g *Graph) GetEdgeRange(vertex int32) (start, end int32) {
	return g.edgeOffsets[vertex], g.edgeOffsets[vertex+1]
}

// GetChildren returns the children of vertex in ascending order, with an entry
// for each edge, so a child can be listed twice. Do not modify them.
func (g *Graph) GetChildren(vertex int32) []int32 {
	return g.children[g.childOffsets[vertex]:g.childOffsets[vertex+1]]
}

// CopyInDegrees sets each element of inDegrees to the edge count of that vertex.
func (g *Graph) CopyInDegrees(inDegrees []int32) {
	offsets := g.edgeOffsets[:len(inDegrees)+1]
	for vertex := range inDegrees {
		inDegrees[vertex] = offsets[vertex+1] - offsets[vertex]
	}
}
