package lint

import (
	"errors"
	"fmt"
)

// A checker collects the findings of one call of [Linter.Findings].
type checker struct {
	*model
	linter   *Linter
	findings []Finding
	// coreMinimizationStepCount is the steps spent on the unsatisfiable cores of messages.
	coreMinimizationStepCount int64
}

// addFinding appends finding, unless it is nil or waived.
func (c *checker) addFinding(finding *Finding) {
	if finding != nil && !c.linter.isWaived(finding.Rule, finding.Task) {
		c.findings = append(c.findings, *finding)
	}
}

// A candidateFinding is a finding that depends on whether any run satisfies a property.
type candidateFinding struct {
	property property
	// buildFinding returns nil if there is nothing to report.
	buildFinding func(searchResult) *Finding
}

// decideCandidates searches for a witness of each candidate, and adds the findings in
// the order of candidates.
func (c *checker) decideCandidates(candidates []candidateFinding) {
	properties := make([]property, len(candidates))
	for index, candidate := range candidates {
		properties[index] = candidate.property
	}
	findings := make([]*Finding, len(candidates))
	c.findWitnesses(properties, func(index int, result searchResult) {
		findings[index] = candidates[index].buildFinding(result)
	})
	for _, finding := range findings {
		c.addFinding(finding)
	}
}

// newUndecidedFinding returns the finding that it is undecided whether predicate, such as
// "can ever run", is true of the task key.
func newUndecidedFinding(rule Rule, key, predicate string, reason error) *Finding {
	fix := "review the task, and waive the finding if the task is correct"
	if errors.Is(reason, errBudgetExhausted) {
		fix = "raise the budget, or " + fix
	}
	return &Finding{
		Rule:      rule,
		Severity:  Warning,
		Task:      key,
		Message:   fmt.Sprintf("it is undecided whether %s %s: %v", key, predicate, reason),
		Fix:       fix,
		Undecided: true,
	}
}
