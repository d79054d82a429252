package dag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/topology"
	"github.com/dagrun/dagrun/runif"
)

func (c *compiler) validateJob() {
	job := &c.job
	if c.Len() == 0 {
		c.reportProblem(jobLocation, ProblemValue, "tasks", "the job has no tasks", "add at least one")
	}
	c.validateDuration(jobLocation, "timeout_seconds", job.Timeout)
	c.validateHealth(jobLocation, job.Health)
	if limit := job.MaxConcurrentRuns; limit != nil && *limit < 0 {
		c.reportProblem(jobLocation, ProblemValue, "max_concurrent_runs", fmt.Sprintf("%d is negative", *limit), "use 0 or more")
	}
}

func isPrintable(s string) bool {
	for i := range len(s) {
		// Most keys are printable ASCII, and need no decoding.
		if s[i] < ' ' || s[i] > '~' {
			return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) })
		}
	}
	return true
}

// validateTask validates the settings that a task and a nested task have in common.
func (c *compiler) validateTask(location taskLocation, task *Task) {
	if task.MaxRetries < unlimitedRetries {
		c.reportProblem(location, ProblemValue, "max_retries", fmt.Sprintf("%d is out of range", task.MaxRetries),
			"use 0 or more, or -1 for no limit")
	}
	c.validateDuration(location, "min_retry_interval_millis", task.MinRetryInterval)
	c.validateDuration(location, "timeout_seconds", task.Timeout)
	c.validateHealth(location, task.Health)
	if first, second := task.findTypes(); second != "" {
		c.reportProblem(location, ProblemValue, string(second), fmt.Sprintf("the task is both a %s and a %s", first, second),
			"keep one, or make two tasks")
	}
}

func (c *compiler) validateDuration(location taskLocation, field string, duration time.Duration) {
	if duration < 0 {
		c.reportProblem(location, ProblemValue, field, fmt.Sprintf("%v is negative", duration), "use a positive time, or 0 for none")
	}
}

func (c *compiler) validateHealth(location taskLocation, health *Health) {
	if health == nil {
		return
	}
	for index, rule := range health.Rules {
		if rule.Metric != MetricRunDuration {
			continue
		}
		field := fmt.Sprintf("health.rules[%d].", index)
		if rule.Op != "" && rule.Op != GreaterThan {
			c.reportProblem(location, ProblemValue, field+"op", fmt.Sprintf("%q cannot bound a duration", rule.Op), "use "+string(GreaterThan))
		}
		if rule.Value < 0 {
			c.reportProblem(location, ProblemValue, field+"value", fmt.Sprintf("%d is negative", rule.Value), "use a number of seconds")
		}
	}
}

// parseRunIf returns the default condition after reporting an unknown one.
func (c *compiler) parseRunIf(location taskLocation, runIf runif.Condition) rules.Condition {
	condition, ok := rules.ParseCondition(runIf)
	if !ok {
		c.reportProblem(location, ProblemValue, "run_if", fmt.Sprintf("unknown condition %q", runIf),
			"use one of "+joinStrings(runif.Conditions(), ", "))
	}
	return condition
}

func (c *compiler) validateCondition(location taskLocation, condition *ConditionTask) {
	operators := []Operator{EqualTo, NotEqual, GreaterThan, GreaterThanOrEqual, LessThan, LessThanOrEqual}
	if !slices.Contains(operators, condition.Op) {
		c.reportProblem(location, ProblemValue, "condition_task.op", fmt.Sprintf("unknown operator %q", condition.Op),
			"use one of "+joinStrings(operators, ", "))
	}
}

func (c *compiler) validateLoop(location taskLocation, loop *Task) {
	if loop.MaxRetries != 0 {
		c.reportProblem(location, ProblemValue, "max_retries", "a For each is not retried as a whole", "move max_retries to its nested task")
	}
	if concurrency := loop.ForEach.Concurrency; concurrency < 0 {
		c.reportProblem(location, ProblemValue, "for_each_task.concurrency", fmt.Sprintf("%d is negative", concurrency), "use 1 or more")
	}
	c.validateNestedTask(taskLocation{index: location.index, isNested: true}, &loop.ForEach.Task)
}

func (c *compiler) validateNestedTask(location taskLocation, nested *Task) {
	const (
		useChildJob = "put it in a job of its own, and nest a run_job_task"
		moveToLoop  = "move it to the For each"
	)
	c.validateTask(location, nested)
	if nested.ForEach != nil {
		c.reportProblem(location, ProblemValue, "for_each_task", "a For each cannot be nested in another", useChildJob)
	}
	if nested.Condition != nil {
		c.reportProblem(location, ProblemValue, "condition_task", "an If/else cannot be nested in a For each", useChildJob)
	}
	if len(nested.DependsOn) > 0 {
		c.reportProblem(location, ProblemValue, "depends_on", "a nested task has no dependencies of its own", moveToLoop)
	}
	// Responses of the Jobs API include the default.
	if cmp.Or(nested.RunIf, runif.AllSuccess) != runif.AllSuccess {
		c.reportProblem(location, ProblemValue, "run_if", "a nested task has no Run if of its own", moveToLoop)
	}
	if nested.Disabled {
		c.reportProblem(location, ProblemValue, "disabled", "a nested task cannot be disabled alone", moveToLoop)
	}
}

// parseDependency returns the edge for a dependency of the task at taskIndex, and
// false if the parent does not exist.
func (c *compiler) parseDependency(taskIndex int32, dependencyIndex int, dependency *Dependency) (topology.Edge, bool) {
	report := func(kind ProblemKind, field, message, fix string) {
		field = fmt.Sprintf("depends_on[%d].%s", dependencyIndex, field)
		c.reportProblem(taskLocation{index: taskIndex}, kind, field, message, fix)
	}
	parent, exists := c.lookupKey(dependency.Key)
	if !exists {
		report(ProblemUnknownTask, "task_key", fmt.Sprintf("there is no task %q", dependency.Key),
			c.suggestName(dependency.Key, slices.Values(c.keys), "add it, or remove the dependency"))
	} else if parent.isNested {
		report(ProblemUnknownTask, "task_key", fmt.Sprintf("%q is nested in a For each", dependency.Key),
			fmt.Sprintf("depend on %q instead", c.keys[parent.index]))
		exists = false
	}
	if dependency.Outcome == "" {
		return topology.Edge{Parent: parent.index}, exists
	}
	outcome, isKnown := rules.ParseOutcome(string(dependency.Outcome))
	runIf := c.nodes[taskIndex].condition.RunIf()
	switch {
	case !isKnown:
		report(ProblemValue, "outcome", fmt.Sprintf("unknown outcome %q", dependency.Outcome),
			"use one of true, false, succeeded, failed, skipped")
	case outcome == rules.OnTrue || outcome == rules.OnFalse:
		if exists && c.nodes[parent.index].kind != kindCondition {
			report(ProblemValue, "outcome", fmt.Sprintf("%q is not an If/else, so it is never %s", dependency.Key, dependency.Outcome),
				"use succeeded or failed, or no outcome")
		}
	case runIf != runif.AllSuccess && runIf != runif.AtLeastOneSuccess && runIf != runif.NoneFailed:
		report(ProblemValue, "outcome", fmt.Sprintf("the outcome %s is ambiguous under %s", dependency.Outcome, runIf),
			"remove it, or use ALL_SUCCESS (every outcome must match) or AT_LEAST_ONE_SUCCESS (any)")
	}
	return topology.Edge{Parent: parent.index, Outcome: outcome}, exists
}
