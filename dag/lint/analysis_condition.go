package lint

import (
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

// analyzeCondition determines the possible outcomes of an If/else.
func (t *taskAnalysis) analyzeCondition(
	g *dag.Graph, condition *dag.ConditionTask, dryRun dag.TaskRun, varyingParameters map[string]bool,
) {
	t.stateTable = buildStateTable(g, condition)
	if t.stateTable != nil {
		return
	}
	t.defaultStatus = getConditionStatus(dryRun)
	if !reference.HasMatch(condition.Left) && !reference.HasMatch(condition.Right) {
		return
	}
	t.canInvertOutcome = true
	t.canFail = len(t.valueRefs) > 0 || isNumericOperator(condition.Op)
	if isInvariantOperand(condition.Left, varyingParameters) && isInvariantOperand(condition.Right, varyingParameters) {
		t.comparison = newComparison(condition)
	}
	if t.defaultStatus == rules.Failed {
		t.defaultStatus = rules.SuccessTrue
		t.needsScript = true
	}
}

// A comparison has one result throughout a run. So of the If/else tasks that make it or
// its negation, either all have their default outcome or none does.
type comparison struct {
	left, right string
	operator    dag.Operator
}

func newComparison(condition *dag.ConditionTask) comparison {
	operator := condition.Op
	if operator == dag.NotEqual {
		operator = dag.EqualTo
	}
	return comparison{left: condition.Left, right: condition.Right, operator: operator}
}

// findVaryingParameters returns the names of the parameters whose default may resolve
// differently for different tasks of one run.
func findVaryingParameters(job *dag.Job) map[string]bool {
	varying := map[string]bool{}
	for _, parameter := range job.Parameters {
		for match := range reference.FindAll(parameter.Default) {
			if !isJobMetadata(match) {
				varying[parameter.Name] = true
			}
		}
	}
	return varying
}

// isJobMetadata reports whether match is a reference in the job namespace, other than
// a parameter. Such a reference has one value throughout a run. The test is
// conservative: it excludes deprecated names and the workspace and backfill namespaces.
func isJobMetadata(match reference.Match) bool {
	if isDeprecatedName := len(match.Path) == 1; isDeprecatedName {
		return false
	}
	switch parsed := parseReference(match); parsed.Kind {
	case reference.KindJobProperty:
		return parsed.Name != reference.WorkspaceID && parsed.Name != reference.WorkspaceURL
	case reference.KindTime:
		return parsed.Name != reference.BackfillTime
	case reference.KindTable:
		return true
	default:
		return false
	}
}

// isInvariantOperand reports whether every reference in operand is to a parameter that
// is not in varyingParameters.
func isInvariantOperand(operand string, varyingParameters map[string]bool) bool {
	for match := range reference.FindAll(operand) {
		if parsed := parseReference(match); parsed.Kind != reference.KindParameter || varyingParameters[parsed.Name] {
			return false
		}
	}
	return true
}

// getConditionStatus returns the status of an If/else that has been evaluated.
func getConditionStatus(task dag.TaskRun) rules.Status {
	switch task.Outcome() {
	case dag.OutcomeTrue:
		return rules.SuccessTrue
	case dag.OutcomeFalse:
		return rules.SuccessFalse
	default:
		return rules.Failed
	}
}

// simulateProbeJob runs a small job of tasks, so that lint can observe a rule of the
// engine instead of duplicating it. It returns nil if the engine rejects the job.
func simulateProbeJob(script sim.Script, tasks ...dag.Task) *dag.Run {
	g, err := dag.Compile(dag.Job{Tasks: tasks})
	if err != nil {
		return nil
	}
	run, _ := sim.Run(g, sim.Options{Script: script})
	return run
}

// isNumericOperator reports whether operator fails on operands that are not numbers.
func isNumericOperator(operator dag.Operator) bool {
	run := simulateProbeJob(nil, dag.Task{Key: "if", Condition: &dag.ConditionTask{Left: "a", Op: operator, Right: "b"}})
	return run == nil || run.State() == dag.Failed
}

// A stateTable maps each final status of an upstream task, the source, to the status of
// an If/else that reads only the source's result_state or error_code.
type stateTable struct {
	sourceIndex int
	results     [rules.StatusCount]rules.Status
}

// buildStateTable returns nil unless the state of one task determines condition.
func buildStateTable(g *dag.Graph, condition *dag.ConditionTask) *stateTable {
	sourceKey, ok := findStateSource(condition)
	if !ok {
		return nil
	}
	sourceIndex, err := g.Index(sourceKey)
	if err != nil {
		return nil
	}
	results, ok := probeStateResults(condition)
	if !ok {
		return nil
	}
	// The model treats a timeout as a failure, so it cannot represent an If/else that
	// distinguishes the two.
	if results[rules.Failed] != results[rules.TimedOut] && g.Task(sourceIndex).Timeout > 0 {
		return nil
	}
	return &stateTable{sourceIndex: sourceIndex, results: results}
}

// findStateSource reports whether condition has references, and all of them read the
// result_state or error_code of the same task. If so, it returns that task's key.
func findStateSource(condition *dag.ConditionTask) (key string, ok bool) {
	for _, operand := range []string{condition.Left, condition.Right} {
		for match := range reference.FindAll(operand) {
			parsed := parseReference(match)
			if !isStateReference(parsed) || (key != "" && key != parsed.TaskKey) {
				return "", false
			}
			key = parsed.TaskKey
		}
	}
	return key, key != ""
}

func isStateReference(parsed reference.Reference) bool {
	return parsed.Kind == reference.KindTaskProperty &&
		(parsed.Name == reference.TaskResultState || parsed.Name == reference.TaskErrorCode)
}

// stateProbes has a task for each state that a reference can observe, with the statuses
// that the state represents. Each task reaches its state under stateProbeScript.
var stateProbes = []struct {
	task     dag.Task
	statuses []rules.Status
}{
	{task: dag.Task{Key: "success"}, statuses: []rules.Status{rules.Success, rules.SuccessTrue, rules.SuccessFalse}},
	{task: dag.Task{Key: "failed"}, statuses: []rules.Status{rules.Failed}},
	{task: dag.Task{Key: "timed_out", Timeout: time.Second}, statuses: []rules.Status{rules.TimedOut}},
	{task: dag.Task{Key: "canceled"}, statuses: []rules.Status{rules.Canceled}},
	{task: dag.Task{Key: "upstream_failed", DependsOn: dag.On("failed")}, statuses: []rules.Status{rules.UpstreamFailed}},
	{task: dag.Task{Key: "upstream_canceled", DependsOn: dag.On("canceled")}, statuses: []rules.Status{rules.UpstreamCanceled}},
	{task: dag.Task{Key: "excluded", DependsOn: dag.When("success", dag.OutcomeFailed)}, statuses: []rules.Status{rules.Excluded}},
	{task: dag.Task{Key: "disabled", Disabled: true}, statuses: []rules.Status{rules.Explicit, rules.UpstreamDisabled}},
}

var stateProbeScript = sim.Script{
	"failed":    {{Result: sim.Fail}},
	"timed_out": {{Result: sim.Hang}},
	"canceled":  {{Result: sim.Cancel}},
}

// probeStateResults evaluates a copy of condition downstream of each of stateProbes. It
// returns false if the engine rejects the probe job.
func probeStateResults(condition *dag.ConditionTask) (results [rules.StatusCount]rules.Status, ok bool) {
	var conditionTasks, sourceTasks []dag.Task
	for _, probe := range stateProbes {
		sourceKey := probe.task.Key
		sourceTasks = append(sourceTasks, probe.task)
		conditionTasks = append(conditionTasks, dag.Task{
			Key:       "if_" + sourceKey,
			DependsOn: dag.On("success", sourceKey),
			RunIf:     runif.AllDone,
			Condition: &dag.ConditionTask{
				Left:  replaceStateSource(condition.Left, sourceKey),
				Op:    condition.Op,
				Right: replaceStateSource(condition.Right, sourceKey),
			},
		})
	}
	// With conditionTasks first, their task indices are the indices in stateProbes.
	run := simulateProbeJob(stateProbeScript, slices.Concat(conditionTasks, sourceTasks)...)
	if run == nil {
		return results, false
	}
	for index, probe := range stateProbes {
		for _, status := range probe.statuses {
			results[status] = getConditionStatus(run.At(index))
		}
	}
	return results, true
}

// replaceStateSource makes each state reference in operand read the task sourceKey.
func replaceStateSource(operand, sourceKey string) string {
	return reference.Replace(operand, func(match reference.Match) (string, bool) {
		return "{{tasks." + sourceKey + "." + parseReference(match).Name + "}}", true
	})
}
