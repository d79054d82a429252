package render

// A style specifies how every format displays a displayState. Each style has a unique
// label and a unique glyph, so color is never the only difference between two states.
type style struct {
	class       string // the CSS and Mermaid class, which is also the name of the icon
	label       string
	glyph       string // one column wide; for the text, Mermaid and DOT formats
	iconPath    string // SVG path data in a 20x20 view box; for the SVG and HTML formats
	strokeColor string
	fillColor   string
	isDashed    bool // the outline is dashed, which indicates that the task does not run
}

// outlineDashArray is the stroke-dasharray of a style that has isDashed.
const outlineDashArray = "5 3"

// The colors that are independent of the state.
const (
	textColor      = "#1c2333"
	edgeColor      = "#8993a6"
	highlightColor = "#4338ca"
)

// The colors that several states share.
const (
	failureColor      = "#c62828"
	failureFillColor  = "#fdecec"
	activeColor       = "#1565c0"
	activeFillColor   = "#e8f1fc"
	canceledColor     = "#7b4bb7"
	inactiveColor     = "#646e80"
	inactiveFillColor = "#f3f4f7"
	white             = "#ffffff"
)

// The icon paths that are used more than once.
const (
	crossIconPath = "M6.5 6.5l7 7m0-7l-7 7"
	pauseIconPath = "M8 6.5v7m4-7v7"
)

var styles = [displayStateCount]style{
	displayFailed: {
		class:       "failed",
		label:       "failed",
		glyph:       "✗",
		iconPath:    crossIconPath,
		strokeColor: failureColor,
		fillColor:   failureFillColor,
	},
	displayTimedOut: {
		class:       "timedout",
		label:       "timed out",
		glyph:       "◷",
		iconPath:    "M6.5 5.5h7l-7 9h7z",
		strokeColor: failureColor,
		fillColor:   failureFillColor,
	},
	displayCanceled: {
		class:       "canceled",
		label:       "canceled",
		glyph:       "■",
		iconPath:    "M7 7h6v6h-6zm2 2h2v2h-2z",
		strokeColor: canceledColor,
		fillColor:   "#f4eefb",
	},
	displayWillFail: {
		class:       "doomed",
		label:       "will fail",
		glyph:       "!",
		iconPath:    "M10 5.5v5.5m0 3.4v.1",
		strokeColor: failureColor,
		fillColor:   failureFillColor,
	},
	displayRunning: {
		class:       "running",
		label:       "running",
		glyph:       "▸",
		iconPath:    "M7.5 6l6 4-6 4z",
		strokeColor: activeColor,
		fillColor:   activeFillColor,
	},
	displayRetrying: {
		class:       "retrying",
		label:       "waiting to retry",
		glyph:       "↻",
		iconPath:    "M14 11.2a4.2 4.2 0 1 1-.6-3.6m.6-2.4v2.8h-2.8",
		strokeColor: activeColor,
		fillColor:   activeFillColor,
	},
	displayQueued: {
		class:       "queued",
		label:       "queued",
		glyph:       "≡",
		iconPath:    "M6 6.5h8m-8 3.5h8m-8 3.5h8",
		strokeColor: activeColor,
		fillColor:   white,
	},
	displayWaiting: {
		class:       "waiting",
		label:       "waiting",
		glyph:       "…",
		iconPath:    "M6 10h.1m3.9 0h.1m3.9 0h.1",
		strokeColor: "#55627a",
		fillColor:   white,
	},
	displayPlanned: {
		class:       "planned",
		label:       "planned",
		glyph:       "○",
		iconPath:    "M5.5 10h9m-3.5-3.5l3.5 3.5-3.5 3.5",
		strokeColor: "#3556a8",
		fillColor:   white,
	},
	displaySucceeded: {
		class:       "succeeded",
		label:       "succeeded",
		glyph:       "✓",
		iconPath:    "M5.8 10.4l3 3 5.4-6.6",
		strokeColor: "#1b7a43",
		fillColor:   "#edf8f1",
	},
	displayUpstreamFailed: {
		class:       "upfailed",
		label:       "upstream failed",
		glyph:       "»",
		iconPath:    "M6 6.5l3.5 3.5-3.5 3.5m5-7l3.5 3.5-3.5 3.5",
		strokeColor: "#a85400",
		fillColor:   "#fff6e9",
		isDashed:    true,
	},
	displayUpstreamCanceled: {
		class:       "upcanceled",
		label:       "upstream canceled",
		glyph:       "□",
		iconPath:    "M7 7h6v6h-6z",
		strokeColor: canceledColor,
		fillColor:   "#faf7fd",
		isDashed:    true,
	},
	displayExcluded: {
		class:       "excluded",
		label:       "excluded",
		glyph:       "–",
		iconPath:    "M6.5 10h7",
		strokeColor: inactiveColor,
		fillColor:   white,
		isDashed:    true,
	},
	displayDisabled: {
		class:       "disabled",
		label:       "disabled",
		glyph:       "⊗",
		iconPath:    pauseIconPath,
		strokeColor: "#3b4252",
		fillColor:   "#e4e7ec",
	},
	displayUpstreamDisabled: {
		class:       "updisabled",
		label:       "upstream disabled",
		glyph:       "⊘",
		iconPath:    pauseIconPath,
		strokeColor: inactiveColor,
		fillColor:   inactiveFillColor,
		isDashed:    true,
	},
	displayNotSelected: {
		class:       "unselected",
		label:       "not selected",
		glyph:       "·",
		iconPath:    "M10 10h.1",
		strokeColor: inactiveColor,
		fillColor:   inactiveFillColor,
		isDashed:    true,
	},
}
