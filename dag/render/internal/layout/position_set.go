package layout

import "math/bits"

// A positionSet is an ordered set of vertex positions. It is a Fenwick tree, so
// every operation takes logarithmic time.
type positionSet struct {
	counts []int // position p has index p+1
	size   int
}

// newPositionSet returns an empty set for positions less than positionCount.
func newPositionSet(positionCount int) *positionSet {
	return &positionSet{counts: make([]int, positionCount+1)}
}

func (s *positionSet) addPosition(position int) { s.updateCounts(position, 1) }

func (s *positionSet) removePosition(position int) { s.updateCounts(position, -1) }

func (s *positionSet) updateCounts(position, delta int) {
	s.size += delta
	for index := position + 1; index < len(s.counts); index += index & -index {
		s.counts[index] += delta
	}
}

// countBefore returns the number of members that are less than position.
func (s *positionSet) countBefore(position int) int {
	count := 0
	for index := position; index > 0; index -= index & -index {
		count += s.counts[index]
	}
	return count
}

// getNth returns the member that is greater than exactly n other members.
func (s *positionSet) getNth(n int) int {
	position := 0
	for step := 1 << bits.Len(uint(len(s.counts))); step > 0; step /= 2 {
		if index := position + step; index < len(s.counts) && s.counts[index] <= n {
			position = index
			n -= s.counts[index]
		}
	}
	return position
}
