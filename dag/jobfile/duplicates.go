package jobfile

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// removeDuplicateKeys keeps the last value of each duplicate key in a YAML mapping,
// as the Databricks CLI does. It modifies members.
//
// If that would lose a job or change control flow, the duplicate remains, and is
// rejected later. Its usual cause is a missing "-" before a list item.
func removeDuplicateKeys(members []jsontree.Node) []jsontree.Node {
	var isRemoved map[*jsontree.Node]bool
	for first, duplicate := range jsontree.FindDuplicates(members) {
		if !isEqualTree(first, duplicate) && canAffectControlFlow(first) {
			break // one is enough for an error, and checking all would take quadratic time
		}
		*first = *duplicate
		if isRemoved == nil {
			isRemoved = map[*jsontree.Node]bool{}
		}
		isRemoved[duplicate] = true
	}
	if len(isRemoved) == 0 {
		return members
	}
	var remaining []jsontree.Node
	for i := range members {
		if !isRemoved[&members[i]] {
			remaining = append(remaining, members[i])
		}
	}
	return remaining
}

// canAffectControlFlow reports whether member is a control field or a task type, or
// can contain jobs, overrides or variables.
func canAffectControlFlow(member *jsontree.Node) bool {
	return jobjson.IsControlField(member.Key) ||
		isTaskType(*member) ||
		hasAnyKey(member, "tasks", "jobs", "resources", "variables") ||
		slices.Contains([]string{"resources", "jobs", "include", "targets", "variables"}, member.Key)
}

// isEqualTree reports whether a and b are equal except for positions.
func isEqualTree(a, b *jsontree.Node) bool {
	if a.Kind != b.Kind || a.Key != b.Key || a.Text != b.Text || len(a.Children) != len(b.Children) {
		return false
	}
	for i := range a.Children {
		if !isEqualTree(&a.Children[i], &b.Children[i]) {
			return false
		}
	}
	return true
}
