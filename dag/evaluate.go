package dag

import (
	"fmt"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// evaluateRunIf applies rule to the edges of the task at index, and returns Queued
// if the task is to run. statuses has the effective status of each task. records is
// read only in [rules.ModeForced], and may be nil in any other mode.
func (g *Graph) evaluateRunIf(index int32, rule rules.Rule, statuses []rules.Status, records []taskRecord) rules.Status {
	var edges rules.EdgeSet
	for _, edge := range g.topology.GetEdges(index) {
		if rule.Mode == rules.ModeForced && !rule.CountsParent(records[edge.Parent].repairIndex, records[index].repairIndex) {
			continue
		}
		edges |= rules.NewEdgeSet(statuses[edge.Parent], edge.Outcome)
	}
	result, _ := rule.Evaluate(edges)
	return result.Status
}

// propagateDisabled disables, in statuses, each blocked task whose Run if cannot
// be met whatever happens at run time. records is nil for a normal run.
func (g *Graph) propagateDisabled(statuses []rules.Status, records []taskRecord) {
	isDisabled := func(index int32) bool { return statuses[index].IsDisabled() }
	for _, index := range g.topology.GetOrder() {
		if statuses[index] != rules.Blocked {
			continue
		}
		rule := rules.Rule{Condition: g.nodes[index].condition}
		if records != nil {
			rule = records[index].rule
		}
		if g.evaluateRunIf(index, rule, statuses, records) != rules.UpstreamDisabled {
			continue
		}
		if g.findDisabledProvider(index, isDisabled) == nil {
			statuses[index] = rules.UpstreamDisabled
		}
	}
}

// findDisabledProvider returns the reference by which an If/else or a For each
// reads the output of a disabled task, or nil. Such a task fails, whatever its Run if.
func (g *Graph) findDisabledProvider(index int32, isDisabled func(index int32) bool) *boundReference {
	if node := g.nodes[index]; node.kind == kindPlain || !node.hasReferences {
		return nil
	}
	references := g.references[taskLocation{index: index}]
	for i := range references {
		if bound := &references[i]; bound.ReadsOutput() && isDisabled(bound.provider.index) {
			return bound
		}
	}
	return nil
}

// validateProviders returns the error with which the task at index must fail because
// of [Graph.findDisabledProvider], or nil.
func (r *Run) validateProviders(index int32) error {
	bound := r.graph.findDisabledProvider(index, func(provider int32) bool { return r.records[provider].status.IsDisabled() })
	if bound == nil {
		return nil
	}
	return fmt.Errorf("%w for %s: task %q is disabled", ErrNoValue, bound.text, r.graph.keys[bound.provider.index])
}
