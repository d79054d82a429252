package layout_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/render/internal/layout"
)

func generateGraph(random *rand.Rand, nodeCount int) (nodes []layout.Node, edges []layout.Edge) {
	maxIndexDistance := 1 + random.IntN(nodeCount)
	parentLimit := 2 + random.IntN(3)
	for target := range nodeCount {
		nodes = append(nodes, layout.Node{
			Width:      50 + random.IntN(200),
			Height:     20 + random.IntN(90),
			CanStretch: random.IntN(4) > 0,
		})
		isParent := map[int]bool{}
		for range random.IntN(parentLimit) {
			source := target - 1 - random.IntN(maxIndexDistance)
			if source < 0 || isParent[source] {
				continue
			}
			isParent[source] = true
			edges = append(edges, layout.Edge{Source: source, Target: target, LabelWidth: max(0, random.IntN(200)-150)})
		}
	}
	return nodes, edges
}

func hasOverlap(a, b layout.Box) bool {
	return a.X < b.X+b.Width && b.X < a.X+a.Width && a.Y < b.Y+b.Height && b.Y < a.Y+a.Height
}

// getCurveBounds returns the bounding box of the curve between two consecutive lines.
func getCurveBounds(from, to layout.Line) layout.Box {
	top := min(from.Y, to.Y)
	return layout.Box{X: from.EndX, Y: top, Width: to.StartX - from.EndX, Height: max(from.Y, to.Y) - top}
}

func TestComputeDrawing_NothingOverlapsNodes(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodeCount := 1 + random.IntN(40)
		if seed%100 == 0 {
			nodeCount = 1300 // more than maxSiftingSize
		}
		nodes, edges := generateGraph(random, nodeCount)
		drawing := layout.ComputeDrawing(nodes, edges)
		requireNoOverlap := func(area layout.Box, boxes []layout.Box) {
			if area.X < 0 || area.Y < 0 || area.X+area.Width > drawing.Width || area.Y+area.Height > drawing.Height {
				t.Fatalf("seed %d: %v is outside the drawing of size %d x %d", seed, area, drawing.Width, drawing.Height)
			}
			for _, box := range boxes {
				if hasOverlap(area, box) {
					t.Fatalf("seed %d: %v overlaps the node at %v", seed, area, box)
				}
			}
		}
		for index, box := range drawing.Boxes {
			require.GreaterOrEqual(t, box.Width, nodes[index].Width)
			requireNoOverlap(box, drawing.Boxes[:index])
		}
		for index, edge := range edges {
			lines := drawing.Routes[index].Lines
			source := drawing.Boxes[edge.Source]
			target := drawing.Boxes[edge.Target]
			lastLine := lines[len(lines)-1]
			expectedEndpoints := [4]int{source.X + source.Width, source.Y + source.Height/2, target.X, target.Y + target.Height/2}
			actualEndpoints := [4]int{lines[0].StartX, lines[0].Y, lastLine.EndX, lastLine.Y}
			require.Equal(t, expectedEndpoints, actualEndpoints, "seed %d", seed)
			require.Greater(t, lastLine.StartX-lines[len(lines)-2].EndX, edge.LabelWidth, "seed %d", seed)
			for n, line := range lines {
				requireNoOverlap(layout.Box{X: line.StartX, Y: line.Y, Width: line.EndX - line.StartX}, drawing.Boxes)
				if n > 0 {
					require.Greater(t, line.StartX, lines[n-1].EndX, "seed %d", seed)
					requireNoOverlap(getCurveBounds(lines[n-1], line), drawing.Boxes)
				}
			}
		}
	}
}

// computeBoxes lays out nodeCount nodes of equal size. Each element of endpoints is
// the source and the target of an edge.
func computeBoxes(nodeCount int, endpoints [][2]int) []layout.Box {
	nodes := make([]layout.Node, nodeCount)
	for index := range nodes {
		nodes[index] = layout.Node{Width: 100, Height: 50}
	}
	var edges []layout.Edge
	for _, pair := range endpoints {
		edges = append(edges, layout.Edge{Source: pair[0], Target: pair[1]})
	}
	return layout.ComputeDrawing(nodes, edges).Boxes
}

func TestComputeDrawing_ChainWithLongEdgesIsStraight(t *testing.T) {
	boxes := computeBoxes(5, [][2]int{{0, 1}, {1, 2}, {2, 3}, {3, 4}, {0, 4}, {1, 3}})
	for _, box := range boxes {
		assert.Equal(t, boxes[0].Y, box.Y)
	}
}

func TestComputeDrawing_DiamondIsSymmetricAndInInputOrder(t *testing.T) {
	boxes := computeBoxes(4, [][2]int{{0, 1}, {0, 2}, {1, 3}, {2, 3}})
	assert.Less(t, boxes[1].Y, boxes[2].Y)
	assert.Equal(t, (boxes[1].Y+boxes[2].Y)/2, boxes[0].Y)
	assert.Equal(t, boxes[0].Y, boxes[3].Y)
}

func TestComputeDrawing_RemovesCrossing(t *testing.T) {
	boxes := computeBoxes(5, [][2]int{{0, 1}, {0, 2}, {1, 4}, {2, 3}})
	assert.Equal(t, boxes[1].Y < boxes[2].Y, boxes[4].Y < boxes[3].Y)
}
