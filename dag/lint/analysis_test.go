package lint_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/lint"
)

// The model relies on this, since it has no status for a timeout.
func TestEdgeState_TimeoutEqualsFailure(t *testing.T) {
	for _, outcome := range []rules.Outcome{rules.OnSuccess, rules.OnFailed, rules.OnSkipped, rules.OnTrue, rules.OnFalse} {
		assert.Equal(t, rules.GetEdgeState(rules.Failed, outcome), rules.GetEdgeState(rules.TimedOut, outcome))
	}
}

func TestCondition_DistinguishesTimeoutFromFailure(t *testing.T) {
	job := parseJob(t, `
- {task_key: a}
- {task_key: if, depends_on: [{task_key: a}], run_if: ALL_DONE,
   condition_task: {left: "{{tasks.a.result_state}}", op: EQUAL_TO, right: timedout}}`)
	for timeout, expected := range map[time.Duration]lint.Verdict{0: lint.Never, time.Hour: lint.Possible} {
		job.Tasks[0].Timeout = timeout
		_, linter := newLinter(t, job, lint.Options{})
		answer, err := linter.Can(lint.Is("if", true))
		require.NoError(t, err)
		assert.Equal(t, expected, answer.Verdict)
	}
}

func TestCondition_SameComparisonHasSameOutcome(t *testing.T) {
	job := parseJob(t, `
- {task_key: first, condition_task: {left: "{{job.parameters.env}}", op: EQUAL_TO, right: prod}}
- {task_key: export, depends_on: [{task_key: first, outcome: "true"}]}
- task_key: again
  depends_on: [{task_key: export, outcome: succeeded}, {task_key: export, outcome: skipped}]
  run_if: AT_LEAST_ONE_SUCCESS
  condition_task: {left: "{{job.parameters.env}}", op: EQUAL_TO, right: prod}
- task_key: send
  depends_on: [{task_key: again, outcome: "true"}]
  notebook_task: {notebook_path: "{{tasks.export.values.path}}"}`)
	for defaultValue, expectedCount := range map[string]int{
		"dev":                     0,
		"{{job.name}}":            0,
		"{{job.start_time.year}}": 0,
		"{{task.name}}":           1, // it resolves differently in each If/else
	} {
		job.Parameters = []dag.Parameter{{Name: "env", Default: defaultValue}}
		assert.Len(t, formatFindings(t, job, lint.Options{}), expectedCount, defaultValue)
	}
}
