// Package suggest finds the most likely correction for a misspelled name.
package suggest

import (
	"fmt"
	"iter"
	"strings"
)

const (
	// maxNameLength, in bytes, bounds the time of one comparison. A longer name is
	// unlikely to have been typed by hand.
	maxNameLength = 128
	// maxLowercaseLength allows for strings.ToLower, which replaces an invalid
	// byte with the three bytes of U+FFFD.
	maxLowercaseLength = 3 * maxNameLength
)

// Nearest returns the candidate with the smallest [Distance] from name, or "" if
// none is close enough for name to be a typo. The limit is 1 to 3 edits,
// depending on the length of name. In a tie, the first candidate is returned.
func Nearest(name string, candidates iter.Seq[string]) string {
	var nearest string
	limit := min(1+len(name)/6, 3)
	for candidate := range candidates {
		if distance := Distance(name, candidate, limit); distance <= limit {
			nearest = candidate
			limit = distance - 1
		}
	}
	return nearest
}

// Hint returns `did you mean "x"?` for the [Nearest] candidate, or fallback if
// there is none.
func Hint(name string, candidates iter.Seq[string], fallback string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fallback
}

// Distance returns the case-insensitive edit distance between a and b: the
// number of insertions, deletions, substitutions and transpositions of adjacent
// bytes (optimal string alignment). If the distance exceeds limit, the result is
// an unspecified value greater than limit.
func Distance(a, b string, limit int) int {
	lengthDifference := max(len(a)-len(b), len(b)-len(a))
	if lengthDifference > limit || max(len(a), len(b)) > maxNameLength {
		return limit + 1
	}
	a = strings.ToLower(a)
	b = strings.ToLower(b)

	// The recurrence reads only the last three rows of the distance matrix.
	var rows [3][maxLowercaseLength + 1]uint16
	secondPreviousRow := &rows[0]
	previousRow := &rows[1]
	row := &rows[2]
	for j := range len(b) + 1 {
		previousRow[j] = uint16(j)
	}
	for i := range len(a) {
		row[0] = uint16(i + 1)
		rowMinimum := row[0]
		for j := range len(b) {
			distance := previousRow[j]
			if a[i] != b[j] {
				distance = min(distance, previousRow[j+1], row[j]) + 1
				if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
					distance = min(distance, secondPreviousRow[j-1]+1)
				}
			}
			row[j+1] = distance
			rowMinimum = min(rowMinimum, distance)
		}
		if int(rowMinimum) > limit {
			return limit + 1
		}
		secondPreviousRow, previousRow, row = previousRow, row, secondPreviousRow
	}
	return int(previousRow[len(b)])
}
