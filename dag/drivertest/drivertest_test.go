package drivertest_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/drivertest"
	"github.com/dagrun/dagrun/dag/sim"
)

func simulateCase(t *testing.T, c drivertest.Case) *dag.Run {
	run, err := sim.Run(c.Graph, sim.Options{RunOptions: c.Options, Script: c.Script})
	require.NoError(t, err)
	return run
}

func TestSim_PassesScenarios(t *testing.T) {
	drivertest.Run(t, simulateCase)
}

// Each repair starts from a record that was encoded as JSON and decoded again.
func TestSim_PassesScenariosAfterJSONRoundTrip(t *testing.T) {
	drivertest.Run(t, func(t *testing.T, c drivertest.Case) *dag.Run {
		data, err := json.MarshalIndent(simulateCase(t, c), "", " ")
		require.NoError(t, err)
		run := new(dag.Run)
		require.NoError(t, json.Unmarshal(data, run))
		return run
	})
}

func sleepWithContext(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func countAttempts(run *dag.Run) int {
	attemptCount := 0
	for task := range run.Tasks() {
		attemptCount += task.Attempts()
	}
	return attemptCount
}

func TestRunner_PassesScenarios(t *testing.T) {
	for name, useJournal := range map[string]bool{"without journal": false, "restored from journal": true} {
		t.Run(name, func(t *testing.T) {
			drivertest.Run(t, func(t *testing.T, c drivertest.Case) (run *dag.Run) {
				synctest.Test(t, func(t *testing.T) { run = runOnRunner(t, c, useJournal) })
				return run
			})
		})
	}
}

// runOnRunner runs c on a Runner. If useJournal is true, it returns the record restored from the journal.
func runOnRunner(t *testing.T, c drivertest.Case, useJournal bool) *dag.Run {
	var callCount atomic.Int64
	if selection := c.Options.Selection; selection != nil && selection.BaseRun != nil {
		callCount.Store(int64(countAttempts(selection.BaseRun)))
	}
	scriptExecutor := c.Executor(sleepWithContext)
	runner := dag.Runner{Executor: dag.ExecutorFunc(func(ctx context.Context, a *dag.Attempt) error {
		callCount.Add(1)
		return scriptExecutor.Execute(ctx, a)
	})}
	var journal [][]byte
	if useJournal {
		runner.Save = func(_ context.Context, entry dag.Entry) error {
			journal = append(journal, entry.Data)
			return nil
		}
	}
	run, err := runner.Run(t.Context(), c.Graph, c.Options)
	require.NotNil(t, run, err)
	require.Equal(t, run.State() == dag.Success || run.State() == dag.Skipped, err == nil, err)
	require.EqualValues(t, countAttempts(run), callCount.Load(), "the record counts the executor's calls")
	if useJournal {
		run, err = dag.Restore(journal...)
		require.NoError(t, err)
	}
	return run
}
