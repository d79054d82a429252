package temporal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
)

func TestRunner_AttemptsMatchInProcessRun(t *testing.T) {
	env := newTestEnv(t)
	graph := compileTasks(t,
		dag.Task{Key: "list"},
		newForEachTask("each", "{{tasks.list.values.items}}", 2, "list"),
		dag.Task{Key: "call", DependsOn: dag.On("each"), RunJob: &dag.RunJobTask{
			JobID:      "7",
			Parameters: map[string]string{"p": "{{tasks.each_item.values.input}}"},
		}},
		dag.Task{Key: "large", DependsOn: dag.On("list"), Notebook: &dag.NotebookTask{
			Path:       "/n",
			Parameters: map[string]string{"p": newRandomString(0, 2*maxInlineAttemptSpecBytes)},
		}},
	)
	opts := dag.RunOptions{
		ID:         env.TaskQueue,
		Parameters: map[string]string{"day": "<é&>"},
		Jobs:       newJobLookup(compileTasks(t, dag.Task{Key: "inner"})),
		Trigger: dag.TriggerInfo{
			Type:  dag.TriggerFileArrival,
			Time:  time.Unix(1e9, 0).UTC(),
			Files: []string{newRandomString(1, 2*maxInlineSharedSpecBytes)},
		},
	}
	expected := map[string]string{}
	_, err := (&dag.Runner{Executor: newRecordingExecutor(expected)}).Run(env.ctx, graph, opts)
	require.NoError(t, err)

	actual := map[string]string{}
	env.startWorker(newRecordingExecutor(actual))
	run := env.waitForRun(env.startRun(graph, opts), dag.Success)
	require.Len(t, actual, 5)
	require.Equal(t, expected, actual)
	require.Equal(t, dag.Success, getTask(t, run, "call").Child().State())
}

// newRecordingExecutor returns an executor that stores a description of each attempt in
// descriptions, by idempotency key.
func newRecordingExecutor(descriptions map[string]string) dag.ExecutorFunc {
	var mu sync.Mutex
	return func(_ context.Context, attempt *dag.Attempt) error {
		info := attempt.Info()
		if attempt.Key() == "inner" {
			info.Trigger.Time = time.Time{} // the start time of the child run, which varies
		}
		var items []any
		_ = attempt.Value("list", "items", &items) // fails if the task is not downstream of "list"
		taskJSON, err := attempt.Task().MarshalJSON()
		mu.Lock()
		defer mu.Unlock()
		descriptions[attempt.IdempotencyKey()] = fmt.Sprintf("%+v %s %v", info, taskJSON, items)
		return errors.Join(err,
			attempt.SetValue("items", []any{"<a>", map[string]int{"n": 1}}),
			attempt.SetValue("input", info.Input),
		)
	}
}

func TestRunner_OnlyMachineRetriesAndRepairStartsOnce(t *testing.T) {
	env := newTestEnv(t)
	var callCount atomic.Int32
	var isFixed atomic.Bool
	env.startWorker(func(_ context.Context, attempt *dag.Attempt) error {
		callCount.Add(1)
		switch {
		case isFixed.Load():
			return nil
		case attempt.Key() == "panics":
			panic("boom")
		case attempt.Key() == "permanent":
			return dag.Permanent(errors.New("not retryable"))
		}
		return errors.New("flaky")
	})
	graph := compileTasks(t,
		dag.Task{Key: "panics"},
		dag.Task{Key: "permanent", MaxRetries: 5},
		dag.Task{Key: "flaky", MaxRetries: 2, MinRetryInterval: 100 * time.Millisecond},
	)
	run := env.waitForRun(env.startRun(graph, dag.RunOptions{}), dag.Failed)
	require.EqualValues(t, 5, callCount.Load())
	require.ErrorContains(t, getTask(t, run, "panics").Err(), "panic: boom")
	require.Equal(t, 3, getTask(t, run, "flaky").Attempts())

	_, err := env.Start(env.ctx, graph, dag.RunOptions{ID: run.ID()})
	require.ErrorIs(t, err, ErrAlreadyStarted)

	isFixed.Store(true)
	selection, err := repair.Select(graph, run, repair.Request{AllFailed: true})
	require.NoError(t, err)
	env.startRun(graph, dag.RunOptions{Selection: selection})
	repaired := env.waitForRun(env.attachRun(run.ID(), 1), dag.Success)
	require.Equal(t, 4, getTask(t, repaired, "flaky").Attempts())
	_, err = env.Start(env.ctx, graph, dag.RunOptions{Selection: selection})
	require.ErrorIs(t, err, ErrAlreadyStarted, "a second repair from the same record must be rejected")
}

func TestRunner_LimitBoundsAttemptsInFlight(t *testing.T) {
	env := newTestEnv(t)
	env.Limit = 3
	executor := newBlockingExecutor()
	env.startWorker(executor.Execute)
	handle := env.startRun(compileTasks(t, newForEachTask("block", formatRange(10), 10)), dag.RunOptions{})
	for range 3 {
		env.receiveFrom(executor.started)
	}
	require.NoError(t, handle.Cancel(env.ctx))
	require.Equal(t, 3, env.waitForRun(handle, dag.Canceled).At(0).Attempts())
}

func TestRunner_ResumesInProcessRun(t *testing.T) {
	env := newTestEnv(t)
	executor := newBlockingExecutor()
	graph := compileTasks(t, dag.Task{Key: "first"}, dag.Task{Key: "block", DependsOn: dag.On("first")})
	inProcess, err := (&dag.Runner{Executor: executor}).Start(env.ctx, graph, dag.RunOptions{})
	require.NoError(t, err)
	require.NoError(t, env.receiveFrom(executor.started).SaveCheckpoint([]byte("remote")))
	inProcess.Suspend()
	record, err := inProcess.Wait()
	require.ErrorIs(t, err, dag.ErrSuspended)

	env.startWorker(func(_ context.Context, attempt *dag.Attempt) error {
		assert.Equal(t, "block remote", attempt.Key()+" "+string(attempt.Checkpoint()))
		return nil
	})
	resumed := env.waitForRun(env.startRun(graph, dag.RunOptions{Resume: record}), dag.Success)
	require.Equal(t, inProcess.ID(), resumed.ID())
}

func TestRunner_RejectsInvalidFieldsAndJobs(t *testing.T) {
	env := newTestEnv(t)
	graph := compileTasks(t, dag.Task{Key: "a"})
	for _, test := range []struct {
		runner          Runner
		expectedMessage string
	}{
		{Runner{}, "Runner.Client is nil"},
		{Runner{Client: env.Client}, "Runner.TaskQueue is empty"},
		{Runner{Client: env.Client, TaskQueue: "q", Limit: 2001}, "Runner.Limit is 2001, must be between 0 and 2000"},
		{Runner{Client: env.Client, TaskQueue: "q", HeartbeatTimeout: 30}, "HeartbeatTimeout is 30ns, must be 0 or at least 1s"},
	} {
		_, err := test.runner.Start(env.ctx, graph, dag.RunOptions{})
		require.ErrorContains(t, err, test.expectedMessage)
		require.True(t, dag.IsPermanent(err))
	}
	_, err := env.Start(env.ctx, nil, dag.RunOptions{})
	require.ErrorContains(t, err, "no graph")

	env.startCustomWorker(Worker{Executor: dag.Mux{}})
	handle := env.startRun(graph, dag.RunOptions{})
	_, err = handle.Wait(env.ctx)
	require.ErrorContains(t, err, `no executor has the key "a"`)
	require.True(t, dag.IsPermanent(err))
	_, err = handle.Snapshot(env.ctx)
	require.ErrorContains(t, err, `no executor has the key "a"`)
}

func TestRunner_AttachRequiresClient(t *testing.T) {
	_, err := Runner{}.Attach("1", 0)
	require.ErrorContains(t, err, "Runner.Client")
}
