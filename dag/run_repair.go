package dag

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/topology"
)

// initRepair copies the record of selection.BaseRun, whose tasks r.graph may list
// in another order, and adds a pass for the selected tasks.
func (r *Run) initRepair(selection *Selection, parameters map[string]string) error {
	base := selection.BaseRun
	if err := r.graph.validateSameJob(base); err != nil {
		return err
	}
	if !base.Ended() {
		return ErrNotEnded
	}
	g, err := r.graph.inheritDefaults(base.graph)
	if err != nil {
		return err
	}
	r.runRecord = base.runRecord
	r.graph = g
	r.cancelCause = nil
	r.records = make([]taskRecord, g.Len())
	for i, key := range g.keys {
		location, _ := base.graph.lookupKey(key)
		r.records[i] = base.records[location.index]
	}
	pass := passRecord{explicitParameters: mergeMaps(base.getLatestPass().explicitParameters, parameters, selection.Parameters)}
	r.passes = append(slices.Clone(base.passes), pass)
	if err := r.selectTasks(selection); err != nil {
		return err
	}
	r.computeUpstreamRepairIndices()
	return nil
}

func (r *Run) computeUpstreamRepairIndices() {
	indices := make([]int32, len(r.records))
	for _, task := range r.graph.topology.GetOrder() {
		for _, edge := range r.graph.topology.GetEdges(task) {
			indices[task] = max(indices[task], indices[edge.Parent], r.records[edge.Parent].repairIndex)
		}
	}
	r.upstreamRepairIndices = indices
}

// isStale reports whether a repair has evaluated an ancestor of the task at index
// since the task itself.
func (r *Run) isStale(index int32) bool {
	record := &r.records[index]
	isKept := int(record.repairIndex) < r.Repairs()
	return isKept && !record.status.IsDisabled() && r.upstreamRepairIndices[index] > record.repairIndex
}

// validateSameJob returns [ErrJobChanged] if run is of another job than g, or of
// other tasks or edges.
func (g *Graph) validateSameJob(run *Run) error {
	if run.graph == nil {
		return errors.New("the Run is empty: take it from a Runner, a Machine or its JSON")
	}
	if run.graph == g {
		return nil
	}
	if difference := g.describeDifference(run.graph); difference != "" {
		return fmt.Errorf("%w: %s", ErrJobChanged, difference)
	}
	return nil
}

// describeDifference returns the first difference in identity or structure
// between original and g, or "".
func (g *Graph) describeDifference(original *Graph) string {
	hasIDs := original.job.ID != "" && g.job.ID != ""
	if hasIDs && original.job.ID != g.job.ID {
		return fmt.Sprintf("the run is of job %s, not %s", original.job.ID, g.job.ID)
	}
	if !hasIDs && original.Name() != g.Name() {
		return fmt.Sprintf("the run is of job %q, not %q", original.Name(), g.Name())
	}
	currentIndices := make([]int32, original.Len())
	for i, key := range original.keys {
		location, ok := g.lookupKey(key)
		if !ok || location.isNested {
			return fmt.Sprintf("task %q has been removed", key)
		}
		currentIndices[i] = location.index
	}
	for i, key := range g.keys {
		location, ok := original.lookupKey(key)
		if !ok || location.isNested {
			return fmt.Sprintf("task %q has been added", key)
		}
		if original.nodes[location.index].kind != g.nodes[i].kind {
			return fmt.Sprintf("task %q has become, or is no longer, an If/else or a For each", key)
		}
		edges := slices.Clone(original.topology.GetEdges(location.index))
		for j := range edges {
			edges[j].Parent = currentIndices[edges[j].Parent]
		}
		slices.SortFunc(edges, topology.CompareEdges)
		if !slices.Equal(edges, g.topology.GetEdges(int32(i))) {
			return fmt.Sprintf("the dependencies of task %q have changed", key)
		}
	}
	return ""
}
