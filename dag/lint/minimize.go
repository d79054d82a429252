package lint

import (
	"slices"

	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

// findMinimalRun searches for a run in which goal is true, and returns a minimal set of
// its true inputs if the verdict is Possible.
func (m *model) findMinimalRun(goal sat.Lit) ([]sat.Lit, Verdict) {
	m.restoreBaseline()
	if result := m.solveGoals(goal); !result.IsSatisfiable {
		return nil, getVerdict(result)
	}
	goal = m.circuit.And(goal, m.constraint)
	inputs := m.minimizeSolution(goal)
	// One failure often demonstrates many findings, which are easier to read if they all
	// use it. So prefer the previous run, unless it is larger.
	canReuseLastRun := m.foundRunCount > 0 && len(m.lastFoundInputs) <= len(inputs)
	if canReuseLastRun && m.circuit.SimulateInputs(m.lastFoundInputs).IsTrue(goal) {
		inputs = m.circuit.MinimizeInputs(m.lastFoundInputs, goal)
	}
	m.foundRunCount++
	m.lastFoundInputs = m.reduceFailures(inputs, goal)
	return m.lastFoundInputs, Possible
}

// reduceFailures makes a short search for a run that satisfies goal with no failure or
// with one, if inputs has more failures and cancellations than that. Otherwise it returns
// inputs. In a large job with many findings, it searches only for the first of them.
func (m *model) reduceFailures(inputs []sat.Lit, goal sat.Lit) []sat.Lit {
	const (
		maxConflictCount  = 20
		maxTotalTaskCount = 50_000 // summed over all found runs
	)
	if m.foundRunCount*len(m.tasks) > maxTotalTaskCount {
		return inputs
	}
	failureInputCount := 0
	for _, input := range inputs {
		if !m.isInversionInput[input] {
			failureInputCount++
		}
	}
	for maxFailureCount := range min(failureInputCount, 2) {
		m.restoreBaseline()
		bound := m.encodeFailureBound(maxFailureCount)
		if m.circuit.Solve(maxConflictCount, bound, goal).IsSatisfiable {
			m.hasLeftBaseline = true
			return m.minimizeSolution(goal)
		}
	}
	return inputs
}

// encodeFailureBound returns a cardinality constraint: a literal that is true if at most
// maxFailureCount tasks fail and none is canceled. maxFailureCount must be 0 or 1.
func (m *model) encodeFailureBound(maxFailureCount int) sat.Lit {
	if m.failureBounds == nil {
		exceedsZero, exceedsOne := m.encodeFailureCount(m.taskLits)
		m.failureBounds = []sat.Lit{exceedsZero.Not(), exceedsOne.Not()}
	}
	return m.failureBounds[maxFailureCount]
}

// encodeFailureCount counts the failures of tasks in a balanced tree, which keeps learned
// clauses short. A cancellation counts as more than one failure.
func (m *model) encodeFailureCount(tasks []taskLiterals) (exceedsZero, exceedsOne sat.Lit) {
	if len(tasks) == 1 {
		return tasks[0].fails, tasks[0].failsByCancel
	}
	leftExceedsZero, leftExceedsOne := m.encodeFailureCount(tasks[:len(tasks)/2])
	rightExceedsZero, rightExceedsOne := m.encodeFailureCount(tasks[len(tasks)/2:])
	exceedsZero = m.circuit.Or(leftExceedsZero, rightExceedsZero)
	exceedsOne = m.circuit.Or(leftExceedsOne, rightExceedsOne, m.circuit.And(leftExceedsZero, rightExceedsZero))
	return exceedsZero, exceedsOne
}

// minimizeUnsatCore deletes goals from an unsatisfiable core until each remaining one is
// necessary. It returns a large core unchanged, since a message lists only a few goals.
func (m *model) minimizeUnsatCore(core []sat.Lit) []sat.Lit {
	const maxCoreSize = 16
	if len(core) > maxCoreSize {
		return core
	}
	for index := 0; index < len(core) && len(core) > 1; {
		others := slices.Concat(core[:index], core[index+1:])
		if m.solveGoals(others...).IsUnsatisfiable {
			core = others
		} else {
			index++
		}
	}
	return core
}
