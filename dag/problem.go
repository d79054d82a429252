package dag

import (
	"fmt"
	"strings"
)

// A Problem is one validation error in a job.
type Problem struct { //nolint:errname // callers use it mainly as data
	Kind ProblemKind
	// Task is the key of the invalid task, or "" for a job-level problem.
	Task string
	// Field is the path from the job to the invalid setting, in Jobs API field
	// names, as in "tasks[2].depends_on[0].task_key".
	Field string
	// Message describes the problem, and Fix describes how to correct it.
	Message, Fix string
}

// A ProblemKind classifies a [Problem].
type ProblemKind string

// The kinds of problem.
//
//nolint:misspell // the values are part of the released API
const (
	ProblemValue        ProblemKind = "invalid_value"     // a setting is missing, out of range or of the wrong type
	ProblemMisspelling  ProblemKind = "misspelt_field"    // a likely typo of a field that affects control flow
	ProblemDuplicate    ProblemKind = "duplicate"         // a task key, parameter or field occurs twice
	ProblemUnknownTask  ProblemKind = "unknown_task"      // a dependency or reference names a task that does not exist
	ProblemCycle        ProblemKind = "cycle"             // tasks or parameters depend on themselves
	ProblemBadReference ProblemKind = "invalid_reference" // a {{reference}} cannot be resolved in the field that contains it
)

// Error formats the problem as `task "key": field: message; fix`, without empty parts.
func (p *Problem) Error() string {
	var b strings.Builder
	field := p.Field
	if p.Task != "" {
		fmt.Fprintf(&b, "task %q: ", p.Task)
		// The key identifies the task, so its index is omitted.
		if rest, ok := strings.CutPrefix(field, "tasks["); ok {
			_, field, _ = strings.Cut(rest, "].")
		}
	}
	if field != "" {
		b.WriteString(field + ": ")
	}
	b.WriteString(p.Message)
	if p.Fix != "" {
		b.WriteString("; " + p.Fix)
	}
	return b.String()
}

// An InvalidJobError lists all problems of a job. It is returned by [Compile] and
// [Job.UnmarshalJSON].
type InvalidJobError struct {
	Problems []*Problem
}

// Error returns one line for each problem.
func (e *InvalidJobError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the problems, for [errors.As].
func (e *InvalidJobError) Unwrap() []error {
	errs := make([]error, len(e.Problems))
	for i, p := range e.Problems {
		errs[i] = p
	}
	return errs
}
