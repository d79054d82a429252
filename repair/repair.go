// Package repair selects the tasks of a repair or a partial run.
//
// It only builds a [dag.Selection]. [dag.Graph.Preview] returns the plan for a
// selection, and [dag.RunOptions] passes it to a Runner, a simulation or a Machine.
package repair

import (
	"errors"
	"fmt"
	"maps"

	"github.com/dagrun/dagrun/dag"
)

// A Request specifies what to repair. Its JSON is that of the Jobs API.
type Request struct {
	// Tasks has the keys of the tasks to rerun. A disabled task in it is forced to run.
	Tasks []string `json:"rerun_tasks,omitempty"`
	// AllFailed selects, instead of Tasks, each task that failed, timed out or was
	// canceled, and each task that was skipped because of one.
	AllFailed bool `json:"rerun_all_failed_tasks,omitempty"`
	// Dependents adds the descendants of the selected tasks, except those that the
	// job disabled or a partial run did not select.
	Dependents bool `json:"rerun_dependent_tasks,omitempty"`
	// IgnoreRunIf runs the selected tasks regardless of their parents' results.
	IgnoreRunIf bool `json:"ignore_run_if,omitempty"`
	// Parameters override the run's parameters. The others keep their values.
	Parameters map[string]string `json:"job_parameters,omitempty"`
	// LatestRepairID, if set, must equal [dag.Run.Repairs]. This is optimistic
	// concurrency control for clients that may repair the same run.
	LatestRepairID *int `json:"latest_repair_id,omitempty"`
}

// The errors for a rejected request, besides [dag.ErrNotEnded],
// [dag.ErrUnknownTask] and [dag.ErrJobChanged].
var (
	// ErrAmbiguous is returned if a request sets both Tasks and AllFailed, or neither.
	ErrAmbiguous = errors.New("exactly one of rerun_tasks and rerun_all_failed_tasks must be set")
	// ErrRepeatedTask is returned if Tasks contains a key twice.
	ErrRepeatedTask = errors.New("rerun_tasks lists a task twice")
	// ErrEmptySelection is returned if a repair or a partial run selects no task.
	ErrEmptySelection = errors.New("nothing to run")
	// ErrStaleRepairID is returned if LatestRepairID differs from [dag.Run.Repairs].
	ErrStaleRepairID = errors.New("the run has been repaired since")
)

// Select returns the tasks that a repair of run will evaluate again. g has the
// job's current settings, which the repair will use; to keep the settings of the
// run, pass run.Graph(). The selection depends on each task's state in run, not
// on its Disabled flag in g.
func Select(g *dag.Graph, run *dag.Run, req Request) (*dag.Selection, error) {
	if err := validateRequest(g, run, req); err != nil {
		return nil, err
	}
	// The run's graph has the same tasks and edges as g, or Preview fails below.
	builder := newSelectionBuilder(run.Graph())
	if err := builder.addNamedTasks(req.Tasks); err != nil {
		return nil, err
	}
	if req.AllFailed {
		builder.addFailedTasks(run)
	}
	if req.Dependents {
		builder.addDependents(run)
	}
	selection, err := builder.buildSelection("no task of the run has failed")
	if err != nil {
		return nil, err
	}
	selection.BaseRun = run
	selection.IgnoreRunIf = req.IgnoreRunIf
	selection.Parameters = maps.Clone(req.Parameters)
	if _, err := g.Preview(selection); err != nil {
		return nil, err
	}
	return selection, nil
}

func validateRequest(g *dag.Graph, run *dag.Run, req Request) error {
	hasTasks := len(req.Tasks) > 0
	switch {
	case g == nil:
		return errNilGraph
	case run == nil:
		return errors.New("the run is nil")
	case run.Graph() == nil:
		return errors.New("the run has no graph")
	case !run.Ended():
		return dag.ErrNotEnded
	case req.AllFailed == hasTasks:
		return ErrAmbiguous
	case req.LatestRepairID != nil && *req.LatestRepairID != run.Repairs():
		return fmt.Errorf("%w: latest_repair_id is %d, expected %d", ErrStaleRepairID, *req.LatestRepairID, run.Repairs())
	}
	return nil
}

func (b selectionBuilder) addNamedTasks(keys []string) error {
	for _, key := range keys {
		taskIndex, err := b.graph.Index(key)
		if err != nil {
			return err
		}
		if b.isSelected(taskIndex) {
			return fmt.Errorf("%w: %q", ErrRepeatedTask, key)
		}
		b.addTask(taskIndex, dag.SelectedByName)
	}
	return nil
}

func (b selectionBuilder) addFailedTasks(run *dag.Run) {
	for task := range run.Tasks() {
		if isFailureOrUpstreamFailure(task) {
			b.addTask(task.Index(), dag.SelectedByFailure)
		}
	}
}

// addDependents selects the descendants of the selected tasks. The traversal
// continues through a task that is itself disabled, but does not select it.
func (b selectionBuilder) addDependents(run *dag.Run) {
	for taskIndex := range b.graph.Descendants(b.getSelectedIndices(), nil) {
		task := run.At(taskIndex)
		if task.State() != dag.Disabled || task.Reason() == dag.UpstreamDisabled {
			b.addTask(taskIndex, dag.SelectedByDependency)
		}
	}
}

func isFailureOrUpstreamFailure(task dag.TaskRun) bool {
	switch task.State() {
	case dag.Failed, dag.TimedOut, dag.Canceled:
		return true
	default:
		return task.Reason() == dag.UpstreamFailed || task.Reason() == dag.UpstreamCanceled
	}
}
