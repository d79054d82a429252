package render_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/render"
)

func TestDOT_GraphvizDisplaysKeysVerbatim(t *testing.T) {
	if _, err := exec.LookPath("dot"); err != nil && os.Getenv("CI") == "" {
		t.Skip("dot is not installed")
	}
	command := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	command.Stdin = strings.NewReader(renderString(t, render.DOT, newSpecialCharacterRun(t)))
	output, err := command.Output()
	require.NoError(t, err)
	texts := parseSVG(t, string(output)).getTexts()
	for _, key := range specialKeys {
		assert.Contains(t, texts, "✗ "+key)
	}
}
