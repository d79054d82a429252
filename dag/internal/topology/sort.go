package topology

// Sort completes the graph and puts its vertices in topological order, by Kahn's
// algorithm. If that is impossible it returns cycles, as [SortDepthFirst] does.
func (g *Graph) Sort() (cycles [][]int32) {
	g.buildChildren()
	inDegrees := g.inDegrees
	g.CopyInDegrees(inDegrees)
	order := g.order
	for vertex, inDegree := range inDegrees {
		if inDegree == 0 {
			order = append(order, int32(vertex))
		}
	}
	g.rootCount = len(order)
	for index := 0; index < len(order); index++ {
		g.maxReadyCount = max(g.maxReadyCount, len(order)-index)
		for _, child := range g.GetChildren(order[index]) {
			inDegrees[child]--
			if inDegrees[child] == 0 {
				order = append(order, child)
			}
		}
	}
	g.order = order
	if g.IsAcyclic() {
		return nil
	}
	_, cycles = SortDepthFirst(g.GetVertexCount(), func(vertex int32) []int32 { return g.appendNeighbors(nil, vertex, Upstream) })
	return cycles
}

// buildChildren derives the children from the edges, by a counting sort.
func (g *Graph) buildChildren() {
	offsets := g.childOffsets
	for _, edge := range g.edges {
		offsets[edge.Parent]++
	}
	end := int32(0)
	for vertex := range offsets {
		end += offsets[vertex]
		offsets[vertex] = end
	}
	for child := int32(g.GetVertexCount()) - 1; child >= 0; child-- {
		for _, edge := range g.GetEdges(child) {
			offsets[edge.Parent]--
			g.children[offsets[edge.Parent]] = child
		}
	}
}

// IsAcyclic reports whether [Graph.Sort] ordered every vertex.
func (g *Graph) IsAcyclic() bool { return len(g.order) == g.GetVertexCount() }

// GetOrder returns the vertices in topological order, parents first. Do not
// modify it.
func (g *Graph) GetOrder() []int32 { return g.order }

// GetRoots returns the vertices that have no parent. Do not modify them.
func (g *Graph) GetRoots() []int32 { return g.order[:g.rootCount] }

// GetMaxReadyCount returns the largest number of vertices that are ready at once,
// if they are run one at a time in topological order.
func (g *Graph) GetMaxReadyCount() int { return g.maxReadyCount }

// SortDepthFirst orders vertexCount vertices so that each follows its parents. It
// calls getParents once for each vertex. It also returns cycles that share no
// vertex, at least one if there is any; in a cycle each vertex precedes its parent.
func SortDepthFirst(vertexCount int, getParents func(vertex int32) []int32) (order []int32, cycles [][]int32) {
	type frame struct {
		vertex           int32
		unvisitedParents []int32
	}
	type visit struct {
		isDiscovered, isFinished bool
		stackIndex               int
	}
	visits := make([]visit, vertexCount)
	var stack []frame
	pushVertex := func(vertex int32) {
		visits[vertex] = visit{isDiscovered: true, stackIndex: len(stack)}
		stack = append(stack, frame{vertex: vertex, unvisitedParents: getParents(vertex)})
	}
	for root := range int32(vertexCount) {
		if visits[root].isDiscovered {
			continue
		}
		pushVertex(root)
		// The vertices of stack[:reportedCount] may be part of a reported cycle.
		reportedCount := 0
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if len(top.unvisitedParents) == 0 {
				visits[top.vertex].isFinished = true
				order = append(order, top.vertex)
				stack = stack[:len(stack)-1]
				reportedCount = min(reportedCount, len(stack))
				continue
			}
			parent := top.unvisitedParents[0]
			top.unvisitedParents = top.unvisitedParents[1:]
			switch parentVisit := visits[parent]; {
			case !parentVisit.isDiscovered:
				pushVertex(parent)
			case !parentVisit.isFinished && parentVisit.stackIndex >= reportedCount:
				var cycle []int32
				for _, member := range stack[parentVisit.stackIndex:] {
					cycle = append(cycle, member.vertex)
				}
				cycles = append(cycles, cycle)
				reportedCount = len(stack)
			}
		}
	}
	return order, cycles
}
