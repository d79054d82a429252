package render

import (
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// The functions in this file take strings that are escaped with Printable.

// countColumns returns the width of s in a monospace font, in columns.
func countColumns(s string) int {
	for offset := range len(s) {
		if s[offset] >= utf8.RuneSelf {
			return uniseg.StringWidth(s)
		}
	}
	return len(s)
}

// truncateMiddle shortens s to at most maxWidth columns by replacing its middle with
// an ellipsis. It keeps both ends, since that is where the keys of a job usually differ.
func truncateMiddle(s string, maxWidth int) string {
	totalWidth := countColumns(s)
	if totalWidth <= maxWidth {
		return s
	}
	maxPrefixWidth := (maxWidth - 1) / 2
	maxSuffixWidth := maxWidth - 1 - maxPrefixWidth

	prefix := ""
	suffix := s
	consumedWidth := 0 // of the part of s before suffix
	parserState := -1  // the initial state of uniseg
	for totalWidth-consumedWidth > maxSuffixWidth {
		var graphemeWidth int
		_, suffix, graphemeWidth, parserState = uniseg.FirstGraphemeClusterInString(suffix, parserState)
		consumedWidth += graphemeWidth
		if consumedWidth <= maxPrefixWidth {
			prefix = s[:len(s)-len(suffix)]
		}
	}
	return prefix + "…" + suffix
}

// measureKeyWidth returns the width of a task key in pixels. Keys use a monospace
// font, so that their widths can be computed without font metrics.
func measureKeyWidth(key string) int {
	const columnWidth = 755 // in hundredths of a pixel
	return divideRoundingUp(countColumns(key)*columnWidth, 100)
}

// estimateCaptionWidth returns the width of caption in pixels. It overestimates the
// width in the common sans-serif fonts.
func estimateCaptionWidth(caption string) int {
	// The widths are in tenths of a pixel.
	const (
		columnWidth       = 70
		narrowColumnWidth = 38
		narrowCharacters  = " ·,./fijlrtI"
	)
	width := countColumns(caption) * columnWidth
	for _, r := range caption {
		if strings.ContainsRune(narrowCharacters, r) {
			width -= columnWidth - narrowColumnWidth
		}
	}
	return divideRoundingUp(width, 10)
}

// estimateBadgeWidth returns the width in pixels of the badge for label, or 0 if
// label is empty.
func estimateBadgeWidth(label string) int {
	const padding = 6
	if label == "" {
		return 0
	}
	return estimateCaptionWidth(label) + 2*padding
}

func divideRoundingUp(dividend, divisor int) int { return (dividend + divisor - 1) / divisor }
