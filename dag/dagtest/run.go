package dagtest

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/render"
)

// A Run is a simulated run that has ended. Its Want methods are assertions: each reports
// a mismatch to the test that created the Run and returns the Run, so that one failure
// does not hide the next.
//
// A key argument is the key of a task, or key[i] for an iteration. A For each is also
// identified by the key of its nested task.
type Run struct {
	// Record is the record of the run.
	Record *dag.Run

	t     testing.TB
	calls callLog // shared with the child runs
	// Both results are cached on first use, so that assertions on every task or
	// iteration do not take quadratic time.
	getLoops      func() loopsByKey
	getIterations func() map[int][]dag.TaskRun // by the index of the For each
}

func newRun(t testing.TB, record *dag.Run, calls callLog) *Run {
	r := &Run{Record: record, t: t, calls: calls}
	r.getLoops = sync.OnceValue(func() loopsByKey { return findLoops(record.Graph()) })
	r.getIterations = sync.OnceValue(func() map[int][]dag.TaskRun {
		iterations := map[int][]dag.TaskRun{}
		for _, loop := range r.getLoops() {
			iterations[loop.index] = record.At(loop.index).Iterations()
		}
		return iterations
	})
	return r
}

// Task returns the record of a task or an iteration. It stops the test if key is unknown.
func (r *Run) Task(key string) dag.TaskRun {
	r.t.Helper()
	task, _, err := r.findTask(key)
	requireNoError(r.t, err)
	return task
}

// findTask returns the record for key, and its iteration index or noIteration.
func (r *Run) findTask(key string) (task dag.TaskRun, iteration int, err error) {
	task, err = r.Record.Task(key)
	if err == nil {
		return task, noIteration, nil
	}
	loopKey, iteration, isIteration := reference.SplitIterationKey(key)
	loop, ok := r.getLoops()[loopKey]
	if !ok {
		return dag.TaskRun{}, noIteration, err
	}
	loopTask := r.Record.At(loop.index)
	if !isIteration {
		return loopTask, noIteration, nil
	}
	iterations := r.getIterations()[loop.index]
	if iteration >= len(iterations) {
		return dag.TaskRun{}, noIteration, loopRun{task: loopTask, iterationCount: len(iterations)}.newOutOfRangeError(key)
	}
	return iterations[iteration], iteration, nil
}

// Calls returns the spec that each attempt of a task received, in order. For a For each
// it returns those of all its iterations.
func (r *Run) Calls(key string) []dag.AttemptSpec {
	r.t.Helper()
	task, iteration, err := r.findTask(key)
	requireNoError(r.t, err)
	taskKey := r.Record.Graph().Key(task.Index())
	return slices.Clone(r.calls[callKey{runID: r.Record.ID(), taskKey: taskKey, iteration: iteration}])
}

// Child returns the latest child run of a run_job_task. It stops the test if there is none.
func (r *Run) Child(key string) *Run {
	r.t.Helper()
	task := r.Task(key)
	if task.Child() == nil {
		r.t.Fatalf("dagtest: %s started no child run; %s", key, explainTask(task))
	}
	return newRun(r.t, task.Child(), r.calls)
}

// iterateChildRuns yields the latest child run of each task and iteration of run.
func iterateChildRuns(run *dag.Run) iter.Seq[*dag.Run] {
	return func(yield func(*dag.Run) bool) {
		for task := range run.Tasks() {
			for _, iteration := range task.Iterations() {
				if child := iteration.Child(); child != nil && !yield(child) {
					return
				}
			}
			if child := task.Child(); child != nil && !yield(child) {
				return
			}
		}
	}
}

// explainTask returns the explanation of the task's state. It escapes control characters,
// because an explanation quotes error messages.
func explainTask(task dag.TaskRun) string {
	return render.Printable(task.Explain().Text)
}

// explainTasks returns the explanations of tasks, one on each line.
func explainTasks(tasks ...dag.TaskRun) string {
	lines := make([]string, len(tasks))
	for i, task := range tasks {
		lines[i] = explainTask(task)
	}
	return strings.Join(lines, "\n")
}
