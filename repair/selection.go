package repair

import (
	"errors"
	"fmt"

	"github.com/dagrun/dagrun/dag"
)

var errNilGraph = errors.New("the graph is nil")

// A selectionBuilder accumulates the tasks of a [dag.Selection].
type selectionBuilder struct {
	graph   *dag.Graph
	reasons []dag.SelectionReason // by task index; "" if the task is not selected
}

func newSelectionBuilder(g *dag.Graph) selectionBuilder {
	return selectionBuilder{graph: g, reasons: make([]dag.SelectionReason, g.Len())}
}

func (b selectionBuilder) isSelected(taskIndex int) bool { return b.reasons[taskIndex] != "" }

// addTask selects a task. One that is already selected keeps its reason.
func (b selectionBuilder) addTask(taskIndex int, reason dag.SelectionReason) {
	if !b.isSelected(taskIndex) {
		b.reasons[taskIndex] = reason
	}
}

func (b selectionBuilder) getSelectedIndices() []int {
	var indices []int
	for taskIndex := range b.reasons {
		if b.isSelected(taskIndex) {
			indices = append(indices, taskIndex)
		}
	}
	return indices
}

// buildSelection returns the selected tasks in the job's order. If there are none,
// it returns ErrEmptySelection with emptyCause as the explanation.
func (b selectionBuilder) buildSelection(emptyCause string) (*dag.Selection, error) {
	var tasks []dag.Selected
	for _, taskIndex := range b.getSelectedIndices() {
		tasks = append(tasks, dag.Selected{Key: b.graph.Key(taskIndex), SelectionReason: b.reasons[taskIndex]})
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("%w: %s", ErrEmptySelection, emptyCause)
	}
	return &dag.Selection{Tasks: tasks}, nil
}
