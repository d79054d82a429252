package render

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStyles_HaveUniqueLabelsAndGlyphs(t *testing.T) {
	labels := map[string]bool{}
	glyphs := map[string]bool{}
	for _, style := range styles {
		labels[style.label] = true
		glyphs[style.glyph] = true
		assert.Equal(t, 1, countColumns(style.glyph), style.label)
	}
	assert.Len(t, labels, len(styles))
	assert.Len(t, glyphs, len(styles))
}

func TestTruncateMiddle_CountsColumnsAndKeepsGraphemes(t *testing.T) {
	for input, expected := range map[string]string{
		"abcdefg":         "abcdefg",
		"abcdefgh":        "abc…fgh",
		"日本語のキー":          "日…ー",
		"abe\u0301defghi": "abe\u0301…ghi",
	} {
		assert.Equal(t, expected, truncateMiddle(input, 7))
	}
}

func TestFormatDuration_RoundsToAboutThreeDigits(t *testing.T) {
	for input, expected := range map[string]string{
		"7ns":      "7ns",
		"1.2345ms": "1.23ms",
		"12.345s":  "12.3s",
		"59.99s":   "1m",
		"4m12.4s":  "4m12s",
		"10m":      "10m",
		"1h0m20s":  "1h",
		"50h10m":   "50h10m",
	} {
		duration, err := time.ParseDuration(input)
		require.NoError(t, err)
		assert.Equal(t, expected, formatDuration(duration))
	}
}
