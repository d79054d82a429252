package jobfile

import (
	"maps"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
	"github.com/dagrun/dagrun/dag/internal/suggest"
)

// An overrideMerger applies a target's overrides to a job of a bundle, and expands
// the substitutions in both. It uses the same order as the Databricks CLI:
//
//  1. Merge the settings, with substitutions unexpanded.
//  2. Expand the substitutions.
//  3. Merge the items that have the same key in each list of itemKeyFieldByList.
type overrideMerger struct{ *substituter }

// itemKeyFieldByList maps each job setting whose items are merged by key to the
// field that holds an item's key.
var itemKeyFieldByList = map[string]string{
	"tasks":        "task_key",
	"parameters":   "name",
	"job_clusters": "job_cluster_key",
}

// mergeJob merges the layers of a job, each of which is a mapping or null.
func (m overrideMerger) mergeJob(layers []*jsontree.Node) jsontree.Node {
	job := *getEffectiveLayers(layers)[0]
	job.Kind = jsontree.Map
	job.Children = mergeMembers(layers, m.mergeSetting)
	return job
}

// mergeSetting merges the layers of a top-level setting of a job.
func (m overrideMerger) mergeSetting(layers []*jsontree.Node) jsontree.Node {
	keyField, isKeyedList := itemKeyFieldByList[layers[0].Key]
	if !isKeyedList {
		return m.mergeUnexpanded(layers)
	}
	layers = m.expandLayers(layers)
	merged := m.mergeExpanded(layers)
	if merged.Kind == jsontree.List {
		merged.Children = m.mergeItemsByKey(getEffectiveLayers(layers), keyField)
	}
	return merged
}

// mergeItemsByKey concatenates lists, and merges the items whose keyField is equal
// and not empty.
func (m overrideMerger) mergeItemsByKey(lists []*jsontree.Node, keyField string) []jsontree.Node {
	isTaskList := keyField == "task_key"
	typedTasks := typedTaskCache{}
	getKey := func(item *jsontree.Node) string { return item.Get(keyField).Scalar() }
	canJoin := func(group []*jsontree.Node, item *jsontree.Node, isDuplicate bool) bool {
		if getKey(item) == "" {
			return false
		}
		if isTaskList && isDuplicate {
			return typedTasks.canMergeDuplicate(group, item)
		}
		return true
	}
	items := mergeGroups(groupChildren(lists, getKey, canJoin), m.mergeExpanded)
	if isTaskList && len(lists) > 1 {
		m.checkAddedTasks(lists[0].Children, items)
	}
	return items
}

// checkAddedTasks rejects an override that matches none of baseTasks, as after a
// typo in its key, and has therefore become a task without a type. This can be
// detected only if all of baseTasks have a type.
func (m overrideMerger) checkAddedTasks(baseTasks, mergedTasks []jsontree.Node) {
	if len(baseTasks) == 0 {
		return
	}
	baseKeys := map[string]bool{}
	for i := range baseTasks {
		if !hasTaskType(&baseTasks[i]) {
			return
		}
		baseKeys[getTaskKey(&baseTasks[i])] = true
	}
	for i := range mergedTasks {
		task := &mergedTasks[i]
		key := getTaskKey(task)
		if key == "" || baseKeys[key] || hasTaskType(task) {
			continue
		}
		candidates := slices.Values(slices.Sorted(maps.Keys(baseKeys)))
		hint := suggest.Hint(key, candidates, "use the key of one of its tasks, or give this one a type")
		m.reportErrorf(task.Pos, "the job has no task %q to override; %s", key, hint)
		return // a hint for every task would take quadratic time
	}
}

// A typedTaskCache holds the first node of each group of task items that is known
// to have a type. Searching the group for each duplicate would take quadratic time.
type typedTaskCache map[*jsontree.Node]bool

// canMergeDuplicate reports whether duplicate, an item with the same task_key as
// group, only adds settings to a task that has a type.
//
// The Databricks CLI merges every duplicate. But one with its own type is a second
// task that would never run, and one without settings is a wrongly indented item of
// depends_on. Both remain duplicates, which dag.Compile rejects.
func (c typedTaskCache) canMergeDuplicate(group []*jsontree.Node, duplicate *jsontree.Node) bool {
	isGroupTyped := c[group[0]] || slices.ContainsFunc(group, hasTaskType)
	c[group[0]] = isGroupTyped
	hasSettings := slices.ContainsFunc(duplicate.Children, func(member jsontree.Node) bool {
		return member.Key != "task_key" && member.Key != "outcome"
	})
	return isGroupTyped && hasSettings && !hasTaskType(duplicate)
}

// mergeUnexpanded merges layers whose substitutions have not been expanded, and
// expands them.
func (m overrideMerger) mergeUnexpanded(layers []*jsontree.Node) jsontree.Node {
	isNonMapping := func(layer *jsontree.Node) bool { return isSet(layer) && layer.Kind != jsontree.Map }
	if len(getEffectiveLayers(layers)) > 1 && !slices.ContainsFunc(layers, isNonMapping) {
		return mergeLayersFunc(layers, m.mergeUnexpanded)
	}
	return m.mergeExpanded(m.expandLayers(layers))
}

// expandLayers expands the substitutions in layers. It omits null layers, and each
// scalar that the next layer replaces with a scalar. An unexpanded substitution is
// a scalar, so one replaces another even if both expand to lists. If all layers are
// null, it returns the first.
func (m overrideMerger) expandLayers(layers []*jsontree.Node) []*jsontree.Node {
	var expanded []*jsontree.Node
	isNextLayerScalar := false
	for _, layer := range slices.Backward(layers) {
		if !isSet(layer) {
			continue
		}
		isScalar := !layer.Kind.IsCollection()
		if !isScalar || !isNextLayerScalar {
			expanded = append(expanded, m.expandNode(layer))
		}
		isNextLayerScalar = isScalar
	}
	if len(expanded) == 0 {
		return layers[:1]
	}
	slices.Reverse(expanded)
	return expanded
}

// mergeExpanded is mergeLayers, except that it reports an error where a value would
// be lost because the next layer is of another kind.
func (m overrideMerger) mergeExpanded(layers []*jsontree.Node) jsontree.Node {
	var previous *jsontree.Node
	for _, layer := range layers {
		if !isSet(layer) {
			continue
		}
		if previous != nil && previous.Kind != layer.Kind {
			m.checkReplacement(previous, layer)
		}
		previous = layer
	}
	return mergeLayersFunc(layers, m.mergeExpanded)
}

// checkReplacement validates an override of another kind than base. A scalar may
// replace a collection, unless it has an unresolved substitution. A collection may
// replace such a scalar only outside the control fields.
func (m overrideMerger) checkReplacement(base, override *jsontree.Node) {
	if !m.checkResolved(base, override) || !m.checkResolved(override, base) {
		return
	}
	// The only control field that may be either a string or a list is inputs.
	hasFixedKind := base.Kind.IsCollection() || jobjson.IsControlField(base.Key) && base.Key != "inputs"
	if override.Kind.IsCollection() && hasFixedKind {
		m.reportErrorf(override.Pos, "%s cannot be merged with %s at %s; use the same type for both",
			override.Kind, base.Kind, m.formatPosition(base.Pos))
	}
}

// checkResolved records an error and returns false if node has an unresolved
// substitution and would have to be merged with the collection other.
func (m overrideMerger) checkResolved(node, other *jsontree.Node) bool {
	names := findSubstitutions(node.Text)
	if len(names) == 0 || !other.Kind.IsCollection() {
		return true
	}
	m.reportErrorf(node.Pos, "%.200q cannot be merged with %s at %s; %s",
		node.Text, other.Kind, m.formatPosition(other.Pos), formatUnresolvedFix(names[0]))
	return false
}
