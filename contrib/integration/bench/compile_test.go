package bench_test

import (
	"errors"
	"testing"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/dagrun/dagrun/dag"
)

var errNotDisabled = errors.New("the middle task is enabled in the result, expected it to be disabled")

// disableMiddleTask disables one task of w.job, so that Compile and Plan have a state to propagate.
func disableMiddleTask(w *workload) {
	w.job.Tasks[len(w.job.Tasks)/2].Disabled = true
}

// BenchmarkCompile compares dag.Compile with building a gonum graph and sorting it topologically.
func BenchmarkCompile(b *testing.B) {
	runComparison(b,
		implementation{name: "gonum", prepare: prepareGonumSort},
		implementation{name: "dagrun", prepare: prepareCompile},
	)
}

func prepareGonumSort(w *workload) func() error {
	return func() error {
		graph := simple.NewDirectedGraph()
		nodes := make(map[string]simple.Node, len(w.job.Tasks))
		for i := range w.job.Tasks {
			nodes[w.job.Tasks[i].Key] = simple.Node(i)
			graph.AddNode(simple.Node(i))
		}
		for i := range w.job.Tasks {
			for _, dependency := range w.job.Tasks[i].DependsOn {
				graph.SetEdge(simple.Edge{F: nodes[dependency.Key], T: simple.Node(i)})
			}
		}
		_, err := topo.Sort(graph)
		return err
	}
}

func prepareCompile(w *workload) func() error {
	disableMiddleTask(w)
	return func() error {
		_, err := dag.Compile(w.job)
		return err
	}
}

// BenchmarkPlan compares Graph.Plan with one pass over an adjacency array. Plan caches its result, so "dagrun"
// measures a later call, and "first" measures the work of the first call.
func BenchmarkPlan(b *testing.B) {
	computeUncachedPlan := func(graph *dag.Graph) *dag.Plan {
		plan, _ := graph.Preview(nil) // A nil selection is always valid.
		return plan
	}
	runComparison(b,
		implementation{name: "sweep", prepare: prepareSweep},
		newPlanImpl("dagrun", (*dag.Graph).Plan),
		newPlanImpl("first", computeUncachedPlan),
	)
}

func newPlanImpl(name string, getPlan func(*dag.Graph) *dag.Plan) implementation {
	return implementation{name: name, prepare: func(w *workload) func() error {
		disableMiddleTask(w)
		graph, err := dag.Compile(w.job)
		return func() error {
			if err != nil {
				return err
			}
			if getPlan(graph).At(graph.Len()/2).State() != dag.Disabled {
				return errNotDisabled
			}
			return nil
		}
	}}
}

// prepareSweep returns an operation that disables the descendants of the middle task.
// It relies on the tasks of a workload being in topological order.
func prepareSweep(w *workload) func() error {
	taskCount := len(w.parents)
	// The parents of task i are allParents[offsets[i]:offsets[i+1]].
	offsets := make([]int32, taskCount+1)
	var allParents []int32
	for i, parents := range w.parents {
		allParents = append(allParents, parents...)
		offsets[i+1] = int32(len(allParents))
	}
	return func() error {
		isDisabled := make([]bool, taskCount)
		isDisabled[taskCount/2] = true
		for i := range taskCount {
			for _, parent := range allParents[offsets[i]:offsets[i+1]] {
				isDisabled[i] = isDisabled[i] || isDisabled[parent]
			}
		}
		if !isDisabled[taskCount/2] {
			return errNotDisabled
		}
		return nil
	}
}
