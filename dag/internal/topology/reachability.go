package topology

import (
	"cmp"
	"slices"
	"sync"
)

// Reachability reports whether one vertex of an acyclic [Graph] is an ancestor of
// another, without storing the transitive closure, which is quadratic. Most
// queries are about a parent, or about a vertex on the longest path to the
// descendant, and need no search. The results of the others are cached.
//
// The zero value is ready for use, with one graph. It is safe for concurrent use.
type Reachability struct {
	mu sync.Mutex
	// In a spanning forest each vertex is the child of its deepest parent. Its
	// subtree has the subtreeSize preorder numbers that start at its own.
	depth, preorder, subtreeSize []int32
	results                      map[vertexPair]bool

	// visitedBy has the last search frontier that visited each vertex, so no
	// search needs to clear it.
	visitedBy      []int32
	lastFrontierID int32
}

type vertexPair struct{ ancestor, descendant int32 }

// IsAncestor reports whether a path of one edge or more leads from ancestor to
// descendant in g.
func (r *Reachability) IsAncestor(g *Graph, ancestor, descendant int32) bool {
	if ancestor == descendant {
		return false
	}
	if g.isParent(ancestor, descendant) {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.results == nil {
		r.buildForestLocked(g)
	}
	if r.isInSubtreeLocked(ancestor, descendant) {
		return true
	}
	pair := vertexPair{ancestor: ancestor, descendant: descendant}
	result, isCached := r.results[pair]
	if !isCached {
		result = r.searchPathLocked(g, ancestor, descendant)
		r.results[pair] = result
	}
	return result
}

func (g *Graph) isParent(parent, child int32) bool {
	_, found := slices.BinarySearchFunc(g.GetEdges(child), parent, func(edge Edge, parent int32) int {
		return cmp.Compare(edge.Parent, parent)
	})
	return found
}

func (r *Reachability) isInSubtreeLocked(root, vertex int32) bool {
	return r.preorder[root] <= r.preorder[vertex] && r.preorder[vertex] < r.preorder[root]+r.subtreeSize[root]
}

// A frontier is one side of a bidirectional search.
type frontier struct {
	id        int32
	queue     []int32
	edgeCount int // followed so far
}

func (r *Reachability) newFrontierLocked(source int32) frontier {
	r.lastFrontierID++
	f := frontier{id: r.lastFrontierID}
	r.enqueueVertexLocked(&f, source)
	return f
}

func (r *Reachability) enqueueVertexLocked(f *frontier, vertex int32) {
	r.visitedBy[vertex] = f.id
	f.queue = append(f.queue, vertex)
}

// searchPathLocked searches breadth first from both ends, and always extends the
// frontier that will then have followed fewer edges. So it does not fan out at a
// vertex with very many edges, if the other frontier can reach that vertex.
func (r *Reachability) searchPathLocked(g *Graph, ancestor, descendant int32) bool {
	forward := r.newFrontierLocked(ancestor)
	backward := r.newFrontierLocked(descendant)
	for len(forward.queue) > 0 && len(backward.queue) > 0 {
		children := g.GetChildren(forward.queue[0])
		edges := g.GetEdges(backward.queue[0])
		if forward.edgeCount+len(children) < backward.edgeCount+len(edges) {
			forward.edgeCount += len(children)
			forward.queue = forward.queue[1:]
			for _, child := range children {
				if r.visitedBy[child] == backward.id || r.isInSubtreeLocked(child, descendant) {
					return true
				}
				if r.visitedBy[child] != forward.id && r.depth[child] < r.depth[descendant] {
					r.enqueueVertexLocked(&forward, child)
				}
			}
			continue
		}
		backward.edgeCount += len(edges)
		backward.queue = backward.queue[1:]
		for _, edge := range edges {
			parent := edge.Parent
			isReachable, isCached := r.results[vertexPair{ancestor: ancestor, descendant: parent}]
			if isReachable || r.visitedBy[parent] == forward.id || r.isInSubtreeLocked(ancestor, parent) {
				return true
			}
			if !isCached && r.visitedBy[parent] != backward.id && r.depth[parent] > r.depth[ancestor] {
				r.enqueueVertexLocked(&backward, parent)
			}
		}
	}
	return false
}

func (r *Reachability) buildForestLocked(g *Graph) {
	vertexCount := g.GetVertexCount()
	r.depth = make([]int32, vertexCount)
	r.preorder = make([]int32, vertexCount)
	r.subtreeSize = make([]int32, vertexCount)
	r.visitedBy = make([]int32, vertexCount)
	r.results = map[vertexPair]bool{}

	// The roots are the children of one further vertex.
	virtualRoot := int32(vertexCount)
	treeParents := make([]int32, vertexCount)
	for _, vertex := range g.order {
		treeParents[vertex] = virtualRoot
		for _, edge := range g.GetEdges(vertex) {
			if r.depth[edge.Parent] >= r.depth[vertex] {
				treeParents[vertex] = edge.Parent
				r.depth[vertex] = r.depth[edge.Parent] + 1
			}
		}
	}
	for _, vertex := range slices.Backward(g.order) {
		r.subtreeSize[vertex]++
		if parent := treeParents[vertex]; parent != virtualRoot {
			r.subtreeSize[parent] += r.subtreeSize[vertex]
		}
	}
	nextPreorder := make([]int32, vertexCount+1)
	for _, vertex := range g.order {
		parent := treeParents[vertex]
		r.preorder[vertex] = nextPreorder[parent]
		nextPreorder[vertex] = r.preorder[vertex] + 1
		nextPreorder[parent] += r.subtreeSize[vertex]
	}
}
