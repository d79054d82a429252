package jobfile

import (
	"errors"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// Locate converts a [*dag.InvalidJobError] about the job's settings, such as one
// from trigger.Validate, to [Errors] with positions. It returns any other error
// unchanged.
func (j *Job) Locate(err error) error {
	invalidJob, ok := errors.AsType[*dag.InvalidJobError](err)
	if !ok || j.source == nil {
		return err
	}
	r := reporter{toDisplayPath: j.toDisplayPath}
	lookup := pathLookup{}
	for _, original := range invalidJob.Problems {
		problem := *original
		isDuplicateTask := problem.Kind == dag.ProblemDuplicate && strings.HasSuffix(problem.Field, "].task_key")
		if isDuplicateTask && j.resourceKey != "" {
			problem.Fix += " (the Databricks CLI would merge the two, and run only one)"
		}
		r.reportProblem(j.findSetting(lookup, original), problem)
	}
	return r.errs
}

// findSetting returns the node of problem.Field in j.source, or its nearest
// ancestor that exists there.
func (j *Job) findSetting(lookup pathLookup, problem *dag.Problem) *jsontree.Node {
	if !strings.HasPrefix(problem.Field, "tasks[") {
		setting, _ := lookup.followPath(j.source, problem.Field)
		return setting
	}
	taskPathLength := strings.IndexByte(problem.Field, ']') + 1
	task, rest := lookup.followPath(j.source, problem.Field[:taskPathLength])
	// The caller may have added, removed or reordered tasks since they were loaded.
	hasOtherKey := problem.Task != "" && problem.Task != getTaskKey(task) && problem.Task != getTaskKey(getNestedTask(task))
	if rest != "" || hasOtherKey {
		task = j.getTasksByKey()[problem.Task]
	}
	if task == nil {
		return j.source
	}
	setting, _ := lookup.followPath(task, problem.Field[taskPathLength:])
	return setting
}
