package sat

import (
	"cmp"
	"slices"
)

// learnClause derives a clause that rules out conflict, backjumps to the level at
// which that clause is unit, and assigns its remaining literal.
func (s *solver) learnClause(conflict clauseRef) {
	clause, seenVariables := s.analyzeConflict(conflict)
	keptLits := slices.DeleteFunc(clause[1:], s.isRedundant)
	clause = clause[:1+len(keptLits)]
	s.bumpVariables(seenVariables)
	if len(clause) == 1 {
		s.backtrackTo(rootLevel)
		s.assignLiteral(clause[0], noClause)
		return
	}
	// The second watch must be on the literal of the highest remaining level.
	for index := 2; index < len(clause); index++ {
		if s.getState(clause[index]).level > s.getState(clause[1]).level {
			clause[1], clause[index] = clause[index], clause[1]
		}
	}
	s.backtrackTo(int(s.getState(clause[1]).level))
	ref := s.attachClause(clause)
	s.learnedClauses = append(s.learnedClauses, ref)
	s.assignLiteral(clause[0], ref)
}

// analyzeConflict resolves conflict up to its first unique implication point (UIP),
// whose negation is clause[0]. It leaves isSeen set on seenVariables. The results
// reuse the memory of the previous call.
func (s *solver) analyzeConflict(conflict clauseRef) (clause []Lit, seenVariables []int32) {
	clause = s.clauseBuffer[:0]
	clause = append(clause, False) // a placeholder for the UIP
	seenVariables = s.seenBuffer[:0]
	unresolvedCount := 0 // the seen literals of the current level
	trailIndex := len(s.trail)
	for {
		for _, lit := range s.getClause(conflict) {
			state := s.getState(lit)
			if state.isSeen || state.level == rootLevel {
				continue
			}
			state.isSeen = true
			seenVariables = append(seenVariables, lit.getVariable())
			if int(state.level) == s.getLevel() {
				unresolvedCount++
			} else {
				clause = append(clause, lit)
			}
		}
		trailIndex--
		for !s.getState(s.trail[trailIndex]).isSeen {
			trailIndex--
		}
		unresolvedCount--
		if unresolvedCount == 0 {
			break
		}
		conflict = s.getState(s.trail[trailIndex]).reason
	}
	clause[0] = s.trail[trailIndex].Not()
	s.clauseBuffer = clause
	s.seenBuffer = seenVariables
	return clause, seenVariables
}

// isRedundant reports whether a literal of the clause that is being learned is
// implied by the other literals.
func (s *solver) isRedundant(lit Lit) bool {
	reason := s.getState(lit).reason
	if reason == noClause {
		return false
	}
	return !slices.ContainsFunc(s.getClause(reason), func(antecedent Lit) bool {
		state := s.getState(antecedent)
		return !state.isSeen && state.level != rootLevel
	})
}

// bumpVariables moves variables to the front of the decision order, keeping their
// relative order, and clears their isSeen.
func (s *solver) bumpVariables(variables []int32) {
	slices.SortFunc(variables, func(a, b int32) int {
		return cmp.Or(cmp.Compare(s.variables[a].recency, s.variables[b].recency), cmp.Compare(a, b))
	})
	for _, variable := range variables {
		s.conflictVariables = append(s.conflictVariables, variable)
		s.variables[variable].isSeen = false
		s.variables[variable].recency = int32(len(s.conflictVariables))
	}
}

// reduceLearnedClauses deletes the long learned clauses once there are many
// learned clauses, since each one slows every later search.
func (s *solver) reduceLearnedClauses() {
	const (
		maxLearnedCount  = 2000
		minDeletedLength = 6
	)
	if len(s.learnedClauses) < maxLearnedCount {
		return
	}
	for _, ref := range s.learnedClauses {
		if len(s.getClause(ref)) >= minDeletedLength {
			s.clauses[ref-1] = 0 // a deleted clause has length 0
		}
	}
	s.learnedClauses = s.learnedClauses[:0]
	isDeleted := func(w watch) bool { return !w.isBinary() && len(s.getClause(w.getClauseRef())) == 0 }
	for lit, watches := range s.watches {
		s.watches[lit] = slices.DeleteFunc(watches, isDeleted)
	}
}

// computeUnsatCore returns the goals that imply that all of falseLits are false.
func (s *solver) computeUnsatCore(falseLits []Lit) (core []Lit) {
	var queue []Lit
	enqueueUnseen := func(lits []Lit) {
		for _, lit := range lits {
			if state := s.getState(lit); !state.isSeen && state.level != rootLevel {
				state.isSeen = true
				queue = append(queue, lit)
			}
		}
	}
	enqueueUnseen(falseLits)
	for index := 0; index != len(queue); index++ { // the body appends to queue
		if reason := s.getState(queue[index]).reason; reason != noClause {
			enqueueUnseen(s.getClause(reason))
		} else {
			core = append(core, queue[index].Not())
		}
	}
	for _, lit := range queue {
		s.getState(lit).isSeen = false
	}
	return core
}
