package temporal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/dagrun/dagrun/dag"
)

// The tests in this file run the test binary as a worker process, which these
// environment variables configure.
const (
	envServerAddress = "DAGRUN_TEST_WORKER"
	envTaskQueue     = "DAGRUN_TEST_QUEUE"
)

func TestWorker_CrashConsumesNoRetry(t *testing.T) {
	runUntimedAndTimed(t, "hang", func(t *testing.T, env *testEnv, graph *dag.Graph) {
		calls := make(chan executorCall, 10)
		kill := env.startWorkerProcess(sharedServer.FrontendHostPort(), 0, calls)
		handle := env.startRun(graph, dag.RunOptions{})
		require.Equal(t, executorCall{workerIndex: 0, line: "hang[0] false "}, env.receiveFrom(calls))
		kill()
		env.startWorkerProcess(sharedServer.FrontendHostPort(), 1, calls)
		require.Equal(t, executorCall{workerIndex: 1, line: "hang[0] true remote-7"}, env.receiveFrom(calls))
		require.Equal(t, 1, env.waitForRun(handle, dag.Success).At(0).Attempts())
	})
}

func TestLargeRuns_SurviveWorkerCrash(t *testing.T) {
	skipUnlessLong(t)
	// Each of the two layers has more tasks than a workflow may have pending activities.
	const layerWidth = 2500
	tasks := make([]dag.Task, 2*layerWidth)
	firstLayerKey := func(index int) string { return fmt.Sprint("t", index%layerWidth) }
	for i := range tasks {
		tasks[i].Key = fmt.Sprint("t", i)
		if i >= layerWidth {
			tasks[i].DependsOn = dag.On(firstLayerKey(i), firstLayerKey(i+1), firstLayerKey(i+2))
		}
	}
	t.Run("5000 tasks", func(t *testing.T) { runWithWorkerCrash(t, compileTasks(t, tasks...), 5000) })
	t.Run("5000 tasks with timeouts", func(t *testing.T) {
		for i := range tasks {
			tasks[i].Timeout = 2 * time.Minute // longer than it takes to detect the crash
		}
		runWithWorkerCrash(t, compileTasks(t, tasks...), 5000)
	})
	t.Run("20000 items", func(t *testing.T) {
		graph := compileTasks(t,
			dag.Task{Key: "list"},
			newForEachTask("each", "{{tasks.list.values.items}}", 200, "list"),
			dag.Task{Key: "sum", DependsOn: dag.On("each")},
		)
		run := runWithWorkerCrash(t, graph, 20_002)
		for i, iteration := range run.At(1).Iterations() {
			require.Equal(t, fmt.Sprint(i), string(iteration.Values()["rows"]))
		}
	})
}

// runWithWorkerCrash runs graph on two worker processes, and kills one of them after
// half of attemptCount. The server, the workers and the Runner use their defaults.
func runWithWorkerCrash(t *testing.T, graph *dag.Graph, attemptCount int) *dag.Run {
	server := startDedicatedServer(t)
	env := &testEnv{Client: server.Client(), TaskQueue: "large", t: t, ctx: t.Context()}
	calls := make(chan executorCall, 2*attemptCount)
	killFuncs := []func(){
		env.startWorkerProcess(server.FrontendHostPort(), 0, calls),
		env.startWorkerProcess(server.FrontendHostPort(), 1, calls),
	}

	start := time.Now()
	handle := env.startRun(graph, dag.RunOptions{})
	callCounts := map[string]int{}        // by task key and iteration
	initialCallCounts := map[string]int{} // only the calls without Resumed
	var workerCallCounts [2]int
	countCall := func(call executorCall) {
		fields := strings.Fields(call.line)
		callCounts[fields[0]]++
		if fields[1] == "false" {
			initialCallCounts[fields[0]]++
		}
		workerCallCounts[call.workerIndex]++
	}
	for range attemptCount / 2 {
		countCall(env.receiveFrom(calls))
	}
	lastCall := env.receiveFrom(calls)
	countCall(lastCall)
	killFuncs[lastCall.workerIndex]()
	run := env.waitForRun(handle, dag.Success)
	elapsed := time.Since(start)
	killFuncs[1-lastCall.workerIndex]()
	for len(calls) > 0 {
		countCall(<-calls)
	}

	require.Len(t, callCounts, attemptCount)
	for key, callCount := range initialCallCounts {
		require.Equal(t, 1, callCount, "%s was called again without Resumed", key)
	}
	recordedAttemptCount := 0
	for task := range run.Tasks() {
		recordedAttemptCount += task.Attempts()
	}
	require.Equal(t, attemptCount, recordedAttemptCount, "the crash must consume no retry")

	t.Logf("%v; calls by worker %v, of which %d were repeats",
		elapsed.Round(time.Second), workerCallCounts, workerCallCounts[0]+workerCallCounts[1]-attemptCount)
	env.logRunSizes(handle, run)
	return run
}

func (e *testEnv) logRunSizes(handle *Handle, run *dag.Run) {
	executions := e.listExecutions(handle)
	var maxEventCount, maxBytes int64
	for _, execution := range executions {
		maxEventCount = max(maxEventCount, execution.HistoryLength)
		maxBytes = max(maxBytes, execution.HistorySizeBytes)
	}
	record, err := encodeJSON(run)
	require.NoError(e.t, err)
	e.t.Logf("%d executions of at most %d events and %d KiB; record %d KiB, compressed %d KiB",
		len(executions), maxEventCount, maxBytes>>10, len(record)>>10, len(compressGzip(record))>>10)
}

// An executorCall is one line that executeAndLog printed in a worker process.
type executorCall struct {
	workerIndex int
	line        string
}

// startWorkerProcess starts a worker process, and sends its executor's calls to calls.
// kill returns after the last of them has been sent.
func (e *testEnv) startWorkerProcess(serverAddress string, workerIndex int, calls chan<- executorCall) (kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), envServerAddress+"="+serverAddress, envTaskQueue+"="+e.TaskQueue)
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe() // the process exits when this pipe is closed
	require.NoError(e.t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(e.t, err)
	require.NoError(e.t, cmd.Start())
	var wg sync.WaitGroup
	wg.Go(func() {
		scanner := bufio.NewScanner(stdout)
		for scanner.Scan() {
			calls <- executorCall{workerIndex: workerIndex, line: scanner.Text()}
		}
	})
	kill = sync.OnceFunc(func() {
		require.NoError(e.t, cmd.Process.Kill())
		wg.Wait()
		_ = cmd.Wait() // returns "signal: killed"
	})
	e.t.Cleanup(kill)
	return kill
}

// runWorkerProcess is the main function of a worker process. It returns when standard
// input is closed.
func runWorkerProcess(serverAddress string) error {
	c, err := client.Dial(client.Options{HostPort: serverAddress, Logger: newLogger()})
	if err != nil {
		return err
	}
	sdkWorker := worker.New(c, os.Getenv(envTaskQueue), worker.Options{})
	Worker{Executor: dag.ExecutorFunc(executeAndLog)}.Register(sdkWorker)
	if err := sdkWorker.Start(); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// executeAndLog is the executor of a worker process. For each call it prints the line
// "KEY[ITERATION] RESUMED CHECKPOINT".
func executeAndLog(ctx context.Context, attempt *dag.Attempt) error {
	info := attempt.Info()
	initialCheckpoint := attempt.Checkpoint()
	shouldBlock := attempt.Key() == "hang" && !info.Resumed
	if shouldBlock {
		if err := attempt.SaveCheckpoint([]byte("remote-7")); err != nil {
			return err
		}
	}
	fmt.Printf("%s[%d] %t %s\n", attempt.Key(), info.Iteration, info.Resumed, initialCheckpoint)
	switch {
	case shouldBlock:
		<-ctx.Done()
	case attempt.Key() == "list":
		items := make([]string, 20_000)
		for i := range items {
			items[i] = fmt.Sprintf("s3://bucket/events/part-%05d.parquet", i)
		}
		return attempt.SetValue("items", items)
	case info.Loop != "":
		return attempt.SetValue("rows", info.Iteration)
	}
	return ctx.Err()
}
