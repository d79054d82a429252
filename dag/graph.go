package dag

import (
	"fmt"
	"slices"
	"sync"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/suggest"
	"github.com/dagrun/dagrun/dag/internal/topology"
)

// A Graph is a job that [Compile] has validated. It is immutable, and any number
// of runs and goroutines may share it.
//
// Its tasks are indexed from 0 in the job's order. Methods that take such an
// index panic if it is out of range, as a slice does.
type Graph struct {
	job      Job // without its tasks
	topology topology.Graph
	keyTable []int32 // see graph_index.go

	// These have an element for each task.
	keys            []string
	nodes           []node
	initialStatuses []rules.Status // in a normal run

	// settings has an element only for each task that has any.
	settings []Task
	// declaredParents is parallel to the edges of topology, but has each task's
	// parents in the order of its DependsOn. originalDependencies has the lists
	// that cannot be rebuilt from that.
	declaredParents      []int32
	originalDependencies map[int32][]Dependency

	references    map[taskLocation][]boundReference
	defaults      parameterDefaults
	childJobTasks []int32 // the tasks whose attempts run another job
	cache         *graphCache
}

// graphCache holds what a Graph computes on first use.
type graphCache struct {
	reachability topology.Reachability

	planOnce sync.Once
	plan     Plan

	jobJSONOnce sync.Once
	jobJSON     []byte
	jobJSONErr  error
}

// A node has what a run reads for every task. It is separate from the far larger
// settings so that it stays in the CPU cache.
type node struct {
	settingsIndex int32 // in Graph.settings, if hasSettings
	kind          taskKind
	condition     rules.Condition
	hasSettings   bool
	hasReferences bool
	hasTimer      bool // for a timeout or a health rule
}

type taskKind uint8

const (
	kindPlain taskKind = iota // its attempts call the executor, or run a child job
	kindCondition
	kindLoop
)

// A taskLocation identifies the settings of a task, or with isNested those of the
// task that is nested in it.
type taskLocation struct {
	index    int32
	isNested bool
}

// Name returns the job's name.
func (g *Graph) Name() string { return g.job.Name }

// Len returns the number of tasks. Nested tasks do not count.
func (g *Graph) Len() int { return len(g.keys) }

// Key returns the key of task i.
func (g *Graph) Key(i int) string { return g.keys[i] }

// Index returns the index of the task with the given key. If there is none,
// the error is [ErrUnknownTask] and suggests the nearest key.
func (g *Graph) Index(key string) (int, error) {
	if location, ok := g.lookupKey(key); ok && !location.isNested {
		return int(location.index), nil
	}
	return 0, &unknownTaskError{graph: g, key: key}
}

// An unknownTaskError defers the search for the nearest key until its message is
// read, so that Index is a cheap test for a key.
type unknownTaskError struct {
	graph *Graph
	key   string
}

func (e *unknownTaskError) Unwrap() error { return ErrUnknownTask }

func (e *unknownTaskError) Error() string {
	keys := e.graph.keys
	if location, isNested := e.graph.lookupKey(e.key); isNested {
		return fmt.Sprintf("%v %q: it is nested in a For each; use that task's key, %q", ErrUnknownTask, e.key, keys[location.index])
	}
	hint := suggest.Hint(e.key, slices.Values(keys), "use the key of one of the job's tasks")
	return fmt.Sprintf("%v %q; %s", ErrUnknownTask, e.key, hint)
}
