package lint

import (
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

// findWitnesses decides each of properties, and calls onResult once with each index, in
// any order. A replay simulates the entire job, so after unsharedStepLimit steps the
// remaining properties share witnesses.
func (m *model) findWitnesses(properties []property, onResult func(index int, result searchResult)) {
	var pending []int
	stepLimit := m.circuit.StepCount + m.unsharedStepLimit
	for index, target := range properties {
		if m.circuit.StepCount < stepLimit {
			onResult(index, m.findWitness(target))
		} else {
			pending = append(pending, index)
		}
	}
	search := sharedSearch{
		model:            m,
		properties:       properties,
		onResult:         onResult,
		isReported:       make([]bool, len(properties)),
		witnessStepCount: replayStepsPerElement * m.elementCount,
	}
	search.decideProperties(pending)
}

// A sharedSearch finds witnesses that each satisfy many properties. Its methods identify
// a property by its index in properties.
type sharedSearch struct {
	*model
	properties []property
	onResult   func(index int, result searchResult)
	isReported []bool
	// witnessStepCount is the cost of the last witness, or an estimate before the first.
	witnessStepCount int64
}

// decideProperties reports a result for each of pending.
func (s *sharedSearch) decideProperties(pending []int) {
	getDepth := func(index int) int { return s.circuit.GetDepth(s.properties[index].goal) }
	for len(pending) > 0 {
		pending = orderForSearch(pending, getDepth)
		for remaining := pending; len(remaining) > 0; {
			remaining = s.solveBatch(remaining)
			s.reportSatisfied(pending)
		}
		pending = slices.DeleteFunc(pending, func(index int) bool { return s.isReported[index] })
	}
}

func (s *sharedSearch) reportResult(index int, result searchResult) {
	s.isReported[index] = true
	s.onResult(index, result)
}

// solveBatch changes the current solution to satisfy one property of pending after
// another, and returns those that it has not attempted. A search may falsify what an
// earlier one satisfied, so the batch ends when it has cost as much as a witness.
func (s *sharedSearch) solveBatch(pending []int) (remaining []int) {
	var batch []int
	var goals []sat.Lit
	for remaining = pending; len(remaining) > 0 && len(batch) < maxBatchSize; remaining = remaining[1:] {
		if index := remaining[0]; !s.isReported[index] {
			batch = append(batch, index)
			goals = append(goals, s.properties[index].goal)
		}
	}
	stepLimit := s.circuit.StepCount + s.witnessStepCount
	for batchIndex, index := range batch {
		result := s.solveWithSoftGoals(goals[batchIndex+1:], goals[batchIndex])
		if !result.IsSatisfiable {
			s.reportResult(index, newUnsatisfiedResult(getVerdict(result)))
		} else if s.circuit.StepCount >= stepLimit {
			return append(batch[batchIndex+1:], remaining...)
		}
	}
	return remaining
}

// reportSatisfied reports a result for at least one of the properties of pending that the
// current solution satisfies, if there is any.
func (s *sharedSearch) reportSatisfied(pending []int) {
	const maxSharingCount = 2 * maxBatchSize
	circuit := s.circuit
	initialStepCount := circuit.StepCount
	circuit.StepCount += int64(len(pending))
	var satisfied []int
	for _, index := range pending {
		if !s.isReported[index] && circuit.IsTrue(s.properties[index].goal) {
			satisfied = append(satisfied, index)
		}
	}
	if satisfied == nil {
		return
	}
	inputs := circuit.GetTrueInputs()
	// The output repeats a witness for each finding, so few findings may share a long one.
	if min(len(satisfied), len(inputs)) > maxSharingCount {
		satisfied = satisfied[:maxSharingCount]
	}
	combined := s.combineProperties(satisfied)
	inputs = circuit.MinimizeInputs(inputs, combined.goal)
	result := s.confirmByReplay(inputs, combined)
	if result.verdict == Possible {
		circuit.SetSolution(inputs)
	} else if !circuit.IsExhausted() {
		// The replay diverged, possibly because of another property. Decide the first alone.
		satisfied = satisfied[:1]
		result = s.findWitness(s.properties[satisfied[0]])
	}
	for _, index := range satisfied {
		s.reportResult(index, result)
	}
	s.witnessStepCount = circuit.StepCount - initialStepCount
}

// combineProperties returns the conjunction of the model's constraint and the properties
// at indices. Its isSatisfiedBy returns false once the step limit is reached.
func (s *sharedSearch) combineProperties(indices []int) property {
	goals := []sat.Lit{s.constraint}
	for _, index := range indices {
		goals = append(goals, s.properties[index].goal)
	}
	isSatisfiedBy := func(run *dag.Run) bool {
		for _, index := range indices {
			if s.circuit.IsExhausted() || !s.properties[index].isSatisfiedBy(run) {
				return false
			}
		}
		return true
	}
	return property{goal: s.circuit.And(goals...), isSatisfiedBy: isSatisfiedBy}
}
