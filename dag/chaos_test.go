package dag_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// This test mixes cancellations, suspensions, failed saves, crashes and repairs, on jobs with nested child jobs.
func TestRunner_StaysRestorableUnderRandomFaults(t *testing.T) {
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Logf("seed %d", seed)
				}
			}()
			random := rand.New(rand.NewPCG(seed, 1))
			graph := drawNestedJob(t, random, 0)
			children := map[dag.JobID]*dag.Graph{"1": drawNestedJob(t, random, 1), "2": drawNestedJob(t, random, 2)}
			options := dag.RunOptions{ID: "r"}
			for range 6 {
				options.Grace = 2 * time.Second
				options.Jobs = newChildJobOptions(children).Jobs
				journal := runWithFaults(t, random, newChaosExecutor(seed), graph, options)
				options = drawRecoveryOptions(t, random, graph, journal)
			}
		})
	}
}

// drawNestedJob returns a job of 1 to 4 tasks. If depth is less than 2, its tasks may run the job whose ID is depth+1.
func drawNestedJob(t *testing.T, random *rand.Rand, depth int) *dag.Graph {
	job := dag.Job{Name: fmt.Sprint(depth), Timeout: time.Duration(random.IntN(3)) * drawSeconds(random, 20)}
	for i := range 1 + random.IntN(4) {
		task := dag.Task{
			MaxRetries:       random.IntN(3),
			RetryOnTimeout:   random.IntN(2) == 0,
			MinRetryInterval: drawSeconds(random, 3),
			Timeout:          time.Duration(random.IntN(2)) * drawSeconds(random, 6),
		}
		if depth < 2 && random.IntN(3) == 0 {
			task.RunJob = &dag.RunJobTask{JobID: dag.JobID(fmt.Sprint(depth + 1))}
		}
		if random.IntN(3) == 0 {
			task = dag.Task{
				Timeout: time.Duration(random.IntN(2)) * drawSeconds(random, 9),
				ForEach: &dag.ForEachTask{Inputs: "[1,2,3]", Concurrency: random.IntN(3), Task: task},
			}
		}
		if random.IntN(4) == 0 {
			task.Health = newDurationHealth(dag.HealthRule{Value: int64(random.IntN(3))})
		}
		task.Key = fmt.Sprint("t", i)
		task.Disabled = random.IntN(10) == 0
		task.RunIf = drawElement(random, runif.Conditions()...)
		for parent := range i {
			if random.IntN(3) == 0 {
				task.DependsOn = append(task.DependsOn, dag.Dependency{Key: fmt.Sprint("t", parent)})
			}
		}
		job.Tasks = append(job.Tasks, task)
	}
	return compileJob(t, job)
}

// newChaosExecutor returns an executor whose checkpoints, durations and errors are determined by seed and the attempt.
func newChaosExecutor(seed uint64) executorFunc {
	return func(ctx context.Context, attempt *dag.Attempt) error {
		// Errors are ignored: the attempt may have been stopped, and the calls only exercise concurrent access.
		attempt.Upstream().All()
		_ = attempt.SetValue("v", 1)
		random := deriveRandom(seed, attempt.IdempotencyKey(), attempt.Info().Resumed)
		if random.IntN(3) == 0 {
			_ = attempt.SaveCheckpoint([]byte("c"))
		}
		select {
		case <-ctx.Done():
			time.Sleep(drawSeconds(random, 4))
		case <-time.After(drawSeconds(random, 4)):
		}
		return drawElement(random, nil, nil, errors.New("x"), dag.ErrCanceled)
	}
}

// runWithFaults runs graph with a slow Save that fails at a random entry, and interrupts the run at random times.
// It returns the saved entries.
func runWithFaults(t *testing.T, random *rand.Rand, executor dag.Executor, graph *dag.Graph, options dag.RunOptions) [][]byte {
	var journal [][]byte
	maxEntryCount := 2 + random.IntN(40)
	saveDelay := time.Duration(random.IntN(2)*random.IntN(1500)) * time.Millisecond
	runner := dag.Runner{
		Limit:    random.IntN(3),
		Executor: executor,
		Observer: func(dag.Event) {},
		Save: func(_ context.Context, entry dag.Entry) error {
			time.Sleep(saveDelay)
			if len(journal) == maxEntryCount {
				return errors.New("disk full")
			}
			journal = append(journal, entry.Data)
			return nil
		},
	}
	handle, err := runner.Start(t.Context(), graph, options)
	require.NoError(t, err)
	cancelRandomTask := func() { _ = handle.CancelTask(fmt.Sprint("t", random.IntN(3))) }
	for range random.IntN(4) {
		time.Sleep(drawSeconds(random, 4))
		interruptRun := drawElement(random, handle.Cancel, handle.Suspend, handle.Suspend, cancelRandomTask)
		interruptRun()
		roundTripRun(t, handle.Snapshot())
	}
	run, _ := handle.Wait()
	time.Sleep(10 * time.Second) // Abandoned executors return in this time.
	if len(journal) < maxEntryCount {
		require.JSONEq(t, encodeJSON(t, run), encodeJSON(t, restoreRun(t, journal...)))
	}
	return journal
}

// drawRecoveryOptions restores journal or, to simulate a crash, a random prefix of it. It returns options that resume
// the restored run or, if that has ended, repair it.
func drawRecoveryOptions(t *testing.T, random *rand.Rand, graph *dag.Graph, journal [][]byte) dag.RunOptions {
	entryCount := 1 + random.IntN(len(journal))
	if random.IntN(2) == 1 {
		entryCount = len(journal)
	}
	run := restoreRun(t, journal[:entryCount]...)
	for task := range run.Tasks() {
		// The accessors must not panic.
		task.Explain()
		task.RootCauses()
		task.History()
	}
	if !run.Ended() {
		return dag.RunOptions{Resume: run}
	}
	request := repair.Request{Tasks: []string{graph.Key(random.IntN(graph.Len()))}, Dependents: random.IntN(2) == 0}
	return dag.RunOptions{Selection: selectRepair(t, graph, run, request)}
}
