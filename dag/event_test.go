package dag_test

import (
	"bytes"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestLogEvents_LogsEventsInOrder(t *testing.T) {
	const expected = `00 INFO "run started"
00 INFO "task started" task=a attempt=1
00 DEBUG "attempt started" task=a attempt=1
00 WARN "attempt ended" task=a attempt=1 state=FAILED duration=0s error=boom
02 WARN "running long" duration=2s
02 WARN "running long" task=a attempt=1 duration=2s error=boom
03 DEBUG "attempt started" task=a attempt=2
03 WARN "attempt ended" task=a attempt=2 state=FAILED duration=0s error=boom
03 ERROR "task ended" task=a attempt=2 state=FAILED duration=3s error=boom
03 INFO "task ended" task=b state=SKIPPED reason=UPSTREAM_FAILED
03 ERROR "run ended" state=FAILED duration=3s error="the run failed: a failed after 2 attempts: boom"
`
	synctest.Test(t, func(t *testing.T) {
		health := newDurationHealth(dag.HealthRule{Value: 2})
		graph := compileJob(t, dag.Job{Name: "j", Health: health, Tasks: []dag.Task{
			{Key: "a", MaxRetries: 1, MinRetryInterval: 3 * time.Second, Health: health},
			newTask("b", "a"),
		}})
		var log bytes.Buffer
		runner := newMuxRunner(map[string]executorFunc{"a": newFailingExecutor(errBoom)})
		runner.Observer = dag.LogEvents(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		_, _ = runner.Run(t.Context(), graph, dag.RunOptions{ID: "1"})

		// Remove the parts that are the same in every line.
		abbreviator := strings.NewReplacer("time=2000-01-01T00:00:", "", ".000Z level=", " ", "msg=", "", " job=j run=1", "")
		require.Equal(t, expected, abbreviator.Replace(log.String()))
	})
}

func TestObserver_MayCallHandle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handles := make(chan *dag.Handle, 1)
		runner := &dag.Runner{Executor: blockingExecutor, Observer: func(event dag.Event) {
			if event.Kind == dag.EventAttemptStarted {
				handle := <-handles
				assert.Equal(t, dag.Running, handle.Snapshot().At(0).State())
				assert.NoError(t, handle.CancelTask(event.Task))
			}
		}}
		handle := startRun(t, runner, compileTasks(t, newTask("a")), dag.RunOptions{})
		handles <- handle
		_, err := handle.Wait()
		require.ErrorIs(t, err, dag.ErrCanceled)
	})
}

func TestObserver_ReceivesLaterEventsAfterPanicOrGoexit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		eventCount := 0
		runner := &dag.Runner{Executor: noopExecutor, Observer: func(dag.Event) {
			eventCount++
			switch eventCount {
			case 2:
				panic(errBoom)
			case 3:
				runtime.Goexit()
			}
		}}
		run, err := runner.Run(t.Context(), compileTasks(t, newTask("a")), dag.RunOptions{})
		require.ErrorIs(t, err, errBoom)
		require.Equal(t, dag.Success, run.State())
		require.Equal(t, 6, eventCount)
	})
}

// The event queue is bounded, so a blocked Observer must pause the run.
func TestObserver_AppliesBackpressure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const taskCount = 5000
		unblock := make(chan struct{})
		eventCount := 0
		runner := &dag.Runner{Executor: noopExecutor, Observer: func(dag.Event) {
			<-unblock
			eventCount++
		}}
		handle := startRun(t, runner, compileJob(t, generateJob("fan", taskCount)), dag.RunOptions{})
		require.Equal(t, dag.Queued, handle.Snapshot().At(2000).State())
		close(unblock)
		_, err := handle.Wait()
		require.NoError(t, err)
		require.Equal(t, 2+4*taskCount, eventCount)
	})
}
