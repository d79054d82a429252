package layout

import (
	"cmp"
	"slices"
)

// maxSiftingRounds limits how often siftVertices visits each vertex.
const maxSiftingRounds = 4

// orderByBarycenter sets c.order to an order with few crossings. It sweeps over the
// layers in alternating directions, and moves each vertex to the mean y of its
// neighbors on the side where the sweep started. All arithmetic is on integers, so
// the order is the same on every platform.
func (c *component) orderByBarycenter() {
	compareY := func(a, b int) int { return cmp.Compare(c.vertices[a].y, c.vertices[b].y) }
	for _, start := range [...]side{left, right, left, right, left} {
		for step := range c.layers {
			indices := c.getSweepVertices(start, step)
			for _, index := range indices {
				c.moveToBarycenter(&c.vertices[index], start)
			}
			slices.SortStableFunc(indices, compareY)
			c.separateVertices(indices)
		}
	}

	c.order = make([]int, len(c.vertices))
	for index := range c.order {
		c.order[index] = index
	}
	slices.SortStableFunc(c.order, compareY)
	for position, index := range c.order {
		c.vertices[index].position = position
	}
}

// moveToBarycenter sets v.y to the mean y of its neighbors on side s, if it has any.
func (c *component) moveToBarycenter(v *vertex, s side) {
	segments := v.segments[s]
	if len(segments) == 0 {
		return
	}
	var sum int64
	for _, seg := range segments {
		sum += int64(c.vertices[seg.getEndpoint(s)].y)
	}
	v.y = int(sum / int64(len(segments)))
}

// separateVertices removes the overlaps between the vertices in indices, which is
// sorted by y. Each vertex gets the mean of two solutions: one that only moves
// vertices down, and one that only moves them up.
func (c *component) separateVertices(indices []int) {
	if len(indices) < 2 {
		return
	}
	downwardYs := make([]int, len(indices))
	downwardYs[0] = c.vertices[indices[0]].y
	for n := 1; n < len(indices); n++ {
		minY := downwardYs[n-1] + c.getSeparation(indices[n-1], indices[n])
		downwardYs[n] = max(c.vertices[indices[n]].y, minY)
	}
	upwardY := c.vertices[indices[len(indices)-1]].y
	for n, index := range slices.Backward(indices) {
		if n+1 < len(indices) {
			maxY := upwardY - c.getSeparation(index, indices[n+1])
			upwardY = min(c.vertices[index].y, maxY)
		}
		c.vertices[index].y = (upwardY + downwardYs[n]) / 2
	}
}

// siftVertices improves c.order by sifting each vertex in turn, until a round
// moves no vertex or maxSiftingRounds is reached.
func (c *component) siftVertices() {
	for range maxSiftingRounds {
		hasChanged := false
		for index := range c.vertices {
			if c.siftVertex(index) {
				hasChanged = true
			}
		}
		if !hasChanged {
			return
		}
	}
}

// siftVertex tries the vertex at every position of c.order, and leaves it at the
// one with the fewest crossings. It reports whether that is a new position.
func (c *component) siftVertex(index int) bool {
	initialPosition := c.vertices[index].position
	bestPosition := initialPosition
	bestDelta := 0
	for _, step := range [...]int{1, -1} {
		delta := 0 // in the number of crossings, relative to initialPosition
		for position := initialPosition + step; position >= 0 && position < len(c.order); position += step {
			other := c.order[position]
			delta += step * (c.countCrossings(other, index) - c.countCrossings(index, other))
			c.moveVertex(index, position)
			if delta < bestDelta {
				bestPosition = position
				bestDelta = delta
			}
		}
		c.moveVertex(index, initialPosition)
	}
	c.moveVertex(index, bestPosition)
	return bestPosition != initialPosition
}

// moveVertex moves a vertex to position in c.order, by swapping adjacent vertices.
func (c *component) moveVertex(index, position int) {
	v := &c.vertices[index]
	for v.position != position {
		nextPosition := v.position + cmp.Compare(position, v.position)
		other := c.order[nextPosition]
		c.order[v.position] = other
		c.vertices[other].position = v.position
		c.order[nextPosition] = index
		v.position = nextPosition
	}
}

// countCrossings returns the number of crossings that involve both vertices if
// upperIndex immediately precedes lowerIndex. The two must be adjacent in c.order,
// in either order.
func (c *component) countCrossings(upperIndex, lowerIndex int) int {
	upper := &c.vertices[upperIndex]
	lower := &c.vertices[lowerIndex]
	if upper.lastLayer < lower.firstLayer || lower.lastLayer < upper.firstLayer {
		return 0
	}
	crossingCount := 0
	for s := range sideCount {
		for _, upperSegment := range upper.segments[s] {
			neighborPosition := c.getEndpointPosition(upperSegment, s)
			// The segment descends through the dummy node lower.
			if lower.spansGap(upperSegment.gapIndex) && neighborPosition > max(upper.position, lower.position) {
				crossingCount++
			}
			for _, lowerSegment := range lower.segments[s] {
				if lowerSegment.gapIndex == upperSegment.gapIndex && c.getEndpointPosition(lowerSegment, s) < neighborPosition {
					crossingCount++
				}
			}
		}
		for _, lowerSegment := range lower.segments[s] {
			// The segment ascends through the dummy node upper.
			if upper.spansGap(lowerSegment.gapIndex) && c.getEndpointPosition(lowerSegment, s) < min(upper.position, lower.position) {
				crossingCount++
			}
		}
	}
	return crossingCount
}

func (c *component) getEndpointPosition(seg segment, s side) int {
	return c.vertices[seg.getEndpoint(s)].position
}
