package dag

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/reference"
)

// A boundReference is a {{reference}} whose task, if it names one, has been looked
// up in a Graph.
type boundReference struct {
	reference.Reference
	text string // as written, braces included

	// parameterName is the named parameter of the task whose value contains the
	// reference, or "". A run parameter of the same name overrides that value.
	parameterName string

	// provider is set if the reference reads another task. It is nested if the
	// reference reads the iterations of a loop.
	provider taskLocation
}

// bindReference parses match and looks up its task. If either fails, it returns the
// kind of problem, and otherwise "".
func (g *Graph) bindReference(match reference.Match) (boundReference, ProblemKind) {
	parsed, ok := reference.Parse(match.Path)
	bound := boundReference{Reference: parsed, text: match.Text}
	if !ok {
		return bound, ProblemBadReference
	}
	if !bound.ReadsOtherTask() {
		return bound, ""
	}
	bound.provider, ok = g.lookupKey(bound.TaskKey)
	if !ok {
		return bound, ProblemUnknownTask
	}
	if bound.Kind == reference.KindValue {
		// A loop has no values but those of its iterations.
		bound.provider = g.locateExecutedTask(bound.provider.index)
	}
	return bound, ""
}

// A ValueReference is a reference to a value or to the output rows of an upstream
// task. The task that has it fails if the provider has not set that value.
type ValueReference struct {
	// Reference is the string in the settings, braces included.
	Reference string
	// Provider is the index of the task that is read, or of its loop.
	Provider int
	// Key is the value's key, or "" for output rows.
	Key string
	// Iterations reports that it collects the values of the provider's iterations.
	Iterations bool
	// Nested reports that it is in the settings of the nested task.
	Nested bool
}

// ValueReferences returns the values and output rows that the settings of task i
// refer to, except in parameters that a job parameter overrides.
func (g *Graph) ValueReferences(i int) []ValueReference {
	var result []ValueReference
	for _, isNested := range []bool{false, true} {
		for _, bound := range g.references[taskLocation{index: int32(i), isNested: isNested}] {
			if !bound.ReadsOutput() || g.hasParameter(bound.parameterName) {
				continue
			}
			item := ValueReference{
				Reference:  bound.text,
				Provider:   int(bound.provider.index),
				Iterations: bound.provider.isNested,
				Nested:     isNested,
			}
			if bound.Kind == reference.KindValue {
				item.Key = bound.Name
			}
			result = append(result, item)
		}
	}
	return slices.Compact(result)
}

func (g *Graph) hasParameter(name string) bool {
	return slices.ContainsFunc(g.job.Parameters, func(parameter Parameter) bool { return parameter.Name == name })
}
