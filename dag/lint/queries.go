package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

// An Answer is the result of a query about whether some facts can be true in one run.
type Answer struct {
	Verdict Verdict `json:"verdict"`
	// Witness is set if Verdict is [Possible].
	Witness *Witness `json:"witness,omitempty"`
	// Reason is set if Verdict is [Undecided].
	Reason string `json:"reason,omitempty"`
}

// String returns the verdict, with its witness or its reason.
func (a Answer) String() string {
	switch {
	case a.Witness != nil:
		return fmt.Sprintf("%s, when %v", a.Verdict, a.Witness)
	case a.Reason != "":
		return fmt.Sprintf("%s: %s", a.Verdict, a.Reason)
	default:
		return string(a.Verdict)
	}
}

func newAnswer(result searchResult) Answer {
	answer := Answer{Verdict: result.verdict, Witness: result.witness}
	if result.reason != nil {
		answer.Reason = result.reason.Error()
	}
	return answer
}

// Can reports whether there is a run in which all facts are true. It returns an error
// for an invalid fact, such as one about an unknown task.
func (l *Linter) Can(facts ...Fact) (Answer, error) {
	answers, err := l.CanEach(facts)
	if err != nil {
		return Answer{}, err
	}
	return answers[0], nil
}

// CanEach is [Linter.Can] for many queries, and is much cheaper than one call for each.
// The queries share one budget, and in a very large job they share witnesses. A witness
// may differ from the one that Can finds, since each search starts from the previous solution.
func (l *Linter) CanEach(queries ...[]Fact) ([]Answer, error) {
	return l.buildModel().evaluateQueries(queries)
}

func (m *model) evaluateQueries(queries [][]Fact) ([]Answer, error) {
	properties := make([]property, len(queries))
	for index, facts := range queries {
		target, err := m.encodeFacts(facts...)
		if err != nil {
			return nil, err
		}
		properties[index] = target
	}
	answers := make([]Answer, len(properties))
	m.findWitnesses(properties, func(index int, result searchResult) { answers[index] = newAnswer(result) })
	return answers, nil
}

// Needs describes the conditions under which a task runs.
type Needs struct {
	// Verdict is whether the task can run. Required and Witnesses are set only if it is
	// [Possible].
	Verdict Verdict `json:"verdict"`
	// Required has a fact for each ancestor that ends the same in every run in which the
	// task runs.
	Required []Fact `json:"always,omitempty"`
	// Witnesses has up to ten distinct runs in which the task runs.
	Witnesses []*Witness `json:"ways,omitempty"`
	// Complete reports that Required omits nothing, and that each run in which the task
	// runs has the facts of one of Witnesses, where a cancellation may replace a failure.
	Complete bool `json:"complete"`
}

// String returns a line for Required, and one for each witness.
func (n Needs) String() string {
	if n.Verdict != Possible {
		return string(n.Verdict)
	}
	var lines []string
	if n.Required != nil {
		lines = append(lines, "always: "+formatFacts(n.Required))
	}
	prefix := "when: "
	for _, witness := range n.Witnesses {
		lines = append(lines, prefix+witness.String())
		prefix = "or when: "
	}
	if !n.Complete {
		lines = append(lines, "and perhaps otherwise")
	}
	return strings.Join(lines, "\n")
}

// Needs returns the conditions under which the task key runs.
func (l *Linter) Needs(key string) (Needs, error) { return l.buildModel().computeNeeds(key) }

func (m *model) computeNeeds(key string) (Needs, error) {
	const maxWitnessCount = 10
	target, err := m.encodeFacts(Runs(key))
	if err != nil {
		return Needs{}, err
	}
	result := m.findWitness(target)
	if result.verdict != Possible {
		return Needs{Verdict: result.verdict, Complete: result.verdict == Never}, nil
	}
	required, isRequiredComplete := m.findRequiredFacts(m.getTaskIndex(key), result.run)
	// Enumerate the witnesses, by blocking each one that is found.
	var witnesses []*Witness
	for result.verdict == Possible && len(witnesses) < maxWitnessCount {
		witnesses = append(witnesses, result.witness)
		target.goal = m.circuit.And(target.goal, m.encodeWitnessFacts(result.witness).Not())
		result = m.findWitness(target)
	}
	return Needs{
		Verdict:   Possible,
		Required:  required,
		Witnesses: witnesses,
		Complete:  isRequiredComplete && result.verdict == Never,
	}, nil
}

// encodeWitnessFacts returns a literal that is true in the runs that have the facts of
// witness.When, where a cancellation may replace a failure.
func (m *model) encodeWitnessFacts(witness *Witness) sat.Lit {
	lits := make([]sat.Lit, len(witness.When))
	for index, fact := range witness.When {
		taskIndex := m.getTaskIndex(fact.Task)
		lits[index] = m.encodeStatus(taskIndex, factDefinitions[fact.Kind].matchStatus)
		if fact.Kind == kindFails {
			lits[index] = m.circuit.Or(lits[index], m.encodeStatus(taskIndex, factDefinitions[kindCanceled].matchStatus))
		}
	}
	return m.circuit.And(lits...)
}

// findRequiredFacts returns the most specific fact about each ancestor that is true
// whenever the task runs. The task runs in sampleRun, so only its facts are candidates.
// isComplete is false if a candidate is undecided.
func (m *model) findRequiredFacts(taskIndex int, sampleRun *dag.Run) (required []Fact, isComplete bool) {
	kindsBySpecificity := []string{kindTrue, kindFalse, kindSucceeds, kindFails, kindCanceled, kindSkipped}
	var candidates []Fact
	var negations []sat.Lit
	for _, ancestorIndex := range slices.Sorted(m.graph.Ancestors([]int{taskIndex}, nil)) {
		for _, kind := range kindsBySpecificity {
			fact := Fact{Task: m.tasks[ancestorIndex].key, Kind: kind}
			if fact.In(sampleRun) {
				candidates = append(candidates, fact)
				negations = append(negations, m.encodeStatus(ancestorIndex, factDefinitions[kind].matchStatus).Not())
			}
		}
	}
	verdicts := m.decideGoals(m.taskLits[taskIndex].starts, negations)
	for index, fact := range candidates {
		hasMoreSpecificFact := len(required) > 0 && required[len(required)-1].Task == fact.Task
		if verdicts[index] == Never && !hasMoreSpecificFact {
			required = append(required, fact)
		}
	}
	return required, !slices.Contains(verdicts, Undecided)
}
