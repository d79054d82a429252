package dag

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/suggest"
)

// noTask is the task index of something that concerns the job or the run itself.
const noTask = -1

// jobLocation is the location of the job's own settings, for reportProblem.
var jobLocation = taskLocation{index: noTask}

type taskProblem struct {
	taskIndex int32
	problem   *Problem
}

// reportProblem records a problem with field, a path that starts at location.
func (c *compiler) reportProblem(location taskLocation, kind ProblemKind, field, message, fix string) {
	problem := &Problem{Kind: kind, Field: field, Message: message, Fix: fix}
	if location.isNested {
		field = "for_each_task.task." + field
	}
	if location != jobLocation {
		problem.Task = c.keys[location.index]
		problem.Field = fmt.Sprintf("tasks[%d].%s", location.index, field)
	}
	c.problems = append(c.problems, taskProblem{taskIndex: location.index, problem: problem})
}

// buildError returns the problems of the job and then those of each task, or nil.
func (c *compiler) buildError() error {
	if c.problems == nil {
		return nil
	}
	slices.SortStableFunc(c.problems, func(a, b taskProblem) int { return cmp.Compare(a.taskIndex, b.taskIndex) })
	problems := make([]*Problem, len(c.problems))
	for i := range problems {
		problems[i] = c.problems[i].problem
	}
	return &InvalidJobError{Problems: problems}
}

// maxHintCount keeps Compile linear, since each hint compares every candidate.
const maxHintCount = 20

// suggestName returns a hint at the candidate nearest to name, or else fallback.
func (c *compiler) suggestName(name string, candidates iter.Seq[string], fallback string) string {
	c.hintCount++
	if c.hintCount > maxHintCount {
		return fallback
	}
	return suggest.Hint(name, candidates, fallback)
}

func formatCycle(cycle []int32, getName func(index int) string) string {
	const maxNameCount = 50
	var names []string
	for _, index := range cycle[:min(len(cycle), maxNameCount)] {
		names = append(names, getName(int(index)))
	}
	if len(cycle) > maxNameCount {
		names = append(names, fmt.Sprintf("(%d more)", len(cycle)-maxNameCount))
	}
	return strings.Join(append(names, names[0]), " -> ")
}
