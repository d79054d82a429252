package dag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/runif"
)

// formatExplanation returns the sentence for [Explanation.Text].
func (r *Run) formatExplanation(task evaluation, edges []edgeEvaluation) string {
	key := r.graph.keys[task.taskIndex]
	if task.status == rules.Blocked {
		if err := r.validateProviders(task.taskIndex); err != nil {
			return key + " will fail: " + err.Error()
		}
		if requirement := r.formatRunIf(task, edges); requirement != "" {
			return key + " is waiting: " + requirement
		}
		return key + " is waiting to start"
	}
	if !task.isRunIfUnmet() {
		return formatStatus(key, task, "the run")
	}
	var decisive []evaluation
	for _, edge := range edges {
		isRepeated := len(decisive) > 0 && decisive[len(decisive)-1].taskVersion == edge.parent.taskVersion
		if edge.isDecisive && !isRepeated {
			decisive = append(decisive, edge.parent)
		}
	}
	predicate := publicStates[task.status].state.formatPredicate()
	return fmt.Sprintf("%s %s: %s; %s", key, predicate, r.formatRunIf(task, edges), joinTruncated(decisive, "; ", r.formatCause))
}

// formatCause describes parent and, if its own Run if was unmet, its first root cause.
func (r *Run) formatCause(parent evaluation) string {
	text := r.formatUpstreamStatus(parent)
	if !parent.isRunIfUnmet() {
		return text
	}
	causes := r.findFirstRootCauses(parent)
	if len(causes) > 0 {
		text += " because " + r.formatUpstreamStatus(r.findEvaluation(causes[0]))
	}
	if len(causes) > 1 {
		text += " (among other causes)"
	}
	return text
}

func (r *Run) formatUpstreamStatus(task evaluation) string {
	text := formatStatus(r.graph.keys[task.taskIndex], task, "the run")
	isLatestVersion := task.record == &r.records[task.taskIndex]
	if !isLatestVersion && !task.isRunIfUnmet() {
		text += " (before a repair)"
	}
	return text
}

// formatStatus describes task without reference to any other. container names the
// run or the loop that the task is part of.
func formatStatus(name string, task evaluation, container string) string {
	public := publicStates[task.status]
	text := name + " " + public.state.formatPredicate()
	detail := task.record.getDetail()
	switch {
	case public.outcome != "":
		return name + " was " + string(public.outcome)
	case task.status == rules.Explicit:
		return text + " in the job"
	case task.status == rules.NotSelected:
		return name + " is not selected"
	case task.status.IsSkipped() && !task.isRunIfUnmet():
		return text + ": " + container + " was stopped before it started"
	case task.status.IsSkipped() || detail.err == nil:
		return text
	}
	if detail.retryCount > 0 && task.status.IsTerminal() && !task.record.isLatestAttemptRetried() {
		text += fmt.Sprintf(" after %d attempts", detail.retryCount+1)
	}
	return strings.TrimSuffix(text+": "+formatTaskError(task.status, detail.err), ": ")
}

// formatTaskError returns the first line of err, without a prefix that repeats status.
func formatTaskError(status rules.Status, err error) string {
	var cause error
	switch status {
	case rules.TimedOut:
		cause = ErrTimedOut
	case rules.Canceled:
		cause = ErrCanceled
	default:
		return formatFirstLine(err)
	}
	return strings.TrimPrefix(strings.TrimPrefix(formatFirstLine(err), cause.Error()), ": ")
}

var outcomePhrases = [...]string{
	rules.OnSuccess: " to succeed",
	rules.OnFailed:  " to fail",
	rules.OnSkipped: " to be skipped",
	rules.OnTrue:    " to be true",
	rules.OnFalse:   " to be false",
}

// formatRunIf describes what the Run if of task requires of the edges that count.
// It returns "" if there are none.
func (r *Run) formatRunIf(task evaluation, edges []edgeEvaluation) string {
	edges = slices.DeleteFunc(slices.Clone(edges), func(edge edgeEvaluation) bool {
		return edge.state == 0 && edge.parent.status.IsTerminal()
	})
	if len(edges) == 0 {
		return ""
	}
	hasOutcomes := slices.ContainsFunc(edges, func(edge edgeEvaluation) bool { return edge.outcome != rules.OnSuccess })
	isAllExcluded := !slices.ContainsFunc(edges, func(edge edgeEvaluation) bool { return edge.state != runif.Excluded })
	switch runIf := task.rule.Condition.RunIf(); {
	case task.rule.Mode == rules.ModeIgnoreRunIf:
		return r.formatQuantified("all", edges, "to end")
	case runIf == runif.AllSuccess && hasOutcomes:
		return r.formatOutcomes(edges, " and ")
	case runIf == runif.AllSuccess:
		return r.formatQuantified("all", edges, "to succeed")
	case runIf == runif.AtLeastOneSuccess && hasOutcomes:
		return r.formatOutcomes(edges, " or ")
	case runIf == runif.AtLeastOneSuccess:
		return r.formatQuantified("at least one", edges, "to succeed")
	case task.status == rules.Excluded && isAllExcluded:
		return "it needs a parent on a branch that is taken"
	case runIf == runif.NoneFailed && task.status == rules.UpstreamDisabled:
		return r.formatQuantified("at least one", edges, "to be enabled")
	case runIf == runif.NoneFailed && len(edges) == 1:
		return r.formatQuantified("", edges, "not to fail")
	case runIf == runif.NoneFailed:
		return r.formatQuantified("none", edges, "to fail")
	case runIf == runif.AtLeastOneFailed:
		return r.formatQuantified("at least one", edges, "to fail")
	case runIf == runif.AllFailed:
		return r.formatQuantified("all", edges, "to fail")
	default:
		return r.formatQuantified("all", edges, "to end")
	}
}

// formatQuantified returns, for example, "it needs all of a, b to succeed". A single
// edge takes no quantifier.
func (r *Run) formatQuantified(quantifier string, edges []edgeEvaluation, phrase string) string {
	keys := joinTruncated(edges, ", ", func(edge edgeEvaluation) string { return r.graph.keys[edge.parent.taskIndex] })
	if len(edges) == 1 {
		return "it needs " + keys + " " + phrase
	}
	return "it needs " + quantifier + " of " + keys + " " + phrase
}

// formatOutcomes returns, for example, "it needs a to be true and b to fail".
func (r *Run) formatOutcomes(edges []edgeEvaluation, separator string) string {
	return "it needs " + joinTruncated(edges, separator, func(edge edgeEvaluation) string {
		return r.graph.keys[edge.parent.taskIndex] + outcomePhrases[edge.outcome]
	})
}
