package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/dagrun/dagrun/dag/render"
)

// A console is the command's output. Results go to stdout, and all else to stderr.
type console struct{ stdout, stderr io.Writer }

// printDiagnostic prints a warning or an error to c.stderr.
func (c *console) printDiagnostic(format string, args ...any) {
	writeEscapedLines(c.stderr, "dagrun: "+fmt.Sprintf(format, args...))
}

func (c *console) printJSON(value any) error { return encodeJSON(c.stdout, value, "  ") }

func encodeJSON(w io.Writer, value any, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

// writeEscapedLines writes text with its control characters escaped, so that a job
// file cannot inject terminal escape sequences.
func writeEscapedLines(w io.Writer, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintln(w, render.Printable(line))
	}
}

// formatCount returns "1 task" or "2 tasks", for example.
func formatCount(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
