package dag_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// benchmarkPath times one code path on a job of taskCount tasks.
func benchmarkPath(b *testing.B, name string, taskCount int, operation func() error) {
	b.Run(fmt.Sprintf("path=%s/tasks=%d", name, taskCount), func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := operation(); err != nil {
				b.Fatal(err)
			}
		}
		reportTimePerTask(b, taskCount)
	})
}

// generateConfiguredJob returns layers of realistic tasks: notebooks with retries, a timeout, and parameters that
// reference a job parameter and a parent's value.
func generateConfiguredJob(taskCount int) dag.Job {
	job := generateJob("layered", taskCount)
	job.Parameters = []dag.Parameter{{Name: "day", Default: "{{job.start_time.iso_date}}"}, {Name: "env", Default: "prod"}}
	for i := range job.Tasks {
		task := &job.Tasks[i]
		task.RunIf = runif.NoneFailed
		task.MaxRetries = 2
		task.Timeout = time.Hour
		task.Notebook = &dag.NotebookTask{
			Path:       "/etl/" + task.Key,
			Parameters: map[string]string{"mode": "append", "table": "{{job.parameters.env}}.sales"},
		}
		if len(task.DependsOn) > 0 {
			task.Notebook.Parameters["rows"] = "{{tasks." + task.DependsOn[0].Key + ".values.rows}}"
		}
	}
	return job
}

// BenchmarkConfigured times the code paths that tasks without settings do not reach.
func BenchmarkConfigured(b *testing.B) {
	executor := executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
		return attempt.SetValue("rows", len(attempt.Task().Notebook.Parameters))
	})
	runner := dag.Runner{Executor: executor}
	for _, taskCount := range []int{10, 1000, 10_000} {
		job := generateConfiguredJob(taskCount)
		graph := compileJob(b, job)
		run, err := runner.Run(b.Context(), graph, dag.RunOptions{})
		require.NoError(b, err)
		record := []byte(encodeJSON(b, run))

		benchmarkPath(b, "compile", taskCount, func() error {
			_, err := dag.Compile(job)
			return err
		})
		benchmarkPath(b, "runner", taskCount, func() error {
			_, err := runner.Run(b.Context(), graph, dag.RunOptions{})
			return err
		})
		benchmarkPath(b, "sim", taskCount, func() error {
			_, err := sim.Run(graph, sim.Options{Executor: executor})
			return err
		})
		benchmarkPath(b, "save", taskCount, func() error {
			_, err := json.Marshal(run)
			return err
		})
		benchmarkPath(b, "restore", taskCount, func() error {
			_, err := dag.Restore(record)
			return err
		})
	}
}

// BenchmarkGrowth shows whether the cost per task is independent of the number of tasks.
func BenchmarkGrowth(b *testing.B) {
	for _, taskCount := range []int{10_000, 100_000} {
		graph := compileJob(b, generateJob("layered", taskCount))
		loopGraph := compileTasks(b, newForEachTask("each", formatInputs(taskCount), newTemplateTask("item", "{{input}}")))
		simulateFailure := func() *dag.Run {
			run, err := sim.Run(graph, sim.Options{Script: sim.Script{"task_0": alwaysFail, "task_1": alwaysFail}})
			require.NoError(b, err)
			return run
		}
		failedRun := simulateFailure()
		record := []byte(encodeJSON(b, failedRun))
		loopRunner := dag.Runner{Executor: executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
			attempt.Task() // resolves {{input}}
			return nil
		})}

		benchmarkPath(b, "explain", taskCount, func() error {
			for task := range simulateFailure().Tasks() {
				task.Explain()
				task.RootCauses()
			}
			return nil
		})
		benchmarkPath(b, "repair", taskCount, func() error {
			selection, err := repair.Select(graph, failedRun, repair.Request{AllFailed: true, Dependents: true})
			if err != nil {
				return err
			}
			_, err = sim.Run(graph, sim.Options{Selection: selection})
			return err
		})
		benchmarkPath(b, "journal", taskCount, func() error {
			runner := dag.Runner{Executor: noopExecutor, Save: discardEntry}
			_, err := runner.Run(context.Background(), graph, dag.RunOptions{})
			return err
		})
		benchmarkPath(b, "restore", taskCount, func() error {
			_, err := dag.Restore(record)
			return err
		})
		benchmarkPath(b, "foreach", taskCount, func() error {
			_, err := loopRunner.Run(context.Background(), loopGraph, dag.RunOptions{})
			return err
		})
	}
}
