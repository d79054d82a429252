package cron

import "math/bits"

// A bitSet is a set of the values of one field. Bit 0 represents the field's
// minimum value.
type bitSet uint64

func (s bitSet) hasBit(index int) bool { return s>>index&1 != 0 }

// hasBitFrom reports whether any bit at or above index is set.
func (s bitSet) hasBitFrom(index int) bool { return s>>index != 0 }

// findBitFrom returns the index of the lowest set bit at or above index. The result
// is meaningless if there is none.
func (s bitSet) findBitFrom(index int) int { return index + bits.TrailingZeros64(uint64(s>>index)) }

const bitsPerWord = 64

// A wideBitSet has enough bits for any field. Only years need more than its first word.
type wideBitSet [(maxYear-minYear)/bitsPerWord + 1]bitSet

func (s *wideBitSet) setBit(index int) { s[index/bitsPerWord] |= 1 << (index % bitsPerWord) }

func (s *wideBitSet) hasBit(index int) bool { return s[index/bitsPerWord].hasBit(index % bitsPerWord) }

// setFirstBits sets bits 0 to bitCount-1.
func (s *wideBitSet) setFirstBits(bitCount int) {
	for wordIndex := 0; bitCount > 0; wordIndex++ {
		s[wordIndex] = 1<<min(bitCount, bitsPerWord) - 1
		bitCount -= bitsPerWord
	}
}
