package jobfile_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/jobfile"
)

func TestParse_SizeAndDepthLimits(t *testing.T) {
	// formatChain formats count definitions, each with its index and the previous index.
	formatChain := func(count int, format string) string {
		var b strings.Builder
		for i := range count {
			fmt.Fprintf(&b, format, i+1, i)
		}
		return b.String()
	}
	const header = "resources: {jobs: {j: {name: '${var.v%d}'}}}\nvariables:\n  v0: lol\n"
	for text, expected := range map[string]string{
		"name: " + strings.Repeat("x", 32<<20):                                        "larger than the limit of 32 MiB",
		"name: &a0 x\n" + formatChain(60, "k%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"):     "expand to more than the limit of 1000000 values",
		"name: &a0 x\n" + formatChain(300, "k%[1]d: &a%[1]d [*a%[2]d]\n"):             "deeper than the limit of 200",
		"name: a\nx: " + strings.Repeat("[", 999) + strings.Repeat("]", 999):          "deeper than the limit of 200",
		fmt.Sprintf(header, 60) + formatChain(60, "  v%d: ${var.v%d}${var.v%[2]d}\n"): "expand to more than the limit of 64 MiB",
		fmt.Sprintf(header, 300) + formatChain(300, "  v%d: ${var.v%d}\n"):            "chain of substitutions is longer",
	} {
		_, err := jobfile.Parse("a.yml", []byte(text), jobfile.Options{})
		var errs jobfile.Errors
		require.ErrorAs(t, err, &errs, expected)
		assert.Len(t, errs, 1)
		assert.Contains(t, errs[0].Error(), expected)
	}
}

func TestLoad_FileCountLimit(t *testing.T) {
	fsys := newMapFS("databricks.yml", `include: ["*.yml"]`)
	for i := range 10_000 {
		fsys[fmt.Sprint(i, ".yml")] = new(fstest.MapFile)
	}
	_, err := jobfile.Load(fsys, ".", jobfile.Options{})
	require.EqualError(t, err, "9999.yml: the bundle has more than the limit of 10000 files")
}
