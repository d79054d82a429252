package render

import (
	"fmt"
	"io"
)

// The corner radii of symbols. Icons are squares, so that a circle always means
// that a task is disabled.
const (
	iconRadius         = 4
	disabledMarkRadius = 9
)

// writeDefinitions writes the SVG defs element: an icon for each state, the two
// disabled marks and the arrowheads. They are paths, so that they depend on no font.
func writeDefinitions(w io.Writer) {
	fmt.Fprintln(w, "<defs>")
	for state := range displayStateCount {
		style := state.getStyle()
		writeSymbol(w, style.class, iconRadius, style.iconPath, style)
		if state.hasDisabledMark() {
			writeSymbol(w, state.getLegendSymbol(), disabledMarkRadius, crossIconPath, style)
		}
	}
	writeArrowhead(w, "arrowhead", edgeColor)
	writeArrowhead(w, "arrowhead-highlighted", highlightColor)
	fmt.Fprintln(w, "</defs>")
}

func writeSymbol(w io.Writer, name string, radius int, path string, style *style) {
	// A symbol is solid if the state originates in the task itself, and hollow if
	// the task has not started or its state results from other tasks.
	background := style.strokeColor
	foreground := "#fff"
	if style.isDashed || style.fillColor == white {
		background, foreground = foreground, background
	}
	const template = `<symbol id="dagrun-%s" viewBox="0 0 20 20" stroke-linecap="round" stroke-linejoin="round">` +
		`<rect x="1" y="1" width="18" height="18" rx="%d" fill="%s" stroke="%s" stroke-width="1.4"/>` +
		`<path d="%s" fill="none" stroke="%s" stroke-width="1.8"/></symbol>` + "\n"
	fmt.Fprintf(w, template, name, radius, background, style.strokeColor, path, foreground)
}

func writeArrowhead(w io.Writer, name, color string) {
	const template = `<marker id="dagrun-%s" markerUnits="userSpaceOnUse" markerWidth="%d" markerHeight="9" refY="4.5">` +
		`<path d="M0 0l%[2]d 4.5L0 9z" fill="%[3]s"/></marker>` + "\n"
	fmt.Fprintf(w, template, name, arrowheadLength, color)
}

// getLegendSymbol returns the name of the symbol that represents s in a legend: its
// disabled mark if it has one, or else its icon.
func (s displayState) getLegendSymbol() string {
	if s.hasDisabledMark() {
		return s.getStyle().class + "-mark"
	}
	return s.getStyle().class
}

// drawSymbol draws the symbol called name, with its top left corner at x and y.
func drawSymbol(w io.Writer, name string, x, y, size int) {
	fmt.Fprintf(w, `<use href="#dagrun-%s" x="%d" y="%d" width="%d" height="%[4]d"/>`, name, x, y, size)
}
