package jobfile

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// A patcher performs a three-way merge that applies the caller's changes of a job to
// its source. Its methods take three versions of the same value:
//
//   - source, as it is in the files
//   - original, the encoding of the settings as they were loaded
//   - current, the encoding of the settings now
type patcher struct {
	// canKeepSyntax reports whether the output format can represent a scalar of the
	// source verbatim.
	canKeepSyntax func(*jsontree.Node) bool
}

// patchNode returns source with the changes from original to current. For a value
// that the caller added, source and original are nil.
func (p patcher) patchNode(source, original, current *jsontree.Node) jsontree.Node {
	patched := *current
	if source == nil || original == nil || original.Kind != current.Kind {
		return patched
	}
	switch current.Kind {
	case jsontree.List:
		patched.Children = p.patchItems(source, original, current)
	case jsontree.Map:
		patched.Children = p.patchMembers(source, original, current)
	default:
		if original.Text == current.Text && p.canKeepSyntax(source) {
			return *source
		}
	}
	return patched
}

// patchItems matches tasks by key, so that they can be reordered, and the items of
// any other list by index.
func (p patcher) patchItems(source, original, current *jsontree.Node) []jsontree.Node {
	var originalIndexByKey map[string]int
	if current.Key == "tasks" {
		originalIndexByKey = map[string]int{}
		for i := range slices.Backward(original.Children) {
			originalIndexByKey[getTaskKey(&original.Children[i])] = i
		}
	}
	items := make([]jsontree.Node, len(current.Children))
	for i := range current.Children {
		item := &current.Children[i]
		originalIndex := i
		key := getTaskKey(item)
		if index, found := originalIndexByKey[key]; found && getTaskKey(getChildAt(original, i)) != key {
			originalIndex = index
		}
		items[i] = p.patchNode(getChildAt(source, originalIndex), getChildAt(original, originalIndex), item)
	}
	return items
}

// patchMembers returns the remaining members of source in their order, followed by
// the members that the caller added.
func (p patcher) patchMembers(source, original, current *jsontree.Node) []jsontree.Node {
	sourceMembers := jsontree.NewIndex(source.Children)
	originalMembers := jsontree.NewIndex(original.Children)
	currentMembers := jsontree.NewIndex(current.Children)
	var members []jsontree.Node
	for i := range source.Children {
		key := source.Children[i].Key
		if currentMember := currentMembers.Get(key); currentMember != nil {
			members = append(members, p.patchNode(&source.Children[i], originalMembers.Get(key), currentMember))
		}
	}
	for _, member := range current.Children {
		if sourceMembers.Get(member.Key) != nil {
			continue
		}
		// A value that the loader added, such as the ID of a job in a bundle, is omitted
		// unless the caller has changed it.
		if originalMember := originalMembers.Get(member.Key); originalMember == nil || originalMember.Text != member.Text {
			members = append(members, member)
		}
	}
	return members
}
