package jobjson

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// A Problem has the fields of a dag.Problem, and the node that caused it.
type Problem struct {
	Kind, Task, Field, Message, Fix string
	Node                            *jsontree.Node
}

// The values of dag.ProblemKind that the decoder reports.
const (
	kindValue       = "invalid_value"
	kindMisspelling = "misspelt_field" //nolint:misspell // the value is part of the released API
	kindDuplicate   = "duplicate"
)

// maxTaskKeySearchCount is the number of a task's members that are searched for
// task_key, which is normally among the first. An unbounded search for each
// problem would take quadratic time in a task with many invalid fields.
const maxTaskKeySearchCount = 100

// reportProblem records a problem with the last node of d.path.
func (d *decoder) reportProblem(kind, message, fix string) {
	d.problems = append(d.problems, Problem{
		Kind:    kind,
		Task:    d.findTaskKey(),
		Field:   d.formatPath(),
		Message: message,
		Fix:     fix,
		Node:    d.path[len(d.path)-1].node,
	})
}

// reportMismatch records that node is not of the expected type.
func (d *decoder) reportMismatch(node *jsontree.Node, expected, fix string) {
	actual := node.Kind.String()
	if node.Text != "" || node.Kind == jsontree.String {
		actual = fmt.Sprintf("%.200q", node.Text)
	}
	d.reportProblem(kindValue, fmt.Sprintf("must be %s, not %s", expected, actual), fix)
}

// formatPath returns d.path in the form tasks[2].depends_on.
func (d *decoder) formatPath() string {
	var path strings.Builder
	parent := d.path[0].node
	for _, element := range d.path[1:] {
		if parent.Kind == jsontree.List {
			fmt.Fprintf(&path, "[%d]", element.index)
		} else {
			path.WriteString("." + QuoteIfUnprintable(element.node.Key))
		}
		parent = element.node
	}
	return strings.TrimPrefix(path.String(), ".")
}

// findTaskKey returns the key of the top-level task on d.path, or "". The task is
// an item of the root's tasks, or else the root itself.
func (d *decoder) findTaskKey() string {
	task := *d.path[0].node
	if len(d.path) > 2 && d.path[1].node.Key == "tasks" {
		task = *d.path[2].node
	}
	task.Children = task.Children[:min(len(task.Children), maxTaskKeySearchCount)]
	return task.Get("task_key").Scalar()
}

// QuoteIfUnprintable prepares user input for an error message. It quotes text if
// it has unprintable characters, such as a terminal escape sequence.
func QuoteIfUnprintable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
