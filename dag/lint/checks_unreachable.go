package lint

import (
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
	"github.com/dagrun/dagrun/runif"
)

// checkUnreachableTasks applies the rule [NeverRuns]. It reports each unreachable task
// that has no unreachable parent, and lists its unreachable descendants in that finding.
func (c *checker) checkUnreachableTasks() {
	goals := make([]sat.Lit, len(c.tasks))
	for taskIndex := range goals {
		goals[taskIndex] = c.taskLits[taskIndex].starts
	}
	verdicts := c.decideGoals(sat.True, goals)
	descendantKeysByRoot := c.groupUnreachableTasks(verdicts)
	for taskIndex := range c.tasks {
		key := c.tasks[taskIndex].key
		if verdicts[taskIndex] == Undecided {
			c.addFinding(newUndecidedFinding(NeverRuns, key, "can ever run", errBudgetExhausted))
		}
		descendantKeys, isRoot := descendantKeysByRoot[taskIndex]
		if !isRoot || c.linter.isWaived(NeverRuns, key) {
			continue
		}
		reason, fix := c.explainUnreachableTask(taskIndex)
		if descendantKeys != nil {
			reason += fmt.Sprintf("; nor can %s, downstream of it", formatList(descendantKeys))
		}
		c.addFinding(&Finding{
			Rule:     NeverRuns,
			Severity: Error,
			Task:     key,
			Related:  descendantKeys,
			Message:  key + " can never run: " + reason,
			Fix:      fix,
		})
	}
}

// groupUnreachableTasks partitions the enabled tasks whose verdict is Never. A task joins
// the group of its first unreachable parent, or is the root of a new group. The result maps
// the index of each root to the keys of the other tasks in its group, in the job's order.
func (c *checker) groupUnreachableTasks(verdicts []Verdict) map[int][]string {
	rootIndices := map[int]int{}
	groups := map[int][]string{}
	for taskIndex := range c.graph.Order() {
		if verdicts[taskIndex] != Never || c.tasks[taskIndex].isDisabled {
			continue
		}
		rootIndices[taskIndex] = taskIndex
		for parentIndex := range c.graph.Parents(taskIndex) {
			if rootIndex, isUnreachable := rootIndices[parentIndex]; isUnreachable {
				rootIndices[taskIndex] = rootIndex
				break
			}
		}
		if rootIndices[taskIndex] == taskIndex {
			groups[taskIndex] = nil
		}
	}
	for taskIndex := range c.tasks {
		if rootIndex, isUnreachable := rootIndices[taskIndex]; isUnreachable && rootIndex != taskIndex {
			groups[rootIndex] = append(groups[rootIndex], c.tasks[taskIndex].key)
		}
	}
	return groups
}

// explainUnreachableTask returns the reason and the fix of a finding. If possible, the
// reason names a minimal set of dependencies that cannot all be met.
func (c *checker) explainUnreachableTask(taskIndex int) (reason, fix string) {
	facts := c.findConflictingDependencies(taskIndex)
	switch len(facts) {
	case 0:
		reason = fmt.Sprintf("no way in which %s can end meets its run_if, %s",
			c.formatParents(taskIndex), c.tasks[taskIndex].runIf)
		return reason, "change its run_if or its dependencies, or remove it"
	case 1:
		return c.explainImpossibleDependency(facts[0])
	default:
		fix = fmt.Sprintf("to run it after whichever branch was taken, set its run_if to %s or %s",
			runif.NoneFailed, runif.AtLeastOneSuccess)
		return "there is no run in which " + formatFacts(facts), fix
	}
}

// findConflictingDependencies returns the [Met] fact of each dependency in an unsatisfiable
// core of a task's dependencies. It returns nil if it finds no core, or if the task's Run if
// does not require all dependencies to be met.
func (c *checker) findConflictingDependencies(taskIndex int) []Fact {
	// These two are parallel.
	var goals []sat.Lit
	var facts []Fact
	for parentIndex, outcome := range c.graph.Parents(taskIndex) {
		goals = append(goals, c.encodeStatus(parentIndex, matchEdgeState(outcome, runif.OK)))
		facts = append(facts, Met(dag.Dependency{Key: c.tasks[parentIndex].key, Outcome: outcome}))
	}
	if !isExplainedByUnmetDependencies(c.tasks[taskIndex].runIf, len(goals)) {
		return nil
	}
	initialStepCount := c.circuit.StepCount
	core := c.solveGoals(goals...).Core
	// A larger core is still correct, and each search to minimize it may visit the entire circuit.
	if c.coreMinimizationStepCount < maxCoreMinimizationStepCount {
		core = c.minimizeUnsatCore(core)
	}
	c.coreMinimizationStepCount += c.circuit.StepCount - initialStepCount

	var conflicting []Fact
	for index, goal := range goals {
		// Dependencies can have the same literal. Deleting it from core lists only the first.
		if coreIndex := slices.Index(core, goal); coreIndex >= 0 {
			conflicting = append(conflicting, facts[index])
			core = slices.Delete(core, coreIndex, coreIndex+1)
		}
	}
	return conflicting
}

// isExplainedByUnmetDependencies reports whether dependencies that cannot all be met explain
// why a task with runIf is unreachable.
func isExplainedByUnmetDependencies(runIf runif.Condition, dependencyCount int) bool {
	requiresFailure := runIf == runif.AtLeastOneFailed || runIf == runif.AllFailed
	return runIf == runif.AllSuccess || (dependencyCount == 1 && !requiresFailure)
}

// explainImpossibleDependency returns the reason and the fix for a dependency whose [Met]
// fact is true in no run.
func (c *checker) explainImpossibleDependency(fact Fact) (reason, fix string) {
	parentIndex := c.getTaskIndex(fact.Task)
	parent := &c.tasks[parentIndex]
	isLiteralCondition := parent.taskType == dag.TypeCondition && !parent.canInvertOutcome && parent.stateTable == nil
	reason = "there is no run in which " + fact.String()
	switch {
	case isLiteralCondition && fact.Kind != kindSkipped:
		condition := c.graph.Task(parentIndex).Condition
		reason += fmt.Sprintf(", since it compares the literals %q and %q", condition.Left, condition.Right)
		fix = fmt.Sprintf("give %s an operand that varies, such as {{job.parameters.name}}; "+
			"or waive this if the branch is switched off on purpose", parent.key)
	case parent.stateTable != nil:
		reason += ", since it depends on the state of " + c.tasks[parent.stateTable.sourceIndex].key
		fix = fmt.Sprintf("check the spelling of the state, which is in lower case, "+
			"and that the run_if of %s lets it see that state", parent.key)
	case fact.Kind == kindSucceeds || parent.alwaysLacksValue:
		fix = fmt.Sprintf("fix what makes %s fail, or remove the dependency on it", parent.key)
	default:
		fix = fmt.Sprintf("depend on another outcome of %s, or remove the dependency", parent.key)
	}
	return reason, fix
}
