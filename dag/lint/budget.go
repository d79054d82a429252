package lint

// The limits of one method call. A search can be slow without any conflict, since it
// may visit the entire circuit. So all work is also counted in steps, each of which
// takes a few nanoseconds.
const (
	defaultConflictBudget = 200_000

	// A call may take baseStepCount steps, plus stepsPerElement for each task,
	// dependency and value reference.
	baseStepCount   = 1_000_000_000
	stepsPerElement = 25_000

	// For its first defaultUnsharedStepLimit steps, a rule gives each finding its own
	// witness. After that, findings share witnesses.
	defaultUnsharedStepLimit = 200_000_000
	// maxCoreMinimizationStepCount limits the steps that are spent only to shorten messages.
	maxCoreMinimizationStepCount = defaultUnsharedStepLimit / 4

	// maxBatchSize is the number of goals that are solved together, and so contribute to
	// one shared witness. More would need fewer replays, but make witnesses too long to read.
	maxBatchSize = 256
)

// The cost in steps of the work outside the solver.
const (
	replayStepsPerElement = 40  // for each task, dependency and value reference
	replayStepsPerScript  = 500 // for each task in Witness.Script
	stepsPerVisitedTask   = 10  // for each task that is read from a replay's record
)

// setBudget sets the limits of one call. A conflictBudget above the default raises
// the step limit in proportion.
func (m *model) setBudget(conflictBudget int) {
	const maxStepCount = 1 << 62 // so that the conversion to int64 cannot overflow
	m.remainingConflictCount = conflictBudget
	m.perSearchConflictLimit = conflictBudget/4 + 1
	m.unsharedStepLimit = defaultUnsharedStepLimit
	scale := max(1, float64(conflictBudget)/defaultConflictBudget)
	stepCount := scale * float64(baseStepCount+stepsPerElement*m.elementCount)
	m.circuit.MaxStepCount = int64(min(stepCount, maxStepCount))
}

// getConflictLimit returns the limit of the next search. No search gets the entire
// budget, so that a hard one leaves some for the others.
func (m *model) getConflictLimit() int {
	return min(m.remainingConflictCount, m.perSearchConflictLimit)
}
