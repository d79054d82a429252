package repair

import (
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// Only selects the tasks of a partial run. Each pattern is a task's key: t alone,
// +t with its ancestors, t+ with its descendants, or +t+ with both. If the job has
// a key that itself begins or ends with +, that + is part of the key.
//
// A named task runs even if it is disabled. The traversal for a + stops at a
// disabled task that is not named.
func Only(g *dag.Graph, patterns ...string) (*dag.Selection, error) {
	if g == nil {
		return nil, errNilGraph
	}
	builder := newSelectionBuilder(g)
	var ancestorSources, descendantSources []int
	for _, pattern := range patterns {
		parsed, err := parsePattern(g, pattern)
		if err != nil {
			return nil, err
		}
		builder.addTask(parsed.taskIndex, dag.SelectedByName)
		if parsed.hasAncestors {
			ancestorSources = append(ancestorSources, parsed.taskIndex)
		}
		if parsed.hasDescendants {
			descendantSources = append(descendantSources, parsed.taskIndex)
		}
	}

	plan := g.Plan()
	canTraverse := func(taskIndex int) bool {
		return builder.reasons[taskIndex] == dag.SelectedByName || plan.At(taskIndex).Reason() != dag.Explicit
	}
	for taskIndex := range g.Ancestors(ancestorSources, canTraverse) {
		builder.addTask(taskIndex, dag.SelectedByTraversal)
	}
	for taskIndex := range g.Descendants(descendantSources, canTraverse) {
		builder.addTask(taskIndex, dag.SelectedByTraversal)
	}
	return builder.buildSelection("no task is named")
}

// Default selects, for a partial run, every task that the job does not disable.
// Unlike in a normal run, a task whose plain dependency is disabled still runs.
func Default(g *dag.Graph) (*dag.Selection, error) {
	if g == nil {
		return nil, errNilGraph
	}
	builder := newSelectionBuilder(g)
	for task := range g.Plan().Tasks() {
		if task.Reason() != dag.Explicit {
			builder.addTask(task.Index(), dag.SelectedByTraversal)
		}
	}
	return builder.buildSelection("every task is disabled")
}

// A taskPattern is a parsed pattern of [Only].
type taskPattern struct {
	taskIndex      int
	hasAncestors   bool // the pattern has a leading +
	hasDescendants bool // the pattern has a trailing +
}

// parsePattern removes as few + operators from pattern as are needed to find a
// task. If there is no such task, the error is for the key with both removed.
func parsePattern(g *dag.Graph, pattern string) (parsed taskPattern, err error) {
	// In order of precedence.
	interpretations := [...]struct{ prefix, suffix string }{
		{},
		{prefix: "+"},
		{suffix: "+"},
		{prefix: "+", suffix: "+"},
	}
	for _, operators := range interpretations {
		withoutPrefix := strings.TrimPrefix(pattern, operators.prefix)
		key := strings.TrimSuffix(withoutPrefix, operators.suffix)
		parsed.taskIndex, err = g.Index(key)
		if err == nil {
			parsed.hasAncestors = withoutPrefix != pattern
			parsed.hasDescendants = key != withoutPrefix
			return parsed, nil
		}
	}
	return taskPattern{}, err
}
