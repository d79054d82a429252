package bench_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// A workload is one graph in every representation that an implementation needs. Building it is not timed.
type workload struct {
	job      dag.Job
	graph    *dag.Graph
	parents  [][]int32 // by task index
	children [][]int32 // by task index
}

func newWorkload(b *testing.B, shape string, taskCount int) *workload {
	formatKey := func(index int32) string { return "task_" + strconv.Itoa(int(index)) }
	w := &workload{
		job:      dag.Job{Tasks: make([]dag.Task, taskCount)},
		parents:  generateParents(shape, int32(taskCount)),
		children: make([][]int32, taskCount),
	}
	for i := range int32(taskCount) {
		task := &w.job.Tasks[i]
		task.Key = formatKey(i)
		for _, parent := range w.parents[i] {
			task.DependsOn = append(task.DependsOn, dag.Dependency{Key: formatKey(parent)})
			w.children[parent] = append(w.children[parent], i)
		}
	}
	graph, err := dag.Compile(w.job)
	require.NoError(b, err)
	w.graph = graph
	return w
}

// generateParents returns the parents of each task. The shape is "chain", "fan" (fan-out, then fan-in) or "layered"
// (a square of layers, in which each task has three distinct random parents in the previous layer).
func generateParents(shape string, taskCount int32) [][]int32 {
	const layeredParentCount = 3
	random := rand.New(rand.NewPCG(1, 2))
	layerWidth := int32(layeredParentCount)
	for layerWidth*layerWidth < taskCount {
		layerWidth++
	}
	parents := make([][]int32, taskCount)
	for i := range taskCount {
		switch {
		case i == 0:
		case shape == "chain":
			parents[i] = []int32{i - 1}
		case shape == "fan" && i < taskCount-1:
			parents[i] = []int32{0}
		case shape == "fan":
			for parent := int32(1); parent < i; parent++ {
				parents[i] = append(parents[i], parent)
			}
		case i >= layerWidth:
			previousLayerStart := (i/layerWidth - 1) * layerWidth
			for len(parents[i]) < layeredParentCount {
				parent := previousLayerStart + random.Int32N(layerWidth)
				if !slices.Contains(parents[i], parent) {
					parents[i] = append(parents[i], parent)
				}
			}
		}
	}
	return parents
}

// An implementation is one subject of a comparison.
type implementation struct {
	name string
	// prepare does the untimed setup, and returns the operation to time.
	prepare func(*workload) (operation func() error)
}

// runComparison times each implementation on each shape and size of graph.
func runComparison(b *testing.B, implementations ...implementation) {
	for _, shape := range []string{"chain", "fan", "layered"} {
		for _, taskCount := range []int{10, 1000, 100_000} {
			for _, impl := range implementations {
				b.Run(fmt.Sprintf("shape=%s/tasks=%d/impl=%s", shape, taskCount, impl.name), func(b *testing.B) {
					operation := impl.prepare(newWorkload(b, shape, taskCount))
					b.ReportAllocs()
					for b.Loop() {
						if err := operation(); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*taskCount), "ns/task")
				})
			}
		}
	}
}
