package layout

import "math"

// assignLayers computes the longest-path layering, which puts each node as far
// left as possible. It then moves each node that has more outgoing than incoming
// edges to the layer before its nearest successor, which reduces the total edge
// length.
func (c *component) assignLayers() {
	successors := make([][]int, len(c.vertices))
	inDegrees := make([]int, len(c.vertices))
	for _, edge := range c.edges {
		successors[edge.Source] = append(successors[edge.Source], edge.Target)
		inDegrees[edge.Target]++
	}

	// The vertices are in topological order, since Edge.Source < Edge.Target.
	layerCount := 1
	for index := range c.vertices {
		nextLayer := c.vertices[index].firstLayer + 1
		layerCount = max(layerCount, nextLayer)
		for _, successor := range successors[index] {
			c.vertices[successor].firstLayer = max(c.vertices[successor].firstLayer, nextLayer)
		}
	}
	for index := len(c.vertices) - 1; index >= 0; index-- {
		v := &c.vertices[index]
		if len(successors[index]) > inDegrees[index] {
			v.firstLayer = math.MaxInt
			for _, successor := range successors[index] {
				v.firstLayer = min(v.firstLayer, c.vertices[successor].firstLayer-1)
			}
		}
		v.lastLayer = v.firstLayer
	}
	c.layers = make([]layer, layerCount)
}

// An edgeBundle is the long edges on one side of a node.
type edgeBundle struct {
	edgeCount  int
	dummyIndex int // the vertex index of their shared dummy node, if hasDummy
	hasDummy   bool
}

// insertDummyNodes splits all edges into segments between adjacent layers, and
// fills layer.endpoints.
//
// A long edge uses the dummy node of whichever of its endpoints has more long
// edges. A dummy node has either one source or one target, so the drawing implies
// no edge that is not in the graph.
func (c *component) insertDummyNodes() {
	bundles := make([][sideCount]edgeBundle, len(c.vertices))
	for index := range c.edges {
		edge := &c.edges[index]
		firstLayer, lastLayer := c.getSkippedLayers(edge)
		edge.isLong = firstLayer <= lastLayer
		if edge.isLong {
			bundles[edge.Source][right].edgeCount++
			bundles[edge.Target][left].edgeCount++
		}
	}
	for index := range c.edges {
		edge := &c.edges[index]
		if !edge.isLong {
			c.addSegment(edge.Source, edge.Target, c.vertices[edge.Source].firstLayer)
			continue
		}
		outgoing := &bundles[edge.Source][right]
		incoming := &bundles[edge.Target][left]
		// A labeled edge needs a last curve of its own, so it cannot fan in.
		edge.isFanIn = incoming.edgeCount > outgoing.edgeCount && edge.LabelWidth == 0
		if edge.isFanIn {
			c.addToBundle(edge, incoming)
		} else {
			c.addToBundle(edge, outgoing)
		}
	}
	for index, v := range c.vertices {
		first := &c.layers[v.firstLayer]
		first.endpoints[left] = append(first.endpoints[left], index)
		last := &c.layers[v.lastLayer]
		last.endpoints[right] = append(last.endpoints[right], index)
	}
}

// getSkippedLayers returns the inclusive range of the layers between the endpoints
// of edge. The range is empty if they are in adjacent layers.
func (c *component) getSkippedLayers(edge *componentEdge) (firstLayer, lastLayer int) {
	return c.vertices[edge.Source].firstLayer + 1, c.vertices[edge.Target].firstLayer - 1
}

// addToBundle routes a long edge through the dummy node of bundle, which it creates
// or extends. The segment that the bundle's edges share is added only once.
func (c *component) addToBundle(edge *componentEdge, bundle *edgeBundle) {
	firstLayer, lastLayer := c.getSkippedLayers(edge)
	isFirstEdge := !bundle.hasDummy
	if isFirstEdge {
		bundle.hasDummy = true
		bundle.dummyIndex = len(c.vertices)
		c.vertices = append(c.vertices, vertex{isDummy: true, firstLayer: firstLayer, lastLayer: lastLayer})
	}
	edge.dummyIndex = bundle.dummyIndex
	dummy := &c.vertices[edge.dummyIndex]
	dummy.firstLayer = min(dummy.firstLayer, firstLayer)
	dummy.lastLayer = max(dummy.lastLayer, lastLayer)
	if isFirstEdge || edge.isFanIn {
		c.addSegment(edge.Source, edge.dummyIndex, firstLayer-1)
	}
	if isFirstEdge || !edge.isFanIn {
		c.addSegment(edge.dummyIndex, edge.Target, lastLayer)
	}
}

func (c *component) addSegment(source, target, gapIndex int) {
	seg := segment{source: source, target: target, gapIndex: gapIndex}
	c.segments = append(c.segments, seg)
	c.vertices[source].segments[right] = append(c.vertices[source].segments[right], seg)
	c.vertices[target].segments[left] = append(c.vertices[target].segments[left], seg)
}
