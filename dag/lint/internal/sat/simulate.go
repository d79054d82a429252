package sat

// PatternCount is the number of input patterns that one bit-parallel simulation
// evaluates: one in each bit of a uint64.
const PatternCount = 64

const allPatterns = ^uint64(0)

// BitVectors has a bit vector for each variable. Bit n is its value in pattern n.
type BitVectors []uint64

// GetBits returns the patterns in which lit is true.
func (v BitVectors) GetBits(lit Lit) uint64 { return v[lit.getVariable()] ^ -uint64(lit&negationBit) }

// IsTrue reports whether lit is true in pattern 0.
func (v BitVectors) IsTrue(lit Lit) bool { return v.GetBits(lit)&1 != 0 }

// SetInput sets the value of input in each pattern. It ignores [False], so that a
// caller can use False for an input that does not exist.
func (v BitVectors) SetInput(input Lit, bits uint64) {
	if input != False {
		v[input.getVariable()] = bits
	}
}

// SetTrueInputs makes each of inputs true in all patterns.
func (v BitVectors) SetTrueInputs(inputs []Lit) {
	for _, input := range inputs {
		v.SetInput(input, allPatterns)
	}
}

// A simulation is the state that makes [Circuit.Simulate] incremental.
type simulation struct {
	vectors BitVectors
	// previousInputBits is parallel to Circuit.inputs.
	previousInputBits []uint64
	blocks            []block
}

// A block is a range of blockSize variables, which are simulated together if any of
// them may have changed. Tracking single variables costs more than it saves.
type block struct {
	isStale bool
	// dependents has the indices of the later blocks that have an operand in this one.
	dependents []int32
}

const blockSize = 64

func (s *simulation) growSimulation(variable int32, operands []Lit) {
	if variable%blockSize == 0 {
		s.blocks = append(s.blocks, block{})
	}
	blockIndex := variable / blockSize
	s.blocks[blockIndex].isStale = true
	for _, operand := range operands {
		sourceIndex := operand.getVariable() / blockSize
		source := &s.blocks[sourceIndex]
		isListed := source.dependents != nil && source.dependents[len(source.dependents)-1] == blockIndex
		if sourceIndex != blockIndex && !isListed {
			source.dependents = append(source.dependents, blockIndex)
		}
	}
}

func (s *simulation) invalidateDependents(source *block) {
	for _, index := range source.dependents {
		s.blocks[index].isStale = true
	}
}

// Simulate computes every variable in [PatternCount] patterns. An input is false
// unless setInputs sets it. The result is valid until the next simulation.
func (c *Circuit) Simulate(setInputs func(BitVectors)) BitVectors {
	c.vectors = extendWithZeros(c.vectors, len(c.operandEnds))
	c.previousInputBits = extendWithZeros(c.previousInputBits, len(c.inputs))
	vectors := c.vectors
	for index, input := range c.inputs {
		c.previousInputBits[index] = vectors[input.getVariable()]
		vectors[input.getVariable()] = 0
	}
	setInputs(vectors)
	for index, input := range c.inputs {
		if vectors[input.getVariable()] != c.previousInputBits[index] {
			changed := &c.blocks[input.getVariable()/blockSize]
			changed.isStale = true
			c.invalidateDependents(changed)
		}
	}
	c.StepCount += int64(len(c.inputs))
	// Variables are in topological order, so one pass is enough.
	for index := range c.blocks {
		current := &c.blocks[index]
		if !current.isStale {
			continue
		}
		current.isStale = false
		start := max(index*blockSize, 1) // variable 0 is the constant
		end := min((index+1)*blockSize, len(vectors))
		if c.simulateGates(start, end) {
			c.invalidateDependents(current)
		}
	}
	return vectors
}

// SimulateInputs is [Circuit.Simulate] with trueInputs true in every pattern.
func (c *Circuit) SimulateInputs(trueInputs []Lit) BitVectors {
	return c.Simulate(func(vectors BitVectors) { vectors.SetTrueInputs(trueInputs) })
}

// simulateGates computes the gates among the variables in [start, end).
func (c *Circuit) simulateGates(start, end int) (hasChanged bool) {
	vectors := c.vectors
	operandStart := c.operandEnds[start-1]
	c.StepCount += int64(c.operandEnds[end-1]-operandStart) / 2
	var changedBits uint64
	for offset, operandEnd := range c.operandEnds[start:end] {
		if operandStart == operandEnd {
			continue // an input
		}
		bits := allPatterns
		for _, operand := range c.operands[operandStart:operandEnd] {
			bits &= vectors.GetBits(operand)
		}
		changedBits |= vectors[start+offset] ^ bits
		vectors[start+offset] = bits
		operandStart = operandEnd
	}
	return changedBits != 0
}

func extendWithZeros(words []uint64, length int) []uint64 {
	return append(words, make([]uint64, length-len(words))...)
}
