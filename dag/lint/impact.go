package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

// An Impact classifies the descendants of a task that fails or is disabled. Each list has
// keys in the job's task order. Tasks that never run in any case are in no list.
type Impact struct {
	// Skipped are then skipped or disabled in every run.
	Skipped []string `json:"skipped,omitempty"`
	// MissingValue can still start, but then always fail because a value is unset.
	MissingValue []string `json:"broken,omitempty"`
	// Runnable can still run.
	Runnable []string `json:"spared,omitempty"`
	// Undecided could not be classified within the budget.
	Undecided []string `json:"undecided,omitempty"`
}

// String returns a line for each list that is not empty, labeled with its JSON name.
func (i Impact) String() string {
	var lines []string
	addLine := func(label string, keys []string) {
		if len(keys) > 0 {
			lines = append(lines, label+": "+strings.Join(keys, ", "))
		}
	}
	addLine("skipped", i.Skipped)
	addLine("missing value", i.MissingValue)
	addLine("runnable", i.Runnable)
	addLine("undecided", i.Undecided)
	if lines == nil {
		return "no other task is affected"
	}
	return strings.Join(lines, "\n")
}

// IfFails returns the impact of a failure of the task key. It returns an error if that
// task fails in no run.
func (l *Linter) IfFails(key string) (Impact, error) {
	m := l.buildModel()
	failure, err := m.encodeFacts(Fails(key))
	if err != nil {
		return Impact{}, err
	}
	if m.solveGoals(failure.goal).IsUnsatisfiable {
		return Impact{}, fmt.Errorf("there is no run in which task %q fails", key)
	}
	return computeImpact(m.getTaskIndex(key), m, m, failure.goal), nil
}

// IfDisabled returns the impact of disabling the task key.
func (l *Linter) IfDisabled(key string) (Impact, error) {
	taskIndex, err := l.analysis.graph.Index(key)
	if err != nil {
		return Impact{}, err
	}
	job := l.analysis.graph.Job()
	job.Tasks[taskIndex].Disabled = true
	changedGraph, err := dag.Compile(job)
	if err != nil {
		return Impact{}, err
	}
	changedAnalysis, err := analyzeJob(changedGraph)
	if err != nil {
		return Impact{}, err
	}
	before := newModel(l.analysis, l.conflictBudget/2)
	after := newModel(changedAnalysis, l.conflictBudget/2)
	return computeImpact(taskIndex, before, after, sat.True), nil
}

// computeImpact compares the task's descendants in all runs of before with those in the
// runs of after that satisfy constraint. The two may be the same model.
func computeImpact(taskIndex int, before, after *model, constraint sat.Lit) Impact {
	descendants := slices.Sorted(before.graph.Descendants([]int{taskIndex}, nil))
	startsBefore := before.decideGoals(sat.True, before.getStartLits(descendants))

	// A run in which a task starts with its values is one in which it starts, so one call
	// decides both.
	goals := after.getStartLits(descendants)
	for _, descendantIndex := range descendants {
		lits := &after.taskLits[descendantIndex]
		goals = append(goals, after.circuit.And(lits.starts, lits.lacksValue.Not()))
	}
	verdicts := after.decideGoals(constraint, goals)
	starts := verdicts[:len(descendants)]
	startsWithValues := verdicts[len(descendants):]

	var impact Impact
	for index, descendantIndex := range descendants {
		key := before.tasks[descendantIndex].key
		switch {
		case startsWithValues[index] == Possible:
			impact.Runnable = append(impact.Runnable, key)
		case starts[index] == Possible && startsWithValues[index] == Never:
			impact.MissingValue = append(impact.MissingValue, key)
		case starts[index] == Never && startsBefore[index] == Possible:
			impact.Skipped = append(impact.Skipped, key)
		case starts[index] != Never || startsBefore[index] != Never:
			impact.Undecided = append(impact.Undecided, key)
		}
	}
	return impact
}
