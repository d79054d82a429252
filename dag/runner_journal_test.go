package dag_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// A fakeJournal stores the entries of one run in memory, across simulated crashes.
type fakeJournal struct {
	mu         sync.Mutex // guards entries and isCrashing
	entries    [][]byte
	isCrashing bool // entries are discarded while this is set
}

func (j *fakeJournal) saveEntry(_ context.Context, entry dag.Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.isCrashing {
		j.entries = append(j.entries, entry.Data)
	}
	return nil
}

// loadRun restores the saved entries. It does not use require, so executors and observers may call it.
func (j *fakeJournal) loadRun(t *testing.T) *dag.Run {
	j.mu.Lock()
	defer j.mu.Unlock()
	run, err := dag.Restore(j.entries...)
	assert.NoError(t, err)
	return run
}

// startOrResume starts a run that saves to j. If j has entries, it resumes their run.
func (j *fakeJournal) startOrResume(t *testing.T, graph *dag.Graph, executor dag.Executor) *dag.Handle {
	var options dag.RunOptions
	if j.entries != nil {
		options.Resume = j.loadRun(t)
	}
	return startRun(t, &dag.Runner{Executor: executor, Save: j.saveEntry}, graph, options)
}

// runAndCrash calls startOrResume, then simulates a crash of the process: the run stops, and nothing more is saved.
func (j *fakeJournal) runAndCrash(t *testing.T, graph *dag.Graph, executor dag.Executor) {
	handle := j.startOrResume(t, graph, executor)
	j.setCrashing(true)
	handle.Suspend()
	<-handle.Done()
	j.setCrashing(false)
}

func (j *fakeJournal) setCrashing(isCrashing bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.isCrashing = isCrashing
}

// newSlowSave returns a Runner.Save that takes duration and discards the entry.
func newSlowSave(duration time.Duration) func(context.Context, dag.Entry) error {
	return func(context.Context, dag.Entry) error {
		time.Sleep(duration)
		return nil
	}
}

func TestSave_PrecedesAttemptsAndEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var journal fakeJournal
		runner := dag.Runner{
			Save: func(ctx context.Context, entry dag.Entry) error {
				time.Sleep(time.Second)
				return journal.saveEntry(ctx, entry)
			},
			Executor: executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
				saved := getTask(t, journal.loadRun(t), attempt.Key())
				assert.Equal(t, dag.Running, saved.State())
				for _, edge := range saved.Explain().Edges {
					assert.Equal(t, dag.Success, edge.State, "saved state of parent %s", edge.Parent)
				}
				return nil
			}),
			Observer: func(event dag.Event) {
				if event.Kind == dag.EventTaskEnded {
					assert.Equal(t, dag.Success, getTask(t, journal.loadRun(t), event.Task).State())
				}
			},
		}
		_, err := runner.Run(t.Context(), compileJob(t, generateJob("layered", 30)), dag.RunOptions{})
		require.NoError(t, err)
		assert.Less(t, len(journal.entries), 25, "concurrent attempts must share entries")
		assert.Equal(t, dag.Success, journal.loadRun(t).State())
	})
}

func TestSave_WritesOneEntryPerTaskOfChain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var journal fakeJournal
		_, err := journal.startOrResume(t, compileJob(t, generateJob("chain", 30)), noopExecutor).Wait()
		require.NoError(t, err)
		assert.LessOrEqual(t, len(journal.entries), 32)
	})
}

func TestSave_FailurePreventsFurtherAttempts(t *testing.T) {
	for name, injectFault := range map[string]func() error{
		"error": func() error { return errBoom },
		"panic": func() error { panic(errBoom) },
		"Goexit": func() error {
			runtime.Goexit()
			return nil
		},
	} {
		runSynctest(t, name, func(t *testing.T) {
			var journal fakeJournal
			graph := compileJob(t, generateJob("chain", 9))
			callCount := 0
			executor := executorFunc(func(context.Context, *dag.Attempt) error {
				callCount++
				return nil
			})
			runner := dag.Runner{Executor: executor, Save: func(ctx context.Context, entry dag.Entry) error {
				if callCount == 3 {
					return injectFault()
				}
				return journal.saveEntry(ctx, entry)
			}}
			_, err := runner.Run(t.Context(), graph, dag.RunOptions{})
			require.ErrorContains(t, err, "nothing more was started")
			if name != "Goexit" {
				require.ErrorIs(t, err, errBoom)
			}
			require.Equal(t, 3, callCount)

			_, err = journal.startOrResume(t, graph, executor).Wait()
			require.NoError(t, err)
			require.Equal(t, 10, callCount, "only the task whose result was not saved must run twice")
		})
	}
}

func TestSave_CancelDuringSavePreventsExecutorCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var callCount atomic.Int32
		executor := executorFunc(func(context.Context, *dag.Attempt) error {
			callCount.Add(1)
			return nil
		})
		runner := dag.Runner{Executor: executor, Save: newSlowSave(time.Minute)}
		handle, err := runner.Start(t.Context(), compileTasks(t, newTask("a")), dag.RunOptions{})
		require.NoError(t, err)
		time.Sleep(time.Second)
		handle.Cancel()
		run, _ := handle.Wait()
		synctest.Wait()
		assert.Zero(t, callCount.Load(), run.At(0).Explain().Text)
	})
}

func TestSave_DoesNotCountTowardTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := dag.Runner{Executor: noopExecutor, Save: newSlowSave(6 * time.Second)}
		_, err := runner.Run(t.Context(), compileTasks(t, dag.Task{Key: "a", Timeout: 5 * time.Second}), dag.RunOptions{})
		assert.NoError(t, err)
	})
}
