package lint

import (
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
	"github.com/dagrun/dagrun/runif"
)

// checkMaskedFailures applies the rule [MaskedFailure], and leaves the model constrained
// to the runs that do not fail.
//
// It reports the tasks that handle a failure, not those that fail: one ALL_DONE leaf can
// mask every task of a job, and is a single mistake. This misses nothing. In a run that
// does not fail, each failure has a descendant that succeeded although a parent was a
// failure or an upstream failure.
func (c *checker) checkMaskedFailures() {
	tracer := &failureTracer{model: c.model}
	var candidates []candidateFinding
	for taskIndex := range c.tasks {
		if !c.linter.isWaived(MaskedFailure, c.tasks[taskIndex].key) && c.canRunAfterFailure(taskIndex) {
			candidates = append(candidates, c.buildMaskedFailureCandidate(taskIndex, tracer))
		}
	}
	if candidates == nil {
		return
	}
	verdict := c.addConstraint(c.encodeRunDoesNotFail())
	if verdict == Possible {
		c.decideCandidates(candidates)
		return
	}
	for _, candidate := range candidates {
		c.addFinding(candidate.buildFinding(newUnsatisfiedResult(verdict)))
	}
}

// canRunAfterFailure reports whether a task's Run if can be met when a parent is a failure
// or an upstream failure. This check avoids a search for most tasks.
func (c *checker) canRunAfterFailure(taskIndex int) bool {
	var failureStates runif.EdgeStates
	for _, outcome := range c.graph.Parents(taskIndex) {
		required := convertOutcome(outcome)
		for status := range rules.StatusCount {
			if status.IsFailureOrUpstreamFailure() {
				failureStates |= rules.GetEdgeState(status, required)
			}
		}
	}
	for edges := range edgeSetCount {
		decision, _ := c.tasks[taskIndex].runIf.Evaluate(edges)
		if edges&failureStates != 0 && decision == runif.Run {
			return true
		}
	}
	return false
}

func (c *checker) buildMaskedFailureCandidate(taskIndex int, tracer *failureTracer) candidateFinding {
	var parentFailures []sat.Lit
	for _, parentIndex := range c.getParents(taskIndex) {
		parentFailures = c.appendStatusLits(parentFailures, parentIndex, rules.Status.IsFailureOrUpstreamFailure)
	}
	goal := c.circuit.And(c.encodeStatus(taskIndex, rules.Status.IsSuccess), c.circuit.Or(parentFailures...))

	var maskedKeys []string // in the last replay, which is that of the witness
	isSatisfiedBy := func(run *dag.Run) bool {
		maskedKeys = c.getKeys(tracer.findUpstreamFailures(run, taskIndex))
		return run.State() == dag.SuccessWithFailures && run.At(taskIndex).State() == dag.Success && maskedKeys != nil
	}
	return candidateFinding{
		property:     property{goal: goal, isSatisfiedBy: isSatisfiedBy},
		buildFinding: func(result searchResult) *Finding { return c.buildMaskedFailureFinding(taskIndex, maskedKeys, result) },
	}
}

func (c *checker) buildMaskedFailureFinding(taskIndex int, maskedKeys []string, result searchResult) *Finding {
	key := c.tasks[taskIndex].key
	switch result.verdict {
	case Never:
		return nil
	case Undecided:
		return newUndecidedFinding(MaskedFailure, key, "can mask a failure", result.reason)
	}
	return &Finding{
		Rule:     MaskedFailure,
		Severity: Warning,
		Task:     key,
		Related:  maskedKeys,
		Message: fmt.Sprintf("%s can mask a failure of %s: the run then ends as %s",
			key, formatList(maskedKeys), dag.SuccessWithFailures),
		Fix: fmt.Sprintf("to fail the run, add a last task with run_if %s that depends on %s; "+
			"or waive this if %s makes up for the failure", runif.NoneFailed, c.formatParents(taskIndex), key),
		Witness: result.witness,
	}
}

// A failureTracer finds the failures that propagate to a task. It memoizes the results for
// one run, since many findings may share a witness, and a separate traversal for each would
// take quadratic time.
type failureTracer struct {
	*model
	cachedRun      *dag.Run
	failuresByTask map[int][]int
}

// findUpstreamFailures returns the sorted indices of the tasks whose failure or cancellation
// reaches a task in run, directly or through tasks that were skipped because of it.
func (t *failureTracer) findUpstreamFailures(run *dag.Run, taskIndex int) []int {
	if run != t.cachedRun {
		t.cachedRun = run
		t.failuresByTask = map[int][]int{}
	}
	failures, isCached := t.failuresByTask[taskIndex]
	if isCached {
		return failures
	}
	for _, parentIndex := range t.getParents(taskIndex) {
		parent := run.At(parentIndex)
		switch {
		case parent.Reason() == dag.UpstreamFailed || parent.Reason() == dag.UpstreamCanceled:
			failures = append(failures, t.findUpstreamFailures(run, parentIndex)...)
		case parent.Err() != nil:
			failures = append(failures, parentIndex)
		}
	}
	t.circuit.StepCount += stepsPerVisitedTask * int64(1+len(failures))
	slices.Sort(failures)
	failures = slices.Compact(failures)
	t.failuresByTask[taskIndex] = failures
	return failures
}
