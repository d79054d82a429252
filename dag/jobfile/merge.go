package jobfile

import "github.com/dagrun/dagrun/dag/internal/jsontree"

// A mergeFunc merges the layers of one value: its definitions, in order of
// increasing precedence. There must be at least one layer.
type mergeFunc func(layers []*jsontree.Node) jsontree.Node

// mergeLayers follows the rules of the Databricks CLI: mappings are merged, lists
// are concatenated, a scalar replaces earlier values, and null is ignored.
func mergeLayers(layers []*jsontree.Node) jsontree.Node {
	return mergeLayersFunc(layers, mergeLayers)
}

// mergeLayersFunc is mergeLayers with mergeMember for the members of mappings.
func mergeLayersFunc(layers []*jsontree.Node, mergeMember mergeFunc) jsontree.Node {
	layers = getEffectiveLayers(layers)
	merged := *layers[0]
	if len(layers) == 1 {
		return merged
	}
	if merged.Kind == jsontree.Map {
		merged.Children = mergeMembers(layers, mergeMember)
		return merged
	}
	merged.Children = nil
	for _, list := range layers {
		merged.Children = append(merged.Children, list.Children...)
	}
	return merged
}

// getEffectiveLayers returns the layers that no later layer replaces: the last
// scalar, or the last sequence of lists or of mappings. If all layers are null, it
// returns the first.
func getEffectiveLayers(layers []*jsontree.Node) []*jsontree.Node {
	if len(layers) == 1 {
		return layers
	}
	var effective []*jsontree.Node
	for _, layer := range layers {
		if !isSet(layer) {
			continue
		}
		if len(effective) > 0 && (layer.Kind != effective[0].Kind || !layer.Kind.IsCollection()) {
			effective = effective[:0]
		}
		effective = append(effective, layer)
	}
	if effective == nil {
		return layers[:1]
	}
	return effective
}

// mergeMembers merges the members of mappings by key. A duplicate key within one
// mapping remains a duplicate, which the decoder rejects.
func mergeMembers(mappings []*jsontree.Node, mergeMember mergeFunc) []jsontree.Node {
	getKey := func(member *jsontree.Node) string { return member.Key }
	canJoin := func(_ []*jsontree.Node, _ *jsontree.Node, isDuplicate bool) bool { return !isDuplicate }
	return mergeGroups(groupChildren(mappings, getKey, canJoin), mergeMember)
}

// A joinFunc reports whether child belongs to group, the most recent group with the
// same key. isDuplicate is true if group already has a node from child's layer.
type joinFunc func(group []*jsontree.Node, child *jsontree.Node, isDuplicate bool) bool

// groupChildren groups the children of all layers by key, in order of first
// occurrence. A child for which canJoin returns false starts a new group.
func groupChildren(layers []*jsontree.Node, getKey func(*jsontree.Node) string, canJoin joinFunc) [][]*jsontree.Node {
	type occurrence struct{ groupIndex, layerIndex int }
	lastOccurrences := map[string]occurrence{}
	var groups [][]*jsontree.Node
	for layerIndex, layer := range layers {
		for i := range layer.Children {
			child := &layer.Children[i]
			key := getKey(child)
			last, found := lastOccurrences[key]
			groupIndex := last.groupIndex
			if !found || !canJoin(groups[groupIndex], child, last.layerIndex == layerIndex) {
				groupIndex = len(groups)
				groups = append(groups, nil)
			}
			lastOccurrences[key] = occurrence{groupIndex: groupIndex, layerIndex: layerIndex}
			groups[groupIndex] = append(groups[groupIndex], child)
		}
	}
	return groups
}

func mergeGroups(groups [][]*jsontree.Node, mergeGroup mergeFunc) []jsontree.Node {
	merged := make([]jsontree.Node, len(groups))
	for i, group := range groups {
		merged[i] = mergeGroup(group)
	}
	return merged
}
