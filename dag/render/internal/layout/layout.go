// Package layout computes a layered (Sugiyama) drawing of a directed acyclic
// graph. The layers are vertical, and edges point from left to right. No edge
// passes through a node, and no nodes overlap.
//
// Each connected component goes through the usual phases:
//
//  1. Layer assignment, and dummy nodes for long edges (layers.go).
//  2. Crossing minimization, by the barycenter heuristic and sifting (crossings.go).
//  3. Assignment of y coordinates, by the Brandes-Köpf method (coordinates.go, compaction.go).
//  4. Assignment of x coordinates, and edge routing (routing.go).
//
// One change to the method keeps the running time nearly linear. A long edge,
// which skips at least one layer, does not get a dummy node in each layer that it
// skips. It gets one dummy node that spans those layers as a horizontal line, and
// shares it with the other long edges of its source or of its target.
package layout

import "math"

// A Node is a rectangle to be positioned.
type Node struct {
	Width, Height int
	// CanStretch widens the node to match the widest such node in its layer.
	CanStretch bool
}

// An Edge connects two nodes, by index. Source must be less than Target.
type Edge struct {
	Source, Target int
	// LabelWidth is the width to reserve in the edge's last curve. If it is
	// positive, the edge shares that curve with no other edge.
	LabelWidth int
}

// A Box is the position and final size of a node.
type Box struct{ X, Y, Width, Height int }

// A Line is a horizontal part of an edge. A curve connects it to the next one.
type Line struct{ StartX, EndX, Y int }

// A Route is the geometry of an edge.
type Route struct {
	// Lines has a line at the source, one for the dummy node if the edge is long,
	// and one at the target.
	Lines []Line
	// IsFanIn reports that the edge shares its dummy node with other edges of its
	// target, and not with those of its source.
	IsFanIn bool
}

// A Drawing has a box for each node and a route for each edge, in input order. All
// of them lie between (0, 0) and (Width, Height).
type Drawing struct {
	Width, Height int
	Boxes         []Box
	Routes        []Route
}

const (
	// componentSpacing is the vertical distance between two connected components.
	componentSpacing = 36
	// targetAspectRatio is the ratio of width to height of a typical screen.
	targetAspectRatio = 1.6
	// minWrapHeight is the height up to which components always share one column.
	minWrapHeight = 900

	// maxSiftingSize is the largest total of nodes and edges for which crossings
	// are reduced by sifting, which takes quadratic time.
	maxSiftingSize = 1200
)

// ComputeDrawing lays out a graph. Ties are broken by the order of nodes.
func ComputeDrawing(nodes []Node, edges []Edge) Drawing {
	components := splitComponents(nodes, edges)
	for _, c := range components {
		c.assignLayers()
		c.insertDummyNodes()
		c.orderByBarycenter()
		if len(nodes)+len(edges) <= maxSiftingSize {
			c.siftVertices()
		}
		c.assignYCoordinates()
		c.assignXCoordinates()
	}
	drawing := Drawing{Boxes: make([]Box, len(nodes)), Routes: make([]Route, len(edges))}
	drawing.packComponents(components)
	return drawing
}

// packComponents adds components to d from top to bottom, and starts a new column
// to the right whenever one is full.
func (d *Drawing) packComponents(components []*component) {
	wrapHeight := computeWrapHeight(components)
	var origin point
	for _, c := range components {
		if origin.y > 0 && origin.y+c.height > wrapHeight {
			origin = point{x: d.Width + 2*componentSpacing, y: 0}
		}
		c.writeBoxes(d.Boxes, origin)
		c.writeRoutes(d.Routes, origin)
		d.Width = max(d.Width, origin.x+c.width)
		d.Height = max(d.Height, origin.y+c.height)
		origin.y += c.height + componentSpacing
	}
}

// computeWrapHeight returns the maximum height of a column of components, such
// that the drawing has about targetAspectRatio.
func computeWrapHeight(components []*component) int {
	area := 0.0
	maxHeight := 0
	for _, c := range components {
		area += float64(c.width+componentSpacing) * float64(c.height+componentSpacing)
		maxHeight = max(maxHeight, c.height)
	}
	return max(maxHeight+maxHeight/4, minWrapHeight, int(math.Sqrt(area/targetAspectRatio)))
}
