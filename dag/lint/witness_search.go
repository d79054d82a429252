package lint

import (
	"errors"
	"fmt"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

// A property is a predicate on runs in two forms: a literal of the model, and a check of
// a replay's record. A witness must satisfy both.
type property struct {
	goal          sat.Lit
	isSatisfiedBy func(*dag.Run) bool
}

// A searchResult is the result of a search for a witness.
type searchResult struct {
	verdict Verdict
	// witness and its replayed run are set if verdict is Possible.
	witness *Witness
	run     *dag.Run
	// reason is set if verdict is Undecided.
	reason error
	// blockingClause excludes the statuses that a replay failed to reproduce. It is
	// sat.False if there are none.
	blockingClause sat.Lit
}

var errBudgetExhausted = errors.New("the search ran out of budget")

// newUnsatisfiedResult returns the result of a search that found no run. verdict is Never
// or Undecided.
func newUnsatisfiedResult(verdict Verdict) searchResult {
	if verdict == Never {
		return searchResult{verdict: Never}
	}
	return searchResult{verdict: Undecided, reason: errBudgetExhausted}
}

// findWitness decides whether any run satisfies target. If a replay diverges from the
// model, it blocks that run and searches again. Otherwise the verdict would depend on
// which run was found first, and so on the earlier searches.
func (m *model) findWitness(target property) searchResult {
	const maxRetryCount = 16
	inputs, verdict := m.findMinimalRun(target.goal)
	if verdict != Possible {
		return newUnsatisfiedResult(verdict)
	}
	result := m.confirmByReplay(inputs, target)
	for range maxRetryCount {
		if result.blockingClause == sat.False {
			break
		}
		target.goal = m.circuit.And(target.goal, result.blockingClause)
		inputs, verdict = m.findMinimalRun(target.goal)
		if verdict != Possible {
			// Only runs that cannot be replayed remain, which does not prove Never.
			break
		}
		result = m.confirmByReplay(inputs, target)
	}
	return result
}

// confirmByReplay builds a witness from inputs, which satisfy target.goal, and checks with
// the engine that it satisfies target.
func (m *model) confirmByReplay(inputs []sat.Lit, target property) searchResult {
	isRelevantCondition := m.findRelevantConditions(inputs, m.circuit.And(target.goal, m.constraint))
	if m.circuit.IsExhausted() {
		return newUnsatisfiedResult(Undecided)
	}
	vectors := m.circuit.SimulateInputs(inputs)
	var run *dag.Run
	// An If/else that is not scripted compares its operands, and may get another outcome
	// than in the dry run. So the second replay scripts all of them.
	for _, scriptsAllConditions := range []bool{false, true} {
		witness := m.buildWitness(vectors, isRelevantCondition, scriptsAllConditions)
		m.circuit.StepCount += replayStepsPerElement*m.elementCount + replayStepsPerScript*int64(len(witness.Script))
		var err error
		run, err = witness.Replay(m.graph)
		if err != nil {
			return searchResult{verdict: Undecided, reason: fmt.Errorf("a replay was rejected: %q", err.Error())}
		}
		if hasAllFacts(run, witness.When) && target.isSatisfiedBy(run) {
			return searchResult{verdict: Possible, witness: witness, run: run}
		}
	}
	if m.circuit.IsExhausted() {
		// target.isSatisfiedBy may have stopped early at the step limit.
		return newUnsatisfiedResult(Undecided)
	}
	return m.analyzeDivergence(vectors, run)
}

// analyzeDivergence finds the most upstream tasks that succeeded in only one of run and
// pattern 0 of vectors. The result blocks all of them, and its reason explains the first.
func (m *model) analyzeDivergence(vectors sat.BitVectors, run *dag.Run) searchResult {
	var reason error
	var blockingLits []sat.Lit
	hasDiverged := make([]bool, len(m.tasks)) // the task itself, or an ancestor
	for taskIndex := range m.graph.Order() {
		for parentIndex := range m.graph.Parents(taskIndex) {
			hasDiverged[taskIndex] = hasDiverged[taskIndex] || hasDiverged[parentIndex]
		}
		expectedStatus := m.decodeStatus(vectors, taskIndex)
		actual := run.At(taskIndex)
		if hasDiverged[taskIndex] || expectedStatus.IsSuccess() == (actual.State() == dag.Success) {
			continue
		}
		hasDiverged[taskIndex] = true
		blockingLits = append(blockingLits, m.taskLits[taskIndex].statuses[expectedStatus].Not())
		if reason == nil {
			reason = fmt.Errorf("with stub data, a replay diverged from the model: %q", actual.Explain().Text)
		}
	}
	if reason == nil {
		return searchResult{verdict: Undecided, reason: errors.New("a replay diverged from the model")}
	}
	return searchResult{verdict: Undecided, reason: reason, blockingClause: m.circuit.And(blockingLits...)}
}
