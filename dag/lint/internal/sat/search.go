package sat

// A Result is the result of a search. If neither IsSatisfiable nor IsUnsatisfiable
// is set, the search reached its limit on conflicts or steps.
type Result struct {
	IsSatisfiable, IsUnsatisfiable bool
	// Changed has the literals that are true in the new solution and were false in
	// the previous one.
	Changed []Lit
	// Core is a subset of the goals that is unsatisfiable by itself.
	Core []Lit
	// ConflictCount is the number of conflicts that counted against the limit.
	ConflictCount int
}

// Solve searches for inputs that make all goals true, and stops after
// maxConflictCount conflicts or at MaxStepCount. Variables that it does not need to
// change keep their value in the current solution.
func (c *Circuit) Solve(maxConflictCount int, goals ...Lit) Result {
	return c.SolveWithSoftGoals(maxConflictCount, nil, goals...)
}

// RequireGoal is [Circuit.Solve], and if goal is satisfiable, makes it a constraint
// of all later searches. That is cheaper than passing it to each of them.
func (c *Circuit) RequireGoal(maxConflictCount int, goal Lit) Result {
	result := c.Solve(maxConflictCount, goal)
	if result.IsSatisfiable {
		c.AddImpliedClause(goal)
	}
	return result
}

// SolveWithSoftGoals is [Circuit.Solve], and also makes true those of softGoals that
// cause no conflict, unless the current solution already satisfies goals. The soft
// goals reuse the propagation done for goals, which in a chain is most of the work.
func (c *Circuit) SolveWithSoftGoals(maxConflictCount int, softGoals []Lit, goals ...Lit) Result {
	initialStepCount := c.StepCount
	c.StepCount += int64(len(goals))
	if c.areAllTrue(goals) {
		return Result{IsSatisfiable: true}
	}
	defer c.resetSearch()

	const restartInterval = 100 // in conflicts; it grows with each restart
	nextRestart := restartInterval
	var result Result
	for {
		conflict := c.propagateUnits()
		switch {
		case conflict != noClause && c.getLevel() == goalLevel:
			result.IsUnsatisfiable = true
			result.Core = c.refuteGoals(conflict)
			return result
		case conflict != noClause && result.ConflictCount >= maxConflictCount:
			return result
		case conflict != noClause:
			result.ConflictCount++
			c.learnClause(conflict)
		case result.ConflictCount >= nextRestart:
			nextRestart += restartInterval + nextRestart/8
			c.backtrackTo(rootLevel)
			c.reduceLearnedClauses()
		case c.getLevel() == rootLevel:
			result.Core = c.assumeGoals(goals)
			result.IsUnsatisfiable = result.Core != nil
			if result.IsUnsatisfiable || c.IsExhausted() {
				return result
			}
		case c.IsExhausted():
			return result
		default:
			decision := c.decideLiteral()
			if decision == noDecision {
				c.satisfySoftGoals(softGoals, c.StepCount-initialStepCount)
				result.IsSatisfiable = true
				result.Changed = c.commitTrail()
				return result
			}
			c.pushLevel()
			c.assignLiteral(decision, noClause)
		}
	}
}

// assumeGoals assigns goals at goalLevel. If one is already false, it returns an
// unsatisfiable core.
func (c *Circuit) assumeGoals(goals []Lit) (core []Lit) {
	// The literals of rootLevel are true in every solution, so they make no gate dirty.
	c.dirtyGates.scannedCount = len(c.trail)
	c.pushLevel()
	for _, goal := range goals {
		switch c.values[goal] {
		case assignedFalse:
			return append(c.computeUnsatCore([]Lit{goal}), goal)
		case unassigned:
			c.assignLiteral(goal, noClause)
		}
	}
	return nil
}

// refuteGoals returns the unsatisfiable core of a conflict at goalLevel.
func (c *Circuit) refuteGoals(conflict clauseRef) []Lit {
	core := c.computeUnsatCore(c.getClause(conflict))
	if len(core) == 1 {
		// The learned clause is then a unit, which may refute many other goals too.
		c.learnClause(conflict)
		c.propagateUnits()
	}
	return core
}

// satisfySoftGoals extends the solution on the trail by one soft goal after another,
// until those that ended in a conflict have used stepBudget steps.
func (c *Circuit) satisfySoftGoals(softGoals []Lit, stepBudget int64) {
	for _, softGoal := range softGoals {
		c.StepCount++
		if stepBudget <= 0 || c.IsExhausted() {
			return
		}
		initialLevel := c.getLevel()
		initialStepCount := c.StepCount
		for decision := softGoal; decision != noDecision && c.values[decision] == unassigned; decision = c.justifyNextGate() {
			c.pushLevel()
			c.assignLiteral(decision, noClause)
			if c.propagateUnits() != noClause {
				c.backtrackTo(initialLevel)
				stepBudget -= c.StepCount - initialStepCount
				break
			}
		}
	}
}

// noDecision is returned in place of a decision literal when none is needed.
const noDecision = False

// decideLiteral returns the next decision, or noDecision if the trail is a solution.
// The variables of recent conflicts come first, with their value in the current
// solution (phase saving).
func (c *Circuit) decideLiteral() Lit {
	for ; c.candidateCount > 0; c.candidateCount-- {
		lit := newLit(c.conflictVariables[c.candidateCount-1])
		if c.values[lit] != unassigned {
			continue
		}
		if c.IsTrue(lit) {
			return lit
		}
		return lit.Not()
	}
	return c.justifyNextGate()
}

// justifyNextGate returns a decision for the first gate that is inconsistent with its
// operands, or noDecision. It checks gates in topological order, so that it never
// reads an operand that is itself still inconsistent.
func (c *Circuit) justifyNextGate() Lit {
	queue := &c.dirtyGates
	for ; queue.scannedCount < len(c.trail); queue.scannedCount++ {
		lit := c.trail[queue.scannedCount]
		if c.IsTrue(lit) {
			continue
		}
		queue.pushGate(lit.getVariable())
		for index := c.firstFanout[lit]; index != noFanout; index = c.fanouts[index].nextIndex {
			queue.pushGate(c.fanouts[index].gate)
		}
	}
	for len(queue.heap) > 0 {
		if decision := c.justifyGate(queue.heap[0]); decision != noDecision {
			return decision
		}
		queue.popGate()
	}
	return noDecision
}

// isTentativelyTrue returns the value that the search has assigned to lit, or if
// there is none, its value in the current solution.
func (c *Circuit) isTentativelyTrue(lit Lit) bool {
	return c.values[lit] == assignedTrue || (c.values[lit] == unassigned && c.IsTrue(lit))
}

// justifyGate returns a decision if the gate is false although all its operands are
// true, and otherwise noDecision. Unit propagation leaves no other inconsistency.
func (c *Circuit) justifyGate(variable int32) Lit {
	gate := newLit(variable)
	operands := c.getOperands(variable)
	c.StepCount += watchStepCount
	if len(operands) == 0 || c.isTentativelyTrue(gate) {
		return noDecision
	}
	// Resuming at the last controlling operand keeps a wide gate from taking quadratic time.
	index := &c.controllingIndices[variable]
	for range operands {
		c.StepCount++
		if !c.isTentativelyTrue(operands[*index]) {
			return noDecision
		}
		*index++
		if int(*index) == len(operands) {
			*index = 0
		}
	}
	if c.values[gate] == unassigned {
		return gate
	}
	// Making the deepest operand false changes the fewest variables.
	decision := noDecision
	for _, operand := range operands {
		if c.values[operand] == unassigned && c.GetDepth(operand) > c.GetDepth(decision) {
			decision = operand.Not()
		}
	}
	return decision
}
