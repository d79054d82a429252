package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/dagrun/dagrun/dag"
)

const (
	defaultRunnerLimit      = 1000
	defaultHeartbeatTimeout = 30 * time.Second
	minHeartbeatTimeout     = time.Second

	// Temporal retries a workflow task on another worker after its timeout. A task of
	// the run workflow may have to replay a history and encode a large record.
	runWorkflowTaskTimeout   = 30 * time.Second
	batchWorkflowTaskTimeout = 10 * time.Second

	// A generated run ID is between 1 and maxGeneratedRunID, as with [dag.Runner].
	maxGeneratedRunID = 1<<53 - 1
)

// A Runner starts runs on Temporal. It does not need a worker in its own process.
type Runner struct {
	// Client is required.
	Client client.Client
	// TaskQueue is the task queue that each [Worker] polls. It is required.
	TaskQueue string

	// Limit is the maximum number of attempts of one run that are dispatched to
	// Temporal at a time. The default is 1,000, and the maximum is 2,000.
	Limit int

	// HeartbeatTimeout is how long a worker may send no heartbeat before its attempts
	// restart on another worker. The default is 30 seconds, and the minimum is 1 second.
	// A cancellation reaches an attempt within one sixth of it, and within 5 seconds.
	HeartbeatTimeout time.Duration
}

// Start starts a run, a partial run or a repair, or resumes the record in opts.Resume.
// It returns once Temporal has stored the run, which continues after ctx is done.
//
// An error that a retry cannot fix is [dag.Permanent]. After any other error the run
// may have started. Set opts.ID, so that a retry then returns [ErrAlreadyStarted].
func (r Runner) Start(ctx context.Context, g *dag.Graph, opts dag.RunOptions) (*Handle, error) {
	input, handle, err := r.prepareRun(g, opts)
	if err != nil {
		return nil, dag.Permanent(err)
	}
	_, err = r.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                                       handle.WorkflowID(),
		TaskQueue:                                r.TaskQueue,
		WorkflowTaskTimeout:                      runWorkflowTaskTimeout,
		WorkflowIDReusePolicy:                    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
		StaticSummary:                            fmt.Sprintf("%.60s", g.Name()),
	}, runWorkflowName, input)
	switch {
	case err == nil:
		return handle, nil
	case hasErrorType[*serviceerror.WorkflowExecutionAlreadyStarted](err):
		err = dag.Permanent(ErrAlreadyStarted)
	case hasErrorType[*serviceerror.InvalidArgument](err):
		err = dag.Permanent(err)
	}
	return nil, handle.wrapError(err)
}

// Attach returns the Handle of a run that any process has started. The argument repair
// is 0 for the original run, and n for its nth repair. Attach does not check that the
// run exists.
func (r Runner) Attach(runID string, repair int) (*Handle, error) {
	if r.Client == nil {
		return nil, errNilClient
	}
	return r.newHandle(runID, repair), nil
}

func (r Runner) newHandle(runID string, repairIndex int) *Handle {
	return &Handle{client: r.Client, runID: runID, repairIndex: repairIndex}
}

func (r Runner) validateFields() error {
	switch {
	case r.Client == nil:
		return errNilClient
	case r.TaskQueue == "":
		return errors.New("temporal: Runner.TaskQueue is empty")
	case r.Limit < 0 || r.Limit > maxRunnerLimit:
		return fmt.Errorf("temporal: Runner.Limit is %d, must be between 0 and %d", r.Limit, maxRunnerLimit)
	case r.HeartbeatTimeout != 0 && r.HeartbeatTimeout < minHeartbeatTimeout:
		return fmt.Errorf("temporal: Runner.HeartbeatTimeout is %v, must be 0 or at least %v",
			r.HeartbeatTimeout, minHeartbeatTimeout)
	}
	return nil
}

// prepareRun returns the workflow input and the Handle of a run, without contacting
// the server.
func (r Runner) prepareRun(graph *dag.Graph, opts dag.RunOptions) (runInput, *Handle, error) {
	if err := r.validateFields(); err != nil {
		return runInput{}, nil, err
	}
	if opts.ID == "" {
		opts.ID = strconv.FormatInt(1+rand.Int64N(maxGeneratedRunID), 10)
	}
	spec, run, err := buildRunSpec(graph, opts)
	if err != nil {
		return runInput{}, nil, err
	}
	encodedSpec, err := encodePayload(spec)
	if err != nil {
		return runInput{}, nil, err
	}
	if byteCount := encodedSpec.countBytes(); byteCount > maxPayloadBytes {
		return runInput{}, nil, newTooLargeError("the job, with its options and any earlier record,", byteCount, maxPayloadBytes)
	}
	heartbeatTimeout := cmp.Or(r.HeartbeatTimeout, defaultHeartbeatTimeout)
	settings := runSettings{
		Limit:             cmp.Or(r.Limit, defaultRunnerLimit),
		HeartbeatTimeout:  heartbeatTimeout,
		HeartbeatInterval: computeHeartbeatInterval(heartbeatTimeout, opts.Grace),
		Grace:             opts.Grace,
	}
	return runInput{runSettings: settings, Spec: encodedSpec}, r.newHandle(run.ID(), run.Repairs()), nil
}

// buildRunSpec returns the runSpec for graph and opts, and the run's initial record. It
// creates a temporary Machine, which rejects the same options as the workflow's Machine
// would, and looks up every child job that the spec must include.
func buildRunSpec(graph *dag.Graph, opts dag.RunOptions) (runSpec, *dag.Run, error) {
	spec := runSpec{Resume: opts.Resume, ChildJobs: map[dag.JobID]dag.Job{}}
	if lookupJob := opts.Jobs; lookupJob != nil {
		opts.Jobs = func(id dag.JobID) (*dag.Graph, error) {
			child, err := lookupJob(id)
			if child != nil {
				spec.ChildJobs[id] = child.Job()
			}
			return child, err
		}
	}
	machine, err := dag.NewMachine(graph, opts, time.Now())
	if err != nil {
		return runSpec{}, nil, err
	}
	if opts.Resume == nil {
		spec.Job = new(graph.Job())
		spec.ID = opts.ID
		spec.Parameters = opts.Parameters
		spec.Trigger = opts.Trigger
		spec.Workspace = opts.Workspace
		spec.Selection = opts.Selection
	}
	return spec, machine.Run(), nil
}
