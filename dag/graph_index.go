package dag

import (
	"hash/maphash"
	"math/bits"
)

// Graph.keyTable is a hash table from key to taskLocation, with linear probing. A
// map would store the keys a second time, and would be most of the cost of Compile
// and most of the pointers that the garbage collector scans.
//
// An empty bucket is 0. In any other, the low bits (as many as an index into the
// table has) hold the encoded location. The high bits are bits of the key's hash,
// which avoid most comparisons with other keys.

var keySeed = maphash.MakeSeed()

// getKeyTableSize returns a power of two that keyCount keys fill by less than half.
func getKeyTableSize(keyCount int) int { return 2 << bits.Len(uint(keyCount)) }

// encodeLocation never returns 0.
func encodeLocation(location taskLocation) int32 {
	encoded := (location.index + 1) << 1
	if location.isNested {
		encoded |= 1
	}
	return encoded
}

func decodeLocation(encoded int32) taskLocation {
	return taskLocation{index: encoded>>1 - 1, isNested: encoded&1 != 0}
}

// findBucket returns the bucket that holds key, or else the empty bucket where it
// belongs, and the high bits of the key's hash.
func (g *Graph) findBucket(key string) (bucket *int32, hashBits int32) {
	hash := maphash.String(keySeed, key)
	mask := int32(len(g.keyTable) - 1)
	hashBits = int32(hash>>32) &^ mask
	for index := int32(hash); ; index++ {
		bucket = &g.keyTable[index&mask]
		if *bucket == 0 {
			return bucket, hashBits
		}
		if *bucket&^mask == hashBits && g.getKey(decodeLocation(*bucket&mask)) == key {
			return bucket, hashBits
		}
	}
}

// lookupKey returns the task or the nested task that has key.
func (g *Graph) lookupKey(key string) (taskLocation, bool) {
	if g.keyTable == nil {
		return taskLocation{}, false
	}
	bucket, hashBits := g.findBucket(key)
	if *bucket == 0 {
		return taskLocation{}, false
	}
	return decodeLocation(*bucket ^ hashBits), true
}

// indexKey maps key to location, and reports whether key is new.
func (g *Graph) indexKey(key string, location taskLocation) bool {
	bucket, hashBits := g.findBucket(key)
	isNew := *bucket == 0
	*bucket = hashBits | encodeLocation(location)
	return isNew
}
