package topology_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/topology"
)

// buildGraph returns the graph in which vertex v has the parents parents[v].
func buildGraph(parents [][]int32) (graph *topology.Graph, cycles [][]int32) {
	edgeCount := len(slices.Concat(parents...))
	graph = new(topology.Graph)
	graph.Init(len(parents), edgeCount, make([]int32, topology.GetBufferSize(len(parents), edgeCount)))
	for vertex := range parents {
		for _, parent := range parents[vertex] {
			graph.AddEdge(topology.Edge{Parent: parent})
		}
		graph.FinishVertex(int32(vertex))
	}
	return graph, graph.Sort()
}

// generateDAG returns the parents of a random acyclic graph, and its transitive
// closure as isAncestor[descendant][ancestor].
func generateDAG(random *rand.Rand) (parents [][]int32, isAncestor [][]bool) {
	vertexCount := 1 + random.IntN(80)
	order := random.Perm(vertexCount)
	parents = make([][]int32, vertexCount)
	isAncestor = make([][]bool, vertexCount)
	for index, vertex := range order {
		isAncestor[vertex] = make([]bool, vertexCount)
		for range min(index, random.IntN(4)) {
			parent := order[random.IntN(index)]
			parents[vertex] = append(parents[vertex], int32(parent))
			for other := range vertexCount {
				isAncestor[vertex][other] = isAncestor[vertex][other] || isAncestor[parent][other] || other == parent
			}
		}
	}
	return parents, isAncestor
}

func TestGraph_MatchesTransitiveClosure(t *testing.T) {
	for seed := range uint64(100) {
		parents, isAncestor := generateDAG(rand.New(rand.NewPCG(seed, 0)))
		graph, cycles := buildGraph(parents)
		require.Empty(t, cycles, "seed %d", seed)
		order := graph.GetOrder()
		require.Len(t, order, len(parents), "seed %d", seed)

		var reachability topology.Reachability
		for vertex := range parents {
			var expectedAncestors, expectedDescendants, reachable []int
			for other := range parents {
				if isAncestor[vertex][other] {
					expectedAncestors = append(expectedAncestors, other)
					require.Less(t, slices.Index(order, int32(other)), slices.Index(order, int32(vertex)), "seed %d", seed)
				}
				if isAncestor[other][vertex] {
					expectedDescendants = append(expectedDescendants, other)
				}
				if reachability.IsAncestor(graph, int32(other), int32(vertex)) {
					reachable = append(reachable, other)
				}
			}
			require.Equal(t, expectedAncestors, reachable, "seed %d", seed)
			require.Equal(t, expectedAncestors, slices.Sorted(graph.Walk(topology.Upstream, []int{vertex}, nil)), "seed %d", seed)
			require.Equal(t, expectedDescendants, slices.Sorted(graph.Walk(topology.Downstream, []int{vertex}, nil)), "seed %d", seed)
		}
	}
}

func TestWalk_StopsAtExcludedVertices(t *testing.T) {
	graph, _ := buildGraph([][]int32{{}, {0}, {1}, {0}, {3}})
	descendants := graph.Walk(topology.Downstream, []int{0}, func(vertex int) bool { return vertex != 1 })
	assert.Equal(t, []int{3, 4}, slices.Collect(descendants))
}

func TestFinishVertex_SortsEdgesAndRemovesDuplicates(t *testing.T) {
	var graph topology.Graph
	graph.Init(3, 4, make([]int32, topology.GetBufferSize(3, 4)))
	graph.FinishVertex(0)
	graph.FinishVertex(1)
	for _, edge := range []topology.Edge{{Parent: 1}, {Parent: 0, Outcome: rules.OnFailed}, {Parent: 0}, {Parent: 1}} {
		graph.AddEdge(edge)
	}
	graph.FinishVertex(2)
	require.Empty(t, graph.Sort())
	assert.Equal(t, []topology.Edge{{Parent: 0}, {Parent: 0, Outcome: rules.OnFailed}, {Parent: 1}}, graph.GetEdges(2))
	assert.Equal(t, []int32{2, 2}, graph.GetChildren(0))
	assert.Equal(t, []int32{0, 1}, graph.GetRoots())
}

func TestSort_ReturnsDisjointCycles(t *testing.T) {
	graph, cycles := buildGraph([][]int32{{1}, {2, 0}, {0}, {3}, {3}})
	assert.False(t, graph.IsAcyclic())
	assert.Equal(t, [][]int32{{0, 1}, {3}}, cycles)
}
