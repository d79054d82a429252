package render

import (
	"bufio"
	"fmt"
	"html"
	"slices"

	"github.com/dagrun/dagrun/dag/render/internal/layout"
)

type drawOptions struct {
	// hasTooltips adds each task's explanation as a tooltip. The HTML page omits
	// them, because its panel displays the same text.
	hasTooltips bool
}

// drawDiagram writes the SVG elements of d in paint order: clusters, edges, edge
// labels and tasks. The script of the HTML page finds them by their data attributes.
func drawDiagram(w *bufio.Writer, d *diagram, options drawOptions) {
	for nodeIndex, node := range d.nodes {
		if node.isCluster() {
			drawCluster(w, d.Boxes[nodeIndex], d.formatClusterCaption(node))
		}
	}
	for edgeIndex, edge := range d.edges {
		drawEdge(w, edge, d.Routes[edgeIndex])
	}
	for edgeIndex, edge := range d.edges {
		if edge.outcomes != "" {
			drawEdgeLabel(w, edge, d.Routes[edgeIndex])
		}
	}
	for nodeIndex := range d.nodes {
		drawTasks(w, d, nodeIndex, options)
	}
}

func drawCluster(w *bufio.Writer, box layout.Box, caption string) {
	fmt.Fprintf(w, `<g class="cluster"><rect x="%d" y="%d" width="%d" height="%d" rx="12"/>`, box.X, box.Y, box.Width, box.Height)
	fmt.Fprintf(w, `<text class="caption" x="%d" y="%d">%s</text></g>`+"\n", box.X+clusterPadding+2, box.Y+22, caption)
}

// drawEdge draws a path of horizontal lines that are connected by cubic Bézier curves.
func drawEdge(w *bufio.Writer, edge diagramEdge, route layout.Route) {
	// The path ends at the base of the arrowhead.
	lines := slices.Clone(route.Lines)
	lines[len(lines)-1].EndX -= arrowheadLength
	class := "edge"
	if edge.isUnmet {
		class += " unmet"
	}
	// Edges that share a dummy node are drawn starting from their common endpoint.
	// Otherwise their dash patterns would be out of phase and merge into a solid line.
	if route.IsFanIn {
		class += " reversed"
		reverseLines(lines)
	}
	fmt.Fprintf(w, `<path class="%s" data-edge="%d %d" d="M%d %dH%d`,
		class, edge.source, edge.target, lines[0].StartX, lines[0].Y, lines[0].EndX)
	for index := 1; index < len(lines); index++ {
		previous := lines[index-1]
		line := lines[index]
		controlX := (previous.EndX + line.StartX) / 2
		fmt.Fprintf(w, "C%d %d %d %d %d %dH%d", controlX, previous.Y, controlX, line.Y, line.StartX, line.Y, line.EndX)
	}
	fmt.Fprintln(w, `"/>`)
}

// reverseLines reverses the direction of a path in place.
func reverseLines(lines []layout.Line) {
	slices.Reverse(lines)
	for index := range lines {
		line := &lines[index]
		line.StartX, line.EndX = line.EndX, line.StartX
	}
}

// drawEdgeLabel draws the outcomes of edge on its last curve. The label is slightly
// past the curve's midpoint, where the edges of a fan-out have diverged.
func drawEdgeLabel(w *bufio.Writer, edge diagramEdge, route layout.Route) {
	before := route.Lines[len(route.Lines)-2]
	after := route.Lines[len(route.Lines)-1]
	centerX := before.EndX + (after.StartX-before.EndX)*56/100
	centerY := before.Y + (after.Y-before.Y)*62/100
	fmt.Fprintf(w, `<g class="outcome" data-edge="%d %d">`, edge.source, edge.target)
	drawBadge(w, centerX-estimateBadgeWidth(edge.outcomes)/2, centerY, edge.outcomes)
	fmt.Fprintln(w, "</g>")
}

// drawTasks draws the task of a node, or all tasks of a cluster.
func drawTasks(w *bufio.Writer, d *diagram, nodeIndex int, options drawOptions) {
	node := d.nodes[nodeIndex]
	for cellIndex, taskIndex := range node.taskIndices {
		label := d.labels[taskIndex]
		box := d.Boxes[nodeIndex]
		if node.isCluster() {
			box = node.grid.getCellBox(box, cellIndex)
		}
		fmt.Fprintf(w, `<g class="task %s" data-task="%d" data-node="%d" transform="translate(%d %d)">`,
			getTaskClasses(label), taskIndex, nodeIndex, box.X, box.Y)
		if options.hasTooltips {
			fmt.Fprintf(w, "<title>%s</title>", html.EscapeString(Printable(label.Explain().Text)))
		}
		fmt.Fprintf(w, `<rect class="box" width="%d" height="%d" rx="7"/>`, box.Width, box.Height)
		if node.isCluster() {
			drawCellContent(w, label, box.Width)
		} else {
			drawTaskContent(w, label, box.Width)
		}
		fmt.Fprintln(w, "</g>")
	}
}

func getTaskClasses(label nodeLabel) string {
	class := label.getStyle().class
	switch {
	case label.isKept:
		return class + " kept"
	case label.formatSelection() != "":
		return class + " included"
	default:
		return class
	}
}

// drawTaskContent draws the icon, key, caption and Run if badge of a task that is
// not in a cluster.
func drawTaskContent(w *bufio.Writer, label nodeLabel, boxWidth int) {
	const iconSize = 20
	const markSize = 20
	drawSymbol(w, label.getStyle().class, 12, (taskHeight-iconSize)/2, iconSize)
	fmt.Fprintf(w, `<text class="key" x="%d" y="24">%s</text><text class="caption" x="%[1]d" y="40">%[3]s</text>`,
		taskTextX, html.EscapeString(label.formatDiagramKey()), html.EscapeString(label.formatCaption()))
	if label.runIf != "" {
		drawBadge(w, 10, -2, label.runIf)
	}
	drawDisabledMark(w, label.displayState, boxWidth, markSize)
}

// drawCellContent draws the icon and key of a task in a cluster.
func drawCellContent(w *bufio.Writer, label nodeLabel, boxWidth int) {
	const iconSize = 16
	const markSize = 14
	drawSymbol(w, label.getStyle().class, 7, (cellHeight-iconSize)/2, iconSize)
	fmt.Fprintf(w, `<text class="key" x="%d" y="18">%s</text>`, cellTextX, html.EscapeString(label.formatDiagramKey()))
	drawDisabledMark(w, label.displayState, boxWidth, markSize)
}

// drawDisabledMark draws the mark of state, if it has one, over the top right
// corner of a task's box.
func drawDisabledMark(w *bufio.Writer, state displayState, boxWidth, size int) {
	if state.hasDisabledMark() {
		drawSymbol(w, state.getLegendSymbol(), boxWidth-size*2/3, -size/3, size)
	}
}

// drawBadge draws label in a rounded rectangle. It does not escape label, which
// must not contain user input.
func drawBadge(w *bufio.Writer, leftX, centerY int, label string) {
	width := estimateBadgeWidth(label)
	fmt.Fprintf(w, `<g class="badge"><rect x="%d" y="%d" width="%d" height="16" rx="8"/><text x="%d" y="%d">%s</text></g>`,
		leftX, centerY-8, width, leftX+width/2, centerY+4, label)
}
