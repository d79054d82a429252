package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/internal/suggest"
)

// noIteration is the iteration of a scriptKey that applies to a whole task. It equals
// dag.AttemptID.Iteration outside a For each.
const noIteration = -1

// A scriptKey is the canonical form of a key of a Script.
type scriptKey struct {
	taskKey   string // as in dag.AttemptDescription.Key
	iteration int32  // or noIteration
}

// A taskIndex finds the tasks of a job and of its child jobs by the keys of a Script.
type taskIndex struct {
	// graphs has the top-level job first. If several jobs use a key, the first has precedence.
	graphs []*dag.Graph
	// loopsByKey has each For each under its own key and under its nested task's key.
	// Building it scans every task, so findLoop builds it on first use.
	loopsByKey map[string]dag.Task
}

// wrapJobLookup returns a function that calls lookup and adds each child job to the index.
func (x *taskIndex) wrapJobLookup(lookup func(dag.JobID) (*dag.Graph, error)) func(dag.JobID) (*dag.Graph, error) {
	return func(id dag.JobID) (*dag.Graph, error) {
		g, err := lookup(id)
		if g != nil {
			x.graphs = append(x.graphs, g)
		}
		return g, err
	}
}

// resolveKey returns the canonical form of key, and the task that its attempts run:
// for a For each, the nested task. It returns false if key matches no task.
func (x *taskIndex) resolveKey(key string) (scriptKey, dag.Task, bool) {
	canonicalKey := scriptKey{iteration: noIteration}
	task, ok := x.findTask(key)
	if !ok {
		if loopKey, iteration, isIteration := reference.SplitIterationKey(key); isIteration {
			task, ok = x.findLoop(loopKey)
			canonicalKey.iteration = int32(iteration)
		}
	}
	canonicalKey.taskKey = task.Key
	if task.ForEach != nil {
		task = task.ForEach.Task
		canonicalKey.taskKey = cmp.Or(task.Key, canonicalKey.taskKey)
	}
	return canonicalKey, task, ok
}

// findTask returns the task with the given key. For the key of a nested task it returns the For each.
func (x *taskIndex) findTask(key string) (dag.Task, bool) {
	for _, g := range x.graphs {
		if i, err := g.Index(key); err == nil {
			return g.Task(i), true
		}
	}
	return x.findLoop(key)
}

// findLoop returns the For each that has the given key, or whose nested task has it.
func (x *taskIndex) findLoop(key string) (dag.Task, bool) {
	if x.loopsByKey == nil {
		x.indexLoops()
	}
	loop, ok := x.loopsByKey[key]
	return loop, ok
}

// indexLoops builds x.loopsByKey.
func (x *taskIndex) indexLoops() {
	x.loopsByKey = map[string]dag.Task{}
	for _, g := range slices.Backward(x.graphs) { // so that earlier graphs overwrite later ones
		for task := range g.Plan().Tasks() {
			if task.Type() == dag.TypeForEach {
				loop := g.Task(task.Index())
				x.loopsByKey[loop.Key] = loop
				x.loopsByKey[loop.ForEach.Task.Key] = loop
			}
		}
	}
	delete(x.loopsByKey, "") // the key of a nested task is optional
}

// newUnknownTaskError returns the error for a key that resolveKey did not find. It suggests a similar key.
func (x *taskIndex) newUnknownTaskError(key string) error {
	knownKeys := slices.Collect(maps.Keys(x.loopsByKey))
	for _, g := range x.graphs {
		for i := range g.Len() {
			knownKeys = append(knownKeys, g.Key(i))
		}
	}
	slices.Sort(knownKeys)
	knownKeys = slices.Compact(knownKeys)
	hint := suggest.Hint(key, slices.Values(knownKeys), "use a task's key, or key[i] for an iteration")
	return fmt.Errorf("%w %q; %s", dag.ErrUnknownTask, key, hint)
}
