package sat_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/lint/internal/sat"
)

const (
	inputCount      = 12
	noConflictLimit = 1 << 20
)

// A truthTable has one bit for each assignment of the inputs.
type truthTable [1 << inputCount / 64]uint64

// A referenceCircuit is a circuit together with the truth table of each literal.
type referenceCircuit struct {
	*sat.Circuit
	inputs []sat.Lit
	tables map[sat.Lit]truthTable
}

func newReferenceCircuit() *referenceCircuit {
	c := &referenceCircuit{Circuit: sat.New(0, 0), tables: map[sat.Lit]truthTable{}}
	for inputIndex := range inputCount {
		var table truthTable
		for row := range 1 << inputCount {
			table[row/64] |= uint64(row>>inputIndex&1) << (row % 64)
		}
		input := c.AddInput()
		c.setTable(input, table)
		c.inputs = append(c.inputs, input)
	}
	return c
}

// setTable records the truth tables of lit and of its negation.
func (c *referenceCircuit) setTable(lit sat.Lit, table truthTable) {
	c.tables[lit] = table
	for index := range table {
		table[index] = ^table[index]
	}
	c.tables[lit.Not()] = table
}

// addConjunction adds an AND gate and its truth table.
func (c *referenceCircuit) addConjunction(operands []sat.Lit) sat.Lit {
	gate := c.And(operands...)
	c.setTable(gate, c.intersectTables(operands))
	return gate
}

// intersectTables returns the truth table of the conjunction of lits.
func (c *referenceCircuit) intersectTables(lits []sat.Lit) (table truthTable) {
	for index := range table {
		table[index] = ^uint64(0)
	}
	for _, lit := range lits {
		for index, bits := range c.tables[lit] {
			table[index] &= bits
		}
	}
	return table
}

// lookupRow returns the value in table when exactly trueInputs are true.
func (c *referenceCircuit) lookupRow(table truthTable, trueInputs []sat.Lit) bool {
	row := 0
	for _, input := range trueInputs {
		row |= 1 << slices.Index(c.inputs, input)
	}
	return table[row/64]>>(row%64)&1 != 0
}

// checkSolution checks the current solution, its simulation and its minimization.
// It must satisfy goal, whose truth table is expected.
func (c *referenceCircuit) checkSolution(t *testing.T, seed uint64, lits []sat.Lit, goal sat.Lit, expected truthTable) {
	t.Helper()
	trueInputs := c.GetTrueInputs()
	require.True(t, c.lookupRow(expected, trueInputs))
	vectors := c.SimulateInputs(trueInputs)
	for _, lit := range lits {
		expectedValue := c.lookupRow(c.tables[lit], trueInputs)
		simulatedValue := vectors.GetBits(lit) != 0
		if c.IsTrue(lit) != expectedValue || simulatedValue != expectedValue {
			require.Failf(t, "a literal has the wrong value", "seed %d, literal %d", seed, lit)
		}
	}
	minimal := c.MinimizeInputs(trueInputs, goal)
	require.True(t, c.lookupRow(expected, minimal))
	for index := range minimal {
		require.False(t, c.lookupRow(expected, slices.Delete(slices.Clone(minimal), index, index+1)))
	}
}

// pickLiterals returns count random elements of candidates, each negated at random.
func pickLiterals(random *rand.Rand, candidates []sat.Lit, count int) (lits []sat.Lit) {
	for range count {
		lit := candidates[random.IntN(len(candidates))]
		if random.IntN(2) == 1 {
			lit = lit.Not()
		}
		lits = append(lits, lit)
	}
	return lits
}

// Many searches share each circuit, so that a wrong learned clause breaks a later one.
func TestSolve_AgreesWithTruthTables(t *testing.T) {
	var satisfiableCount, unsatisfiableCount, conflictCount int
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := newReferenceCircuit()
		lits := slices.Clone(c.inputs)
		var clauses []sat.Lit
		for range 120 {
			gate := c.addConjunction(append(pickLiterals(random, c.inputs, 2), pickLiterals(random, lits, 1)...))
			lits = append(lits, gate)
			clauses = append(clauses, gate.Not())

			goals := pickLiterals(random, lits, 1)
			for range random.IntN(100) {
				goals = append(goals, clauses[random.IntN(len(clauses))])
			}
			expected := c.intersectTables(goals)
			goal := c.addConjunction(goals)
			if c.IsRefuted(goal) {
				require.Zero(t, expected)
			}
			if random.IntN(4) == 0 {
				c.SetSolution(slices.DeleteFunc(slices.Clone(c.inputs), func(sat.Lit) bool { return random.IntN(2) == 0 }))
			}
			result := c.SolveWithSoftGoals(noConflictLimit, pickLiterals(random, lits, random.IntN(8)), goals...)
			conflictCount += result.ConflictCount
			require.Equal(t, expected != truthTable{}, result.IsSatisfiable)
			require.Equal(t, expected == truthTable{}, result.IsUnsatisfiable)
			if result.IsUnsatisfiable {
				unsatisfiableCount++
				require.Subset(t, goals, result.Core)
				require.Zero(t, c.intersectTables(result.Core))
				continue
			}
			satisfiableCount++
			c.checkSolution(t, seed, lits, goal, expected)
		}
	}
	require.Greater(t, min(satisfiableCount, unsatisfiableCount, conflictCount), 500,
		"%d satisfiable, %d unsatisfiable, %d conflicts", satisfiableCount, unsatisfiableCount, conflictCount)
}

// addPigeonholeGoals returns the goals of the pigeonhole problem: each pigeon is in
// a hole, and no hole has two pigeons.
func addPigeonholeGoals(c *sat.Circuit, pigeonCount, holeCount int) (goals []sat.Lit) {
	isOccupied := make([]sat.Lit, holeCount)
	for range pigeonCount {
		isInHole := make([]sat.Lit, holeCount)
		for hole := range isInHole {
			isInHole[hole] = c.AddInput()
			goals = append(goals, c.And(isInHole[hole], isOccupied[hole]).Not())
			isOccupied[hole] = c.Or(isInHole[hole], isOccupied[hole])
		}
		goals = append(goals, c.Or(isInHole...))
	}
	return goals
}

func TestSolve_StopsAtConflictLimit(t *testing.T) {
	c := sat.New(0, 0)
	goals := addPigeonholeGoals(c, 8, 7)
	require.Equal(t, sat.Result{ConflictCount: 10}, c.Solve(10, goals...))
	result := c.Solve(noConflictLimit, goals...)
	require.True(t, result.IsUnsatisfiable)
	require.Greater(t, result.ConflictCount, 2000, "the problem must be hard enough for learned clauses to be deleted")
	require.True(t, c.Solve(noConflictLimit, goals[:len(goals)-1]...).IsSatisfiable)
}

func TestRequireGoal_ConstrainsLaterSearches(t *testing.T) {
	c := sat.New(0, 0)
	a := c.AddInput()
	b := c.AddInput()
	require.True(t, c.RequireGoal(10, c.And(c.Or(a, b), a.Not(), b.Not())).IsUnsatisfiable)
	require.True(t, c.RequireGoal(10, c.Or(a, b)).IsSatisfiable)
	require.True(t, c.Solve(10, b.Not()).IsSatisfiable)
	require.Equal(t, []sat.Lit{a}, c.GetTrueInputs())
	require.True(t, c.Solve(10, a.Not(), b.Not()).IsUnsatisfiable)
}

func TestSolveWithSoftGoals_SatisfiesThoseWithoutConflict(t *testing.T) {
	c := sat.New(0, 0)
	a := c.AddInput()
	b := c.AddInput()
	d := c.AddInput()
	require.True(t, c.SolveWithSoftGoals(10, []sat.Lit{b, a.Not(), c.And(d, b.Not())}, a).IsSatisfiable)
	require.Equal(t, []sat.Lit{a, b}, c.GetTrueInputs())
}

func TestMinimizeInputs_MoreInputsThanPatterns(t *testing.T) {
	c := sat.New(0, 0)
	inputs := make([]sat.Lit, 300)
	for index := range inputs {
		inputs[index] = c.AddInput()
	}
	goal := c.And(c.And(inputs[:70]...), c.Or(inputs[70:]...))
	require.Len(t, c.MinimizeInputs(inputs, goal), 71)
	require.True(t, c.Solve(0, goal).IsSatisfiable)
	require.Len(t, c.GetTrueInputs(), 71)
}

func Example() {
	c := sat.New(0, 0)
	a := c.AddInput()
	b := c.AddInput()
	fmt.Println(c.Solve(10, c.Or(a, b), a.Not()).IsSatisfiable, c.Solve(10, c.And(a, b), a.Not()).IsUnsatisfiable)
	// Output: true true
}
