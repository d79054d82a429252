package layout

import (
	"cmp"
	"math"
	"slices"
)

// This file implements the coordinate assignment of Brandes and Köpf. Their layers
// are horizontal and ours are vertical, so a block here is a horizontal row of
// aligned vertices, and compaction is along the y axis.

// A corner is where one of the four candidate layouts starts.
type corner struct {
	side  side
	isTop bool
}

var corners = [...]corner{
	{side: left, isTop: true},
	{side: right, isTop: true},
	{side: left, isTop: false},
	{side: right, isTop: false},
}

// A separationConstraint requires that the vertex upper is above the vertex lower,
// at a distance of at least getSeparation.
type separationConstraint struct{ upper, lower int }

// A neighborTable has, for each side and each vertex, the neighbors with which the
// vertex may be aligned, ordered by position.
type neighborTable [sideCount][][]int

// assignYCoordinates sets vertex.y and c.height. It computes a candidate layout
// from each corner, and balances the four.
func (c *component) assignYCoordinates() {
	constraints, neighbors := c.scanLayers()
	c.removeDummyAlignments(neighbors)
	var candidates [len(corners)][]int
	for n, start := range corners {
		blockRoots := c.alignVertices(neighbors[start.side], start)
		candidates[n] = c.compactBlocks(blockRoots, constraints, start)
	}
	c.balanceCandidates(candidates)

	top := math.MaxInt
	for _, v := range c.vertices {
		top = min(top, v.y-v.Height/2)
	}
	for index := range c.vertices {
		v := &c.vertices[index]
		v.y -= top
		c.height = max(c.height, v.y+v.Height-v.Height/2)
	}
}

// balanceCandidates aligns the candidate layouts with the one of smallest extent,
// and sets each vertex.y to the median of its four coordinates.
func (c *component) balanceCandidates(candidates [len(corners)][]int) {
	smallest := slices.MinFunc(candidates[:], func(a, b []int) int { return cmp.Compare(getExtent(a), getExtent(b)) })
	var offsets [len(corners)]int
	for n, candidate := range candidates {
		if corners[n].isTop {
			offsets[n] = slices.Min(smallest) - slices.Min(candidate)
		} else {
			offsets[n] = slices.Max(smallest) - slices.Max(candidate)
		}
	}
	for index := range c.vertices {
		var ys [len(corners)]int
		for n, candidate := range candidates {
			ys[n] = candidate[index] + offsets[n]
		}
		slices.Sort(ys[:])
		// Unlike division, the shift also rounds negative sums down, which
		// preserves the separation constraints.
		c.vertices[index].y = (ys[1] + ys[2]) >> 1
	}
}

func getExtent(ys []int) int { return slices.Max(ys) - slices.Min(ys) }

// scanLayers sweeps from left to right, and returns the separation constraints and
// the neighbors that can be aligned without crossing a dummy node.
func (c *component) scanLayers() (constraints []separationConstraint, neighbors neighborTable) {
	for s := range neighbors {
		neighbors[s] = make([][]int, len(c.vertices))
	}
	active := newPositionSet(len(c.vertices))
	for _, layer := range c.layers {
		slices.SortFunc(layer.endpoints[left], c.comparePositions)
		slices.SortFunc(layer.endpoints[right], c.comparePositions)
		// At this point, active has only the dummy nodes that continue into this layer.
		for _, index := range layer.endpoints[left] {
			for _, seg := range c.vertices[index].segments[left] {
				if c.canAlign(seg, active) {
					neighbors[left][index] = append(neighbors[left][index], seg.source)
					neighbors[right][seg.source] = append(neighbors[right][seg.source], index)
				}
			}
			slices.SortFunc(neighbors[left][index], c.comparePositions)
		}
		for _, index := range layer.endpoints[left] {
			position := c.vertices[index].position
			upperCount := active.countBefore(position)
			if upperCount > 0 {
				upper := c.order[active.getNth(upperCount-1)]
				constraints = append(constraints, separationConstraint{upper: upper, lower: index})
			}
			if upperCount < active.size {
				lower := c.order[active.getNth(upperCount)]
				constraints = append(constraints, separationConstraint{upper: index, lower: lower})
			}
			active.addPosition(position)
		}
		for _, index := range layer.endpoints[right] {
			active.removePosition(c.vertices[index].position)
		}
	}
	return constraints, neighbors
}

func (c *component) comparePositions(a, b int) int {
	return cmp.Compare(c.vertices[a].position, c.vertices[b].position)
}

// canAlign reports whether the endpoints of seg may be in one block: the source must
// end and the target must start at the segment's gap, and none of the dummy nodes
// in spanning, which pass through that gap, may lie between them.
func (c *component) canAlign(seg segment, spanning *positionSet) bool {
	source := &c.vertices[seg.source]
	target := &c.vertices[seg.target]
	if source.lastLayer != seg.gapIndex || target.firstLayer != seg.gapIndex+1 {
		return false
	}
	return spanning.countBefore(source.position) == spanning.countBefore(target.position)
}

// removeDummyAlignments prevents a node from being aligned with a dummy node on a
// side where it can be aligned with another node. As a result a chain is straight,
// and a long edge that bypasses the chain is curved.
func (c *component) removeDummyAlignments(neighbors neighborTable) {
	isDummy := func(index int) bool { return c.vertices[index].isDummy }
	isNode := func(index int) bool { return !isDummy(index) }
	for s := range sideCount {
		hasNodeNeighbor := make([]bool, len(c.vertices))
		for index, indices := range neighbors[s] {
			if isNode(index) && slices.ContainsFunc(indices, isNode) {
				hasNodeNeighbor[index] = true
				neighbors[s][index] = slices.DeleteFunc(indices, isDummy)
			}
		}
		opposite := neighbors[s.getOpposite()]
		for dummyIndex := len(c.nodeIndices); dummyIndex < len(c.vertices); dummyIndex++ {
			opposite[dummyIndex] = slices.DeleteFunc(opposite[dummyIndex], func(index int) bool { return hasNodeNeighbor[index] })
		}
	}
}

// alignVertices groups the vertices into blocks that do not cross, by aligning each
// vertex with one of its median neighbors. It returns for each vertex the root of
// its block, which is the vertex nearest to start.side.
func (c *component) alignVertices(neighbors [][]int, start corner) (blockRoots []int) {
	blockRoots = make([]int, len(c.vertices))
	for step := range c.layers {
		indices := c.getSweepVertices(start.side, step)
		// Alignments in one layer do not cross if their neighbors' positions are
		// strictly monotonic.
		lastAlignedPosition := math.MinInt
		for n := range indices {
			index := indices[n]
			if !start.isTop {
				index = indices[len(indices)-1-n]
			}
			blockRoots[index] = index
			if len(neighbors[index]) == 0 {
				continue
			}
			for _, median := range getMedians(neighbors[index], start) {
				position := start.orientValue(c.vertices[median].position)
				if position > lastAlignedPosition {
					blockRoots[index] = blockRoots[median]
					lastAlignedPosition = position
					break
				}
			}
		}
	}
	return blockRoots
}

// getMedians returns the two medians of indices, the one nearer to start first.
// They are equal if the length of indices is odd.
func getMedians(indices []int, start corner) [2]int {
	upper := indices[(len(indices)-1)/2]
	lower := indices[len(indices)/2]
	if start.isTop {
		return [2]int{upper, lower}
	}
	return [2]int{lower, upper}
}

// orientValue converts between a value that increases downward and one that
// increases with the distance from the corner.
func (start corner) orientValue(value int) int {
	if start.isTop {
		return value
	}
	return -value
}
