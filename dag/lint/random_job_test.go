package lint_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

// A randomJob is a generated job together with every behavior of each task. Its If/else
// tasks are controlled through their real operands, never scripted, so that enumerating
// its runs depends only on the engine.
type randomJob struct {
	job dag.Job
	// behaviors is indexed by task. The first behavior of a task is its default.
	behaviors [][]behavior

	random *rand.Rand
	// lastComparison is the last If/else on a parameter, which a later task may repeat.
	lastComparison          *dag.ConditionTask
	lastComparisonBehaviors []behavior
}

// runInputs are the inputs of one simulated run.
type runInputs struct {
	steps      []sim.Step // by task index
	parameters map[string]string
}

// A behavior sets the inputs that make one task end in one way.
type behavior func(*runInputs)

func keepInputs(*runInputs) {}

// A valueSource is a reference, and a function that makes it resolve to a value.
type valueSource struct {
	reference string
	setValue  func(value any) behavior
}

// newSmallJob returns a job that is small enough to enumerate its runs.
func newSmallJob(seed uint64) *randomJob {
	random := rand.New(rand.NewPCG(seed, 0))
	return newRandomJob(random, 2+random.IntN(7))
}

func newRandomJob(random *rand.Rand, taskCount int) *randomJob {
	j := &randomJob{random: random}
	var ancestorsByTask [][]int
	for taskIndex := range taskCount {
		task := dag.Task{Key: testjobs.Key(taskIndex), Disabled: random.IntN(14) == 0}
		if random.IntN(2) == 0 {
			task.RunIf = pickElement(random, runif.Conditions())
		}
		var ancestors []int
		for range min(taskIndex, random.IntN(4)) {
			parentIndex := random.IntN(taskIndex)
			outcome := pickOutcome(random, &j.job.Tasks[parentIndex], task.RunIf)
			task.DependsOn = append(task.DependsOn, dag.Dependency{Key: testjobs.Key(parentIndex), Outcome: outcome})
			ancestors = append(ancestors, parentIndex)
			ancestors = append(ancestors, ancestorsByTask[parentIndex]...)
		}
		j.behaviors = append(j.behaviors, j.setRandomType(taskIndex, &task, ancestors))
		j.job.Tasks = append(j.job.Tasks, task)
		ancestorsByTask = append(ancestorsByTask, ancestors)
	}
	return j
}

func pickOutcome(random *rand.Rand, parent *dag.Task, runIf runif.Condition) dag.Outcome {
	allowsOutcome := slices.Contains([]runif.Condition{"", runif.AllSuccess, runif.AtLeastOneSuccess, runif.NoneFailed}, runIf)
	switch choice := random.IntN(10); {
	case parent.Condition != nil && choice < 8:
		return []dag.Outcome{dag.OutcomeTrue, dag.OutcomeFalse}[choice%2]
	case choice > 6 && allowsOutcome:
		return pickElement(random, []dag.Outcome{dag.OutcomeFailed, dag.OutcomeSkipped, dag.OutcomeSucceeded})
	default:
		return ""
	}
}

// pickValueSource returns a value of one of ancestors, or a job parameter. The provider is
// a For each only if allowsForEach is set, since its values are arrays.
func (j *randomJob) pickValueSource(name string, ancestors []int, allowsForEach bool) valueSource {
	if len(ancestors) > 0 && j.random.IntN(3) > 0 {
		providerIndex := pickElement(j.random, ancestors)
		if allowsForEach || j.job.Tasks[providerIndex].ForEach == nil {
			return valueSource{
				reference: fmt.Sprintf("{{tasks.%s.values.%s}}", testjobs.Key(providerIndex), name),
				setValue: func(value any) behavior {
					return func(inputs *runInputs) { inputs.steps[providerIndex].Values[name] = value }
				},
			}
		}
	}
	return valueSource{
		reference: "{{job.parameters." + name + "}}",
		setValue: func(value any) behavior {
			return func(inputs *runInputs) { inputs.parameters[name] = fmt.Sprint(value) }
		},
	}
}

// setRandomType gives task a random type and settings, and returns its behaviors.
func (j *randomJob) setRandomType(taskIndex int, task *dag.Task, ancestors []int) []behavior {
	random := j.random
	pathSource := j.pickValueSource("text"+task.Key, ancestors, true)
	var notebook *dag.NotebookTask
	setPath := behavior(keepInputs)
	if random.IntN(2) != 0 {
		notebook = &dag.NotebookTask{Path: pathSource.reference}
		setPath = pathSource.setValue("x")
	}
	switch choice := random.IntN(13); {
	case choice == 12 && len(ancestors) > 0:
		task.Condition = newStateCondition(random, ancestors)
		return []behavior{keepInputs}
	case choice < 3 && j.lastComparison != nil && random.IntN(2) == 0:
		return j.repeatLastComparison(task)
	case choice < 3:
		return j.setNewComparison(task, ancestors)
	case choice == 3:
		task.Condition = &dag.ConditionTask{Left: pickElement(random, []string{"1", "0", "x"}), Op: dag.GreaterThan, Right: "0"}
		return []behavior{keepInputs}
	case choice == 4:
		task.ForEach = &dag.ForEachTask{Inputs: pickElement(random, []string{"[]", "[1, 2]"}), Task: dag.Task{Notebook: notebook}}
		return buildScriptedBehaviors(taskIndex, setPath, sim.Succeed, sim.Fail)
	case choice == 5:
		itemSource := j.pickValueSource("inputs"+task.Key, ancestors, false)
		task.ForEach = &dag.ForEachTask{Inputs: itemSource.reference, Task: dag.Task{Notebook: notebook}}
		setPathAndItems := func(inputs *runInputs) {
			setPath(inputs)
			itemSource.setValue([]int{1})(inputs)
		}
		return buildScriptedBehaviors(taskIndex, setPathAndItems, sim.Succeed, sim.Fail)
	default:
		task.Notebook = notebook
		if random.IntN(8) == 7 {
			task.MaxRetries = 1
		}
		return buildScriptedBehaviors(taskIndex, setPath, sim.Succeed, sim.Fail, sim.Cancel)
	}
}

// buildScriptedBehaviors returns one behavior for each of results. Each also calls setValues.
func buildScriptedBehaviors(taskIndex int, setValues behavior, results ...sim.Result) (behaviors []behavior) {
	for _, result := range results {
		behaviors = append(behaviors, func(inputs *runInputs) {
			setValues(inputs)
			inputs.steps[taskIndex].Result = result
		})
	}
	return behaviors
}

// newStateCondition returns an If/else on the state of one of ancestors.
func newStateCondition(random *rand.Rand, ancestors []int) *dag.ConditionTask {
	state := pickElement(random, []struct{ property, value string }{
		{"result_state", "success"},
		{"result_state", "failed"},
		{"result_state", "upstream_failed"},
		{"result_state", "upstream_canceled"},
		{"result_state", "excluded"},
		{"result_state", "canceled"},
		{"result_state", "disabled"},
		{"error_code", ""},
	})
	sourceKey := testjobs.Key(pickElement(random, ancestors))
	return &dag.ConditionTask{Left: fmt.Sprintf("{{tasks.%s.%s}}", sourceKey, state.property), Op: dag.EqualTo, Right: state.value}
}

// setNewComparison makes task an If/else. In its behaviors the operand is equal, less, or
// not a number.
func (j *randomJob) setNewComparison(task *dag.Task, ancestors []int) []behavior {
	operand := j.pickValueSource("operand"+task.Key, ancestors, false)
	task.Condition = &dag.ConditionTask{
		Left:  operand.reference,
		Op:    pickElement(j.random, []dag.Operator{dag.EqualTo, dag.GreaterThanOrEqual}),
		Right: pickElement(j.random, []string{"1", "2"}),
	}
	behaviors := []behavior{operand.setValue(task.Condition.Right), operand.setValue(0), operand.setValue([]int{})}
	if strings.HasPrefix(operand.reference, "{{job.") {
		j.lastComparison = task.Condition
		j.lastComparisonBehaviors = behaviors
	}
	return behaviors
}

// repeatLastComparison makes task a copy of lastComparison, or its negation. By default it
// keeps the parameter that the earlier task set.
func (j *randomJob) repeatLastComparison(task *dag.Task) []behavior {
	task.Condition = new(*j.lastComparison)
	if task.Condition.Op == dag.EqualTo && j.random.IntN(2) == 0 {
		task.Condition.Op = dag.NotEqual
	}
	return append([]behavior{keepInputs}, j.lastComparisonBehaviors[1:]...)
}

// enumerateRuns simulates every distinct run of g, which has the tasks of j.job.
func (j *randomJob) enumerateRuns(t *testing.T, g *dag.Graph) (runs []*dag.Run) {
	var enumerateFrom func(behaviorIndices []int, firstTaskIndex int)
	enumerateFrom = func(behaviorIndices []int, firstTaskIndex int) {
		run := j.simulateRun(t, g, behaviorIndices)
		runs = append(runs, run)
		for taskIndex := firstTaskIndex; taskIndex < g.Len(); taskIndex++ {
			// Tasks follow their parents, so no later choice can make this one start.
			if run.At(taskIndex).Start().IsZero() {
				continue
			}
			for behaviorIndex := 1; behaviorIndex < len(j.behaviors[taskIndex]); behaviorIndex++ {
				changed := slices.Clone(behaviorIndices)
				changed[taskIndex] = behaviorIndex
				enumerateFrom(changed, taskIndex+1)
			}
		}
	}
	enumerateFrom(make([]int, g.Len()), 0)
	return runs
}

// simulateRun runs g with the behavior that behaviorIndices selects for each task.
func (j *randomJob) simulateRun(t *testing.T, g *dag.Graph, behaviorIndices []int) *dag.Run {
	inputs := runInputs{steps: make([]sim.Step, g.Len()), parameters: map[string]string{}}
	script := sim.Script{}
	for taskIndex, behaviorIndex := range behaviorIndices {
		inputs.steps[taskIndex].Values = map[string]any{}
		j.behaviors[taskIndex][behaviorIndex](&inputs)
		if j.job.Tasks[taskIndex].Condition == nil {
			script[testjobs.Key(taskIndex)] = inputs.steps[taskIndex : taskIndex+1]
		}
	}
	run, err := sim.Run(g, sim.Options{Script: script, Parameters: inputs.parameters})
	require.NoError(t, err)
	return run
}
