package temporal

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// loadMachine creates d.machine from encodedSpec, the runSpec in the workflow's input.
// If encodedSpec is empty, it queries the previous execution for it.
func (d *workflowDriver) loadMachine(encodedSpec payload) (err error) {
	if encodedSpec.isEmpty() {
		encodedSpec, err = d.queryRunSpec()
		if err != nil {
			return err
		}
	}
	var spec runSpec
	withoutDeadlockDetection(d.ctx, func() {
		err = encodedSpec.decodeInto(&spec)
		if err == nil {
			d.machine, err = spec.newMachine(workflow.Now(d.ctx), d.Grace)
		}
	})
	if err != nil {
		return err
	}
	if d.Observer != nil {
		d.machine.KeepEvents()
	}
	if spec.Continued != nil {
		withoutDeadlockDetection(d.ctx, func() { d.restoreAssignments(spec.Continued) })
	} else if err := d.checkTasksOnce(); err != nil {
		return err
	}
	d.claimPolicy = newClaimPolicy(&spec)
	d.childJobs = spec.ChildJobs
	d.initialHistoryBytes = workflow.GetInfo(d.ctx).GetCurrentHistorySize()
	d.isLoaded = true
	return nil
}

func (s *runSpec) newMachine(now time.Time, grace time.Duration) (_ *dag.Machine, err error) {
	var graph *dag.Graph
	switch {
	case s.Resume != nil:
		graph = s.Resume.Graph()
	case s.Job != nil:
		graph, err = dag.Compile(*s.Job)
		if err != nil {
			return nil, err
		}
	}
	if s.Continued != nil {
		// Pending reports may have times before now, and the Machine's clock is monotonic.
		now = s.Continued.Time
	}
	return dag.NewMachine(graph, dag.RunOptions{
		ID:         s.ID,
		Parameters: s.Parameters,
		Trigger:    s.Trigger,
		Workspace:  s.Workspace,
		Selection:  s.Selection,
		Resume:     s.Resume,
		Grace:      grace,
		Jobs:       s.compileChildJob,
	}, now)
}

// compileChildJob implements [dag.RunOptions.Jobs]. It returns nil for an unknown id.
func (s *runSpec) compileChildJob(id dag.JobID) (*dag.Graph, error) {
	job, ok := s.ChildJobs[id]
	if !ok {
		return nil, nil
	}
	return dag.Compile(job)
}

// checkTasksOnce calls checkTasks in a side effect, which records the result in the
// history: a worker that replays the history later may have a different executor.
func (d *workflowDriver) checkTasksOnce() error {
	recorded := workflow.SideEffect(d.ctx, func(workflow.Context) any {
		if err := d.checkTasks(); err != nil {
			return fmt.Sprintf("%.4000s", err)
		}
		return ""
	})
	var reason string
	if err := recorded.Get(&reason); err != nil {
		return err
	}
	if reason != "" {
		return fmt.Errorf("the worker rejected the run: %s", reason)
	}
	return nil
}

// checkTasks returns an error if d.Executor is nil or rejects a task of the run.
func (d *workflowDriver) checkTasks() (err error) {
	if d.Executor == nil {
		return errNilExecutor
	}
	if checker, ok := d.Executor.(dag.Checker); ok {
		withoutDeadlockDetection(d.ctx, func() { err = d.machine.Check(checker) })
	}
	return err
}
