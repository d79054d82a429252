package dagtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/sim"
)

// noIteration is the iteration of a key that identifies a whole task.
const noIteration = -1

// A scriptKey is the canonical form of a key of a [sim.Script]. The keys of a loop and
// of its nested task have the same scriptKey, so that their options combine.
type scriptKey struct {
	taskKey   string
	iteration int // or noIteration
	// isCondition distinguishes an If/else from another job's nested task with the same key.
	isCondition bool
}

// A taskIndex has the job under test, followed by its child jobs.
type taskIndex []indexedJob

type indexedJob struct {
	graph    *dag.Graph
	getLoops func() loopsByKey // computed on first use
}

func newIndexedJob(g *dag.Graph) indexedJob {
	return indexedJob{graph: g, getLoops: sync.OnceValue(func() loopsByKey { return findLoops(g) })}
}

// newTaskIndex indexes g and its child jobs, which it discovers by creating a Machine.
// It replaces opts.Jobs with a memoized version, because [dag.RunOptions.Jobs] guarantees
// one call for each job, and the simulation creates a second Machine.
func newTaskIndex(g *dag.Graph, opts *dag.RunOptions) taskIndex {
	index := taskIndex{newIndexedJob(g)}
	lookup := opts.Jobs
	if lookup == nil {
		return index
	}
	type lookupResult struct {
		graph *dag.Graph
		err   error
	}
	cache := map[dag.JobID]lookupResult{}
	opts.Jobs = func(id dag.JobID) (*dag.Graph, error) {
		if result, isCached := cache[id]; isCached {
			return result.graph, result.err
		}
		child, err := lookup(id)
		cache[id] = lookupResult{graph: child, err: err}
		if child != nil {
			index = append(index, newIndexedJob(child))
		}
		return child, err
	}
	_, _ = dag.NewMachine(g, *opts, time.Unix(1, 0)) // sim.Run reports the same error
	return index
}

// resolveKey returns the canonical form of key. Like package sim, it searches the tasks
// of every job first, and then the loops. An unknown key is left for sim to report.
func (x taskIndex) resolveKey(key string) scriptKey {
	for _, job := range x {
		if i, err := job.graph.Index(key); err == nil {
			return scriptKey{
				taskKey:     cmp.Or(job.getLoops()[key].nestedKey, key),
				iteration:   noIteration,
				isCondition: job.graph.Plan().At(i).Type() == dag.TypeCondition,
			}
		}
	}
	loopKey, iteration, isIteration := reference.SplitIterationKey(key)
	if !isIteration {
		iteration = noIteration
	}
	for _, job := range x {
		if loop, ok := job.getLoops()[loopKey]; ok {
			return scriptKey{taskKey: loop.nestedKey, iteration: iteration}
		}
	}
	return scriptKey{taskKey: key, iteration: noIteration}
}

// A loopRef identifies a For each in a job.
type loopRef struct {
	index     int    // of the For each in the Graph
	nestedKey string // the nested task's key, or the loop's if that is empty
}

// loopsByKey has each For each of a job under its own key and under its nested task's key.
type loopsByKey map[string]loopRef

func findLoops(g *dag.Graph) loopsByKey {
	loops := loopsByKey{}
	for task := range g.Plan().Tasks() {
		if task.Type() == dag.TypeForEach {
			nestedKey := cmp.Or(g.Task(task.Index()).ForEach.Task.Key, task.Key())
			loop := loopRef{index: task.Index(), nestedKey: nestedKey}
			loops[task.Key()] = loop
			loops[nestedKey] = loop
		}
	}
	return loops
}

// A loopRun is the record of a For each.
type loopRun struct {
	task           dag.TaskRun
	iterationCount int
}

// newOutOfRangeError returns the error for a key whose iteration the loop does not have.
func (l loopRun) newOutOfRangeError(key string) error {
	return fmt.Errorf("there is no %s: %s has %d iterations, numbered from 0; %s",
		key, l.task.Key(), l.iterationCount, explainTask(l.task))
}

// validateIterations returns an error if script stubs an iteration that is out of range
// in run and in all its child runs. It ignores a loop that had no iterations in any of them.
func (x taskIndex) validateIterations(script sim.Script, run *dag.Run) error {
	var longestLoops map[string]loopRun // computed on first use
	for _, key := range slices.Sorted(maps.Keys(script)) {
		canonicalKey := x.resolveKey(key)
		if canonicalKey.iteration == noIteration {
			continue
		}
		if longestLoops == nil {
			longestLoops = map[string]loopRun{}
			collectLongestLoops(longestLoops, run)
		}
		loop, hasIterations := longestLoops[canonicalKey.taskKey]
		if hasIterations && canonicalKey.iteration >= loop.iterationCount {
			return loop.newOutOfRangeError(key)
		}
	}
	return nil
}

// collectLongestLoops stores in longestLoops, for each nested key, the loop with the most
// iterations in run and its child runs.
func collectLongestLoops(longestLoops map[string]loopRun, run *dag.Run) {
	loops := findLoops(run.Graph())
	for task := range run.Tasks() {
		nestedKey := loops[task.Key()].nestedKey
		iterationCount := len(task.Iterations())
		if iterationCount > longestLoops[nestedKey].iterationCount {
			longestLoops[nestedKey] = loopRun{task: task, iterationCount: iterationCount}
		}
	}
	for child := range iterateChildRuns(run) {
		collectLongestLoops(longestLoops, child)
	}
}
