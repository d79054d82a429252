package render

import (
	_ "embed" // for the assets
	"sync"
)

// graphCSS styles the graph in both the SVG and the HTML format.
//
//go:embed assets/graph.css
var graphCSS string

// The parts of the HTML page.
var (
	//go:embed assets/page.html
	pageBody string

	//go:embed assets/page.css
	pageCSS string
	//go:embed assets/canvas.css
	canvasCSS string
	//go:embed assets/timeline.css
	timelineCSS string
	//go:embed assets/panel.css
	panelCSS string

	//go:embed assets/dom.js
	domJS string
	//go:embed assets/camera.js
	cameraJS string
	//go:embed assets/minimap.js
	minimapJS string
	//go:embed assets/graph.js
	graphJS string
	//go:embed assets/timeline.js
	timelineJS string
	//go:embed assets/panel.js
	panelJS string
	//go:embed assets/page.js
	pageJS string
)

var getPageCSS = sync.OnceValue(func() string {
	return pageCSS + canvasCSS + timelineCSS + panelCSS
})

// getPageScript returns the scripts as one module. pageJS is the entry point and must
// be last, because the other files only declare what it uses.
var getPageScript = sync.OnceValue(func() string {
	return "\n" + domJS + cameraJS + minimapJS + graphJS + timelineJS + panelJS + pageJS
})
