package reference_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/internal/reference"
)

func markReferences(text string) string {
	return reference.Replace(text, func(match reference.Match) (string, bool) { return "<" + strings.Join(match.Path, "|") + ">", true })
}

func TestReplace_FollowsSyntax(t *testing.T) {
	for text, expected := range map[string]string{
		"{{a}}{{ b.c-d }}":  "<a><b|c-d>",
		"{{a.`b.c }}`.d}}":  "<a|b.c }}|d>",
		"{{{a}}} {{ {{b}}":  "{<a>} {{ <b>",
		"{{secrets/a/b}} é": "<secrets/a/b> é",
	} {
		require.Equal(t, expected, markReferences(text))
	}
	for _, text := range []string{"", "{{", "{{}}", "{{a.}}", "{{.a}}", "{{a b}}", "{{a. b}}", "{{a}", "{{`a}}", "{{``}}", "{{`a`b}}"} {
		require.Equal(t, text, markReferences(text))
	}
}

// Any of these would take minutes if a failed parse were tried again from inside.
func TestFindAll_ScansMalformedTextInLinearTime(t *testing.T) {
	for _, fragment := range []string{"{", "{{a.", "{{`", "{{a.`", "{{ ", "{{`.`"} {
		text := strings.Repeat(fragment, 300_000)
		require.Len(t, markReferences(text), len(text))
	}
}

func FuzzFindAll(f *testing.F) {
	f.Add("x {{ a.`b c`.d }} {{{e}}}")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for match := range reference.FindAll(text) {
			require.GreaterOrEqual(t, match.Start, end)
			end = match.End
			// Quoting every name must give the same path.
			require.Equal(t, markReferences(match.Text), markReferences("{{`"+strings.Join(match.Path, "`.`")+"`}}"))
		}
		require.Equal(t, text, reference.Replace(text, func(match reference.Match) (string, bool) { return match.Text, true }))
	})
}
