package rules

import (
	"cmp"
	"slices"

	"github.com/dagrun/dagrun/runif"
)

// A Condition is a [runif.Condition] in one byte.
type Condition uint8

// DefaultCondition is [runif.AllSuccess]. It is the zero Condition.
const DefaultCondition Condition = 0

var conditions = runif.Conditions()

// ParseCondition returns the Condition for runIf, where "" is the default.
func ParseCondition(runIf runif.Condition) (Condition, bool) {
	index := slices.Index(conditions, cmp.Or(runIf, runif.AllSuccess))
	if index < 0 {
		return DefaultCondition, false
	}
	return Condition(index), true
}

// RunIf returns the condition by its name in the Jobs API.
func (c Condition) RunIf() runif.Condition { return conditions[c] }

// A Mode specifies which of a task's edges count. All but ModeNormal belong to
// partial runs and repairs, in which selection overrides a disabled parent.
type Mode uint8

// The modes.
const (
	// ModeNormal counts every edge.
	ModeNormal Mode = iota
	// ModeSelected ignores the disabled edges if they would disable the task.
	ModeSelected
	// ModeTraversed is ModeSelected, but ignores only the OnSuccess edges from tasks
	// outside the partial run, and none under a Run if that handles failures.
	ModeTraversed
	// ModeForced is ModeSelected over the edges from the tasks of the same repair.
	ModeForced
	// ModeIgnoreRunIf counts no edge.
	ModeIgnoreRunIf
)

// A Rule is all that an evaluation depends on besides the task's parents. The run
// record stores it, since the job's Run if may have changed before a repair.
type Rule struct {
	Mode      Mode
	Condition Condition
}

// A Result is the result of a Run if.
type Result struct {
	// Status is Queued for a task that is to run.
	Status Status
	// Decisive has the edge states that determined Status.
	Decisive runif.EdgeStates
}

// The dimensions of results, which are powers of two as outcomeColumns is.
const (
	conditionRows    = 8
	edgeStateColumns = 32
)

// results has [runif.Condition.Evaluate] precomputed for every input.
var results = buildResults()

func buildResults() (table [conditionRows][edgeStateColumns]Result) {
	for index, condition := range conditions {
		for states := range edgeStateColumns {
			decision, decisive := condition.Evaluate(runif.EdgeStates(states))
			table[index][states] = Result{Status: FromDecision(decision), Decisive: decisive}
		}
	}
	return table
}

// CountsParent reports whether an evaluation in the pass numbered repairIndex
// counts the edge from a parent that was last evaluated in parentRepairIndex.
func (r Rule) CountsParent(parentRepairIndex, repairIndex int32) bool {
	return r.Mode != ModeForced || parentRepairIndex >= repairIndex
}

// FilterEdges returns the edge states that count in the first evaluation, and
// those that count in the fallback, which applies if the first disables the task.
func (r Rule) FilterEdges(edges EdgeSet) (first, fallback runif.EdgeStates) {
	selected := runif.EdgeStates(edges &^ notSelectedEdge)
	first = selected
	if edges&notSelectedEdge != 0 {
		first |= runif.Disabled
	}
	switch r.Mode {
	case ModeIgnoreRunIf:
		return 0, 0
	case ModeSelected, ModeForced:
		return first, first &^ runif.Disabled
	case ModeTraversed:
		if runIf := r.Condition.RunIf(); runIf != runif.AtLeastOneFailed && runIf != runif.AllFailed {
			return first, selected
		}
	}
	return first, first
}

// Evaluate applies the rule to a task's edges, and reports whether the result is
// that of the fallback: see [Rule.FilterEdges].
func (r Rule) Evaluate(edges EdgeSet) (result Result, isFallback bool) {
	first, fallback := r.FilterEdges(edges)
	row := &results[r.Condition%conditionRows]
	result = row[first%edgeStateColumns]
	if result.Status != UpstreamDisabled {
		return result, false
	}
	return row[fallback%edgeStateColumns], true
}
