package lint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

// A Fact is a predicate on a run that has ended. Each kind has a constructor, such as
// [Runs] or [Fails]. Facts are comparable.
type Fact struct {
	// Task is a task's key, or "" for [Green].
	Task string `json:"task_key,omitempty"`
	// Kind is runs, succeeds, fails, canceled, skipped, true, false or green.
	Kind string `json:"kind"`
	// Not negates the fact.
	Not bool `json:"not,omitempty"`
}

// The values of Fact.Kind.
const (
	kindRuns           = "runs"
	kindSucceeds       = "succeeds"
	kindFails          = "fails"
	kindCanceled       = "canceled"
	kindSkipped        = "skipped"
	kindTrue           = "true"
	kindFalse          = "false"
	kindRunDoesNotFail = "green"
)

// Runs is the fact that a task is neither skipped nor disabled.
func Runs(key string) Fact { return Fact{Task: key, Kind: kindRuns} }

// Succeeds is the fact that a task runs and succeeds.
func Succeeds(key string) Fact { return Fact{Task: key, Kind: kindSucceeds} }

// Fails is the fact that a task itself fails or times out.
func Fails(key string) Fact { return Fact{Task: key, Kind: kindFails} }

// Canceled is the fact that a task itself is canceled.
func Canceled(key string) Fact { return Fact{Task: key, Kind: kindCanceled} }

// Skipped is the fact that a task's Run if is not met, for any reason.
func Skipped(key string) Fact { return Fact{Task: key, Kind: kindSkipped} }

// Is is the fact that an If/else has the given outcome.
func Is(key string, outcome bool) Fact {
	if outcome {
		return Fact{Task: key, Kind: kindTrue}
	}
	return Fact{Task: key, Kind: kindFalse}
}

// Met is the fact that the task d.Key ends with the outcome that d requires.
func Met(d dag.Dependency) Fact {
	switch d.Outcome {
	case dag.OutcomeTrue, dag.OutcomeFalse:
		return Is(d.Key, d.Outcome == dag.OutcomeTrue)
	case dag.OutcomeFailed:
		return Fails(d.Key)
	case dag.OutcomeSkipped:
		return Skipped(d.Key)
	case "", dag.OutcomeSucceeded:
		return Succeeds(d.Key)
	default:
		// The unknown kind makes a query return an error, not the result for another outcome.
		return Fact{Task: d.Key, Kind: "outcome " + string(d.Outcome)}
	}
}

// Green is the fact that the run does not end [dag.Failed].
func Green() Fact { return Fact{Kind: kindRunDoesNotFail} }

// Not returns the negation of f.
func Not(f Fact) Fact {
	f.Not = !f.Not
	return f
}

// A factDefinition defines one Fact.Kind: in messages, in the model, and in a run record.
type factDefinition struct {
	label, negatedLabel string
	// matchStatus selects the statuses in the model. It is nil for kindRuns and
	// kindRunDoesNotFail, which have their own literals.
	matchStatus statusPredicate
	// In a run record, the task has one of states, and also outcome unless that is "".
	states  []dag.State
	outcome dag.Outcome
}

var factDefinitions = map[string]factDefinition{
	kindRuns: {
		label: "runs", negatedLabel: "does not run",
		states: []dag.State{dag.Success, dag.Failed, dag.TimedOut, dag.Canceled},
	},
	kindSucceeds: {
		label: "succeeds", negatedLabel: "does not succeed",
		matchStatus: rules.Status.IsSuccess, states: []dag.State{dag.Success},
	},
	kindFails: {
		label: "fails", negatedLabel: "does not fail",
		matchStatus: matchExactStatus(rules.Failed), states: []dag.State{dag.Failed, dag.TimedOut},
	},
	kindCanceled: {
		label: "is canceled", negatedLabel: "is not canceled",
		matchStatus: matchExactStatus(rules.Canceled), states: []dag.State{dag.Canceled},
	},
	kindSkipped: {
		label: "is skipped", negatedLabel: "is not skipped",
		matchStatus: rules.Status.IsSkipped, states: []dag.State{dag.Skipped},
	},
	kindTrue: {
		label: "is true", negatedLabel: "is not true",
		matchStatus: matchExactStatus(rules.SuccessTrue), states: []dag.State{dag.Success}, outcome: dag.OutcomeTrue,
	},
	kindFalse: {
		label: "is false", negatedLabel: "is not false",
		matchStatus: matchExactStatus(rules.SuccessFalse), states: []dag.State{dag.Success}, outcome: dag.OutcomeFalse,
	},
	kindRunDoesNotFail: {label: "the run does not fail", negatedLabel: "the run fails"},
}

// String describes the fact, as in "load fails".
func (f Fact) String() string {
	definition, isKnown := factDefinitions[f.Kind]
	if !isKnown {
		return fmt.Sprintf("%s %q", f.Task, f.Kind)
	}
	label := definition.label
	if f.Not {
		label = definition.negatedLabel
	}
	if f.Task == "" {
		return label
	}
	return f.Task + " " + label
}

func formatFacts(facts []Fact) string {
	descriptions := make([]string, len(facts))
	for index, fact := range facts {
		descriptions[index] = fact.String()
	}
	return formatList(descriptions)
}

// In reports whether the fact is true of run. It returns false if the job has no task
// f.Task, even if f.Not is set.
func (f Fact) In(run *dag.Run) bool {
	if f.Kind == kindRunDoesNotFail {
		return (run.State() != dag.Failed) != f.Not
	}
	task, err := run.Task(f.Task)
	if err != nil {
		return false
	}
	definition := factDefinitions[f.Kind]
	hasState := slices.Contains(definition.states, task.State())
	hasOutcome := definition.outcome == "" || definition.outcome == task.Outcome()
	return (hasState && hasOutcome) != f.Not
}

func hasAllFacts(run *dag.Run, facts []Fact) bool {
	return !slices.ContainsFunc(facts, func(fact Fact) bool { return !fact.In(run) })
}

// encodeFacts returns the property that all of facts are true.
func (m *model) encodeFacts(facts ...Fact) (property, error) {
	lits := make([]sat.Lit, len(facts))
	for index, fact := range facts {
		lit, err := m.encodeFactKind(fact.Task, fact.Kind)
		if err != nil {
			return property{}, err
		}
		if fact.Not {
			lit = lit.Not()
		}
		lits[index] = lit
	}
	return property{
		goal:          m.circuit.And(lits...),
		isSatisfiedBy: func(run *dag.Run) bool { return hasAllFacts(run, facts) },
	}, nil
}

// encodeFactKind validates a fact's fields, and returns its literal without negation.
func (m *model) encodeFactKind(key, kind string) (sat.Lit, error) {
	definition, isKnown := factDefinitions[kind]
	if !isKnown {
		return sat.False, fmt.Errorf("unknown kind of fact %q: use one of %v", kind, slices.Sorted(maps.Keys(factDefinitions)))
	}
	if kind == kindRunDoesNotFail {
		if key != "" {
			return sat.False, fmt.Errorf("the fact %s applies to a run, not to task %q: use %s", kind, key, kindSucceeds)
		}
		return m.encodeRunDoesNotFail(), nil
	}
	taskIndex, err := m.graph.Index(key)
	if err != nil {
		return sat.False, err
	}
	if definition.outcome != "" && m.tasks[taskIndex].taskType != dag.TypeCondition {
		return sat.False, fmt.Errorf("task %q is not an If/else, so it is never %s", key, kind)
	}
	if kind == kindRuns {
		return m.taskLits[taskIndex].starts, nil
	}
	return m.encodeStatus(taskIndex, definition.matchStatus), nil
}
