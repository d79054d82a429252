package dag

import "cmp"

// A Graph does not store a Task as it was passed to Compile, since most of a Task
// is its dependencies, which the topology holds, and settings that are not set.
// This file reads the stored parts, and rebuilds a Task from them.

// hasSettings reports whether t has more than a key and dependencies.
func (t *Task) hasSettings() bool {
	return t.RunIf != "" || t.Disabled || t.Health != nil || t.Extra != nil ||
		t.RetryOnTimeout || t.MaxRetries != 0 || t.MinRetryInterval != 0 || t.Timeout != 0 ||
		t.Notebook != nil || t.PythonScript != nil || t.PythonWheel != nil || t.SQL != nil || t.DBT != nil ||
		t.Pipeline != nil || t.JAR != nil || t.RunJob != nil || t.Condition != nil || t.ForEach != nil
}

// emptySettings is shared by every task that has no settings. It is read-only.
var emptySettings Task

// getSettings returns the settings at location. They include Key and DependsOn
// only for a nested task.
func (g *Graph) getSettings(location taskLocation) *Task {
	node := &g.nodes[location.index]
	if !node.hasSettings {
		return &emptySettings
	}
	settings := &g.settings[node.settingsIndex]
	if location.isNested {
		return &settings.ForEach.Task
	}
	return settings
}

// getKey returns the key at location. A nested task without one uses its loop's.
func (g *Graph) getKey(location taskLocation) string {
	key := g.keys[location.index]
	if location.isNested {
		return cmp.Or(g.getSettings(location).Key, key)
	}
	return key
}

// locateExecutedTask returns the settings that the attempts of a task run with,
// which for a loop are those of its nested task.
func (g *Graph) locateExecutedTask(index int32) taskLocation {
	return taskLocation{index: index, isNested: g.nodes[index].kind == kindLoop}
}

// buildTask returns a deep copy of the task at location, with rewrite applied to
// the settings that may contain references.
func (g *Graph) buildTask(location taskLocation, rewrite rewriteFunc) Task {
	task := g.getSettings(location).clone(rewrite)
	task.Key = g.getKey(location)
	if !location.isNested {
		task.DependsOn = g.buildDependencies(location.index)
	}
	return task
}

func (g *Graph) buildDependencies(index int32) []Dependency {
	if original, ok := g.originalDependencies[index]; ok {
		return cloneDependencies(original)
	}
	start, end := g.topology.GetEdgeRange(index)
	if start == end {
		return nil
	}
	dependencies := make([]Dependency, end-start)
	for i, parent := range g.declaredParents[start:end] {
		dependencies[i].Key = g.keys[parent]
	}
	return dependencies
}

// Task returns a copy of the settings of task i.
func (g *Graph) Task(i int) Task { return g.buildTask(taskLocation{index: int32(i)}, nil) }

// Job returns a copy of the job, as it was passed to [Compile].
func (g *Graph) Job() Job {
	job := g.job.cloneWithoutTasks()
	job.Tasks = make([]Task, g.Len())
	for i := range job.Tasks {
		job.Tasks[i] = g.Task(i)
	}
	return job
}

// getJobJSON returns the job as it is stored. It is encoded once for all of the
// graph's runs.
func (g *Graph) getJobJSON() ([]byte, error) {
	cache := g.cache
	cache.jobJSONOnce.Do(func() { cache.jobJSON, cache.jobJSONErr = g.Job().MarshalJSON() })
	return cache.jobJSON, cache.jobJSONErr
}
