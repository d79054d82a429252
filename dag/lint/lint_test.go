package lint_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/runif"
)

func TestFindings_Messages(t *testing.T) {
	for _, testCase := range []struct{ name, job, expected string }{
		{"no findings", `[{task_key: a}, {task_key: b, depends_on: [{task_key: a}]}]`, ""},
		{"a failure handler with a sibling leaf masks nothing", `
- {task_key: a}
- {task_key: b, depends_on: [{task_key: a}]}
- {task_key: c, depends_on: [{task_key: a}], run_if: AT_LEAST_ONE_FAILED}`, ""},
		{"literal If/else", `
- {task_key: if, condition_task: {left: dev, op: EQUAL_TO, right: prod}}
- {task_key: a, depends_on: [{task_key: if, outcome: "true"}]}
- {task_key: b, depends_on: [{task_key: a}]}`, `
error: a can never run: there is no run in which if is true, since it compares the literals "dev" and "prod"; nor can b, downstream of it [never-runs]
  fix: give if an operand that varies, such as {{job.parameters.name}}; or waive this if the branch is switched off on purpose`},
		{"If/else on a state that it cannot observe", `
- {task_key: a}
- {task_key: if, depends_on: [{task_key: a}],
   condition_task: {left: "{{tasks.a.result_state}}", op: EQUAL_TO, right: failed}}
- {task_key: b, depends_on: [{task_key: if, outcome: "true"}]}`, `
error: b can never run: there is no run in which if is true, since it depends on the state of a [never-runs]
  fix: check the spelling of the state, which is in lower case, and that the run_if of if lets it see that state`},
		{"a root is never skipped", `[{task_key: a}, {task_key: b, depends_on: [{task_key: a, outcome: skipped}]}]`, `
error: b can never run: there is no run in which a is skipped [never-runs]
  fix: depend on another outcome of a, or remove the dependency`},
		{"failure handler after a task that cannot fail", `
- {task_key: a, for_each_task: {inputs: "[]", task: {task_key: n}}}
- {task_key: b, depends_on: [{task_key: a}], run_if: ALL_FAILED}`, `
error: b can never run: no way in which a can end meets its run_if, ALL_FAILED [never-runs]
  fix: change its run_if or its dependencies, or remove it`},
		{"provider disabled by propagation", `
- {task_key: a, disabled: true}
- {task_key: b, depends_on: [{task_key: a}]}
- {task_key: each, depends_on: [{task_key: b}], for_each_task: {inputs: "{{tasks.b.values.list}}", task: {task_key: n}}}
- {task_key: c, depends_on: [{task_key: each}]}`, `
error: each fails in every run: it reads {{tasks.b.values.list}}, and b is disabled [doomed]
  when: nothing else goes wrong
  fix: enable a, or disable each too
error: c can never run: there is no run in which each succeeds [never-runs]
  fix: fix what makes each fail, or remove the dependency on it`},
		{"value of a branch", `
- {task_key: if, condition_task: {left: "{{job.parameters.x}}", op: EQUAL_TO, right: "1"}}
- {task_key: a, depends_on: [{task_key: if, outcome: "true"}]}
- {task_key: b, depends_on: [{task_key: if, outcome: "false"}]}
- {task_key: c, depends_on: [{task_key: a}, {task_key: b}], run_if: NONE_FAILED,
   notebook_task: {notebook_path: "{{tasks.a.values.path\n}}"}}`, `
warning: c can start although a did not run, and then fails: it reads "{{tasks.a.values.path\n}}" [unset-value]
  when: if is false
  fix: make c depend on a under ALL_SUCCESS, or read the value in the task's own code, with a default`},
		{"value of a disabled task", `
- {task_key: a, disabled: true}
- {task_key: b, depends_on: [{task_key: a}], run_if: ALL_DONE, notebook_task: {notebook_path: "{{tasks.a.values.path}}"}}`, `
error: b fails whenever it starts: it reads {{tasks.a.values.path}}, and a has then never run [unset-value]
  when: nothing else goes wrong
  fix: enable a, or disable b too, or take the reference out`},
		{"a loop whose iterations lack a value still provides values", `
- {task_key: a, disabled: true}
- task_key: each
  depends_on: [{task_key: a}]
  run_if: ALL_DONE
  for_each_task: {inputs: [1], task: {task_key: n, notebook_task: {notebook_path: "{{tasks.a.values.path}}"}}}
- {task_key: b, depends_on: [{task_key: each}], run_if: ALL_DONE, notebook_task: {notebook_path: "{{tasks.n.values.x}}"}}`, `
error: each fails whenever it starts: it reads {{tasks.a.values.path}}, and a has then never run [unset-value]
  when: nothing else goes wrong
  fix: enable a, or disable each too, or take the reference out
warning: b can mask a failure of each: the run then ends as SUCCESS_WITH_FAILURES [masked-failure]
  when: nothing else goes wrong
  fix: to fail the run, add a last task with run_if NONE_FAILED that depends on each; or waive this if b makes up for the failure`},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			actual := formatFindings(t, parseJob(t, testCase.job), lint.Options{})
			assert.Equal(t, strings.TrimSpace(testCase.expected), strings.Join(actual, "\n"))
		})
	}
}

func TestFindings_JSON(t *testing.T) {
	_, linter := newLinter(t, newCleanupJob(), lint.Options{})
	findings := linter.Findings()
	findings[0].Message = "m"
	findings[0].Fix = "f"
	document, err := json.Marshal(findings)
	require.NoError(t, err)
	assert.JSONEq(t, `[{
		"rule": "masked-failure", "severity": "warning", "task_key": "cleanup", "related": ["load"], "message": "m", "fix": "f",
		"witness": {"when": [{"task_key": "load", "kind": "fails"}], "script": {"load": [{"result": "fail"}]}}
	}]`, string(document))

	_, linter = newLinter(t, testjobs.Chain(2), lint.Options{})
	assert.Equal(t, []lint.Finding{}, linter.Findings())
}

// The suggested fix is a NONE_FAILED task with the same parents as the task that masks.
func TestMaskedFailure_SuggestedFixRemovesFinding(t *testing.T) {
	fixCount := 0
	for seed := range uint64(500) {
		job := newSmallJob(seed).job
		g, linter := newLinter(t, job, lint.Options{})
		for _, finding := range linter.Findings() {
			if finding.Rule != lint.MaskedFailure {
				continue
			}
			taskIndex, _ := g.Index(finding.Task)
			leaf := dag.Task{Key: "after_" + finding.Task, RunIf: runif.NoneFailed}
			for parentIndex := range g.Parents(taskIndex) {
				leaf.DependsOn = append(leaf.DependsOn, dag.Dependency{Key: g.Key(parentIndex)})
			}
			job.Tasks = append(job.Tasks, leaf)
			fixCount++
		}
		require.NotContains(t, strings.Join(formatFindings(t, job, lint.Options{}), ""), lint.MaskedFailure, "seed %d", seed)
	}
	require.Greater(t, fixCount, 50)
}

func TestWaiver_SuppressesMatchingFindings(t *testing.T) {
	for waiver, expectedCount := range map[lint.Waiver]int{
		{Rule: lint.MaskedFailure, Task: "cleanup"}: 2,
		{Rule: lint.MaskedFailure, Task: "load"}:    3,
		{Rule: lint.NeverRuns, Task: "cleanup"}:     3,
		{Rule: lint.Databricks}:                     1,
		{Task: "cleanup"}:                           1,
	} {
		opts := lint.Options{Databricks: true, Waive: []lint.Waiver{waiver}}
		assert.Len(t, formatFindings(t, newCleanupJob(), opts), expectedCount, waiver)
	}
}

func TestNew_RejectsInvalidArguments(t *testing.T) {
	g, _ := newLinter(t, newCleanupJob(), lint.Options{})
	for expected, opts := range map[string]lint.Options{
		`did you mean "load"?`:                       {Waive: []lint.Waiver{{Task: "laod"}}},
		`unknown rule "x"`:                           {Waive: []lint.Waiver{{Rule: "x"}}},
		"both Waiver.Rule and Waiver.Task are empty": {Waive: []lint.Waiver{{}}},
		"the budget -1 is negative":                  {Budget: -1},
	} {
		_, err := lint.New(g, opts)
		require.ErrorContains(t, err, expected)
	}
	for _, g := range []*dag.Graph{nil, {}} {
		_, err := lint.New(g, lint.Options{})
		require.ErrorContains(t, err, "no graph")
	}
}

func TestCan_RejectsInvalidFacts(t *testing.T) {
	_, linter := newLinter(t, newCleanupJob(), lint.Options{})
	for expected, fact := range map[string]lint.Fact{
		`did you mean "load"?`: lint.Not(lint.Runs("laod")),
		"not an If/else":       lint.Is("load", true),
		"unknown kind":         {Task: "load"},
		`"outcome faild"`:      lint.Met(dag.Dependency{Key: "load", Outcome: "faild"}),
		"applies to a run":     {Task: "load", Kind: "green"},
	} {
		_, err := linter.Can(fact)
		require.ErrorContains(t, err, expected)
	}
}

func TestQueries_RejectUnknownTask(t *testing.T) {
	_, linter := newLinter(t, newCleanupJob(), lint.Options{})
	_, err := linter.Needs("laod")
	require.ErrorIs(t, err, dag.ErrUnknownTask)
	_, err = linter.IfFails("laod")
	require.ErrorIs(t, err, dag.ErrUnknownTask)
	_, err = linter.IfDisabled("laod")
	require.ErrorIs(t, err, dag.ErrUnknownTask)
}
