package lint

import (
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
	"github.com/dagrun/dagrun/runif"
)

// A model is a job encoded as a Boolean circuit, together with the search state of one
// method call. The inputs choose what each task does if it starts, and the gates
// compute each task's final status. Each assignment of the inputs is one run. If all
// are false, each task that starts and has its values ends in its default status.
type model struct {
	*jobAnalysis
	circuit  *sat.Circuit
	taskLits []taskLiterals // by task index
	// isInversionInput has the invertsOutcome input of each task.
	isInversionInput map[sat.Lit]bool
	// firstTaskByComparison has the index of the first If/else that makes each comparison.
	firstTaskByComparison map[comparison]int

	// The limits, which setBudget initializes.
	remainingConflictCount int
	perSearchConflictLimit int
	unsharedStepLimit      int64

	// constraint is true in the runs that searches are restricted to.
	constraint sat.Lit
	// baselineInputs has the true inputs of a minimal run that satisfies constraint.
	baselineInputs []sat.Lit
	// hasLeftBaseline reports that a search has changed the circuit's current solution.
	hasLeftBaseline bool
	// lastFoundInputs is the last result of findMinimalRun, which has found
	// foundRunCount runs.
	lastFoundInputs []sat.Lit
	foundRunCount   int

	// These are nil until their first use.
	runDoesNotFail *sat.Lit
	failureBounds  []sat.Lit
}

// taskLiterals are the literals that describe one task.
type taskLiterals struct {
	// The inputs. Each is sat.False if the task does not have that choice.
	fails          sat.Lit // the task does not succeed
	failsByCancel  sat.Lit // with fails, it is canceled instead of failing
	invertsOutcome sat.Lit // an If/else has the opposite of its default outcome

	// statuses has a literal for each final status. Exactly one is true.
	statuses [rules.StatusCount]sat.Lit
	// starts is true unless the task is skipped or disabled.
	starts sat.Lit
	// lacksValue is true if a value that the task reads is unset. If it starts, it fails.
	lacksValue sat.Lit
	// providesValues is true if other tasks can read the task's values.
	providesValues sat.Lit
}

// newModel encodes a job. The order in which gates are added determines the order of
// the solver's decisions, and so which witnesses are found.
func newModel(analysis *jobAnalysis, conflictBudget int) *model {
	// These estimates only preallocate memory.
	variableCount := 12 * len(analysis.tasks)
	operandCount := variableCount + 8*int(analysis.elementCount)
	m := &model{
		jobAnalysis:           analysis,
		circuit:               sat.New(variableCount, operandCount),
		taskLits:              make([]taskLiterals, len(analysis.tasks)),
		isInversionInput:      map[sat.Lit]bool{},
		firstTaskByComparison: map[comparison]int{},
		constraint:            sat.True,
	}
	for taskIndex := range m.graph.Order() {
		m.encodeTask(taskIndex)
	}
	m.setBudget(conflictBudget)
	return m
}

// encodeTask sets the literals of a task whose ancestors have been encoded.
func (m *model) encodeTask(taskIndex int) {
	task := &m.tasks[taskIndex]
	lits := &m.taskLits[taskIndex]
	switch {
	case task.isDisabled:
		lits.statuses[rules.UpstreamDisabled] = sat.True
	case task.alwaysLacksValue:
		lits.starts = sat.True
		lits.lacksValue = sat.True
		lits.statuses[rules.Failed] = sat.True
	default:
		m.encodeRunIf(taskIndex)
		m.addTaskInputs(taskIndex)
		m.encodeValues(taskIndex)
		m.encodeExecution(taskIndex)
		// The gates imply that some status is true, but unit propagation would derive that
		// only after the parents are assigned.
		m.circuit.AddImpliedClause(lits.statuses[:]...)
	}
}

// encodeRunIf sets the task's starts, and its literals for the skipped statuses.
func (m *model) encodeRunIf(taskIndex int) {
	runIf := m.tasks[taskIndex].runIf
	lits := &m.taskLits[taskIndex]
	if len(m.getParents(taskIndex)) == 0 {
		decision, _ := runIf.Evaluate(0)
		lits.starts = sat.FromBool(decision == runif.Run)
		return
	}
	// hasEdge is parallel to edgeStates, and is encoded only for the states in use.
	var hasEdge [len(edgeStates)]sat.Lit
	var encodedStates runif.EdgeStates
	var termsByStatus [rules.StatusCount][]sat.Lit
	for _, term := range getRunIfTerms()[runIf] {
		operands := make([]sat.Lit, 0, len(edgeStates))
		for index, state := range edgeStates {
			if (term.present|term.absent)&state == 0 {
				continue
			}
			if encodedStates&state == 0 {
				hasEdge[index] = m.encodeHasEdge(taskIndex, state)
				encodedStates |= state
			}
			if term.present&state != 0 {
				operands = append(operands, hasEdge[index])
			} else {
				operands = append(operands, hasEdge[index].Not())
			}
		}
		termsByStatus[term.status] = append(termsByStatus[term.status], m.circuit.And(operands...))
	}
	for status, terms := range &termsByStatus {
		lits.statuses[status] = m.circuit.Or(terms...)
	}
	// Queued is the result for a task that is to run, and is not a final status.
	lits.starts = lits.statuses[rules.Queued]
	lits.statuses[rules.Queued] = sat.False
}

// encodeHasEdge returns a literal that is true if any edge of the task is in state.
func (m *model) encodeHasEdge(taskIndex int, state runif.EdgeStates) sat.Lit {
	operands := make([]sat.Lit, 0, 16) // on the stack, for most tasks
	for parentIndex, outcome := range m.graph.Parents(taskIndex) {
		operands = m.appendStatusLits(operands, parentIndex, matchEdgeState(outcome, state))
	}
	return m.circuit.Or(operands...)
}

// addTaskInputs adds an input for each choice that the task has. If/else tasks that
// make the same comparison share their inputs.
func (m *model) addTaskInputs(taskIndex int) {
	task := &m.tasks[taskIndex]
	lits := &m.taskLits[taskIndex]
	if firstIndex, ok := m.firstTaskByComparison[task.comparison]; ok {
		lits.fails = m.taskLits[firstIndex].fails
		lits.invertsOutcome = m.taskLits[firstIndex].invertsOutcome
		return
	}
	if task.canFail {
		lits.fails = m.circuit.AddInput()
	}
	if task.canBeCanceled {
		lits.failsByCancel = m.circuit.AddInput()
	}
	if task.canInvertOutcome {
		lits.invertsOutcome = m.circuit.AddInput()
		m.isInversionInput[lits.invertsOutcome] = true
	}
	if task.comparison != (comparison{}) {
		m.firstTaskByComparison[task.comparison] = taskIndex
	}
}

// encodeValues sets the task's lacksValue and providesValues.
func (m *model) encodeValues(taskIndex int) {
	task := &m.tasks[taskIndex]
	lits := &m.taskLits[taskIndex]
	neededToSucceed := []sat.Lit{}
	neededToProvide := []sat.Lit{lits.starts, sat.FromBool(task.taskType != dag.TypeCondition)}
	for _, ref := range task.valueRefs {
		isProvided := m.taskLits[ref.Provider].providesValues
		neededToSucceed = append(neededToSucceed, isProvided)
		// A For each that has its inputs provides values, possibly nulls, even if its
		// iterations lack one.
		if !ref.Nested {
			neededToProvide = append(neededToProvide, isProvided)
		}
	}
	lits.lacksValue = m.circuit.And(neededToSucceed...).Not()
	lits.providesValues = m.circuit.And(neededToProvide...)
}

// encodeExecution sets the task's literals for the statuses that follow a start.
func (m *model) encodeExecution(taskIndex int) {
	task := &m.tasks[taskIndex]
	lits := &m.taskLits[taskIndex]
	circuit := m.circuit
	if table := task.stateTable; table != nil {
		for _, status := range []rules.Status{rules.SuccessTrue, rules.SuccessFalse, rules.Failed} {
			givesStatus := func(sourceStatus rules.Status) bool { return table.results[sourceStatus] == status }
			lits.statuses[status] = circuit.And(lits.starts, m.encodeStatus(table.sourceIndex, givesStatus))
		}
		return
	}
	succeeds := circuit.And(lits.starts, lits.lacksValue.Not(), lits.fails.Not(), sat.FromBool(task.defaultStatus.IsSuccess()))
	lits.statuses[task.defaultStatus] = circuit.And(succeeds, lits.invertsOutcome.Not())
	if task.canInvertOutcome {
		lits.statuses[invertOutcome(task.defaultStatus)] = circuit.And(succeeds, lits.invertsOutcome)
	}
	isCanceled := circuit.And(lits.starts, lits.lacksValue.Not(), lits.fails, lits.failsByCancel)
	lits.statuses[rules.Canceled] = isCanceled
	lits.statuses[rules.Failed] = circuit.And(lits.starts, succeeds.Not(), isCanceled.Not())
}

// invertOutcome maps SuccessTrue to SuccessFalse, and the reverse.
func invertOutcome(status rules.Status) rules.Status {
	if status == rules.SuccessTrue {
		return rules.SuccessFalse
	}
	return rules.SuccessTrue
}

// encodeRunDoesNotFail returns a literal that is true if each failure and each upstream
// failure is handled by a child.
func (m *model) encodeRunDoesNotFail() sat.Lit {
	if m.runDoesNotFail != nil {
		return *m.runDoesNotFail
	}
	cannotHandleFailure := func(status rules.Status) bool { return !status.CanHandleFailure() }
	clauses := make([]sat.Lit, len(m.tasks))
	for taskIndex := range m.tasks {
		operands := []sat.Lit{m.encodeStatus(taskIndex, rules.Status.IsFailureOrUpstreamFailure).Not()}
		for childIndex := range m.graph.Children(taskIndex) {
			operands = append(operands, m.encodeStatus(childIndex, cannotHandleFailure).Not())
		}
		clauses[taskIndex] = m.circuit.Or(operands...)
	}
	m.runDoesNotFail = new(m.circuit.And(clauses...))
	return *m.runDoesNotFail
}

// A statusPredicate selects a set of statuses.
type statusPredicate func(rules.Status) bool

func matchExactStatus(expected rules.Status) statusPredicate {
	return func(status rules.Status) bool { return status == expected }
}

// matchEdgeState selects the statuses of a parent that put an edge that requires
// outcome in state.
func matchEdgeState(outcome dag.Outcome, state runif.EdgeStates) statusPredicate {
	required := convertOutcome(outcome)
	return func(status rules.Status) bool { return rules.GetEdgeState(status, required) == state }
}

func convertOutcome(outcome dag.Outcome) rules.Outcome {
	converted, _ := rules.ParseOutcome(string(outcome)) // dag.Compile has validated it
	return converted
}

// encodeStatus returns a literal that is true if the task's final status matches.
func (m *model) encodeStatus(taskIndex int, matchStatus statusPredicate) sat.Lit {
	operands := make([]sat.Lit, 0, rules.StatusCount)
	return m.circuit.Or(m.appendStatusLits(operands, taskIndex, matchStatus)...)
}

// appendStatusLits appends the task's literal for each possible status that matches.
func (m *model) appendStatusLits(lits []sat.Lit, taskIndex int, matchStatus statusPredicate) []sat.Lit {
	for status, lit := range &m.taskLits[taskIndex].statuses {
		if lit != sat.False && matchStatus(rules.Status(status)) {
			lits = append(lits, lit)
		}
	}
	return lits
}

// getStartLits returns the starts literal of each of taskIndices.
func (m *model) getStartLits(taskIndices []int) []sat.Lit {
	lits := make([]sat.Lit, len(taskIndices))
	for index, taskIndex := range taskIndices {
		lits[index] = m.taskLits[taskIndex].starts
	}
	return lits
}

// decodeStatus returns the task's final status in pattern 0 of vectors.
func (m *model) decodeStatus(vectors sat.BitVectors, taskIndex int) rules.Status {
	return rules.Status(slices.IndexFunc(m.taskLits[taskIndex].statuses[:], vectors.IsTrue))
}
