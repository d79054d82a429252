package temporal

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/drivertest"
	"github.com/dagrun/dagrun/dag/sim"
)

// The scenarios assert exact durations of up to a day, so they run in the SDK's test
// environment with a virtual clock.
func TestConformance_VirtualTime(t *testing.T) { drivertest.Run(t, runInVirtualTime) }

// The cases that take no simulated time also run on a real server.
func TestConformance_RealServer(t *testing.T) {
	skipUnlessLong(t)
	env := newTestEnv(t)
	var executorsByRunID sync.Map
	env.startWorker(func(ctx context.Context, attempt *dag.Attempt) error {
		executor, _ := executorsByRunID.Load(attempt.Info().RunID)
		return executor.(dag.Executor).Execute(ctx, attempt)
	})
	var serverCaseCount, simulatedCaseCount int
	drivertest.Run(t, func(t *testing.T, testCase drivertest.Case) *dag.Run {
		testCase.Options.ID = rand.Text()
		run, err := sim.Run(testCase.Graph, sim.Options{RunOptions: testCase.Options, Script: testCase.Script})
		require.NoError(t, err)
		if pass := run.History()[run.Repairs()]; pass.End.After(pass.Start) {
			simulatedCaseCount++
			return run
		}
		serverCaseCount++
		executorsByRunID.Store(run.ID(), testCase.Executor(func(context.Context, time.Duration) {}))
		handle, err := env.Start(env.ctx, testCase.Graph, testCase.Options)
		require.NoError(t, err)
		run, err = handle.Wait(env.ctx)
		require.NotNil(t, run, err)
		return run
	})
	t.Logf("%d cases ran on the server, and %d were only simulated", serverCaseCount, simulatedCaseCount)
}

func runInVirtualTime(t *testing.T, testCase drivertest.Case) *dag.Run {
	run := new(dag.Run)
	synctest.Test(t, func(t *testing.T) {
		sdkEnv := newVirtualTimeEnv(testCase)
		runner := Runner{Client: fakeClient{}, TaskQueue: "q", HeartbeatTimeout: 100 * time.Hour}
		input, handle, err := runner.prepareRun(testCase.Graph, testCase.Options)
		require.NoError(t, err)
		input.HeartbeatInterval = input.HeartbeatTimeout // sdkEnv has no client that could send heartbeats
		sdkEnv.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: handle.WorkflowID()})
		var record payload
		sdkEnv.SetOnChildWorkflowCompletedListener(func(info *workflow.Info, result converter.EncodedValue, _ error) {
			if info.WorkflowType.Name == recordWorkflowName {
				require.NoError(t, result.Get(&record))
			}
		})
		sdkEnv.ExecuteWorkflow(runWorkflowName, input)
		if err := sdkEnv.GetWorkflowResult(&record); err != nil {
			require.ErrorContains(t, err, "the run ended")
		}
		require.NoError(t, record.decodeInto(run))
		time.Sleep(time.Hour) // lets the goroutines of sdkEnv exit
	})
	return run
}

// newVirtualTimeEnv returns an SDK test environment with a worker for testCase.
func newVirtualTimeEnv(testCase drivertest.Case) *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(newLogger())
	sdkEnv := suite.NewTestWorkflowEnvironment().SetTestTimeout(100 * time.Hour)
	// The clock of sdkEnv advances only to its own timers, so the executor sleeps on one.
	executor := testCase.Executor(func(ctx context.Context, duration time.Duration) {
		elapsed := make(chan struct{})
		sdkEnv.RegisterDelayedCallback(func() { close(elapsed) }, duration)
		select {
		case <-elapsed:
		case <-ctx.Done():
		}
	})
	Worker{Executor: executor}.Register(workflowOnlyRegistry{registerWorkflow: sdkEnv.RegisterWorkflowWithOptions})
	attempts := &attemptActivity{
		executor:  executor,
		getClient: func(context.Context) client.Client { return fakeClient{sdkEnv: sdkEnv} },
	}
	sdkEnv.RegisterActivityWithOptions(attempts.executeAttemptActivity, activity.RegisterOptions{Name: attemptActivityName})
	return sdkEnv
}

// A workflowOnlyRegistry passes workflows to registerWorkflow, and ignores activities.
type workflowOnlyRegistry struct {
	worker.Registry
	registerWorkflow func(any, workflow.RegisterOptions)
}

func (r workflowOnlyRegistry) RegisterWorkflowWithOptions(function any, opts workflow.RegisterOptions) {
	r.registerWorkflow(function, opts)
}

func (workflowOnlyRegistry) RegisterActivityWithOptions(any, activity.RegisterOptions) {}

// A fakeClient forwards updates to the SDK's test environment, which has no client.
type fakeClient struct {
	client.Client
	sdkEnv *testsuite.TestWorkflowEnvironment
}

func (c fakeClient) UpdateWorkflow(_ context.Context, opts client.UpdateWorkflowOptions) (client.WorkflowUpdateHandle, error) {
	handle := fakeUpdateHandle{result: make(chan any, 1)}
	callback := &testsuite.TestUpdateCallback{OnComplete: func(result any, _ error) { handle.result <- result }}
	c.sdkEnv.RegisterDelayedCallback(func() { c.sdkEnv.UpdateWorkflow(opts.UpdateName, "", callback, opts.Args...) }, 0)
	return handle, nil
}

type fakeUpdateHandle struct {
	client.WorkflowUpdateHandle
	result chan any
}

func (h fakeUpdateHandle) Get(_ context.Context, target any) error {
	encoded, err := encodePayload(<-h.result)
	return errors.Join(err, encoded.decodeInto(target))
}
