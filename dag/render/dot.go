package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// DOT writes the source of a directed graph in the DOT language of Graphviz.
func DOT(w io.Writer, subject Subject) error { return renderSubject(w, subject, writeDOT) }

const dotHeaderTemplate = `digraph job {
  graph [rankdir=LR, label="%s", labelloc=t, labeljust=l, fontname=Helvetica]
  node [shape=box, fontname=Helvetica, fontsize=11, fontcolor="%s", margin="0.15,0.08"]
  edge [fontname=Helvetica, fontsize=10, color="%s", arrowsize=0.7]
`

// dotEscaper escapes the content of a quoted label, in which Graphviz interprets
// backslash sequences and HTML entities.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `&`, `&amp;`)

func writeDOT(w *bufio.Writer, v *view) {
	fmt.Fprintf(w, dotHeaderTemplate, dotEscaper.Replace(v.formatTitle()), textColor, edgeColor)
	labels := v.buildNodeLabels()
	for taskIndex, label := range labels {
		writeDOTNode(w, taskIndex, label)
	}
	for taskIndex, label := range labels {
		for _, edge := range label.inEdges {
			writeDOTEdge(w, taskIndex, edge)
		}
	}
	fmt.Fprintln(w, "}")
}

func writeDOTNode(w *bufio.Writer, taskIndex int, label nodeLabel) {
	heading, disabledMark := label.formatHeading()
	content := dotEscaper.Replace(heading) + `\n` + dotEscaper.Replace(label.formatCaption())
	if disabledMark != "" {
		content = disabledMark + `\r` + content // \r ends a right-aligned line
	}
	if label.runIf != "" {
		content += `\n` + label.runIf
	}
	style := label.getStyle()
	outline := "rounded,filled"
	if style.isDashed {
		outline += ",dashed"
	}
	fmt.Fprintf(w, `  t%d [label="%s", style=%q, color=%q, fillcolor=%q]`+"\n",
		taskIndex, content, outline, style.strokeColor, style.fillColor)
}

func writeDOTEdge(w *bufio.Writer, taskIndex int, edge edgeLabel) {
	fmt.Fprintf(w, "  t%d -> t%d", edge.parentIndex, taskIndex)
	if edge.outcomes != "" {
		fmt.Fprintf(w, " [label=%q]", edge.outcomes)
	}
	if edge.isUnmet {
		fmt.Fprint(w, " [style=dashed]")
	}
	fmt.Fprintln(w)
}
