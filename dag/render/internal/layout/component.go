package layout

// Minimum vertical distances.
const (
	nodeSpacing  = 26 // between two nodes
	dummySpacing = 16 // between a dummy node and any other vertex
)

// A component is a connected component of the graph. Its edges, segments, layers
// and order refer to vertices by their index in vertices.
type component struct {
	// nodeIndices has the index in the graph of each of the component's nodes.
	nodeIndices []int
	// vertices has those nodes, followed by the dummy nodes.
	vertices []vertex
	edges    []componentEdge
	segments []segment
	layers   []layer
	// order lists all vertices from top to bottom. All layers share this one
	// order, so two dummy nodes never cross.
	order         []int
	width, height int
}

// A componentEdge is an edge whose Source and Target are vertex indices.
type componentEdge struct {
	Edge
	edgeIndex  int // in the graph
	dummyIndex int // the vertex index of its dummy node, if isLong
	isLong     bool
	isFanIn    bool // see Route.IsFanIn
}

// A vertex is either a node, which is in one layer, or a dummy node, which has no
// size and may span many layers.
type vertex struct {
	Node
	isDummy               bool
	firstLayer, lastLayer int
	segments              [sideCount][]segment // the incident segments on each side
	position              int                  // its index in component.order
	y                     int                  // of its center
}

// spansGap reports whether v passes through the gap to the right of layer gapIndex.
func (v *vertex) spansGap(gapIndex int) bool {
	return v.firstLayer <= gapIndex && gapIndex < v.lastLayer
}

// A side is the left or the right side of a vertex or a layer.
type side int

const (
	left side = iota
	right
	sideCount
)

func (s side) getOpposite() side {
	if s == left {
		return right
	}
	return left
}

// A segment connects two vertices across the gap to the right of layer gapIndex.
type segment struct{ source, target, gapIndex int }

// getEndpoint returns the vertex at the end of seg on side s.
func (seg segment) getEndpoint(s side) int {
	if s == left {
		return seg.source
	}
	return seg.target
}

// A layer is a vertical strip of the drawing.
type layer struct {
	// endpoints has, for each side, the vertices that end in this layer on that
	// side. A node is in both lists.
	endpoints    [sideCount][]int
	x, width     int
	stretchWidth int // the width of the nodes that have CanStretch
	curveWidth   int // the width of the curves in the gap to its right
}

// splitComponents returns the connected components, ordered by their first nodes.
func splitComponents(nodes []Node, edges []Edge) []*component {
	sets := newDisjointSets(len(nodes))
	for _, edge := range edges {
		sets.mergeSets(edge.Source, edge.Target)
	}

	var components []*component
	componentByNode := make([]*component, len(nodes))
	vertexByNode := make([]int, len(nodes))
	for nodeIndex, node := range nodes {
		c := componentByNode[sets.findRoot(nodeIndex)]
		if c == nil {
			c = &component{}
			components = append(components, c)
		}
		componentByNode[nodeIndex] = c
		vertexByNode[nodeIndex] = len(c.vertices)
		c.nodeIndices = append(c.nodeIndices, nodeIndex)
		c.vertices = append(c.vertices, vertex{Node: node})
	}
	for edgeIndex, edge := range edges {
		c := componentByNode[edge.Source]
		edge.Source = vertexByNode[edge.Source]
		edge.Target = vertexByNode[edge.Target]
		c.edges = append(c.edges, componentEdge{Edge: edge, edgeIndex: edgeIndex})
	}
	return components
}

// disjointSets is a union-find forest that holds the parent of each element. The
// root of a set is its smallest element.
type disjointSets []int

func newDisjointSets(elementCount int) disjointSets {
	parents := make(disjointSets, elementCount)
	for element := range parents {
		parents[element] = element
	}
	return parents
}

func (parents disjointSets) findRoot(element int) int {
	for parents[element] != element {
		parents[element] = parents[parents[element]] // path halving
		element = parents[element]
	}
	return element
}

func (parents disjointSets) mergeSets(a, b int) {
	rootA := parents.findRoot(a)
	rootB := parents.findRoot(b)
	parents[max(rootA, rootB)] = min(rootA, rootB)
}

// getSweepVertices returns the vertices that a sweep from side start first reaches
// in its layer number step. The slice belongs to that layer.
func (c *component) getSweepVertices(start side, step int) []int {
	layerIndex := step
	if start == right {
		layerIndex = len(c.layers) - 1 - step
	}
	return c.layers[layerIndex].endpoints[start]
}

// getSeparation returns the minimum distance between the centers of the vertically
// adjacent vertices a and b.
func (c *component) getSeparation(a, b int) int {
	spacing := nodeSpacing
	if c.vertices[a].isDummy || c.vertices[b].isDummy {
		spacing = dummySpacing
	}
	return spacing + (c.vertices[a].Height+1)/2 + (c.vertices[b].Height+1)/2
}
