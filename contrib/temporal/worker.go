package temporal

import (
	"context"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// A Worker configures a Temporal worker to execute runs. Any number of processes may
// poll one task queue, and all of them need the same Executor.
type Worker struct {
	// Executor executes the tasks. It is required. If it is a [dag.Checker] and rejects
	// a task, the run is rejected before any task starts.
	Executor dag.Executor

	// Observer, if set, receives the events of a run while this worker executes its
	// workflow, one at a time and in order. It blocks the workflow, so it must return
	// quickly and must not call the run's [Handle]. Events are delivered again if
	// Temporal retries a workflow task. Different runs call it concurrently.
	Observer func(dag.Event)
}

// Register registers the workflows and activities, whose names start with "dagrun.".
// Call it before the worker starts.
func (w Worker) Register(r worker.Registry) {
	// Every name is explicit, because the SDK would otherwise derive it from the Go
	// function. The SDK still registers that function's name as an alias, so it should
	// be one that an application's own workflows and activities are unlikely to have.
	r.RegisterWorkflowWithOptions(w.driveRunWorkflow, workflow.RegisterOptions{Name: runWorkflowName})
	r.RegisterWorkflowWithOptions(driveBatchWorkflow, workflow.RegisterOptions{Name: batchWorkflowName})
	r.RegisterWorkflowWithOptions(echoRecordWorkflow, workflow.RegisterOptions{Name: recordWorkflowName})
	attempts := &attemptActivity{
		executor:  w.Executor,
		getClient: func(ctx context.Context) client.Client { return activity.GetClient(ctx) },
	}
	r.RegisterActivityWithOptions(attempts.executeAttemptActivity, activity.RegisterOptions{Name: attemptActivityName})
	r.RegisterActivityWithOptions(queryPreviousExecution, activity.RegisterOptions{Name: readActivityName})
}
