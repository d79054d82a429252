package dag_test

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/runif"
)

// referenceModel implements sections 1 to 10 of docs/semantics.md as directly as possible, with no concern for
// speed. It shares no code with the engine, including package runif: it uses only their types and constants.
//
// A status is a string in the format of formatStatus.
type referenceModel struct {
	fixture     *randomJobFixture
	tasks       map[string]*modelTask
	passCount   int
	repairIndex int // of the latest pass; 0 is the original run

	// The remaining fields describe the latest pass.
	selectionReasons  map[string]dag.SelectionReason // nil if the pass has no selection
	ignoreRunIf       bool
	effectiveStatuses map[string]string // the status of each task as its children see it
}

type modelTask struct {
	dag.Task
	status       string
	repairIndex  int  // of the last pass that evaluated the task
	value        *int // the task value "v", if set
	attemptCount int

	// The remaining fields are for a For each task, which has at most three iterations.
	iterations         [3]modelIteration
	loopRepairIndex    int // of the last pass that ran the loop
	hasFailedIteration bool
}

type modelIteration struct {
	attemptCount int
	hasSucceeded bool
}

// A modelEdgeState is the state of one dependency, derived from the parent's effective status and the edge's outcome.
type modelEdgeState string

const (
	edgeOK       modelEdgeState = "ok"
	edgeFailed   modelEdgeState = "failed"
	edgeCanceled modelEdgeState = "canceled"
	edgeExcluded modelEdgeState = "excluded"
	edgeDisabled modelEdgeState = "disabled"
)

// decisionRun is the decision for a task that runs. Any other decision is the status of a task that does not.
const decisionRun = ""

func newReferenceModel(fixture *randomJobFixture) *referenceModel {
	model := &referenceModel{fixture: fixture, tasks: map[string]*modelTask{}}
	for _, task := range fixture.job.Tasks {
		model.tasks[task.Key] = &modelTask{Task: task}
	}
	return model
}

// runPass evaluates the original run on its first call, and a repair on each later call.
// It returns the status of each task, and the state of the run.
func (m *referenceModel) runPass(selection *dag.Selection) (map[string]string, dag.State) {
	m.repairIndex = m.passCount
	m.passCount++
	m.effectiveStatuses = map[string]string{}
	m.selectionReasons = nil
	m.ignoreRunIf = false
	if selection != nil {
		m.ignoreRunIf = selection.IgnoreRunIf
		m.selectionReasons = map[string]dag.SelectionReason{}
		for _, selected := range selection.Tasks {
			m.selectionReasons[selected.Key] = selected.SelectionReason
		}
	}
	statuses := map[string]string{}
	for key, task := range m.tasks {
		m.resolveTask(key)
		statuses[key] = task.status
	}
	return statuses, m.computeRunState()
}

func hasAnyPrefix(status string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(status, prefix) })
}

func isDisabled(status string) bool { return hasAnyPrefix(status, "DISABLED") }

func requiresSuccess(dependency dag.Dependency) bool {
	return dependency.Outcome == "" || dependency.Outcome == dag.OutcomeSucceeded
}

// removeDependencies returns a copy of dependencies without those that match.
func removeDependencies(dependencies []dag.Dependency, match func(dag.Dependency) bool) []dag.Dependency {
	return slices.DeleteFunc(slices.Clone(dependencies), match)
}

// resolveTask sets the status and the effective status of a task, after those of its ancestors.
func (m *referenceModel) resolveTask(key string) {
	if m.effectiveStatuses[key] != "" {
		return
	}
	task := m.tasks[key]
	for _, dependency := range task.DependsOn {
		m.resolveTask(dependency.Key)
	}
	hasSelection := m.selectionReasons != nil
	reason, isSelected := m.selectionReasons[key]
	switch {
	case !hasSelection && task.Disabled:
		task.status = "DISABLED/EXPLICIT"
	case !hasSelection || isSelected:
		task.repairIndex = m.repairIndex
		task.status = m.evaluateTask(task, reason)
	case m.repairIndex == 0:
		task.status = "DISABLED/NOT_SELECTED"
	case m.isStale(task):
		// The task keeps its status. Its children see that status only if the task would still run.
		m.effectiveStatuses[key] = cmp.Or(m.evaluateSelectedRunIf(task, task.DependsOn), task.status)
		return
	}
	m.effectiveStatuses[key] = task.status
}

// getMaxAncestorRepairIndex returns the index of the last pass that evaluated an ancestor of task.
func (m *referenceModel) getMaxAncestorRepairIndex(task *modelTask) int {
	maxIndex := 0
	for _, dependency := range task.DependsOn {
		parent := m.tasks[dependency.Key]
		maxIndex = max(maxIndex, parent.repairIndex, m.getMaxAncestorRepairIndex(parent))
	}
	return maxIndex
}

func (m *referenceModel) isStale(task *modelTask) bool {
	return !isDisabled(task.status) && m.getMaxAncestorRepairIndex(task) > task.repairIndex
}

// evaluateTask decides whether task runs, runs it if so, and returns its new status.
func (m *referenceModel) evaluateTask(task *modelTask, reason dag.SelectionReason) string {
	task.value = nil
	provider := m.getOperandProvider(task)
	if provider != nil && isDisabled(provider.status) {
		return "FAILED"
	}
	if decision := m.decideTask(task, reason); decision != decisionRun {
		return decision
	}
	switch {
	case task.Condition != nil:
		return evaluateCondition(task, provider)
	case task.ForEach != nil:
		return m.runLoop(task)
	}
	status, value := m.runAttempts(task.Task, 0, &task.attemptCount)
	task.value = &value
	return status
}

// getOperandProvider returns the task KEY if task is an If/else task whose left operand is {{tasks.KEY.values.v}},
// and nil otherwise.
func (m *referenceModel) getOperandProvider(task *modelTask) *modelTask {
	if task.Condition == nil || !strings.HasPrefix(task.Condition.Left, "{{") {
		return nil
	}
	return m.tasks[strings.Split(task.Condition.Left, ".")[1]]
}

// evaluateCondition returns the status of an If/else task. Every generated one compares its left operand with 1.
func evaluateCondition(task, provider *modelTask) string {
	isTrue := task.Condition.Left == "1"
	if provider != nil {
		if provider.value == nil {
			return "FAILED"
		}
		isTrue = *provider.value == 1
	}
	if isTrue {
		return "SUCCESS/true"
	}
	return "SUCCESS/false"
}

// decideTask applies the rule for the reason for which task is selected. The reason is "" if there is no selection.
func (m *referenceModel) decideTask(task *modelTask, reason dag.SelectionReason) string {
	wasDisabled := m.repairIndex > 0 && isDisabled(task.status)
	switch {
	case reason == "", reason == dag.SelectedByDependency && wasDisabled:
		return m.evaluateRunIf(task, task.DependsOn)
	case m.ignoreRunIf:
		return decisionRun
	case reason == dag.SelectedByTraversal:
		decision := m.evaluateRunIf(task, task.DependsOn)
		if !isDisabled(decision) || task.RunIf == runif.AtLeastOneFailed || task.RunIf == runif.AllFailed {
			return decision
		}
		return m.evaluateRunIf(task, removeDependencies(task.DependsOn, func(dependency dag.Dependency) bool {
			return m.effectiveStatuses[dependency.Key] == "DISABLED/NOT_SELECTED" && requiresSuccess(dependency)
		}))
	case wasDisabled:
		return m.evaluateSelectedRunIf(task, removeDependencies(task.DependsOn, func(dependency dag.Dependency) bool {
			return m.tasks[dependency.Key].repairIndex < m.repairIndex
		}))
	}
	return m.evaluateSelectedRunIf(task, task.DependsOn)
}

// evaluateSelectedRunIf is like evaluateRunIf, but ignores the disabled edges if they would disable task.
func (m *referenceModel) evaluateSelectedRunIf(task *modelTask, dependencies []dag.Dependency) string {
	if decision := m.evaluateRunIf(task, dependencies); !isDisabled(decision) {
		return decision
	}
	return m.evaluateRunIf(task, removeDependencies(dependencies, func(dependency dag.Dependency) bool {
		return m.getEdgeState(dependency) == edgeDisabled
	}))
}

func (m *referenceModel) getEdgeState(dependency dag.Dependency) modelEdgeState {
	status := m.effectiveStatuses[dependency.Key]
	switch {
	case isDisabled(status):
		return edgeDisabled
	case hasAnyPrefix(status, "SKIPPED") && dependency.Outcome == dag.OutcomeSkipped:
		return edgeOK
	case status == "FAILED" && dependency.Outcome == dag.OutcomeFailed:
		return edgeOK
	case hasAnyPrefix(status, "FAILED", "SKIPPED/UPSTREAM_FAILED"):
		return edgeFailed
	case hasAnyPrefix(status, "CANCELED", "SKIPPED/UPSTREAM_CANCELED"):
		return edgeCanceled
	case hasAnyPrefix(status, "SUCCESS") && requiresSuccess(dependency):
		return edgeOK
	case status == "SUCCESS/"+string(dependency.Outcome):
		return edgeOK
	}
	return edgeExcluded
}

// evaluateRunIf applies the Run if condition of task to dependencies, and returns the decision.
func (m *referenceModel) evaluateRunIf(task *modelTask, dependencies []dag.Dependency) string {
	const (
		excluded = "SKIPPED/EXCLUDED"
		disabled = "DISABLED/UPSTREAM_DISABLED"
	)
	edgeCounts := map[modelEdgeState]int{}
	for _, dependency := range dependencies {
		edgeCounts[m.getEdgeState(dependency)]++
	}
	if len(dependencies) == 0 {
		return decisionRun
	}
	if edgeCounts[edgeExcluded] == len(dependencies) {
		return excluded
	}

	anyOK := edgeCounts[edgeOK] > 0
	anyFailure := edgeCounts[edgeFailed]+edgeCounts[edgeCanceled] > 0
	anyExcluded := edgeCounts[edgeExcluded] > 0
	anyDisabled := edgeCounts[edgeDisabled] > 0
	allDisabled := edgeCounts[edgeDisabled] == len(dependencies)
	skipped := "SKIPPED/UPSTREAM_CANCELED"
	if edgeCounts[edgeFailed] > 0 {
		skipped = "SKIPPED/UPSTREAM_FAILED"
	}

	// The first matching rule in the condition's row decides. If none matches, the task runs. ALL_DONE has no rules.
	table := map[runif.Condition][]struct {
		matches  bool
		decision string
	}{
		runif.AllSuccess:        {{anyDisabled, disabled}, {anyFailure, skipped}, {anyExcluded, excluded}},
		runif.AtLeastOneSuccess: {{allDisabled, disabled}, {anyOK, decisionRun}, {anyFailure, skipped}, {true, excluded}},
		runif.NoneFailed:        {{allDisabled, disabled}, {anyFailure, skipped}},
		runif.AtLeastOneFailed:  {{allDisabled, disabled}, {anyFailure, decisionRun}, {true, excluded}},
		runif.AllFailed:         {{anyDisabled, disabled}, {anyOK, excluded}},
	}
	for _, rule := range table[cmp.Or(task.RunIf, runif.AllSuccess)] {
		if rule.matches {
			return rule.decision
		}
	}
	return decisionRun
}

// runAttempts runs task with its retries, and increments *attemptCount for each attempt.
// It returns the final status, and the value of the last attempt.
func (m *referenceModel) runAttempts(task dag.Task, iterationIndex int, attemptCount *int) (status string, value int) {
	for retryCount := 0; ; retryCount++ {
		*attemptCount++
		outcome := m.fixture.getOutcome(task.Key, iterationIndex, *attemptCount)
		switch {
		case outcome.err == nil:
			return "SUCCESS", outcome.value
		case errors.Is(outcome.err, dag.ErrCanceled):
			return "CANCELED", outcome.value
		case retryCount == task.MaxRetries:
			return "FAILED", outcome.value
		}
	}
}

// runLoop runs a For each task and returns its status. A repair of a failed loop reuses the successful iterations,
// unless an ancestor has been evaluated since the loop ran.
func (m *referenceModel) runLoop(task *modelTask) string {
	canReuse := task.hasFailedIteration && m.getMaxAncestorRepairIndex(task) <= task.loopRepairIndex
	task.loopRepairIndex = m.repairIndex
	task.hasFailedIteration = false
	task.attemptCount = 0
	iterationCount := (len(task.ForEach.Inputs) - 1) / 2 // every input is one digit
	for i := range iterationCount {
		iteration := &task.iterations[i]
		if !canReuse || !iteration.hasSucceeded {
			status, _ := m.runAttempts(task.ForEach.Task, i, &iteration.attemptCount)
			iteration.hasSucceeded = status == "SUCCESS"
		}
		if !iteration.hasSucceeded {
			task.hasFailedIteration = true
		}
		task.attemptCount += iteration.attemptCount
	}
	if task.hasFailedIteration {
		return "FAILED"
	}
	return "SUCCESS"
}

func (m *referenceModel) computeRunState() dag.State {
	// A task is handled by a child that is neither disabled nor excluded, and was evaluated in the same or a later pass.
	isHandled := map[string]bool{}
	for _, child := range m.tasks {
		if hasAnyPrefix(child.status, "DISABLED", "SKIPPED/EXCLUDED") {
			continue
		}
		for _, dependency := range child.DependsOn {
			if child.repairIndex >= m.tasks[dependency.Key].repairIndex {
				isHandled[dependency.Key] = true
			}
		}
	}
	var anyEnabled, anyFailure, anyUnhandledFailure bool
	for key, task := range m.tasks {
		if !isDisabled(task.status) {
			anyEnabled = true
		}
		if hasAnyPrefix(task.status, "FAILED", "CANCELED") {
			anyFailure = true
		}
		if !isHandled[key] && hasAnyPrefix(task.status, "FAILED", "CANCELED", "SKIPPED/UPSTREAM") {
			anyUnhandledFailure = true
		}
	}
	switch {
	case !anyEnabled:
		return dag.Skipped
	case anyUnhandledFailure:
		return dag.Failed
	case anyFailure:
		return dag.SuccessWithFailures
	}
	return dag.Success
}
