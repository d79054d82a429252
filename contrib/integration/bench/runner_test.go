package bench_test

import (
	"context"
	"crypto/sha256"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// A taskFunc is the body of every task of a benchmark.
type taskFunc = func(context.Context) error

// BenchmarkRunner has tasks that do nothing, so it measures only the overhead of scheduling.
func BenchmarkRunner(b *testing.B) {
	noop := func(context.Context) error { return nil }
	runComparison(b, newErrgroupImpl(noop), newRunnerImpl(noop, nil), newLowerBoundImpl(noop), newSimulatorImpl())
}

// BenchmarkObserved has an Observer, and tasks that each have a cancelable context and check it.
func BenchmarkObserved(b *testing.B) {
	checkDerivedContext := func(ctx context.Context) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		return checkContext(ctx)
	}
	runComparison(b, newErrgroupImpl(checkDerivedContext), newRunnerImpl(checkContext, func(dag.Event) {}))
}

func checkContext(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	default:
		return nil
	}
}

// BenchmarkWorking has tasks that compute for a few microseconds. It favors a scheduler that uses every core.
func BenchmarkWorking(b *testing.B) {
	data := make([]byte, 16<<10)
	hashData := func(context.Context) error {
		sha256.Sum256(data)
		return nil
	}
	runComparison(b, newErrgroupImpl(hashData), newRunnerImpl(hashData, nil))
}

// BenchmarkYielding has tasks that yield the processor once, as a remote call does, so each needs its own goroutine.
func BenchmarkYielding(b *testing.B) {
	yieldProcessor := func(context.Context) error {
		runtime.Gosched()
		return nil
	}
	runComparison(b, newErrgroupImpl(yieldProcessor), newRunnerImpl(yieldProcessor, nil))
}

// BenchmarkMixed has one task in 20 that sleeps for a millisecond, among tasks that do nothing.
// It penalizes a scheduler that is slow to add workers.
func BenchmarkMixed(b *testing.B) {
	var callCount atomic.Int64
	sleepPeriodically := func(context.Context) error {
		if callCount.Add(1)%20 == 0 {
			time.Sleep(time.Millisecond)
		}
		return nil
	}
	runComparison(b, newErrgroupImpl(sleepPeriodically), newRunnerImpl(sleepPeriodically, nil))
}

func newRunnerImpl(task taskFunc, observer func(dag.Event)) implementation {
	return implementation{name: "dagrun", prepare: func(w *workload) func() error {
		runner := dag.Runner{
			Executor: dag.ExecutorFunc(func(ctx context.Context, _ *dag.Attempt) error { return task(ctx) }),
			Observer: observer,
		}
		return func() error {
			_, err := runner.Run(context.Background(), w.graph, dag.RunOptions{})
			return err
		}
	}}
}

func newSimulatorImpl() implementation {
	return implementation{name: "sim", prepare: func(w *workload) func() error {
		return func() error {
			_, err := sim.Run(w.graph, sim.Options{})
			return err
		}
	}}
}

func newErrgroupImpl(task taskFunc) implementation {
	return implementation{name: "errgroup", prepare: func(w *workload) func() error {
		return func() error { return runWithErrgroup(w, task) }
	}}
}

// runWithErrgroup is a typical handwritten scheduler: atomic in-degrees and a goroutine per task. It records nothing.
func runWithErrgroup(w *workload, task taskFunc) error {
	group, ctx := errgroup.WithContext(context.Background())
	inDegrees := make([]atomic.Int32, len(w.parents))
	for i, parents := range w.parents {
		inDegrees[i].Store(int32(len(parents)))
	}
	var startTask func(int32)
	startTask = func(taskIndex int32) {
		group.Go(func() error {
			if err := task(ctx); err != nil {
				return err
			}
			for _, child := range w.children[taskIndex] {
				if inDegrees[child].Add(-1) == 0 {
					startTask(child)
				}
			}
			return nil
		})
	}
	for i, parents := range w.parents {
		if len(parents) == 0 {
			startTask(int32(i))
		}
	}
	return group.Wait()
}

func newLowerBoundImpl(task taskFunc) implementation {
	return implementation{name: "floor", prepare: func(w *workload) func() error {
		return func() error { return runLowerBound(w, task) }
	}}
}

// runLowerBound does only the work that is unavoidable in a runner that records its tasks and can abandon a blocked
// one: it starts one goroutine and, for each task, locks a mutex, reads the clock, writes a record and passes a value
// to the executor. It runs one task at a time and evaluates no conditions.
func runLowerBound(w *workload, task taskFunc) error {
	type taskRecord struct {
		state, attemptCount int32
		start, end          time.Duration
		err                 error
	}
	type attemptContext struct {
		context.Context
		record   *taskRecord
		isClosed atomic.Bool
	}
	taskCount := len(w.parents)
	startTime := time.Now()
	done := make(chan error)
	records := make([]taskRecord, taskCount)
	attempts := make([]attemptContext, taskCount)
	inDegrees := make([]int32, taskCount)
	ready := make([]int32, 0, taskCount)
	for i, parents := range w.parents {
		inDegrees[i] = int32(len(parents))
		if len(parents) == 0 {
			ready = append(ready, int32(i))
		}
	}
	go func() {
		var mu sync.Mutex
		var err error
		var elapsed time.Duration
		for readyIndex := 0; readyIndex < len(ready) && err == nil; readyIndex++ {
			taskIndex := ready[readyIndex]
			attempt := &attempts[taskIndex]
			attempt.Context = context.Background()
			attempt.record = &records[taskIndex]
			err = task(attempt)
			attempt.isClosed.Store(true)

			mu.Lock()
			*attempt.record = taskRecord{state: 1, attemptCount: 1, start: elapsed, end: time.Since(startTime), err: err}
			elapsed = attempt.record.end
			for _, child := range w.children[taskIndex] {
				inDegrees[child]--
				if inDegrees[child] == 0 {
					ready = append(ready, child)
				}
			}
			mu.Unlock()
		}
		done <- err
	}()
	return <-done
}
