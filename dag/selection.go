package dag

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// A Selection is the tasks of a partial run or a repair. Package repair builds
// it, [Graph.Preview] shows what it will do, and [RunOptions.Selection] runs it.
type Selection struct {
	// BaseRun is the run to repair, which is not modified. It is nil for a partial run.
	BaseRun *Run `json:"of,omitempty"`
	// Tasks are evaluated in topological order. In a repair the other tasks are
	// kept, and in a partial run they are disabled.
	Tasks []Selected `json:"tasks"`
	// IgnoreRunIf runs the selected tasks however their parents end.
	IgnoreRunIf bool `json:"ignore_run_if,omitempty"`
	// Parameters override those of the run.
	Parameters map[string]string `json:"job_parameters,omitempty"`
}

// Selected is one task of a [Selection].
type Selected struct {
	Key             string          `json:"task_key"`
	SelectionReason SelectionReason `json:"why"`
}

// A SelectionReason is the reason that a task is in a [Selection]. It determines
// how the task's Run if is evaluated.
type SelectionReason string

// The selection reasons.
const (
	// SelectedByName is for a task that was requested by its key. It runs even if
	// it or its parents are disabled.
	SelectedByName SelectionReason = "NAMED"
	// SelectedByTraversal is for a task that a partial run includes without naming
	// it. It runs without the parents that are not selected, but does not take a
	// branch or handle a failure for them.
	SelectedByTraversal SelectionReason = "REACHED"
	// SelectedByFailure is for a task that a repair includes because it failed,
	// timed out, was canceled, or was skipped for one that did.
	SelectedByFailure SelectionReason = "FAILED"
	// SelectedByDependency is for a task downstream of another that a repair
	// includes. If it was [UpstreamDisabled], it is evaluated as in a normal run.
	SelectedByDependency SelectionReason = "DEPENDENT"
)

// A selectionCode is a SelectionReason in one byte: its index in selectionReasons.
// The zero value is that of a task that was not selected.
type selectionCode uint8

var selectionReasons = []SelectionReason{"", SelectedByName, SelectedByTraversal, SelectedByFailure, SelectedByDependency}

func (r SelectionReason) getCode() selectionCode {
	return selectionCode(slices.Index(selectionReasons, r))
}

// getEvaluationMode returns how to evaluate a task that was selected for reason r
// and last had lastStatus. It returns false if r is not valid for that task.
func (r SelectionReason) getEvaluationMode(isRepair bool, lastStatus rules.Status) (rules.Mode, bool) {
	switch {
	case !isRepair && r == SelectedByTraversal:
		return rules.ModeTraversed, true
	case !isRepair:
		return rules.ModeSelected, r == SelectedByName
	case !lastStatus.IsDisabled():
		return rules.ModeSelected, r == SelectedByName || r == SelectedByFailure || r == SelectedByDependency
	case r == SelectedByName:
		return rules.ModeForced, true
	default:
		return rules.ModeNormal, r == SelectedByDependency && lastStatus == rules.UpstreamDisabled
	}
}
