// Package testjobs generates jobs of any size in many shapes, for scaling tests and benchmarks.
package testjobs

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/runif"
)

// A Shape generates jobs of about size tasks or iterations. The tasks are in
// topological order, and the task at index i has the key [Key](i).
type Shape struct {
	Name string // used as the name of sub-benchmarks
	Job  func(size int) dag.Job
}

// Graph compiles the shape's job of the given size.
func (s Shape) Graph(t testing.TB, size int) *dag.Graph {
	t.Helper()
	g, err := dag.Compile(s.Job(size))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// All returns every shape.
func All() []Shape {
	return []Shape{
		{Name: "chain", Job: Chain},
		{Name: "handlers", Job: Handlers},
		{Name: "fan", Job: buildFanOut},
		{Name: "gather", Job: buildFanIn},
		{Name: "pairs", Job: Pairs},
		{Name: "fan_of_pairs", Job: buildFanOfPairs},
		{Name: "long_edges", Job: buildLongEdges},
		{Name: "random", Job: buildRandomJob},
		{Name: "layers", Job: func(size int) dag.Job { return Layers(size, 0) }},
		{Name: "layers_some_run_if", Job: func(size int) dag.Job { return Layers(size, 10) }},
		{Name: "layers_all_run_if", Job: func(size int) dag.Job { return Layers(size, 1) }},
		{Name: "branches", Job: Branches},
		{Name: "branches_in_a_row", Job: BranchesInARow},
		{Name: "loops", Job: buildLoopTree},
		{Name: "one_loop", Job: buildSingleLoop},
		{Name: "child_jobs", Job: buildChildJobTree},
	}
}

// Key returns the key of the task at index i.
func Key(i int) string { return "t" + strconv.Itoa(i) }

// formatValueReference returns a reference to the value x of the task at index i.
func formatValueReference(i int) string { return "{{tasks." + Key(i) + ".values.x}}" }

// buildJob returns a job of size tasks in which task i depends on getParents(i). It
// ignores the parent indices that are negative or not less than i.
func buildJob(size int, getParents func(i int) []int) dag.Job {
	tasks := make([]dag.Task, size)
	for i := range tasks {
		tasks[i].Key = Key(i)
		for _, parent := range getParents(i) {
			if 0 <= parent && parent < i {
				tasks[i].DependsOn = append(tasks[i].DependsOn, dag.Dependency{Key: Key(parent)})
			}
		}
	}
	return dag.Job{Tasks: tasks}
}

// WithCleanup adds an ALL_DONE task that depends on all the tasks of job.
func WithCleanup(job dag.Job) dag.Job {
	cleanup := dag.Task{Key: Key(len(job.Tasks)), RunIf: runif.AllDone}
	for _, task := range job.Tasks {
		cleanup.DependsOn = append(cleanup.DependsOn, dag.Dependency{Key: task.Key})
	}
	job.Tasks = append(job.Tasks, cleanup)
	return job
}

// Chain returns a job in which each task depends on the previous task and references its value.
func Chain(size int) dag.Job {
	job := buildJob(size, func(i int) []int { return []int{i - 1} })
	for i := 1; i < size; i++ {
		job.Tasks[i].Notebook = &dag.NotebookTask{Path: formatValueReference(i - 1)}
	}
	return job
}

// Handlers returns a chain in which each task but the last also has an ALL_DONE
// dependent that references its value.
func Handlers(size int) dag.Job {
	job := Chain(size / 2)
	for _, handler := range job.Tasks[1:] {
		handler.Key = Key(len(job.Tasks))
		handler.RunIf = runif.AllDone
		job.Tasks = append(job.Tasks, handler)
	}
	return job
}

// buildFanOut returns a job in which all tasks depend on the first, followed by a cleanup task.
func buildFanOut(size int) dag.Job {
	return WithCleanup(buildJob(size, func(int) []int { return []int{0} }))
}

// buildFanIn returns a job whose last task references a value of each of the others.
func buildFanIn(size int) dag.Job {
	job := WithCleanup(buildJob(size, func(int) []int { return nil }))
	script := new(dag.PythonScriptTask)
	for i := range size {
		script.Parameters = append(script.Parameters, formatValueReference(i))
	}
	job.Tasks[size].PythonScript = script
	return job
}

// buildPlainPairs returns a job in which each task with an odd index depends on the previous task.
func buildPlainPairs(size int) dag.Job {
	return buildJob(size, func(i int) []int { return []int{i - i%2} })
}

// Pairs returns a job of independent tasks, each with its own ALL_DONE cleanup task.
func Pairs(size int) dag.Job {
	job := buildPlainPairs(size)
	for i := 1; i < size; i += 2 {
		job.Tasks[i].RunIf = runif.AllDone
	}
	return job
}

// buildFanOfPairs returns independent chains of two tasks, followed by a cleanup task.
func buildFanOfPairs(size int) dag.Job {
	return WithCleanup(buildPlainPairs(size))
}

// buildLongEdges returns a chain in which task i also depends on task i/2 and on the first task.
func buildLongEdges(size int) dag.Job {
	return buildJob(size, func(i int) []int { return []int{i - 1, i / 2, 0} })
}

// buildRandomJob returns a job in which each task has up to two random parents. The seed is fixed.
func buildRandomJob(size int) dag.Job {
	rng := rand.New(rand.NewPCG(0, 0))
	return buildJob(size, func(i int) []int { return []int{rng.IntN(i + 1), rng.IntN(i + 1)} })
}

// Layers returns a job with layers of 20 tasks, each with three random parents in the
// previous layer. Every 50th task is an If/else. On average one task in runIfInterval
// has a random Run if; none has if runIfInterval is 0. The seed is fixed.
func Layers(size, runIfInterval int) dag.Job {
	const (
		layerWidth  = 20
		parentCount = 3
	)
	rng := rand.New(rand.NewPCG(0, 0))
	conditions := runif.Conditions()
	outcomes := []dag.Outcome{dag.OutcomeTrue, dag.OutcomeFalse}
	job := dag.Job{Parameters: []dag.Parameter{{Name: "p", Default: "1"}}, Tasks: make([]dag.Task, size)}
	for i := range job.Tasks {
		task := &job.Tasks[i]
		task.Key = Key(i)
		if i%50 == 25 {
			task.Condition = &dag.ConditionTask{Left: "{{job.parameters.p}}" + task.Key, Op: dag.EqualTo, Right: "1" + task.Key}
		}
		if runIfInterval > 0 && rng.IntN(runIfInterval) == 0 {
			task.RunIf = conditions[rng.IntN(len(conditions))]
		}
		layer := i / layerWidth
		if layer == 0 {
			continue
		}
		for range parentCount {
			parent := (layer-1)*layerWidth + rng.IntN(layerWidth)
			dependency := dag.Dependency{Key: Key(parent)}
			if job.Tasks[parent].Condition != nil {
				dependency.Outcome = outcomes[rng.IntN(len(outcomes))]
			}
			task.DependsOn = append(task.DependsOn, dependency)
		}
	}
	return job
}

// Branches returns a job of independent groups of four tasks: an If/else, its two
// branches, and a join that references a value of the true branch.
func Branches(size int) dag.Job {
	job := dag.Job{Parameters: []dag.Parameter{{Name: "p", Default: "1"}}}
	for i := 0; i < size; i += 4 {
		job.Tasks = append(job.Tasks,
			dag.Task{Key: Key(i), Condition: &dag.ConditionTask{Left: "{{job.parameters.p}}", Op: dag.NotEqual, Right: Key(i)}},
			dag.Task{Key: Key(i + 1), DependsOn: dag.When(Key(i), dag.OutcomeTrue)},
			dag.Task{Key: Key(i + 2), DependsOn: dag.When(Key(i), dag.OutcomeFalse)},
			dag.Task{
				Key:       Key(i + 3),
				DependsOn: dag.On(Key(i+1), Key(i+2)),
				RunIf:     runif.NoneFailed,
				Notebook:  &dag.NotebookTask{Path: formatValueReference(i + 1)},
			},
		)
	}
	return job
}

// BranchesInARow is like [Branches], but each If/else depends on the previous join. The
// joins reference no value, so none can fail because a branch was not taken.
func BranchesInARow(size int) dag.Job {
	job := Branches(size)
	for i := 0; i < size; i += 4 {
		job.Tasks[i+3].Notebook = nil
		if i > 0 {
			job.Tasks[i].DependsOn = dag.On(Key(i - 1))
		}
	}
	return job
}

// buildLoop returns the For each settings of the task at taskIndex.
func buildLoop(taskIndex, iterationCount int) *dag.ForEachTask {
	return &dag.ForEachTask{
		Inputs: "[" + strings.Repeat("1,", iterationCount-1) + "1]",
		Task:   dag.Task{Key: "in_" + Key(taskIndex), Notebook: &dag.NotebookTask{Path: "{{input}}"}},
	}
}

// buildSingleLoop returns a job of one For each with size iterations.
func buildSingleLoop(size int) dag.Job {
	return dag.Job{Tasks: []dag.Task{{Key: Key(0), ForEach: buildLoop(0, size)}}}
}

// buildBinaryTree returns a job in which task i depends on task i/2.
func buildBinaryTree(size int) dag.Job {
	return buildJob(size, func(i int) []int { return []int{i / 2} })
}

// buildLoopTree returns a tree of For each tasks with three iterations each.
func buildLoopTree(size int) dag.Job {
	job := buildBinaryTree(size / 4)
	for i := range job.Tasks {
		job.Tasks[i].ForEach = buildLoop(i, 3)
	}
	return job
}

// buildChildJobTree returns a tree of tasks that each run the job that [Jobs] returns.
func buildChildJobTree(size int) dag.Job {
	job := buildBinaryTree(size / 4)
	for i := range job.Tasks {
		job.Tasks[i].RunJob = &dag.RunJobTask{JobID: "child"}
	}
	return job
}

// Jobs is the [dag.RunOptions.Jobs] of the shapes. It returns the same three-task job for every ID.
func Jobs(dag.JobID) (*dag.Graph, error) {
	return dag.Compile(dag.Job{Name: "child", Tasks: []dag.Task{
		{Key: "first"},
		{Key: "second", DependsOn: dag.On("first")},
		{Key: "page", DependsOn: dag.When("second", dag.OutcomeFailed)},
	}})
}
