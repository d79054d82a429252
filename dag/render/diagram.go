package render

import (
	"slices"

	"github.com/dagrun/dagrun/dag/render/internal/layout"
)

// Sizes in pixels.
const (
	taskHeight      = 52
	minTaskWidth    = 132
	taskTextX       = 42 // the offset of the key and the caption, right of the icon
	taskTextPadding = 16 // right of the key and the caption
	runIfPadding    = 30 // the total on both sides of the Run if badge
	arrowheadLength = 8
)

// A diagram is the laid out graph that the SVG and HTML formats draw.
type diagram struct {
	// Drawing has a box for each element of nodes and a route for each element of edges.
	layout.Drawing

	labels []nodeLabel // by task index
	nodes  []diagramNode
	edges  []diagramEdge
}

// A diagramNode is either one task or a cluster of equivalent tasks.
type diagramNode struct {
	taskIndices []int
	grid        clusterGrid // only for a cluster
}

func (n diagramNode) isCluster() bool { return len(n.taskIndices) > 1 }

// A diagramEdge connects two elements of diagram.nodes, by index.
type diagramEdge struct {
	edgeLabel
	source, target int
}

// newDiagram lays out the graph of v. labels has an element for each task.
func newDiagram(v *view, labels []nodeLabel) *diagram {
	d := &diagram{labels: labels}
	nodeByTask := d.addNodes(sortTasks(v.graph))

	layoutNodes := make([]layout.Node, len(d.nodes))
	var layoutEdges []layout.Edge
	for target := range d.nodes {
		node := &d.nodes[target]
		label := labels[node.taskIndices[0]]
		if node.isCluster() {
			node.grid = d.computeClusterGrid(*node)
			layoutNodes[target] = node.grid.measureCluster()
		} else {
			layoutNodes[target] = measureTask(label)
		}
		// The tasks of a cluster have the same edges, so its first task represents it.
		for _, edge := range label.inEdges {
			source := nodeByTask[edge.parentIndex]
			if d.nodes[source].taskIndices[0] != edge.parentIndex {
				continue
			}
			d.edges = append(d.edges, diagramEdge{edgeLabel: edge, source: source, target: target})
			labelWidth := estimateBadgeWidth(edge.outcomes)
			layoutEdges = append(layoutEdges, layout.Edge{Source: source, Target: target, LabelWidth: labelWidth})
		}
	}
	d.Drawing = layout.ComputeDrawing(layoutNodes, layoutEdges)
	return d
}

// addNodes fills d.nodes and returns the node index of each task. The layout
// requires the nodes in topological order, which order must provide for the tasks.
// The tasks of a cluster have the same parents, so the cluster can be added as soon
// as one of them occurs.
func (d *diagram) addNodes(order []int32) (nodeByTask []int) {
	const noNode = -1
	nodeByTask = slices.Repeat([]int{noNode}, len(d.labels))
	groups, groupByTask := groupEquivalentTasks(d.labels)
	for _, taskIndex := range order {
		if nodeByTask[taskIndex] != noNode {
			continue
		}
		members := groups[groupByTask[taskIndex]]
		if len(members) < minClusterSize {
			members = []int{int(taskIndex)}
		}
		for _, member := range members {
			nodeByTask[member] = len(d.nodes)
		}
		d.nodes = append(d.nodes, diagramNode{taskIndices: members})
	}
	return nodeByTask
}

// measureTask returns the size of a task that is not in a cluster.
func measureTask(label nodeLabel) layout.Node {
	textWidth := max(measureKeyWidth(label.formatDiagramKey()), estimateCaptionWidth(label.formatCaption()))
	width := max(taskTextX+textWidth+taskTextPadding, estimateBadgeWidth(label.runIf)+runIfPadding, minTaskWidth)
	return layout.Node{Width: width, Height: taskHeight, CanStretch: true}
}
