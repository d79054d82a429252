package suggest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearest_FindsLikelyTypo(t *testing.T) {
	names := slices.Values([]string{"load", "clean", "publish_report", "publish_reports"})
	for name, expected := range map[string]string{
		"laod":                    "load",
		"LOAD":                    "load",
		"cleaned":                 "clean",
		"publish-reports":         "publish_reports",
		"gone":                    "",
		"":                        "",
		strings.Repeat("Ⱥ", 64):   "",
		strings.Repeat("x", 9999): "",
	} {
		assert.Equal(t, expected, Nearest(name, names), "%.20s", name)
	}
}

func TestDistance_LowercaseFormIsLonger(t *testing.T) {
	for _, char := range []string{"Ⱥ", "\xff"} {
		text := strings.Repeat(char, maxNameLength/len(char))
		assert.Zero(t, Distance(text, text, 2))
	}
}
