package lint

import (
	"fmt"
	"strings"
)

// A Rule is a kind of [Finding].
type Rule string

// The rules.
const (
	// Doomed reports an If/else or a For each that fails in every run, because a task
	// that it reads is disabled.
	Doomed Rule = "doomed"
	// NeverRuns reports an unreachable task: it is not disabled, but no run meets its
	// Run if.
	NeverRuns Rule = "never-runs"
	// UnsetValue reports a task that can start although a task that it reads did not
	// run, and then fails.
	UnsetValue Rule = "unset-value"
	// MaskedFailure reports a task that can handle an upstream failure, so that the
	// run does not fail but ends as SUCCESS_WITH_FAILURES.
	MaskedFailure Rule = "masked-failure"
	// Databricks reports a setting that dagrun accepts and Databricks rejects. See
	// [Options.Databricks].
	Databricks Rule = "databricks"
)

// allRules has every rule, in the order in which findings are listed.
var allRules = []Rule{Doomed, NeverRuns, UnsetValue, MaskedFailure, Databricks}

// A Severity classifies a [Finding].
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the problem occurs whenever the task is reached
	Warning Severity = "warning" // the problem occurs in some runs, or is undecided
)

// A Finding is one problem in a job.
type Finding struct {
	Rule     Rule     `json:"rule"`
	Severity Severity `json:"severity"`
	// Task is the key of the task to fix or to waive, or "" for the job itself.
	Task string `json:"task_key,omitempty"`
	// Related has the keys of the other tasks involved: the provider of a value, the
	// failures that are masked in Witness, or the unreachable descendants of Task.
	Related []string `json:"related,omitempty"`
	// Message describes the problem, and Fix how to resolve it. Each is one line of
	// printable text.
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Witness is a counterexample: a run in which the problem occurs. It is nil for
	// NeverRuns and Databricks.
	Witness *Witness `json:"witness,omitempty"`
	// Undecided reports that the finding could be neither confirmed nor refuted.
	Undecided bool `json:"undecided,omitempty"`
}

// String returns the severity, message and rule on one line, followed by indented
// lines for the witness and the fix.
func (f Finding) String() string {
	text := fmt.Sprintf("%s: %s [%s]", f.Severity, f.Message, f.Rule)
	if f.Witness != nil {
		text += "\n  when: " + f.Witness.String()
	}
	return text + "\n  fix: " + f.Fix
}

// formatList joins items as in "a, b and c". It truncates a long list, which then
// ends as in "and 3 more".
func formatList(items []string) string {
	const maxItemCount = 6
	if len(items) > maxItemCount {
		const keptCount = maxItemCount - 1
		items = append(items[:keptCount:keptCount], fmt.Sprintf("%d more", len(items)-keptCount))
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	lastIndex := len(items) - 1
	return strings.Join(items[:lastIndex], ", ") + " and " + items[lastIndex]
}
