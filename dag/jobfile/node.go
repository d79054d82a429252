package jobfile

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// isSet reports whether node is present and not null.
func isSet(node *jsontree.Node) bool { return node != nil && node.Kind != jsontree.Null }

// hasAnyKey reports whether node is a mapping with at least one of the keys.
func hasAnyKey(node *jsontree.Node, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return node.Get(key) != nil })
}

// getChildAt returns the child of node at index, or nil if index is out of range.
func getChildAt(node *jsontree.Node, index int) *jsontree.Node {
	if index < 0 || index >= len(node.Children) {
		return nil
	}
	return &node.Children[index]
}

// getMembersAt returns the members of the mapping at path under node, or nil if
// there is no such mapping.
func getMembersAt(node *jsontree.Node, path ...string) []*jsontree.Node {
	for _, key := range path {
		node = node.Get(key)
	}
	if node == nil || node.Kind != jsontree.Map {
		return nil
	}
	var members []*jsontree.Node
	for i := range node.Children {
		members = append(members, &node.Children[i])
	}
	return members
}

// getTaskKey returns the task_key of task, or "" if it has none or is nil.
func getTaskKey(task *jsontree.Node) string { return task.Get("task_key").Scalar() }

// getNestedTask returns the nested task of a For each task, or nil.
func getNestedTask(task *jsontree.Node) *jsontree.Node { return task.Get("for_each_task").Get("task") }

// withMember returns a copy of mapping in which member is replaced or added.
func withMember(mapping, member jsontree.Node) jsontree.Node {
	mapping.Children = slices.Clone(mapping.Children)
	if existing := mapping.Get(member.Key); existing != nil {
		*existing = member
	} else {
		mapping.Children = append(mapping.Children, member)
	}
	return mapping
}

// A transformFunc returns a modified copy of a node, or the node itself if there
// is nothing to modify.
type transformFunc func(*jsontree.Node) *jsontree.Node

// transformChildren applies transform to each child of node. It copies on write:
// if no child changes, it returns node itself.
func transformChildren(node *jsontree.Node, transform transformFunc) *jsontree.Node {
	result := node
	for i := range node.Children {
		child := transform(&node.Children[i])
		if child == &node.Children[i] {
			continue
		}
		if result == node {
			result = new(*node)
			result.Children = slices.Clone(node.Children)
		}
		result.Children[i] = *child
	}
	return result
}

// transformAtPath applies transform to the values at path under node, copying on
// write. The path element "*" matches every item or member.
func transformAtPath(node *jsontree.Node, transform transformFunc, path ...string) *jsontree.Node {
	if len(path) == 0 {
		return transform(node)
	}
	return transformChildren(node, func(child *jsontree.Node) *jsontree.Node {
		if path[0] != "*" && path[0] != child.Key {
			return child
		}
		return transformAtPath(child, transform, path[1:]...)
	})
}
