package temporal

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/worker"

	"github.com/dagrun/dagrun/dag"
)

// A testEnv is a Runner whose task queue belongs to one test.
type testEnv struct {
	Runner
	t   testing.TB
	ctx context.Context
	// activitySlotCount limits the concurrent attempts of each worker. 0 is the SDK's default.
	activitySlotCount int
}

// newTestEnv returns a testEnv on the shared server, and marks the test as parallel.
func newTestEnv(t *testing.T) *testEnv {
	t.Helper()
	requireTemporalCLI(t)
	t.Parallel()
	require.NoError(t, startSharedServer())
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	runner := Runner{Client: sharedServer.Client(), TaskQueue: rand.Text(), HeartbeatTimeout: 12 * time.Second}
	return &testEnv{Runner: runner, t: t, ctx: ctx}
}

// startWorker starts a worker that runs until stop is called or the test ends.
func (e *testEnv) startWorker(executor dag.ExecutorFunc) (stop func()) {
	return e.startCustomWorker(Worker{Executor: executor})
}

func (e *testEnv) startCustomWorker(w Worker) (stop func()) {
	sdkWorker := worker.New(e.Client, e.TaskQueue, worker.Options{
		MaxConcurrentActivityExecutionSize: e.activitySlotCount,
		WorkerStopTimeout:                  10 * time.Second,
		StickyScheduleToStartTimeout:       time.Second,
	})
	w.Register(sdkWorker)
	require.NoError(e.t, sdkWorker.Start())
	stop = sync.OnceFunc(sdkWorker.Stop)
	e.t.Cleanup(stop)
	return stop
}

func (e *testEnv) startRun(graph *dag.Graph, opts dag.RunOptions) *Handle {
	e.t.Helper()
	handle, err := e.Start(e.ctx, graph, opts)
	require.NoError(e.t, err)
	return handle
}

func (e *testEnv) attachRun(runID string, repairIndex int) *Handle {
	e.t.Helper()
	handle, err := e.Attach(runID, repairIndex)
	require.NoError(e.t, err)
	return handle
}

// waitForRun waits until the run has ended, and requires that its state is expectedState.
func (e *testEnv) waitForRun(handle *Handle, expectedState dag.State) *dag.Run {
	e.t.Helper()
	run, err := handle.Wait(e.ctx)
	require.NotNil(e.t, run, err)
	require.Equal(e.t, expectedState, run.State(), err)
	require.Equal(e.t, expectedState == dag.Success, err == nil, err)
	return run
}

// receiveFrom receives a value from channel, and fails the test if e.ctx is done first.
func (e *testEnv) receiveFrom[T any](channel <-chan T) (value T) {
	e.t.Helper()
	select {
	case value = <-channel:
	case <-e.ctx.Done():
		e.t.Fatal("timed out waiting to receive from a channel")
	}
	return value
}

// listExecutions returns the executions of a run's workflow, oldest first.
func (e *testEnv) listExecutions(handle *Handle) (executions []*workflowpb.WorkflowExecutionInfo) {
	e.t.Helper()
	executionID := "" // the latest
	for {
		description, err := e.Client.DescribeWorkflow(e.ctx, handle.WorkflowID(), executionID)
		require.NoError(e.t, err)
		info := description.RawResponse.WorkflowExecutionInfo
		executions = slices.Insert(executions, 0, info)
		firstEvent, err := e.Client.GetWorkflowHistory(e.ctx, handle.WorkflowID(), info.Execution.RunId, false, 0).Next()
		require.NoError(e.t, err)
		executionID = firstEvent.GetWorkflowExecutionStartedEventAttributes().ContinuedExecutionRunId
		if executionID == "" {
			return executions
		}
	}
}

// loadHistory returns the events of one execution, or of the latest if executionID is empty.
func (e *testEnv) loadHistory(workflowID, executionID string) (events []*historypb.HistoryEvent) {
	e.t.Helper()
	iterator := e.Client.GetWorkflowHistory(e.ctx, workflowID, executionID, false, 0)
	for iterator.HasNext() {
		event, err := iterator.Next()
		require.NoError(e.t, err)
		events = append(events, event)
	}
	return events
}

// runUntimedAndTimed runs test on a graph with one task, twice: without a timeout, so
// that the attempt starts when it is dispatched, and with one, so that it needs a claim.
func runUntimedAndTimed(t *testing.T, taskKey string, test func(*testing.T, *testEnv, *dag.Graph)) {
	t.Parallel()
	for name, timeout := range map[string]time.Duration{"untimed": 0, "timed": time.Hour} {
		t.Run(name, func(t *testing.T) {
			test(t, newTestEnv(t), compileTasks(t, dag.Task{Key: taskKey, Timeout: timeout}))
		})
	}
}

// A blockingExecutor blocks each attempt whose key starts with "block" until its context
// is done. Other attempts return at once.
type blockingExecutor struct {
	started    chan *dag.Attempt // receives each attempt that blocks
	stopCauses chan error        // receives the cause of its context
}

func newBlockingExecutor() *blockingExecutor {
	return &blockingExecutor{started: make(chan *dag.Attempt, 100), stopCauses: make(chan error, 100)}
}

func (e *blockingExecutor) Execute(ctx context.Context, attempt *dag.Attempt) error {
	if strings.HasPrefix(attempt.Key(), "block") {
		e.started <- attempt
		<-ctx.Done()
		e.stopCauses <- context.Cause(ctx)
	}
	return ctx.Err()
}

func compileTasks(t testing.TB, tasks ...dag.Task) *dag.Graph {
	t.Helper()
	graph, err := dag.Compile(dag.Job{Name: "job", Tasks: tasks})
	require.NoError(t, err)
	return graph
}

func getTask(t testing.TB, run *dag.Run, key string) dag.TaskRun {
	t.Helper()
	task, err := run.Task(key)
	require.NoError(t, err)
	return task
}

// newForEachTask returns a For each task whose nested task has the key key+"_item".
func newForEachTask(key, inputs string, concurrency int, dependencies ...string) dag.Task {
	return dag.Task{
		Key:       key,
		DependsOn: dag.On(dependencies...),
		ForEach:   &dag.ForEachTask{Inputs: inputs, Concurrency: concurrency, Task: dag.Task{Key: key + "_item"}},
	}
}

// newJobLookup returns a dag.RunOptions.Jobs that returns child for every ID.
func newJobLookup(child *dag.Graph) func(dag.JobID) (*dag.Graph, error) {
	return func(dag.JobID) (*dag.Graph, error) { return child, nil }
}

// formatRange returns the JSON array of the integers from 0 to count-1.
func formatRange(count int) string {
	integers := make([]int, count)
	for i := range integers {
		integers[i] = i
	}
	data, _ := encodeJSON(integers)
	return string(data)
}

// newRandomString returns a string that is determined by seed, and does not compress to
// less than byteCount bytes.
func newRandomString(seed byte, byteCount int) string {
	data := make([]byte, byteCount)
	_, _ = mathrand.NewChaCha8([32]byte{seed}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}
