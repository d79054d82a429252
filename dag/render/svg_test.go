package render_test

import (
	"encoding/xml"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/render"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

var shouldUpdate = flag.Bool("update", false, "regenerate docs/run.svg")

type svgElement struct {
	XMLName  xml.Name
	Class    string       `xml:"class,attr"`
	Href     string       `xml:"href,attr"`
	Text     string       `xml:",chardata"`
	Children []svgElement `xml:",any"`
}

func parseSVG(t *testing.T, source string) svgElement {
	t.Helper()
	var root svgElement
	require.NoError(t, xml.Unmarshal([]byte(source), &root))
	return root
}

// findElements returns the elements that satisfy isMatch, among e and its descendants.
func (e svgElement) findElements(isMatch func(svgElement) bool) []svgElement {
	var matches []svgElement
	if isMatch(e) {
		matches = append(matches, e)
	}
	for _, child := range e.Children {
		matches = append(matches, child.findElements(isMatch)...)
	}
	return matches
}

func (e svgElement) findByClass(class string) []svgElement {
	return e.findElements(func(e svgElement) bool { return slices.Contains(strings.Fields(e.Class), class) })
}

func (e svgElement) findByTag(tagNames ...string) []svgElement {
	return e.findElements(func(e svgElement) bool { return slices.Contains(tagNames, e.XMLName.Local) })
}

// getTexts returns the content of each text element.
func (e svgElement) getTexts() []string {
	var texts []string
	for _, element := range e.findByTag("text") {
		texts = append(texts, element.Text)
	}
	return texts
}

func TestSVG_MatchesImageInDocs(t *testing.T) {
	const path = "../../docs/run.svg"
	expected := renderString(t, render.SVG, newNightlyRun(t))
	if *shouldUpdate {
		require.NoError(t, os.WriteFile(path, []byte(expected), 0o644))
	}
	actual, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, expected, string(actual), "to regenerate the file, run: go test ./dag/render -update")
}

func TestSVG_MarksDisabledTasksAndLabelsConditions(t *testing.T) {
	svg := parseSVG(t, renderString(t, render.SVG, newNightlyRun(t)))
	isMark := func(e svgElement) bool { return strings.HasSuffix(e.Href, "-mark") }
	markByKey := map[string]string{}
	for _, task := range svg.findByClass("task") {
		for _, mark := range task.findElements(isMark) {
			markByKey[task.getTexts()[0]] = mark.Href
		}
	}
	assert.Equal(t, map[string]string{"enrich": "#dagrun-disabled-mark", "score": "#dagrun-updisabled-mark"}, markByKey)
	expectedTexts := []string{"true", "false", "if none failed", "if at least one failed", "failed · 3 attempts · 6m"}
	assert.Subset(t, svg.getTexts(), expectedTexts)
}

func TestSVG_EscapesMarkup(t *testing.T) {
	svg := parseSVG(t, renderString(t, render.SVG, newSpecialCharacterRun(t)))
	assert.Subset(t, svg.getTexts(), specialKeys)
	assert.Empty(t, svg.findByTag("script", "b", "i", "u"))
}

func TestSVG_ClustersOnlyEquivalentTasks(t *testing.T) {
	fanOut := make([]dag.Task, 30)
	sink := dag.Task{Key: "sink"}
	for index := range fanOut {
		key := fmt.Sprint("t", index)
		fanOut[index] = dag.Task{Key: key, DependsOn: dag.On("source")}
		sink.DependsOn = append(sink.DependsOn, dag.Dependency{Key: key})
	}
	// t0 differs in its Run if, t1 in its parents, t29 in its children, and t9 in its state.
	fanOut[0].RunIf = runif.AllDone
	fanOut[1].DependsOn = nil
	sink.DependsOn = sink.DependsOn[:29]
	script := sim.Script{"t9": {{Result: sim.Fail}}}

	graph := compileJob(t, "fan", append([]dag.Task{{Key: "source"}, sink}, fanOut...)...)
	svg := parseSVG(t, renderString(t, render.SVG, simulateRun(t, graph, sim.Options{Script: script})))
	clusters := svg.findByClass("cluster")
	require.Len(t, clusters, 1)
	assert.Equal(t, []string{"26 tasks · succeeded"}, clusters[0].getTexts())
	assert.Len(t, svg.findByClass("task"), 32)
	assert.Len(t, svg.findByClass("edge"), 8, "two each for the cluster, t0 and t9, and one each for t1 and t29")
}

func TestSVG_DrawsEveryTaskOfCorpusJobs(t *testing.T) {
	corpusDir := os.Getenv("DAGRUN_CORPUS")
	if corpusDir == "" {
		t.Skip("DAGRUN_CORPUS is not set")
	}
	filesDir := filepath.Join(corpusDir, "files")
	entries, err := os.ReadDir(filesDir)
	require.NoError(t, err)
	jobCount := 0
	for _, entry := range entries {
		// The tests of package jobfile check which files and jobs are invalid.
		file, err := jobfile.Load(os.DirFS(filesDir), entry.Name(), jobfile.Options{})
		if err != nil {
			continue
		}
		for _, job := range file.Jobs {
			graph, err := job.Compile()
			if err != nil {
				continue
			}
			svg := parseSVG(t, renderString(t, render.SVG, graph.Plan()))
			assert.Len(t, svg.findByClass("task"), graph.Len(), entry.Name())
			jobCount++
		}
	}
	assert.Greater(t, jobCount, len(entries)/2)
}
