package render

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/dagrun/dagrun/dag/render/internal/layout"
)

// A cluster is a group of tasks that differ only in their keys, drawn as one node
// that contains a grid of cells. It turns a wide fan-out, which would be a layer too
// tall to read, into a compact block with one edge for each parent and child.

const (
	// minClusterSize is the minimum number of equivalent tasks that form a cluster.
	minClusterSize = 10
	// clusterAspectRatio is the target ratio of a grid's width to its height.
	clusterAspectRatio = 1.4
)

// Sizes in pixels.
const (
	clusterPadding      = 12
	clusterHeaderHeight = 34

	cellHeight      = 28
	cellSpacing     = 7
	cellTextX       = 29 // the offset of the key, right of the icon
	cellTextPadding = 12 // right of the key
	gridRowHeight   = cellHeight + cellSpacing
)

// groupEquivalentTasks partitions the task indices into groups that have the same
// status, selection, Run if condition, incoming edges and outgoing edges. It also
// returns the group index of each task.
func groupEquivalentTasks(labels []nodeLabel) (groups [][]int, groupByTask []int) {
	encodedOutEdges := make([][]byte, len(labels))
	for taskIndex, label := range labels {
		for _, edge := range label.inEdges {
			encodedOutEdges[edge.parentIndex] = appendEdge(encodedOutEdges[edge.parentIndex], taskIndex, edge)
		}
	}

	groupByTask = make([]int, len(labels))
	groupBySignature := make(map[string]int, len(labels))
	var signature []byte
	for taskIndex, label := range labels {
		signature = append(signature[:0], encodedOutEdges[taskIndex]...)
		signature = append(signature, endOfEdges)
		for _, edge := range label.inEdges {
			signature = appendEdge(signature, edge.parentIndex, edge)
		}
		signature = append(signature, endOfEdges)
		signature = append(signature, label.formatSelection()+label.formatStatus()+label.runIf...)

		groupIndex, exists := groupBySignature[string(signature)]
		if !exists {
			groupIndex = len(groups)
			groups = append(groups, nil)
			groupBySignature[string(signature)] = groupIndex
		}
		groupByTask[taskIndex] = groupIndex
		groups[groupIndex] = append(groups[groupIndex], taskIndex)
	}
	return groups, groupByTask
}

// endOfEdges terminates a list of edges in a signature. No edge starts with this
// byte, because appendEdge adds 1 to the task index.
const endOfEdges = 0

// appendEdge appends the encoding of an edge to or from the task neighborIndex.
func appendEdge(signature []byte, neighborIndex int, edge edgeLabel) []byte {
	signature = binary.AppendUvarint(signature, uint64(neighborIndex)+1)
	signature = append(signature, edge.outcomes...)
	if edge.isUnmet {
		return append(signature, 1)
	}
	return append(signature, 0)
}

// A clusterGrid arranges the cells of a cluster in column-major order.
type clusterGrid struct {
	rowCount int
	// columnOffsets has the x offset of each column, followed by the total width.
	// Each column includes the cellSpacing to its right.
	columnOffsets []int
}

func (d *diagram) computeClusterGrid(cluster diagramNode) clusterGrid {
	cellCount := len(cluster.taskIndices)
	cellWidths := make([]int, cellCount)
	totalCellWidth := 0
	for cellIndex, taskIndex := range cluster.taskIndices {
		keyWidth := measureKeyWidth(d.labels[taskIndex].formatDiagramKey())
		cellWidths[cellIndex] = cellTextX + keyWidth + cellTextPadding + cellSpacing
		totalCellWidth += cellWidths[cellIndex]
	}
	meanCellWidth := totalCellWidth / cellCount
	columnCount := max(1, int(math.Sqrt(clusterAspectRatio*float64(cellCount*gridRowHeight)/float64(meanCellWidth))))

	grid := clusterGrid{rowCount: divideRoundingUp(cellCount, columnCount), columnOffsets: []int{0}}
	gridWidth := 0
	for column := range slices.Chunk(cellWidths, grid.rowCount) {
		gridWidth += slices.Max(column)
		grid.columnOffsets = append(grid.columnOffsets, gridWidth)
	}
	// Widen the last column if the caption, which is bold and so 10% wider, does not fit.
	captionWidth := estimateCaptionWidth(d.formatClusterCaption(cluster)) * 11 / 10
	grid.columnOffsets[len(grid.columnOffsets)-1] = max(gridWidth, captionWidth+cellSpacing)
	return grid
}

// formatClusterCaption returns the header of a cluster, such as "26 tasks · succeeded".
func (d *diagram) formatClusterCaption(cluster diagramNode) string {
	label := d.labels[cluster.taskIndices[0]]
	return joinNonEmpty(formatCount(len(cluster.taskIndices), "task"), label.formatSelection(), label.formatStatus(), label.runIf)
}

// measureCluster returns the size of the cluster that contains g.
func (g clusterGrid) measureCluster() layout.Node {
	return layout.Node{
		Width:  g.columnOffsets[len(g.columnOffsets)-1] - cellSpacing + 2*clusterPadding,
		Height: clusterHeaderHeight + g.rowCount*gridRowHeight - cellSpacing + clusterPadding,
	}
}

// getCellBox returns the box of the cell at cellIndex, in the cluster at clusterBox.
func (g clusterGrid) getCellBox(clusterBox layout.Box, cellIndex int) layout.Box {
	columnIndex := cellIndex / g.rowCount
	rowIndex := cellIndex % g.rowCount
	return layout.Box{
		X:      clusterBox.X + clusterPadding + g.columnOffsets[columnIndex],
		Y:      clusterBox.Y + clusterHeaderHeight + rowIndex*gridRowHeight,
		Width:  g.columnOffsets[columnIndex+1] - g.columnOffsets[columnIndex] - cellSpacing,
		Height: cellHeight,
	}
}
