package lint

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
	"github.com/dagrun/dagrun/runif"
)

// checkDoomedTasks applies the rule [Doomed].
func (c *checker) checkDoomedTasks() {
	var candidates []candidateFinding
	for taskIndex := range c.tasks {
		task := &c.tasks[taskIndex]
		if !task.alwaysLacksValue || c.linter.isWaived(Doomed, task.key) {
			continue
		}
		isSatisfiedBy := func(run *dag.Run) bool { return hasFailedOnUnsetValue(run.At(taskIndex)) }
		candidates = append(candidates, candidateFinding{
			property: property{goal: sat.True, isSatisfiedBy: isSatisfiedBy},
			// The plan proves the finding, so it is reported even without a witness.
			buildFinding: func(result searchResult) *Finding { return c.buildDoomedFinding(task, result.witness) },
		})
	}
	c.decideCandidates(candidates)
}

func (c *checker) buildDoomedFinding(task *taskAnalysis, witness *Witness) *Finding {
	refIndex := slices.IndexFunc(task.valueRefs, func(ref dag.ValueReference) bool {
		return !ref.Nested && c.tasks[ref.Provider].isDisabled
	})
	ref := task.valueRefs[refIndex]
	provider := c.graph.Plan().At(ref.Provider)
	keysToEnable := provider.RootCauses()
	if keysToEnable == nil {
		keysToEnable = []string{provider.Key()}
	}
	return &Finding{
		Rule:     Doomed,
		Severity: Error,
		Task:     task.key,
		Related:  []string{provider.Key()},
		Message: fmt.Sprintf("%s fails in every run: it reads %s, and %s is disabled",
			task.key, formatReference(ref), provider.Key()),
		Fix:     fmt.Sprintf("enable %s, or disable %s too", formatList(keysToEnable), task.key),
		Witness: witness,
	}
}

// checkUnsetValues applies the rule [UnsetValue] to each pair of a task and a provider.
func (c *checker) checkUnsetValues() {
	// These three are parallel.
	var candidates []candidateFinding
	var startsWithValueGoals []sat.Lit
	var startsWithValue []Verdict
	for taskIndex := range c.tasks {
		task := &c.tasks[taskIndex]
		if task.alwaysLacksValue || len(task.valueRefs) == 0 || c.linter.isWaived(UnsetValue, task.key) {
			continue
		}
		isProviderChecked := map[int]bool{}
		for _, ref := range task.valueRefs {
			if isProviderChecked[ref.Provider] {
				continue
			}
			isProviderChecked[ref.Provider] = true
			index := len(candidates)
			candidates = append(candidates, candidateFinding{
				property: c.encodeStartsWithoutValue(taskIndex, ref.Provider),
				buildFinding: func(result searchResult) *Finding {
					return c.buildUnsetValueFinding(task.key, ref, result, startsWithValue[index] == Never)
				},
			})
			goal := c.circuit.And(c.taskLits[taskIndex].starts, c.taskLits[ref.Provider].providesValues)
			startsWithValueGoals = append(startsWithValueGoals, goal)
		}
	}
	startsWithValue = c.decideGoals(sat.True, startsWithValueGoals)
	c.decideCandidates(candidates)
}

// encodeStartsWithoutValue returns the property that a task starts although a provider
// that it reads has set no output.
func (m *model) encodeStartsWithoutValue(taskIndex, providerIndex int) property {
	return property{
		goal: m.circuit.And(m.taskLits[taskIndex].starts, m.taskLits[providerIndex].providesValues.Not()),
		isSatisfiedBy: func(run *dag.Run) bool {
			return hasFailedOnUnsetValue(run.At(taskIndex)) && !hasOutput(run.At(providerIndex))
		},
	}
}

func (c *checker) buildUnsetValueFinding(key string, ref dag.ValueReference, result searchResult, isAlwaysUnset bool) *Finding {
	refText := formatReference(ref)
	switch result.verdict {
	case Never:
		return nil
	case Undecided:
		return newUndecidedFinding(UnsetValue, key, "can start without "+refText, result.reason)
	}
	provider := &c.tasks[ref.Provider]
	finding := &Finding{
		Rule:     UnsetValue,
		Severity: Warning,
		Task:     key,
		Related:  []string{provider.key},
		Message:  fmt.Sprintf("%s can start although %s did not run, and then fails: it reads %s", key, provider.key, refText),
		Fix: fmt.Sprintf("make %s depend on %s under %s, or read the value in the task's own code, with a default",
			key, provider.key, runif.AllSuccess),
		Witness: result.witness,
	}
	if isAlwaysUnset {
		finding.Severity = Error
		finding.Message = fmt.Sprintf("%s fails whenever it starts: it reads %s, and %s has then never run",
			key, refText, provider.key)
	}
	switch {
	case provider.taskType == dag.TypeCondition:
		finding.Message = fmt.Sprintf("%s fails whenever it starts: it reads %s, and an If/else sets no values", key, refText)
		finding.Fix = "read the value from the task that sets it"
	case provider.isDisabled:
		finding.Fix = fmt.Sprintf("enable %s, or disable %s too, or take the reference out", provider.key, key)
	}
	return finding
}

func hasFailedOnUnsetValue(task dag.TaskRun) bool {
	return task.State() == dag.Failed && errors.Is(task.Err(), dag.ErrNoValue)
}

func hasOutput(task dag.TaskRun) bool {
	return task.Values() != nil || task.Rows() != nil || task.Iterations() != nil
}

// formatReference returns ref as it is written in the job. It quotes one that has a
// non-graphic character, which a terminal could interpret.
func formatReference(ref dag.ValueReference) string {
	if strings.ContainsFunc(ref.Reference, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(ref.Reference)
	}
	return ref.Reference
}
