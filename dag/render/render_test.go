package render_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
)

// runForEachFormat runs test as a subtest for each format.
func runForEachFormat(t *testing.T, test func(t *testing.T, format renderFunc)) {
	for name, format := range formats {
		t.Run(name, func(t *testing.T) { test(t, format) })
	}
}

func TestFormats_WriteOnlyPrintableCharacters(t *testing.T) {
	isUnprintable := func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }
	runForEachFormat(t, func(t *testing.T, format renderFunc) {
		output := renderString(t, format, newSpecialCharacterRun(t))
		assert.True(t, utf8.ValidString(output))
		assert.Equal(t, -1, strings.IndexFunc(output, isUnprintable))
	})
}

func TestFormats_SameOutputAfterJSONRoundTrip(t *testing.T) {
	runForEachFormat(t, func(t *testing.T, format renderFunc) {
		encoded, err := json.Marshal(newNightlyRun(t))
		require.NoError(t, err)
		var decoded dag.Run
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		assert.Equal(t, renderString(t, format, newNightlyRun(t)), renderString(t, format, &decoded))
	})
}

func TestFormats_SameOutputForTypeThatEmbedsRun(t *testing.T) {
	runForEachFormat(t, func(t *testing.T, format renderFunc) {
		wrapper := struct{ *dag.Run }{Run: newNightlyRun(t)}
		assert.Equal(t, renderString(t, format, newNightlyRun(t)), renderString(t, format, wrapper))
	})
}

func TestFormats_ReturnWriterError(t *testing.T) {
	runForEachFormat(t, func(t *testing.T, format renderFunc) {
		reader, writer := io.Pipe()
		require.NoError(t, reader.Close())
		assert.ErrorIs(t, format(writer, newNightlyRun(t)), io.ErrClosedPipe)
	})
}

func TestFormats_RejectNilOrZeroSubject(t *testing.T) {
	runForEachFormat(t, func(t *testing.T, format renderFunc) {
		for _, subject := range []render.Subject{nil, (*dag.Run)(nil), (*dag.Plan)(nil)} {
			assert.ErrorContains(t, format(io.Discard, subject), "subject is nil, expected a plan or a run")
		}
		assert.ErrorContains(t, format(io.Discard, &dag.Run{}), "subject of type *dag.Run has no graph")
	})
}

func TestHTML_OmitsTaskSettings(t *testing.T) {
	graph := compileJob(t, "job", dag.Task{Key: "a", Notebook: &dag.NotebookTask{Path: "/hunter2"}})
	assert.NotContains(t, renderString(t, render.HTML, graph.Plan()), "hunter2")
}

func TestPrintable_EscapesAndIsIdempotent(t *testing.T) {
	for input, expected := range map[string]string{
		"":                     "",
		`plain \ "日本" é`:       `plain \ "日本" é`,
		"a\tb\r\n":             `a\tb\r\n`,
		"\x1b]0;title\a":       `\x1b]0;title\a`,
		"\u009b2J\x7f":         `\u009b2J\x7f`,
		"\x9b\xff\ufffd":       `\x9b\xff` + "\ufffd",
		"a\u202eb\u2028\ufeff": `a\u202eb\u2028\ufeff`,
		"👩\u200d💻":             "👩\u200d💻",
	} {
		assert.Equal(t, expected, render.Printable(input))
		assert.Equal(t, expected, render.Printable(expected), "applied twice")
	}
}
