package sat

import (
	"math"
	"slices"
)

// A solver is the state of conflict-driven clause learning (CDCL): the clauses,
// their watched literals, and the trail of assigned literals.
type solver struct {
	values    []truthValue // by Lit
	watches   [][]watch    // by Lit: the clauses to visit when it becomes false
	variables []variableState
	// clauses stores each clause as its length followed by its literals. The first
	// two literals are watched.
	clauses        []Lit
	learnedClauses []clauseRef

	trail []Lit
	// levels has the decision levels above rootLevel.
	levels []decisionLevel
	// propagatedCount is the length of the prefix of trail that has been propagated.
	propagatedCount int
	dirtyGates      gateQueue

	// conflictVariables has the variables of this search's conflicts, most recent
	// last. All of conflictVariables[candidateCount:] are assigned.
	conflictVariables []int32
	candidateCount    int

	// watchArena is preallocated memory for the first watches of new variables.
	watchArena []watch
	// clauseBuffer and seenBuffer are scratch memory for analyzeConflict.
	clauseBuffer []Lit
	seenBuffer   []int32

	// StepCount is the work done so far. A search stops when it reaches MaxStepCount.
	StepCount, MaxStepCount int64
}

// The first two decision levels. Each further level has one decision.
const (
	rootLevel = 0 // the literals that are always true
	goalLevel = 1 // the goals of the search
)

// A decisionLevel has the state to restore when backtracking out of it.
type decisionLevel struct {
	trailLength      int
	checkedGateCount int // the length of gateQueue.checked
}

// watchStepCount is the cost of visiting a clause. Simulating two operands costs 1.
const watchStepCount = 3

type truthValue uint8

const (
	unassigned truthValue = iota
	assignedTrue
	assignedFalse
)

// A clauseRef is the index in solver.clauses of a clause's first literal.
type clauseRef int32

// noClause is not a valid clauseRef, since a length precedes every clause.
const noClause clauseRef = 0

type variableState struct {
	level int32
	// reason is the clause that implied the value, or noClause for a goal or decision.
	reason clauseRef
	// recency is the length of solver.conflictVariables after the variable was last
	// appended to it, or 0 if it is not there.
	recency int32
	// isSeen is a temporary mark of conflict analysis.
	isSeen bool
}

// A watch is an entry in the watch list of a literal.
type watch struct {
	// blocker is another literal of the clause. If it is true, the clause is satisfied.
	blocker Lit
	// taggedClause is a clauseRef shifted left by one, plus binaryTag. The packing
	// keeps a watch at eight bytes.
	taggedClause uint32
}

// binaryTag marks a clause of two literals, whose watches never move.
const binaryTag = 1

func (w watch) getClauseRef() clauseRef { return clauseRef(w.taggedClause >> 1) }

func (w watch) isBinary() bool { return w.taggedClause&binaryTag != 0 }

func newSolver(variableCount, operandCount int) solver {
	return solver{
		values:       make([]truthValue, 0, 2*variableCount),
		watches:      make([][]watch, 0, 2*variableCount),
		variables:    make([]variableState, 0, variableCount),
		clauses:      make([]Lit, 0, 2*variableCount+4*operandCount),
		MaxStepCount: math.MaxInt64,
	}
}

// growSolver adds one unassigned variable.
func (s *solver) growSolver() {
	const watchCapacity = 4 // for each of the two literals
	if len(s.watchArena) == 0 {
		variableCount := min(16+len(s.variables), 1024)
		s.watchArena = make([]watch, 2*watchCapacity*variableCount)
	}
	for range 2 {
		s.watches = append(s.watches, s.watchArena[:0:watchCapacity])
		s.watchArena = s.watchArena[watchCapacity:]
	}
	s.dirtyGates.isQueued = append(s.dirtyGates.isQueued, false)
	s.values = append(s.values, unassigned, unassigned)
	s.variables = append(s.variables, variableState{})
}

func (s *solver) getClause(ref clauseRef) []Lit {
	length := clauseRef(s.clauses[ref-1])
	return s.clauses[ref : ref+length]
}

func (s *solver) getState(lit Lit) *variableState { return &s.variables[lit.getVariable()] }

func (s *solver) getLevel() int { return len(s.levels) }

// IsRefuted reports whether the searches so far have proved that lit is never true.
func (s *solver) IsRefuted(lit Lit) bool { return s.values[lit] == assignedFalse }

// IsExhausted reports whether StepCount has reached MaxStepCount.
func (s *solver) IsExhausted() bool { return s.StepCount >= s.MaxStepCount }

// AddImpliedClause adds a clause to speed up later searches. It is not a way to add
// a constraint: the clause must already be true under all inputs that satisfy the
// goals of [Circuit.RequireGoal].
func (s *solver) AddImpliedClause(clause ...Lit) {
	unassignedLits := make([]Lit, 0, stackLitCount)
	for _, lit := range clause {
		switch s.values[lit] {
		case assignedTrue:
			return
		case unassigned:
			unassignedLits = append(unassignedLits, lit)
		}
	}
	slices.Sort(unassignedLits)
	unassignedLits = slices.Compact(unassignedLits)
	if len(unassignedLits) > 1 {
		s.attachClause(unassignedLits)
		return
	}
	s.assignLiteral(unassignedLits[0], noClause)
	s.propagateUnits()
}

// attachClause stores clause and watches its first two literals.
func (s *solver) attachClause(clause []Lit) clauseRef {
	s.clauses = append(s.clauses, Lit(len(clause)))
	ref := clauseRef(len(s.clauses))
	s.clauses = append(s.clauses, clause...)
	taggedClause := uint32(ref) << 1
	if len(clause) == 2 {
		taggedClause |= binaryTag
	}
	for index, lit := range clause[:2] {
		s.watches[lit] = append(s.watches[lit], watch{blocker: clause[1-index], taggedClause: taggedClause})
	}
	return ref
}

// assignLiteral makes lit true at the current decision level.
func (s *solver) assignLiteral(lit Lit, reason clauseRef) {
	s.values[lit] = assignedTrue
	s.values[lit.Not()] = assignedFalse
	state := s.getState(lit)
	state.level = int32(len(s.levels))
	state.reason = reason
	s.trail = append(s.trail, lit)
}

// propagateUnits does unit propagation, and returns a clause that is false, or
// noClause. It is breadth first, so it finds a conflict near the goals early,
// however large the circuit is.
func (s *solver) propagateUnits() clauseRef {
	conflict := noClause
	for conflict == noClause && s.propagatedCount < len(s.trail) {
		falseLit := s.trail[s.propagatedCount].Not()
		s.propagatedCount++
		watches := s.watches[falseLit]
		s.StepCount += watchStepCount * int64(1+len(watches))
		keptCount := 0
		for _, w := range watches {
			if conflict == noClause && s.values[w.blocker] != assignedTrue {
				if !w.isBinary() && s.moveWatch(&w, falseLit) {
					continue
				}
				switch s.values[w.blocker] {
				case unassigned:
					s.assignLiteral(w.blocker, w.getClauseRef())
				case assignedFalse:
					conflict = w.getClauseRef()
				}
			}
			watches[keptCount] = w
			keptCount++
		}
		if keptCount < len(watches) {
			s.watches[falseLit] = watches[:keptCount]
		}
	}
	return conflict
}

// moveWatch moves w from falseLit to a literal of its clause that is not false. If
// it returns false, w.blocker is true or is the only literal that can still
// satisfy the clause.
func (s *solver) moveWatch(w *watch, falseLit Lit) (isMoved bool) {
	clause := s.getClause(w.getClauseRef())
	w.blocker = clause[0] ^ clause[1] ^ falseLit // the other watched literal
	if s.values[w.blocker] == assignedTrue {
		return false
	}
	// The scan of a long clause starts at a hash of falseLit. Otherwise, making each
	// of its literals false in turn would take quadratic time.
	const maxShortLength = 32
	unwatched := clause[2:]
	index := 0
	if len(unwatched) > maxShortLength {
		hash := uint32(falseLit) * 0x9E3779B9
		index = int(uint64(hash) * uint64(len(unwatched)) >> 32)
	}
	for range unwatched {
		if lit := unwatched[index]; s.values[lit] != assignedFalse {
			clause[0] = w.blocker
			clause[1] = lit
			unwatched[index] = falseLit
			s.watches[lit] = append(s.watches[lit], *w)
			return true
		}
		index++
		if index == len(unwatched) {
			index = 0
		}
	}
	return false
}

func (s *solver) pushLevel() {
	s.levels = append(s.levels, decisionLevel{trailLength: len(s.trail), checkedGateCount: len(s.dirtyGates.checked)})
}

// backtrackTo undoes every decision level above level.
func (s *solver) backtrackTo(level int) {
	if level >= s.getLevel() {
		return
	}
	if level == rootLevel {
		s.dirtyGates.removeAll()
	} else {
		s.dirtyGates.requeueSince(s.levels[level])
	}
	trailLength := s.levels[level].trailLength
	for _, lit := range s.trail[trailLength:] {
		s.values[lit] = unassigned
		s.values[lit.Not()] = unassigned
		s.candidateCount = max(s.candidateCount, int(s.getState(lit).recency))
	}
	s.trail = s.trail[:trailLength]
	s.levels = s.levels[:level]
	s.propagatedCount = trailLength
}

// resetSearch ends a search. It keeps the learned clauses and discards the
// decision order.
func (s *solver) resetSearch() {
	s.backtrackTo(rootLevel)
	for _, variable := range s.conflictVariables {
		s.variables[variable].recency = 0
	}
	s.conflictVariables = s.conflictVariables[:0]
	s.candidateCount = 0
	s.reduceLearnedClauses()
}
