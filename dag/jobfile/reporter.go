package jobfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
	"github.com/dagrun/dagrun/dag/internal/suggest"
)

// A reporter collects errors with their positions.
type reporter struct {
	// toDisplayPath converts a name in the file system to the path shown to users.
	toDisplayPath func(name string) string
	errs          Errors
}

func (r *reporter) newError(pos jsontree.Pos, err error) *Error {
	return &Error{File: r.toDisplayPath(*pos.File), Line: int(pos.Line), Column: int(pos.Column), Err: err}
}

// formatPosition formats pos for a message that refers to a second position.
func (r *reporter) formatPosition(pos jsontree.Pos) string {
	return r.newError(pos, nil).formatPosition()
}

func (r *reporter) reportError(pos jsontree.Pos, err error) {
	r.errs = append(r.errs, r.newError(pos, err))
}

func (r *reporter) reportErrorf(pos jsontree.Pos, format string, args ...any) {
	r.reportError(pos, fmt.Errorf(format, args...))
}

// reportProblem records a problem with setting. If the value is invalid and has an
// unresolved substitution, that is the cause, so the fix explains how to resolve it.
func (r *reporter) reportProblem(setting *jsontree.Node, problem dag.Problem) {
	if names := findSubstitutions(setting.Text); problem.Kind == dag.ProblemValue && len(names) > 0 {
		problem.Fix = formatUnresolvedFix(names[0])
	}
	r.reportError(setting.Pos, &problem)
}

// checkKind returns true if node is of the expected kind. It records an error for
// any other kind, unless node is nil or null. The message calls node description.
func (r *reporter) checkKind(node *jsontree.Node, expected jsontree.Kind, description string) bool {
	if !isSet(node) {
		return false
	}
	if node.Kind == expected {
		return true
	}
	actual := node.Kind.String()
	if node.Kind == jsontree.String {
		actual = fmt.Sprintf("%.200q", node.Text)
	}
	r.reportErrorf(node.Pos, "%s must be %s, not %s", jobjson.QuoteIfUnprintable(description), expected, actual)
	return false
}

// checkMapping validates a mapping outside a job's settings, as jobjson does inside
// them, and returns its members. It records an error for each duplicate key and
// each likely typo of one of controlKeys. If node is not a mapping, it behaves like
// checkKind and returns nil.
func (r *reporter) checkMapping(node *jsontree.Node, description string, controlKeys ...string) []jsontree.Node {
	if !r.checkKind(node, jsontree.Map, description) {
		return nil
	}
	for first, duplicate := range jsontree.FindDuplicates(node.Children) {
		r.reportErrorf(duplicate.Pos, "%q is given twice, first on line %d; keep one of them", duplicate.Key, first.Pos.Line)
	}
	for _, member := range node.Children {
		for _, controlKey := range controlKeys {
			if member.Key != controlKey && suggest.Distance(member.Key, controlKey, 1) <= 1 {
				r.reportErrorf(member.Pos, "unknown field %q; did you mean %q?", member.Key, controlKey)
			}
		}
	}
	return node.Children
}

// findCycle reports whether pushing next on stack would form a cycle, and returns
// that cycle in the form "a -> b -> a".
func findCycle(stack []string, next string) (cycle string, found bool) {
	startIndex := slices.Index(stack, next)
	if startIndex < 0 {
		return "", false
	}
	return jobjson.QuoteIfUnprintable(strings.Join(stack[startIndex:], " -> ") + " -> " + next), true
}

// suggestChoice returns the fix for a name that is not among choices.
func suggestChoice(name string, choices []string) string {
	return suggest.Hint(name, slices.Values(choices), "choose one of "+formatQuotedList(choices))
}

// formatQuotedList quotes and joins names, and truncates a long list.
func formatQuotedList(names []string) string {
	const maxNameCount = 30
	var items []string
	for _, name := range names[:min(len(names), maxNameCount)] {
		items = append(items, strconv.Quote(name))
	}
	if len(names) > maxNameCount {
		items = append(items, fmt.Sprintf("and %d more", len(names)-maxNameCount))
	}
	return strings.Join(items, ", ")
}
