package render

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/dagrun/dagrun/dag"
)

// Mermaid writes the source of a Mermaid flowchart, which is safe to embed in a
// fenced code block in Markdown. By default, Mermaid renders at most 500 edges and
// 50,000 characters.
func Mermaid(w io.Writer, subject Subject) error { return renderSubject(w, subject, writeMermaid) }

func writeMermaid(w *bufio.Writer, v *view) {
	fmt.Fprintln(w, "flowchart LR")
	labels := v.buildNodeLabels()
	for taskIndex, label := range labels {
		writeMermaidNode(w, taskIndex, label)
	}
	for taskIndex, label := range labels {
		for _, edge := range label.inEdges {
			writeMermaidEdge(w, taskIndex, edge)
		}
	}
	for state := range displayStateCount {
		if v.stateCounts[state] > 0 {
			writeMermaidClass(w, state.getStyle())
		}
	}
}

func writeMermaidNode(w *bufio.Writer, taskIndex int, label nodeLabel) {
	heading, disabledMark := label.formatHeading()
	content := escapeMermaid(strings.TrimSpace(heading+" "+disabledMark)) + "<br>" + escapeMermaid(label.formatCaption())
	if label.runIf != "" {
		content += "<br>" + label.runIf
	}
	class := label.getStyle().class
	switch label.Type() {
	case dag.TypeCondition: // a hexagon
		fmt.Fprintf(w, `  t%d{{"%s"}}:::%s`+"\n", taskIndex, content, class)
	case dag.TypeForEach: // a subroutine shape
		fmt.Fprintf(w, `  t%d[["%s"]]:::%s`+"\n", taskIndex, content, class)
	default: // a rounded rectangle
		fmt.Fprintf(w, `  t%d("%s"):::%s`+"\n", taskIndex, content, class)
	}
}

func writeMermaidEdge(w *bufio.Writer, taskIndex int, edge edgeLabel) {
	arrow := "-->"
	if edge.isUnmet {
		arrow = "-.->"
	}
	if edge.outcomes != "" {
		arrow += `|"` + edge.outcomes + `"|`
	}
	fmt.Fprintf(w, "  t%d %s t%d\n", edge.parentIndex, arrow, taskIndex)
}

func writeMermaidClass(w *bufio.Writer, style *style) {
	fmt.Fprintf(w, "  classDef %s fill:%s,stroke:%s,color:%s", style.class, style.fillColor, style.strokeColor, textColor)
	if style.isDashed {
		fmt.Fprint(w, ",stroke-dasharray:"+outlineDashArray)
	}
	fmt.Fprintln(w)
}

const (
	// mermaidPlaceholder is the letter (the ligature fl) with which Mermaid
	// represents entity codes internally, together with ¶.
	mermaidPlaceholder = '\ufb02'
	// mermaidTriggers are the characters that start the sequences for which Mermaid 11
	// searches after it has decoded entity codes: $$, \n, fa:fa- and its placeholders.
	mermaidTriggers = `$\:¶` + string(mermaidPlaceholder)

	zeroWidthSpaceEntity = "#8203;"
)

// escapeMermaid replaces every character that is not known to be safe by its entity
// code. Even in a quoted string, Mermaid interprets HTML, Markdown, TeX, icon names
// and directives.
func escapeMermaid(s string) string {
	runes := []rune(s)
	var escaped strings.Builder
	for index, r := range runes {
		if isSafeInMermaid(runes, index, escaped.String()) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString("#" + strconv.Itoa(int(r)) + ";")
		}
		if strings.ContainsRune(mermaidTriggers, r) {
			escaped.WriteString(zeroWidthSpaceEntity)
		}
	}
	return escaped.String()
}

// isSafeInMermaid reports whether runes[index] can be written literally after
// escapedPrefix, which is the output for the runes before it.
func isSafeInMermaid(runes []rune, index int, escapedPrefix string) bool {
	switch r := runes[index]; r {
	case '_', '-', '/':
		return isInsideWord(runes, index)
	case '.':
		return isInsideWord(runes, index) && unicode.IsDigit(runes[index-1])
	case ' ':
		// Mermaid lexes any line that contains "direction LR" as a direction statement.
		return !strings.HasSuffix(escapedPrefix, "direction")
	default:
		return isWordCharacter(r) || isGlyph(r)
	}
}

// isInsideWord reports whether runes[index] is between two word characters.
func isInsideWord(runes []rune, index int) bool {
	return index > 0 && index+1 < len(runes) && isWordCharacter(runes[index-1]) && isWordCharacter(runes[index+1])
}

func isWordCharacter(r rune) bool {
	return r != mermaidPlaceholder && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// isGlyph reports whether r is in a set that includes the non-ASCII glyphs of styles.
// The range is that of the Unicode blocks from Arrows to Dingbats.
func isGlyph(r rune) bool {
	return strings.ContainsRune("·…»–", r) || '\u2190' <= r && r <= '\u27bf'
}
