package layout

const (
	// arrowheadMargin is the length of the horizontal line before an edge's target.
	arrowheadMargin = 10

	minCurveWidth = 44
	maxCurveWidth = 260 // except for a labeled edge
)

type point struct{ x, y int }

// assignXCoordinates sets the x coordinate and the widths of each layer, and
// c.width. It needs the y coordinates.
func (c *component) assignXCoordinates() {
	for _, v := range c.vertices {
		layer := &c.layers[v.firstLayer]
		layer.width = max(layer.width, v.Width)
		if v.CanStretch {
			layer.stretchWidth = max(layer.stretchWidth, v.Width)
		}
	}
	for _, seg := range c.segments {
		// The width of a curve grows with its height, because steep curves in a
		// narrow gap cannot be distinguished.
		deltaY := c.vertices[seg.source].y - c.vertices[seg.target].y
		curveHeight := max(deltaY, -deltaY)
		layer := &c.layers[seg.gapIndex]
		layer.curveWidth = max(layer.curveWidth, min(minCurveWidth+curveHeight/6, maxCurveWidth))
	}
	for _, edge := range c.edges {
		if edge.LabelWidth > 0 {
			layer := &c.layers[c.vertices[edge.Target].firstLayer-1]
			layer.curveWidth = max(layer.curveWidth, edge.LabelWidth+minCurveWidth)
		}
	}
	for index := range c.layers {
		layer := &c.layers[index]
		layer.x = c.width
		c.width += layer.width + layer.curveWidth + arrowheadMargin
	}
	c.width -= arrowheadMargin
}

// getNodeWidth returns the width of v after stretching.
func (c *component) getNodeWidth(v *vertex) int {
	if v.CanStretch {
		return c.layers[v.firstLayer].stretchWidth
	}
	return v.Width
}

// writeBoxes stores the boxes of the component's nodes, translated by origin, at
// their indices in the graph.
func (c *component) writeBoxes(boxes []Box, origin point) {
	for index, nodeIndex := range c.nodeIndices {
		v := &c.vertices[index]
		boxes[nodeIndex] = Box{
			X:      origin.x + c.layers[v.firstLayer].x,
			Y:      origin.y + v.y - v.Height/2,
			Width:  c.getNodeWidth(v),
			Height: v.Height,
		}
	}
}

// writeRoutes stores the routes of the component's edges, translated by origin, at
// their indices in the graph.
func (c *component) writeRoutes(routes []Route, origin point) {
	getLeftX := func(layerIndex int) int { return origin.x + c.layers[layerIndex].x }
	getRightX := func(layerIndex int) int { return getLeftX(layerIndex) + c.layers[layerIndex].width }
	for _, edge := range c.edges {
		source := &c.vertices[edge.Source]
		target := &c.vertices[edge.Target]
		lines := make([]Line, 0, 3)
		lines = append(lines, Line{
			StartX: getLeftX(source.firstLayer) + c.getNodeWidth(source),
			EndX:   getRightX(source.firstLayer),
			Y:      origin.y + source.y,
		})
		if edge.isLong {
			lines = append(lines, Line{
				StartX: getLeftX(source.firstLayer+1) - arrowheadMargin,
				EndX:   getRightX(target.firstLayer - 1),
				Y:      origin.y + c.vertices[edge.dummyIndex].y,
			})
		}
		lines = append(lines, Line{
			StartX: getLeftX(target.firstLayer) - arrowheadMargin,
			EndX:   getLeftX(target.firstLayer),
			Y:      origin.y + target.y,
		})
		routes[edge.edgeIndex] = Route{Lines: lines, IsFanIn: edge.isFanIn}
	}
}
