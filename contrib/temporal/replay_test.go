package temporal

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

var recordFlag = flag.String("record", "", "add histories to testdata/histories, with this new file name prefix")

// If this test fails, the change would break the runs that are open when it is deployed.
// Guard the change with workflow.GetVersion, and do not modify the histories.
func TestReplay_AcceptsStoredHistories(t *testing.T) {
	paths, err := filepath.Glob("testdata/histories/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, replayHistory(t, string(data)))
		})
	}
}

func TestReplay_DetectsNondeterminism(t *testing.T) {
	data, err := os.ReadFile("testdata/histories/v1-run-1.json")
	require.NoError(t, err)
	modifiedHistory := strings.ReplaceAll(string(data), "dagrun-batch-2/", "dagrun-batch-9/")
	require.ErrorContains(t, replayHistory(t, modifiedHistory), "TMPRL1100")
}

func replayHistory(t *testing.T, historyJSON string) error {
	history, err := client.HistoryFromJSON(strings.NewReader(historyJSON), client.HistoryJSONOptions{})
	require.NoError(t, err)
	replayer := worker.NewWorkflowReplayer()
	w := Worker{
		// An empty Mux rejects every task, which must not affect a replay.
		Executor: dag.Mux{},
		Observer: func(event dag.Event) { t.Errorf("the replay delivered the event %s", event.Kind) },
	}
	w.Register(workflowOnlyRegistry{registerWorkflow: replayer.RegisterWorkflowWithOptions})
	workflowID := history.Events[0].GetWorkflowExecutionStartedEventAttributes().WorkflowId
	opts := worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: workflowID}}
	return replayer.ReplayWorkflowHistoryWithOptions(newLogger(), history, opts)
}

// This test generates the stored histories. Its first run covers continue-as-new, retries,
// claims, a child job, a timeout, a worker shutdown and both kinds of cancellation.
func TestReplay_RecordHistories(t *testing.T) {
	if *recordFlag == "" {
		t.Skip("pass -record NAME to record histories")
	}
	env := newTestEnv(t)
	env.TaskQueue = "recorded"
	env.Limit = maxBatchAttemptCount + 2
	blocking := newBlockingExecutor()
	executor := func(ctx context.Context, attempt *dag.Attempt) error {
		if attempt.Key() == "flaky" && attempt.Info().Number == 1 {
			return errors.New("flaky")
		}
		return errors.Join(attempt.SetValue("items", []int{1, 2}), blocking.Execute(ctx, attempt))
	}
	stopWorker := env.startWorker(executor)
	graph := compileTasks(t,
		dag.Task{Key: "block_long"},
		newForEachTask("wide", formatRange(maxBatchAttemptCount+3), 100),
		dag.Task{Key: "flaky", MaxRetries: 1, MinRetryInterval: time.Second, Timeout: time.Hour},
		newForEachTask("each", "{{tasks.flaky.values.items}}", 1, "flaky"),
		dag.Task{Key: "call", DependsOn: dag.On("each"), RunJob: &dag.RunJobTask{JobID: "7"}},
		dag.Task{Key: "block_timed", DependsOn: dag.On("call", "wide"), Timeout: 2 * time.Second},
		dag.Task{Key: "block_last", DependsOn: dag.On("block_timed"), RunIf: "ALL_DONE"},
	)
	handle := env.startRun(graph, dag.RunOptions{ID: "recorded", Jobs: newJobLookup(compileTasks(t, dag.Task{Key: "inner"}))})
	for env.receiveFrom(blocking.started).Key() != "block_last" {
		continue
	}
	stopWorker()
	env.startWorker(executor)
	env.receiveFrom(blocking.started)
	env.receiveFrom(blocking.started)
	require.NoError(t, handle.CancelTask(env.ctx, "block_last"))
	for !errors.Is(env.receiveFrom(blocking.stopCauses), dag.ErrCanceled) {
		continue
	}
	require.NoError(t, handle.Cancel(env.ctx))
	env.waitForRun(handle, dag.Canceled)
	for i, execution := range env.listExecutions(handle) {
		env.saveHistory(fmt.Sprint("run-", i+1), handle.WorkflowID(), execution.Execution.RunId)
	}

	failed := env.startRun(compileTasks(t, dag.Task{Key: "flaky"}), dag.RunOptions{ID: "failed"})
	env.waitForRun(failed, dag.Failed)
	env.saveHistory("failed", failed.WorkflowID(), "")

	for batchNumber := 1; batchNumber <= 2; batchNumber++ {
		env.saveHistory(fmt.Sprint("batch-", batchNumber), formatBatchWorkflowID(handle.WorkflowID(), batchNumber), "")
	}
}

// saveHistory writes the history of an execution to testdata/histories, with this
// machine's hostname removed.
func (e *testEnv) saveHistory(name, workflowID, executionID string) {
	history := &historypb.History{Events: e.loadHistory(workflowID, executionID)}
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(history)
	require.NoError(e.t, err)
	hostname, err := os.Hostname()
	require.NoError(e.t, err)
	historyJSON := strings.NewReplacer("@"+hostname, "@host", `"`+hostname+":", `"host:`).Replace(string(data))
	path := fmt.Sprintf("testdata/histories/%s-%s.json", *recordFlag, name)
	require.NoError(e.t, os.WriteFile(path, []byte(historyJSON+"\n"), 0o644))
}
