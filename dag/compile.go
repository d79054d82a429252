package dag

import (
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/topology"
)

// Compile validates a job and returns its Graph. Later changes to the job do not
// affect the Graph.
//
// The error is an [*InvalidJobError] with every problem found. Package trigger
// validates the trigger settings.
func Compile(job Job) (*Graph, error) {
	c := compiler{Graph: allocateGraph(&job)}
	c.validateJob()
	c.compileDefaults()
	for index := range job.Tasks {
		c.declareTask(int32(index), &job.Tasks[index])
	}
	for index := range job.Tasks {
		c.linkDependencies(int32(index), job.Tasks[index].DependsOn)
	}
	c.sortTasks()
	c.bindReferences()
	if err := c.buildError(); err != nil {
		return nil, err
	}
	if slices.Contains(c.initialStatuses, rules.Explicit) {
		c.propagateDisabled(c.initialStatuses, nil)
	}
	return c.Graph, nil
}

// A compiler builds a Graph. It continues after a problem, to report all of them.
type compiler struct {
	*Graph
	problems  []taskProblem
	hintCount int
	// referenceFields holds the settings that may contain references, until every
	// key is indexed and they can be bound.
	referenceFields map[taskLocation][]referenceField
}

// allocateGraph returns an empty Graph with capacity for job, in few allocations.
func allocateGraph(job *Job) *Graph {
	taskCount := len(job.Tasks)
	keys := make([]string, taskCount)
	var edgeCount, settingsCount, loopCount int
	for index := range job.Tasks {
		task := &job.Tasks[index]
		keys[index] = task.Key
		edgeCount += len(task.DependsOn)
		if task.hasSettings() {
			settingsCount++
		}
		if task.ForEach != nil {
			loopCount++
		}
	}
	allocation := new(struct {
		graph Graph
		cache graphCache
	})
	g := &allocation.graph
	g.cache = &allocation.cache
	g.job = job.cloneWithoutTasks()
	g.keys = keys
	g.nodes = make([]node, taskCount)
	g.initialStatuses = make([]rules.Status, taskCount)
	g.settings = make([]Task, 0, settingsCount)

	tableSize := getKeyTableSize(taskCount + loopCount)
	buffer := make([]int32, tableSize+edgeCount+topology.GetBufferSize(taskCount, edgeCount))
	g.keyTable = buffer[:tableSize]
	g.declaredParents = buffer[tableSize : tableSize+edgeCount]
	g.topology.Init(taskCount, edgeCount, buffer[tableSize+edgeCount:])
	return g
}

// declareTask indexes the keys of a task, and validates and stores its settings.
func (c *compiler) declareTask(index int32, task *Task) {
	location := taskLocation{index: index}
	c.declareKey(location, task.Key)
	if !task.hasSettings() {
		return
	}
	node := &c.nodes[index]
	node.hasSettings = true
	node.settingsIndex = int32(len(c.settings))
	c.settings = append(c.settings, *task)
	settings := c.getSettings(location)
	settings.Key = ""
	settings.DependsOn = nil
	c.copySettings(location)
	c.validateTask(location, settings)

	if settings.Disabled {
		c.initialStatuses[index] = rules.Explicit
	}
	node.condition = c.parseRunIf(location, settings.RunIf)
	node.hasTimer = settings.Timeout != 0 || settings.Health != nil
	switch {
	case settings.Condition != nil:
		node.kind = kindCondition
		c.validateCondition(location, settings.Condition)
	case settings.ForEach != nil:
		node.kind = kindLoop
		c.validateLoop(location, settings)
		nested := taskLocation{index: index, isNested: true}
		if nestedKey := c.getKey(nested); nestedKey != task.Key {
			c.declareKey(nested, nestedKey)
		}
		c.copySettings(nested)
	}
	if c.getSettings(c.locateExecutedTask(index)).RunJob != nil {
		c.childJobTasks = append(c.childJobTasks, index)
	}
}

func (c *compiler) declareKey(location taskLocation, key string) {
	if key == "" {
		c.reportProblem(location, ProblemValue, "task_key", "the task has no key", "give it one")
		return
	}
	if !isPrintable(key) {
		c.reportProblem(location, ProblemValue, "task_key", fmt.Sprintf("%q has a character that cannot be printed", key), "remove it")
	}
	if !c.indexKey(key, location) {
		c.reportProblem(location, ProblemDuplicate, "task_key", fmt.Sprintf("the key %q is already taken", key),
			"give each task a key of its own")
	}
}

// linkDependencies adds the edges of the task at index to the topology.
func (c *compiler) linkDependencies(index int32, dependencies []Dependency) {
	start, _ := c.topology.GetEdgeRange(index)
	declaredParents := c.declaredParents[start:]
	// buildDependencies returns only keys, and nil where there are none.
	canRebuild := len(dependencies) > 0 || dependencies == nil
	for i := range dependencies {
		dependency := &dependencies[i]
		edge, ok := c.parseDependency(index, i, dependency)
		if !ok {
			continue
		}
		canRebuild = canRebuild && dependency.Outcome == "" && dependency.Extra == nil
		declaredParents[i] = edge.Parent
		c.topology.AddEdge(edge)
	}
	c.topology.FinishVertex(index)
	if !canRebuild || len(c.topology.GetEdges(index)) != len(dependencies) {
		c.originalDependencies = setMapEntry(c.originalDependencies, index, cloneDependencies(dependencies))
	}
}

func (c *compiler) sortTasks() {
	for _, cycle := range c.topology.Sort() {
		message := "the dependencies form a cycle: " + formatCycle(cycle, c.Key) + ", where each task depends on the next"
		c.reportProblem(taskLocation{index: cycle[0]}, ProblemCycle, "depends_on", message, "remove one of them")
	}
}
