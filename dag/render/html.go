package render

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"
)

// HTML writes a self-contained page, whose Content-Security-Policy blocks all network
// access. The page supports pan, zoom and search. Selecting a task displays its
// explanation and attempts, and highlights the paths to its root causes. The page of
// a run also has a timeline that includes retries and the critical path.
//
// The page contains error messages, the parameters passed to the run, and the inputs
// of iterations. It does not contain the settings, values or output rows of any task.
func HTML(w io.Writer, subject Subject) error { return renderSubject(w, subject, writeHTML) }

// maxUnculledElementCount is the largest total of tasks and edges that the page
// renders all at once. For a larger graph it renders only what is in the viewport.
const maxUnculledElementCount = 2000

const pageHeadTemplate = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="%s">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>%s</title>
<style>
`

// contentSecurityPolicyTemplate allows only inline styles and one script, by its hash.
const contentSecurityPolicyTemplate = "default-src 'none'; base-uri 'none'; img-src data:; " +
	"style-src 'unsafe-inline'; script-src 'sha256-%s'"

func writeHTML(w *bufio.Writer, v *view) {
	data, labels := buildPageData(v)
	d := newDiagram(v, labels)
	data.Width = d.Width
	data.Height = d.Height

	script := getPageScript()
	scriptHash := sha256.Sum256([]byte(script))
	policy := fmt.Sprintf(contentSecurityPolicyTemplate, base64.StdEncoding.EncodeToString(scriptHash[:]))
	fmt.Fprintf(w, pageHeadTemplate, policy, html.EscapeString(v.formatTitle()))
	writeGraphCSS(w)
	fmt.Fprintf(w, ".dagrun { --highlight: %s; }\n%s</style>\n</head>\n", highlightColor, getPageCSS())

	beforeGraph, afterGraph, _ := strings.Cut(pageBody, "<!-- graph -->")
	fmt.Fprint(w, beforeGraph)
	writeDefinitions(w)
	class := ""
	if len(d.labels)+len(d.edges) > maxUnculledElementCount {
		class = "culled"
	}
	fmt.Fprintf(w, "<g id=\"diagram\" class=%q>\n", class)
	drawDiagram(w, d, drawOptions{hasTooltips: false})
	fmt.Fprint(w, "</g>", afterGraph)

	// The encoder escapes "<", so no string in data can close the script element.
	// Encode can fail only if w does, and then Flush returns the error.
	fmt.Fprint(w, `<script id="data" type="application/json">`)
	_ = json.NewEncoder(w).Encode(data)
	fmt.Fprintf(w, "</script>\n<script type=\"module\">%s</script>\n</body>\n</html>\n", script)
}
