package render

import (
	"bufio"
	"fmt"
	"html"
	"io"
)

// SVG writes an image of the subject's graph, with a title and a legend. The image
// contains no script and references no external resource.
func SVG(w io.Writer, subject Subject) error { return renderSubject(w, subject, writeSVG) }

// Sizes in pixels.
const (
	imageMargin      = 24
	minContentWidth  = 360
	titleHeight      = 72 // includes the top margin
	titleColumnWidth = 9  // the estimated width of one column of the title

	legendMargin       = 30 // between the diagram and the legend
	legendRowHeight    = 24
	legendIconSize     = 16
	legendTextX        = 22 // the offset of an entry's text, right of its icon
	legendEntrySpacing = 14
)

func writeSVG(w *bufio.Writer, v *view) {
	d := newDiagram(v, v.buildNodeLabels())
	title := v.formatTitle()
	contentWidth := max(d.Width, countColumns(title)*titleColumnWidth, minContentWidth)
	legend, legendBottom := layOutLegend(v, titleHeight+d.Height+legendMargin, contentWidth)
	width := contentWidth + 2*imageMargin
	height := legendBottom + imageMargin

	escapedTitle := html.EscapeString(title)
	fmt.Fprint(w, `<svg xmlns="http://www.w3.org/2000/svg" class="dagrun" role="img" `)
	fmt.Fprintf(w, `width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n", width, height)
	fmt.Fprintf(w, "<title>%s</title>\n<desc>%s</desc>\n<style>\n", escapedTitle, v.formatSummary())
	writeGraphCSS(w)
	fmt.Fprintln(w, "</style>")
	writeDefinitions(w)
	fmt.Fprintf(w, `<rect class="background" x="0.5" y="0.5" width="%d" height="%d" rx="10"/>`+"\n", width-1, height-1)
	fmt.Fprintf(w, `<text class="title" x="%d" y="38">%s</text>`+"\n", imageMargin, escapedTitle)
	fmt.Fprintf(w, `<g transform="translate(%d %d)">`+"\n", imageMargin, titleHeight)
	drawDiagram(w, d, drawOptions{hasTooltips: true})
	fmt.Fprintln(w, "</g>")
	drawLegend(w, legend)
	fmt.Fprintln(w, "</svg>")
}

type legendEntry struct {
	state displayState
	label string
	x, y  int
}

// layOutLegend returns an entry for each state that occurs in v, in rows that start
// at the y coordinate top and wrap at maxWidth. It also returns the y coordinate
// where the last row ends.
func layOutLegend(v *view, top, maxWidth int) (entries []legendEntry, bottom int) {
	x := 0
	y := top
	for state := range displayStateCount {
		if v.stateCounts[state] == 0 {
			continue
		}
		label := v.formatStateCount(state)
		entryWidth := legendTextX + estimateCaptionWidth(label)
		if x+entryWidth > maxWidth {
			x = 0
			y += legendRowHeight
		}
		entries = append(entries, legendEntry{state: state, label: label, x: imageMargin + x, y: y})
		x += entryWidth + legendEntrySpacing
	}
	return entries, y + legendIconSize
}

func drawLegend(w io.Writer, entries []legendEntry) {
	for _, entry := range entries {
		fmt.Fprintf(w, `<g class="%s">`, entry.state.getStyle().class)
		drawSymbol(w, entry.state.getLegendSymbol(), entry.x, entry.y, legendIconSize)
		fmt.Fprintf(w, `<text class="caption" x="%d" y="%d">%s</text></g>`+"\n", entry.x+legendTextX, entry.y+12, entry.label)
	}
}

// writeGraphCSS writes the style sheet of the graph, preceded by the custom
// properties that it uses.
func writeGraphCSS(w io.Writer) {
	fmt.Fprintf(w, ".dagrun { --text: %s; --edge: %s; }\n", textColor, edgeColor)
	for _, style := range styles {
		dashArray := "none"
		if style.isDashed {
			dashArray = outlineDashArray
		}
		fmt.Fprintf(w, ".dagrun .%s { --stroke: %s; --fill: %s; --dash: %s; }\n",
			style.class, style.strokeColor, style.fillColor, dashArray)
	}
	fmt.Fprint(w, graphCSS)
}
