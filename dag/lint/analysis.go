package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

// A jobAnalysis describes what each task can do in isolation. It is derived from the
// engine's plan and from a dry run, and is immutable.
type jobAnalysis struct {
	graph *dag.Graph
	tasks []taskAnalysis // by task index
	// elementCount is the total number of tasks, dependencies and value references.
	elementCount int64
	stubs        stubData
}

type taskAnalysis struct {
	key      string
	taskType dag.TaskType
	runIf    runif.Condition
	// valueRefs are the references that must resolve for the task to succeed.
	valueRefs []dag.ValueReference
	// isDisabled is set if the plan disables the task, explicitly or by propagation.
	isDisabled bool
	// alwaysLacksValue is set for the tasks of [dag.Plan.Doomed].
	alwaysLacksValue bool
	hasRetries       bool

	// defaultStatus is the final status if the task starts, has its values, and is not
	// scripted. The next three fields are the alternatives to it.
	defaultStatus    rules.Status
	canFail          bool
	canBeCanceled    bool
	canInvertOutcome bool

	// needsScript is set for an If/else that fails on the stub data, and so reaches
	// defaultStatus only if it is scripted.
	needsScript bool
	// stateTable is set for an If/else that depends only on another task's state.
	stateTable *stateTable
	// comparison is set for an If/else that depends only on the run's parameters.
	comparison comparison
}

func analyzeJob(g *dag.Graph) (*jobAnalysis, error) {
	job := g.Job()
	plan := g.Plan()
	a := &jobAnalysis{graph: g, tasks: make([]taskAnalysis, g.Len()), stubs: newStubData(g, &job)}
	dryRun, err := a.simulateDryRun()
	if err != nil {
		return nil, fmt.Errorf("the job cannot start: %w", err)
	}
	varyingParameters := findVaryingParameters(&job)
	for taskIndex := range a.tasks {
		settings := &job.Tasks[taskIndex]
		task := &a.tasks[taskIndex]
		*task = taskAnalysis{
			key:           settings.Key,
			taskType:      settings.Type(),
			runIf:         cmp.Or(settings.RunIf, runif.AllSuccess),
			valueRefs:     g.ValueReferences(taskIndex),
			isDisabled:    plan.At(taskIndex).State() == dag.Disabled,
			hasRetries:    hasRetrySettings(settings),
			defaultStatus: rules.Success,
		}
		switch {
		case settings.Condition != nil:
			task.analyzeCondition(g, settings.Condition, dryRun.At(taskIndex), varyingParameters)
		case settings.ForEach != nil:
			task.analyzeForEach(settings.ForEach, dryRun.At(taskIndex))
		default:
			task.canFail = true
			task.canBeCanceled = true
		}
		a.elementCount += int64(1 + len(settings.DependsOn) + len(task.valueRefs))
	}
	for _, key := range plan.Doomed() {
		a.tasks[a.getTaskIndex(key)].alwaysLacksValue = true
	}
	return a, nil
}

// hasRetrySettings reports whether task, or its nested task if it is a For each,
// configures retries.
func hasRetrySettings(task *dag.Task) bool {
	if task.ForEach != nil {
		task = &task.ForEach.Task
	}
	return task.MaxRetries != 0 || task.MinRetryInterval != 0
}

// simulateDryRun runs every task regardless of its Run if, with the stub data.
func (a *jobAnalysis) simulateDryRun() (*dag.Run, error) {
	selection := &dag.Selection{IgnoreRunIf: true, Tasks: make([]dag.Selected, a.graph.Len())}
	for taskIndex := range selection.Tasks {
		selection.Tasks[taskIndex] = dag.Selected{Key: a.graph.Key(taskIndex), SelectionReason: dag.SelectedByName}
	}
	script := sim.Script{}
	for taskIndex := range a.stubs.outputs {
		script[a.graph.Key(taskIndex)] = []sim.Step{a.stubs.buildStep(taskIndex)}
	}
	return sim.Run(a.graph, sim.Options{Script: script, Selection: selection, Parameters: a.stubs.parameters, Trigger: a.stubs.trigger})
}

func (t *taskAnalysis) analyzeForEach(loop *dag.ForEachTask, dryRun dag.TaskRun) {
	hasLiteralInputs := !reference.HasMatch(loop.Inputs)
	switch {
	case hasLiteralInputs && dryRun.State() == dag.Failed:
		t.defaultStatus = rules.Failed
	case hasLiteralInputs && len(dryRun.Iterations()) == 0:
		// Without iterations, the references of the nested task are never resolved.
		t.valueRefs = slices.DeleteFunc(t.valueRefs, func(ref dag.ValueReference) bool { return ref.Nested })
	default:
		t.canFail = true
	}
}

// getTaskIndex returns the index of a key that is known to be in the job.
func (a *jobAnalysis) getTaskIndex(key string) int {
	taskIndex, _ := a.graph.Index(key)
	return taskIndex
}

// getKeys returns the key of each of taskIndices, or nil if there are none.
func (a *jobAnalysis) getKeys(taskIndices []int) []string {
	var keys []string
	for _, taskIndex := range taskIndices {
		keys = append(keys, a.tasks[taskIndex].key)
	}
	return keys
}

// getParents returns the indices of a task's parents, without duplicates.
func (a *jobAnalysis) getParents(taskIndex int) []int {
	var parents []int
	for parentIndex := range a.graph.Parents(taskIndex) {
		parents = append(parents, parentIndex)
	}
	return slices.Compact(parents)
}

// formatParents lists the keys of a task's parents, for a message.
func (a *jobAnalysis) formatParents(taskIndex int) string {
	return formatList(a.getKeys(a.getParents(taskIndex)))
}
