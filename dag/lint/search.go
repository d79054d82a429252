package lint

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

// A Verdict is the result of a query about whether something can happen.
type Verdict string

// The verdicts.
const (
	Possible  Verdict = "possible"  // a replay has confirmed it
	Never     Verdict = "never"     // it has been proved impossible
	Undecided Verdict = "undecided" // neither confirmed nor refuted
)

func getVerdict(result sat.Result) Verdict {
	switch {
	case result.IsSatisfiable:
		return Possible
	case result.IsUnsatisfiable:
		return Never
	default:
		return Undecided
	}
}

// solveGoals searches for a run in which all goals are true, and charges the conflicts
// to the budget.
func (m *model) solveGoals(goals ...sat.Lit) sat.Result { return m.solveWithSoftGoals(nil, goals...) }

func (m *model) solveWithSoftGoals(softGoals []sat.Lit, goals ...sat.Lit) sat.Result {
	result := m.circuit.SolveWithSoftGoals(m.getConflictLimit(), softGoals, goals...)
	m.remainingConflictCount -= result.ConflictCount
	if result.Changed != nil {
		m.hasLeftBaseline = true
	}
	return result
}

// addConstraint restricts the model to the runs in which goal is true, if it finds such
// a run. A constraint cannot be removed, so queries about all runs must come first.
func (m *model) addConstraint(goal sat.Lit) Verdict {
	m.restoreBaseline()
	result := m.circuit.RequireGoal(m.getConflictLimit(), goal)
	m.remainingConflictCount -= result.ConflictCount
	if result.IsSatisfiable {
		m.constraint = m.circuit.And(m.constraint, goal)
		m.baselineInputs = m.minimizeSolution(m.constraint)
		m.hasLeftBaseline = result.Changed != nil
	}
	return getVerdict(result)
}

// restoreBaseline makes the next search start from baselineInputs, so that its solution
// has few true inputs.
func (m *model) restoreBaseline() {
	if m.hasLeftBaseline {
		m.circuit.SetSolution(m.baselineInputs)
		m.hasLeftBaseline = false
	}
}

// minimizeSolution returns a minimal subset of the current solution's true inputs that
// still satisfies goal.
func (m *model) minimizeSolution(goal sat.Lit) []sat.Lit {
	return m.circuit.MinimizeInputs(m.circuit.GetTrueInputs(), goal)
}

// decideGoals adds constraint to the model, and returns for each of goals whether it can
// then be true. It builds no witnesses. One run usually satisfies many goals, so random
// simulation precedes the searches.
func (m *model) decideGoals(constraint sat.Lit, goals []sat.Lit) []Verdict {
	if verdict := m.addConstraint(constraint); verdict != Possible {
		return slices.Repeat([]Verdict{verdict}, len(goals))
	}
	pending := slices.DeleteFunc(slices.Clone(goals), func(goal sat.Lit) bool {
		return m.circuit.IsTrue(goal) || m.circuit.IsRefuted(goal)
	})
	slices.Sort(pending)
	pending = m.filterByRandomSimulation(slices.Compact(pending))
	isUnsatisfied := m.solveEachGoal(pending)

	verdicts := make([]Verdict, len(goals))
	for index, goal := range goals {
		switch {
		case m.circuit.IsRefuted(goal):
			verdicts[index] = Never
		case isUnsatisfied[goal]:
			verdicts[index] = Undecided
		default:
			verdicts[index] = Possible
		}
	}
	return verdicts
}

// filterByRandomSimulation deletes from goals those that a random run satisfies. It stops
// after a round that satisfies too few goals to justify simulating the entire circuit.
func (m *model) filterByRandomSimulation(goals []sat.Lit) []sat.Lit {
	const tasksPerSatisfiedGoal = 256
	random := rand.New(rand.NewPCG(1, 1))
	for len(goals) > 0 && !m.circuit.IsExhausted() {
		vectors := m.simulateRandomRuns(random)
		validPatterns := vectors.GetBits(m.constraint)
		previousCount := len(goals)
		goals = slices.DeleteFunc(goals, func(goal sat.Lit) bool { return vectors.GetBits(goal)&validPatterns != 0 })
		if previousCount-len(goals) <= len(m.tasks)/tasksPerSatisfiedGoal {
			break
		}
	}
	return goals
}

// simulateRandomRuns simulates [sat.PatternCount] runs, in groups of eight. A task fails
// with probability 1/2 in the first group, and half as often in each of the next five.
// No task fails in the last two groups.
func (m *model) simulateRandomRuns(random *rand.Rand) sat.BitVectors {
	const (
		groupSize         = 8
		failingGroupCount = 6
	)
	return m.circuit.Simulate(func(vectors sat.BitVectors) {
		for taskIndex := range m.taskLits {
			failureBits := random.Uint64() >> (sat.PatternCount - failingGroupCount*groupSize)
			for group := 1; group < failingGroupCount; group++ {
				earlierGroups := uint64(1)<<(group*groupSize) - 1
				failureBits &= random.Uint64() | earlierGroups
			}
			vectors.SetInput(m.taskLits[taskIndex].fails, failureBits)
			vectors.SetInput(m.taskLits[taskIndex].invertsOutcome, random.Uint64())
		}
	})
}

// solveEachGoal searches for each of goals that no earlier search has satisfied, and
// returns the set of those that remain unsatisfied. It records each refutation in the circuit.
func (m *model) solveEachGoal(goals []sat.Lit) (isUnsatisfied map[sat.Lit]bool) {
	isUnsatisfied = make(map[sat.Lit]bool, len(goals))
	for _, goal := range goals {
		isUnsatisfied[goal] = true
	}
	goals = orderForSearch(goals, m.circuit.GetDepth)
	for index, goal := range goals {
		if !isUnsatisfied[goal] {
			continue
		}
		softGoals := goals[index+1 : min(index+maxBatchSize, len(goals))]
		result := m.solveWithSoftGoals(softGoals, goal)
		if result.IsUnsatisfiable {
			m.circuit.AddImpliedClause(goal.Not())
		}
		for _, lit := range result.Changed {
			delete(isUnsatisfied, lit)
		}
	}
	return isUnsatisfied
}

// orderForSearch returns items from upstream to downstream, so that each search can
// extend the previous solution. In a chain, that order could take one search for each
// task, although one search further downstream satisfies them all. So an evenly spaced
// sample comes first. It sorts items in place.
func orderForSearch[T any](items []T, getDepth func(T) int) []T {
	const maxSampleCount = 16
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(getDepth(a), getDepth(b)) })
	stride := len(items)/maxSampleCount + 1
	var samples, others []T
	for index, item := range items {
		if (len(items)-1-index)%stride == 0 {
			samples = append(samples, item)
		} else {
			others = append(others, item)
		}
	}
	return append(samples, others...)
}
