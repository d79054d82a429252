package sat

import "slices"

// MinimizeInputs returns a subset of trueInputs that still satisfies goal, and from
// which no single input can be removed. trueInputs must satisfy goal. The subset
// may not be minimal if StepCount reaches MaxStepCount.
func (c *Circuit) MinimizeInputs(trueInputs []Lit, goal Lit) []Lit {
	inputs := slices.Clone(trueInputs)
	// Removing one input may make another removable, so the scan wraps around until
	// it has found len(inputs) consecutive inputs to be necessary.
	index := 0
	necessaryCount := 0
	for necessaryCount < len(inputs) && !c.IsExhausted() {
		index %= len(inputs)
		batch := inputs[index:min(index+PatternCount, len(inputs))]
		removable := c.findRemovableInputs(inputs, batch, goal)
		if len(removable) == 0 {
			index += len(batch)
			necessaryCount += len(batch)
			continue
		}
		inputs = slices.DeleteFunc(inputs, func(input Lit) bool { return slices.Contains(removable, input) })
		necessaryCount = 0
	}
	return inputs
}

// findRemovableInputs returns inputs of batch that can be removed from trueInputs
// together, with goal still true. It returns none if each one is necessary.
func (c *Circuit) findRemovableInputs(trueInputs, batch []Lit, goal Lit) []Lit {
	// simulateWithout makes candidates[n] false in the patterns mask<<n, and returns
	// the patterns in which goal is true.
	simulateWithout := func(candidates []Lit, mask uint64) uint64 {
		vectors := c.Simulate(func(vectors BitVectors) {
			vectors.SetTrueInputs(trueInputs)
			for index, input := range candidates {
				vectors.SetInput(input, ^(mask << index))
			}
		})
		return vectors.GetBits(goal)
	}

	// Pattern n removes only batch[n].
	goalBits := simulateWithout(batch, 1)
	var removable []Lit
	for index, input := range batch {
		if goalBits>>index&1 != 0 {
			removable = append(removable, input)
		}
	}
	if len(removable) <= 1 {
		return removable
	}
	// Pattern n removes all of removable[:n+1]. Keep the longest prefix that satisfies goal.
	goalBits = simulateWithout(removable, allPatterns)
	for goalBits>>(len(removable)-1)&1 == 0 {
		removable = removable[:len(removable)-1]
	}
	return removable
}
