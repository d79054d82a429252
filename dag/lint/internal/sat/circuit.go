// Package sat is an incremental SAT solver for Boolean circuits. It builds a
// circuit of AND gates, simulates it, and searches for inputs that make given
// literals true. It has no knowledge of jobs.
//
// It is designed for many small queries about one large circuit. Each search and
// each simulation starts from the result of the previous one, and visits only the
// variables that must change and their fan-out. Learned clauses are kept between
// searches. Limits count conflicts and steps, never time, so that every result is
// deterministic.
package sat

import "slices"

// A Lit is a literal: a variable or its negation. Each input and each gate is one
// variable. The zero Lit is [False].
type Lit int32

// The constants, which are the two literals of variable 0.
const (
	False Lit = 0
	True  Lit = False ^ negationBit
)

// negationBit is set in a negated literal. The other bits are the variable.
const negationBit = 1

// Not returns the negation of l.
func (l Lit) Not() Lit { return l ^ negationBit }

func (l Lit) isNegated() bool { return l&negationBit != 0 }

func (l Lit) getVariable() int32 { return int32(l >> 1) }

func newLit(variable int32) Lit { return Lit(variable) << 1 }

// FromBool returns [True] or [False].
func FromBool(value bool) Lit {
	if value {
		return True
	}
	return False
}

// A Circuit is a set of inputs and gates. Gates may be added between searches.
// Variables are numbered in topological order: a gate follows its operands.
type Circuit struct {
	// The operands of variable v are operands[operandEnds[v-1]:operandEnds[v]]. An
	// input has none.
	operands    []Lit
	operandEnds []int32
	inputs      []Lit
	// gatesByHash is for structural hashing: equal operands give the same gate.
	gatesByHash map[uint64]Lit
	// The gates that have literal l as an operand are a linked list in fanouts, which
	// starts at index firstFanout[l] and ends at noFanout.
	firstFanout []int32
	fanouts     []fanout
	// depths has, for each variable, the last input that it depends on.
	depths []int32

	assignment
	simulation
	solver
}

type fanout struct{ gate, nextIndex int32 }

// noFanout ends a list in Circuit.fanouts. The element at this index is unused.
const noFanout = 0

// stackLitCount is the capacity of temporary slices that should stay on the stack.
const stackLitCount = 16

// New returns an empty circuit. The arguments are capacity hints.
func New(variableCount, operandCount int) *Circuit {
	c := &Circuit{
		operands:    make([]Lit, 0, operandCount),
		operandEnds: make([]int32, 0, variableCount),
		gatesByHash: make(map[uint64]Lit, variableCount),
		firstFanout: make([]int32, 0, 2*variableCount),
		fanouts:     make([]fanout, 1, 1+operandCount),
		depths:      make([]int32, 0, variableCount),
		solver:      newSolver(variableCount, operandCount),
	}
	c.addVariable(nil) // variable 0, the constant
	c.AddImpliedClause(True)
	return c
}

func (c *Circuit) getOperands(variable int32) []Lit {
	return c.operands[c.operandEnds[variable-1]:c.operandEnds[variable]]
}

// addVariable adds an AND gate, or an input if operands is empty.
func (c *Circuit) addVariable(operands []Lit) Lit {
	variable := int32(len(c.operandEnds))
	c.operands = append(c.operands, operands...)
	c.operandEnds = append(c.operandEnds, int32(len(c.operands)))
	c.firstFanout = append(c.firstFanout, noFanout, noFanout)
	var depth int32
	if len(operands) == 0 {
		depth = variable
	}
	for _, operand := range operands {
		depth = max(depth, c.depths[operand.getVariable()])
		c.fanouts = append(c.fanouts, fanout{gate: variable, nextIndex: c.firstFanout[operand]})
		c.firstFanout[operand] = int32(len(c.fanouts) - 1)
	}
	c.depths = append(c.depths, depth)
	c.growSimulation(variable, operands)
	c.growAssignment(operands)
	c.growSolver()
	return newLit(variable)
}

// GetDepth returns a number that is larger for a literal that depends on inputs
// that were added later.
func (c *Circuit) GetDepth(lit Lit) int { return int(c.depths[lit.getVariable()]) }

// AddInput adds an input and returns its positive literal.
func (c *Circuit) AddInput() Lit {
	input := c.addVariable(nil)
	c.inputs = append(c.inputs, input)
	return input
}

// And returns a literal that is true if all operands are true.
func (c *Circuit) And(operands ...Lit) Lit { return c.addGate(operands, 0) }

// Or returns a literal that is true if any operand is true.
func (c *Circuit) Or(operands ...Lit) Lit { return c.addGate(operands, negationBit).Not() }

// addGate returns the conjunction of operands, each XORed with negationMask. It
// folds constants, and reuses an existing gate that has the same operands.
func (c *Circuit) addGate(operands []Lit, negationMask Lit) Lit {
	lits := make([]Lit, 0, stackLitCount)
	for _, operand := range operands {
		if lit := operand ^ negationMask; lit != True {
			lits = append(lits, lit)
		}
	}
	slices.Sort(lits)
	lits = slices.Compact(lits)
	var hash uint64
	for index, lit := range lits {
		// Sorting has made a literal and its negation adjacent.
		if lit == False || (index > 0 && lits[index-1] == lit.Not()) {
			return False
		}
		hash = (hash ^ hash>>29 + uint64(lit)) * 0x9E3779B97F4A7C15
	}
	switch len(lits) {
	case 0:
		return True
	case 1:
		return lits[0]
	}
	if gate, ok := c.gatesByHash[hash]; ok && slices.Equal(lits, c.getOperands(gate.getVariable())) {
		return gate
	}
	gate := c.addVariable(lits)
	c.gatesByHash[hash] = gate
	// The Tseitin encoding: the gate implies each operand, and all operands imply the gate.
	for index, lit := range lits {
		c.AddImpliedClause(gate.Not(), lit)
		lits[index] = lit.Not()
	}
	c.AddImpliedClause(append(lits, gate)...)
	return gate
}
