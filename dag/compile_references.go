package dag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/reference"
)

// A referenceField is a string in a task's settings that may contain references.
type referenceField struct {
	path  string
	value string
	// parameterName is set if value is that of a named parameter, which a run
	// parameter can override.
	parameterName string
}

// copySettings replaces the settings at location with a deep copy, and collects
// the fields that may contain references.
func (c *compiler) copySettings(location taskLocation) {
	var fields []referenceField
	settings := c.getSettings(location)
	_, parametersPath := settings.getNamedParameters()
	settings.copyAndRewrite(func(path fieldPath, value string) string {
		if strings.Contains(value, "{{") {
			field := referenceField{path: path.String(), value: value}
			if path.name == parametersPath {
				field.parameterName = path.key
			}
			fields = append(fields, field)
		}
		return value
	})
	if fields != nil {
		c.referenceFields = setMapEntry(c.referenceFields, location, fields)
	}
}

// bindReferences validates and stores the references of every task. It goes in
// topological order, so that the cached reachability of a parent serves its children.
func (c *compiler) bindReferences() {
	if len(c.settings) == 0 {
		return
	}
	for position := range int32(c.Len()) {
		index := position
		if c.topology.IsAcyclic() {
			index = c.topology.GetOrder()[position]
		}
		node := &c.nodes[index]
		if !node.hasSettings {
			continue
		}
		node.hasReferences = c.bindTaskReferences(taskLocation{index: index})
		if node.kind != kindLoop {
			continue
		}
		c.bindTaskReferences(taskLocation{index: index, isNested: true})
		// Inputs with a reference, even an invalid one, are not a literal.
		if !node.hasReferences {
			c.validateLiteralInputs(taskLocation{index: index})
		}
	}
}

func (c *compiler) validateLiteralInputs(loop taskLocation) {
	if _, err := splitInputs(c.getSettings(loop).ForEach.Inputs); err != nil {
		c.reportProblem(loop, ProblemValue, "for_each_task.inputs", err.Error(), `give a JSON array, such as ["a", "b"], or a reference to one`)
	}
}

// bindTaskReferences stores the distinct references at location, sorted by their
// text, and reports whether there are any.
func (c *compiler) bindTaskReferences(location taskLocation) bool {
	fields := c.referenceFields[location]
	slices.SortStableFunc(fields, func(a, b referenceField) int { return cmp.Compare(a.path, b.path) })
	var references []boundReference
	for _, field := range fields {
		for match := range reference.FindAll(field.value) {
			bound, problemKind := c.bindReference(match)
			switch {
			case problemKind == ProblemUnknownTask:
				c.reportProblem(location, problemKind, field.path, match.Text+" names no task",
					c.suggestName(bound.TaskKey, slices.Values(c.keys), "use the key of an upstream task"))
			case problemKind != "":
				c.reportProblem(location, problemKind, field.path, "unknown reference "+match.Text, reference.SuggestFix(match.Path))
			case bound.Kind == reference.KindForeign:
				continue
			default:
				c.validateReferenceScope(location, field.path, &bound)
			}
			bound.parameterName = field.parameterName
			references = append(references, bound)
		}
	}
	if references == nil {
		return false
	}
	slices.SortFunc(references, compareReferences)
	references = slices.CompactFunc(references, func(a, b boundReference) bool { return compareReferences(a, b) == 0 })
	c.references = setMapEntry(c.references, location, references)
	return true
}

func compareReferences(a, b boundReference) int {
	return cmp.Or(cmp.Compare(a.text, b.text), cmp.Compare(a.parameterName, b.parameterName))
}

// validateReferenceScope reports a reference that can have no value at location.
func (c *compiler) validateReferenceScope(location taskLocation, field string, bound *boundReference) {
	if bound.Kind == reference.KindInput && !location.isNested {
		c.reportProblem(location, ProblemBadReference, field, bound.text+" is outside a For each", "use it only in a nested task")
	}
	if !bound.ReadsOtherTask() {
		return
	}
	provider := bound.provider.index
	if provider == location.index {
		c.reportProblem(location, ProblemBadReference, field, bound.text+" reads the task itself, which is not upstream",
			"for its own properties use {{task.run_id}} and the like")
	} else if c.topology.IsAcyclic() && !c.isAncestor(provider, location.index) {
		message := fmt.Sprintf("%s reads %q, which is not upstream and so may not have run", bound.text, c.keys[provider])
		c.reportProblem(location, ProblemBadReference, field, message, fmt.Sprintf("add a dependency on %q", c.keys[provider]))
	}
}
