package sat

import "slices"

// An assignment is the value of every variable under one choice of inputs: the
// current solution. A search assigns only some variables, and the others keep their
// value from here. It ends as soon as every gate is consistent with its operands.
type assignment struct {
	solution []bool // by variable
	// controllingIndices has, for each gate, the index of the operand that last
	// made it false.
	controllingIndices []int32
}

func (a *assignment) growAssignment(operands []Lit) {
	a.solution = append(a.solution, len(operands) > 0 && a.areAllTrue(operands))
	a.controllingIndices = append(a.controllingIndices, 0)
}

// IsTrue reports whether lit is true in the current solution.
func (a *assignment) IsTrue(lit Lit) bool { return a.solution[lit.getVariable()] != lit.isNegated() }

func (a *assignment) areAllTrue(lits []Lit) bool {
	return !slices.ContainsFunc(lits, func(lit Lit) bool { return !a.IsTrue(lit) })
}

// GetTrueInputs returns the inputs that are true in the current solution.
func (c *Circuit) GetTrueInputs() []Lit {
	c.StepCount += int64(len(c.inputs))
	var trueInputs []Lit
	for _, input := range c.inputs {
		if c.IsTrue(input) {
			trueInputs = append(trueInputs, input)
		}
	}
	return trueInputs
}

// SetSolution replaces the current solution, from which the next search starts,
// with the one in which exactly trueInputs are true. It must satisfy every goal
// that [Circuit.RequireGoal] has accepted.
func (c *Circuit) SetSolution(trueInputs []Lit) {
	c.StepCount += int64(len(c.solution))
	for variable, bits := range c.SimulateInputs(trueInputs) {
		c.solution[variable] = bits != 0
	}
}

// commitTrail copies the values that the search has assigned to the current
// solution, and returns the literals that became true.
func (c *Circuit) commitTrail() (changed []Lit) {
	for _, lit := range c.trail[c.levels[0].trailLength:] {
		if !c.IsTrue(lit) {
			c.solution[lit.getVariable()] = !lit.isNegated()
			changed = append(changed, lit)
		}
	}
	return changed
}
