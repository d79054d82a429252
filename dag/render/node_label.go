package render

import (
	"cmp"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/runif"
)

// The maximum widths of a task key, in columns.
const (
	// maxDiagramKeyWidth applies to the SVG and HTML formats.
	maxDiagramKeyWidth = 40
	// maxHeadingKeyWidth applies to Mermaid and DOT. Graphviz rejects very long
	// strings, and they are not readable in a node anyway.
	maxHeadingKeyWidth = 120
)

// A nodeLabel is the content that the graphical formats display for a task.
type nodeLabel struct {
	taskView
	runIf   string      // such as "if all done"; "" for the default condition
	inEdges []edgeLabel // one for each parent, in the order of the job's definition
}

// An edgeLabel combines all dependencies of a task on one parent.
type edgeLabel struct {
	parentIndex int
	outcomes    string // the required outcomes; "" if the only one is success
	isUnmet     bool   // the parent has ended with none of the required outcomes
}

func (v *view) buildNodeLabels() []nodeLabel {
	labels := make([]nodeLabel, len(v.tasks))
	for index, task := range v.tasks {
		labels[index] = v.buildNodeLabel(task, task.Explain())
	}
	return labels
}

func (v *view) buildNodeLabel(task taskView, explanation dag.Explanation) nodeLabel {
	label := nodeLabel{taskView: task}
	if explanation.RunIf != runif.AllSuccess && len(explanation.Edges) > 0 {
		label.runIf = "if " + strings.ToLower(strings.ReplaceAll(string(explanation.RunIf), "_", " "))
	}
	// explanation.Edges has the same order as Graph.Parents.
	edgeIndex := 0
	for parentIndex, outcome := range v.graph.Parents(task.Index()) {
		edgeState := explanation.Edges[edgeIndex].EdgeState
		edgeIndex++
		isEvaluated := edgeState != 0
		label.addInEdge(edgeLabel{
			parentIndex: parentIndex,
			outcomes:    string(outcome),
			isUnmet:     isEvaluated && edgeState != runif.OK,
		})
	}
	return label
}

// addInEdge appends edge to l.inEdges, or merges it into the last element if that
// has the same parent.
func (l *nodeLabel) addInEdge(edge edgeLabel) {
	if len(l.inEdges) == 0 || l.inEdges[len(l.inEdges)-1].parentIndex != edge.parentIndex {
		l.inEdges = append(l.inEdges, edge)
		return
	}
	last := &l.inEdges[len(l.inEdges)-1]
	last.outcomes = cmp.Or(last.outcomes, string(dag.OutcomeSucceeded)) + ", " + edge.outcomes
	last.isUnmet = last.isUnmet && edge.isUnmet
}

// formatDiagramKey returns the task's key as the SVG and HTML formats draw it.
func (l nodeLabel) formatDiagramKey() string {
	return truncateMiddle(Printable(l.Key()), maxDiagramKeyWidth)
}

// formatHeading returns the first line of a Mermaid or DOT node: the state's glyph
// and the task's key. For a disabled task it returns the glyph separately, as
// disabledMark, because those formats display it on the right.
func (l nodeLabel) formatHeading() (heading, disabledMark string) {
	key := truncateMiddle(Printable(l.Key()), maxHeadingKeyWidth)
	if l.displayState.hasDisabledMark() {
		return key, l.getStyle().glyph
	}
	return l.getStyle().glyph + " " + key, ""
}
