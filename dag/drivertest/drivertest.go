// Package drivertest is a conformance suite for drivers of the [dag.Machine]. Its
// scenarios cover the rules of runs, partial runs and repairs. The Runner and package sim
// pass it, and an application that drives the Machine itself can run it too.
//
// The scenarios are model-written from the rules in docs/semantics.md. They are
// not recorded from Databricks.
package drivertest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// A Driver runs one case to completion and returns its record. It needs a virtual clock,
// because a case lasts up to a day and its duration is compared exactly.
type Driver func(t *testing.T, c Case) *dag.Run

// A Case is one run or repair.
type Case struct {
	Graph   *dag.Graph
	Options dag.RunOptions
	// Script specifies the result, duration and values of each attempt.
	Script sim.Script
}

// Executor returns an executor that follows c.Script. It calls sleep with the duration of
// each scripted attempt; sleep should return early when ctx is done.
func (c Case) Executor(sleep func(ctx context.Context, d time.Duration)) dag.Executor {
	var mu sync.Mutex // guards callCounts
	callCounts := map[string]int{}
	return dag.ExecutorFunc(func(ctx context.Context, a *dag.Attempt) error {
		iterationKey := fmt.Sprintf("%s[%d]", a.Key(), a.Info().Iteration)
		steps := c.Script[iterationKey]
		if steps == nil {
			steps = c.Script[a.Key()]
		}
		if steps == nil {
			return nil
		}
		mu.Lock()
		step := steps[min(callCounts[iterationKey], len(steps)-1)]
		callCounts[iterationKey]++
		mu.Unlock()

		sleep(ctx, step.Duration)
		if err := ctx.Err(); err != nil {
			return err
		}
		return finishAttempt(a, step)
	})
}

// finishAttempt sets the values of step on a, and returns the error for step.Result.
func finishAttempt(a *dag.Attempt, step sim.Step) error {
	for name, value := range step.Values {
		if err := a.SetValue(name, value); err != nil {
			return err
		}
	}
	switch step.Result {
	case sim.Fail:
		return sim.ErrScripted
	case sim.Cancel:
		return dag.ErrCanceled
	default:
		return nil
	}
}

// Run runs every scenario on driver, each as a subtest.
func Run(t *testing.T, driver Driver) {
	t.Helper()
	for _, fileName := range []string{"runs.yaml", "repairs.yaml"} {
		scenarios, err := loadScenarios(fileName)
		if err != nil {
			t.Fatalf("drivertest: loading %s: %v", fileName, err)
		}
		for _, s := range scenarios {
			t.Run(s.Name, func(t *testing.T) { runScenario(t, s, driver) })
		}
	}
}
