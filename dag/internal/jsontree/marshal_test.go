package jsontree_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// The output of Marshal is an input of stored checksums, so it must remain that
// of a json.Encoder without HTML escaping.
func TestMarshal_MatchesEncoderWithoutHTMLEscaping(t *testing.T) {
	for _, value := range []any{
		"<a&b> é \u2028 \x7f \x00 \b \xff \"\\",
		map[string]any{"b": []int(nil), "a": 1e21, "<": []byte("x")},
		json.RawMessage("{ \"a\": \"<\\u00e9\u2028\", \"a\": 1.10 }"),
		nil,
	} {
		var expected strings.Builder
		encoder := json.NewEncoder(&expected)
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(value))

		actual, err := jsontree.Marshal(value)
		require.NoError(t, err)
		require.Equal(t, expected.String(), string(actual)+"\n")
	}
}
