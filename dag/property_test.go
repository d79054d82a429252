package dag_test

import (
	"context"
	"maps"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestMachine_MatchesReferenceModel(t *testing.T) {
	occurrenceCounts := map[string]int{}
	forEachSeed(t, 2500, func(fixture *randomJobFixture) {
		fixture.buildJob()
		model := newReferenceModel(fixture)
		options := fixture.drawRunOptions()
		for range 4 {
			expectedStatuses, expectedState := model.runPass(options.Selection)
			plan, err := fixture.graph.Preview(options.Selection)
			require.NoError(t, err)
			var run *dag.Run
			for _, limit := range []int{1, 2, math.MaxInt} {
				run = fixture.newDriver(options, baseTime).runInRandomOrder(limit)
				require.Equal(t, expectedStatuses, getStatuses(run), "limit %d, pass %d", limit, model.repairIndex)
				require.Equal(t, expectedState, run.State())
			}
			for task := range run.Tasks() {
				expected := model.tasks[task.Key()]
				require.Equal(t, expected.attemptCount, task.Attempts(), task.Key())
				require.Equal(t, model.isStale(expected), task.Stale(), task.Key())
				requirePlanMatches(t, plan, task)
				requireValidRootCauses(t, run, task)
				occurrenceCounts[formatStatus(task)]++
			}
			occurrenceCounts["run "+string(run.State())]++
			options = fixture.drawRepairOptions(run)
		}
	})
	require.Len(t, occurrenceCounts, 11+4, "all 11 task statuses and 4 run states must occur: %v", occurrenceCounts)
}

// requirePlanMatches compares the predictions of plan with the final state of task.
func requirePlanMatches(t *testing.T, plan *dag.Plan, task dag.TaskRun) {
	key := task.Key()
	planned := plan.At(task.Index())
	if planned.State() == dag.Disabled || task.State() == dag.Disabled {
		require.Equal(t, formatStatus(planned), formatStatus(task), key)
	}
	if slices.Contains(plan.Doomed(), key) {
		require.ErrorIs(t, task.Err(), dag.ErrNoValue, key)
	}
	require.Equal(t, task.Stale(), slices.Contains(plan.Stale(), key), key)
	require.Equal(t, task.Repair() < plan.Repair(), slices.Contains(plan.Kept(), key), key)
}

// requireValidRootCauses checks the explanation of task against rule 1.4 of docs/semantics.md.
func requireValidRootCauses(t *testing.T, run *dag.Run, task dag.TaskRun) {
	explanation := task.Explain()
	if task.State() != dag.Skipped && task.Reason() != dag.UpstreamDisabled {
		require.Empty(t, task.RootCauses())
		return
	}
	require.NotEmpty(t, task.RootCauses(), explanation.Text)
	require.NotContains(t, explanation.Text, ": ;")
	hasDecisiveEdge := slices.ContainsFunc(explanation.Edges, func(edge dag.Edge) bool { return edge.IsDecisive })
	require.True(t, hasDecisiveEdge, explanation.Text)

	expectedRootStatuses := map[dag.Reason][]string{
		dag.UpstreamFailed:   {"FAILED"},
		dag.UpstreamCanceled: {"CANCELED"},
		dag.UpstreamDisabled: {"DISABLED/EXPLICIT", "DISABLED/NOT_SELECTED"},
	}[task.Reason()]
	ancestors := findAncestors(run.Graph(), task.Index())
	for _, key := range task.RootCauses() {
		root := getTask(t, run, key)
		require.True(t, ancestors[root.Index()], explanation.Text)
		if expectedRootStatuses != nil && root.Repair() == 0 {
			require.Contains(t, expectedRootStatuses, formatStatus(root), explanation.Text)
		}
	}
}

// This test also detects a goroutine that outlives Run: it would race with the read of endCounts or, if it is
// blocked, make synctest.Test fail.
func TestRunner_MatchesReferenceModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		forEachSeed(t, 400, func(fixture *randomJobFixture) {
			fixture.buildJob()
			model := newReferenceModel(fixture)
			options := fixture.drawRunOptions()
			endCounts := map[string]int{}
			runner := dag.Runner{
				Limit: fixture.IntN(3),
				Executor: executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
					outcome := fixture.getOutcome(attempt.Key(), attempt.Info().Iteration, attempt.Info().Number)
					time.Sleep(outcome.duration)
					if err := attempt.SetValue("v", outcome.value); err != nil {
						return err
					}
					return outcome.err
				}),
				Observer: func(event dag.Event) {
					if event.Kind == dag.EventTaskEnded && event.Loop == "" {
						endCounts[event.Task]++
					}
				},
			}
			for range 3 {
				expectedStatuses, expectedState := model.runPass(options.Selection)
				clear(endCounts)
				run, err := runner.Run(t.Context(), fixture.graph, options)
				require.Equal(t, expectedStatuses, getStatuses(run))
				require.Equal(t, expectedState, run.State())
				require.Equal(t, expectedState == dag.Success || expectedState == dag.Skipped, err == nil)

				expectedEndCounts := map[string]int{}
				for _, task := range run.History()[run.Repairs()].Tasks {
					expectedEndCounts[task.Key()] = 1
				}
				require.Equal(t, expectedEndCounts, endCounts, "each task that the pass evaluates must end exactly once")
				options = fixture.drawRepairOptions(run)
			}
		})
	})
}

// After every event, the journal must restore to the current record, and a run that resumes from the journal must
// end exactly like an uninterrupted run.
func TestMachine_ResumesAfterCrashAtEveryEvent(t *testing.T) {
	forEachSeed(t, 120, func(fixture *randomJobFixture) {
		fixture.hasTiming = true
		fixture.buildJob()
		options := fixture.drawRunOptions()
		now := baseTime
		for range 3 {
			expected := dumpRun(fixture.newDriver(options, now).runInTimeOrder())
			driver := fixture.newDriver(options, now)
			var journal [][]byte
			driver.afterEvent = func() {
				entry, err := driver.machine.Changes()
				require.NoError(t, err)
				if entry.Data == nil {
					return
				}
				journal = append(journal, entry.Data)
				restored := restoreRun(t, journal...)
				require.JSONEq(t, encodeJSON(t, driver.machine.Run()), encodeJSON(t, restored))

				restarted := &virtualDriver{randomJobFixture: fixture, now: driver.now, remoteWork: maps.Clone(driver.remoteWork)}
				restarted.resetMachine(dag.RunOptions{Resume: restored, Jobs: options.Jobs})
				require.Equal(t, expected, dumpRun(restarted.runInTimeOrder()))
			}
			driver.afterEvent()
			driver.runInTimeOrder()
			run := restoreRun(t, journal...)
			options = fixture.drawRepairOptions(run)
			now = getRepairTime(run)
		}
	})
}

// A run that is suspended and resumed repeatedly must end exactly like an uninterrupted run.
func TestMachine_ResumesAfterRepeatedSuspensions(t *testing.T) {
	forEachSeed(t, 120, func(fixture *randomJobFixture) {
		fixture.hasTiming = true
		fixture.buildJob()
		options := fixture.drawRunOptions()
		now := baseTime
		for range 3 {
			expected := dumpRun(fixture.newDriver(options, now).runInTimeOrder())
			driver := fixture.newDriver(options, now)
			driver.afterEvent = func() {
				if len(driver.ready) > 0 || !driver.applyInput(dag.Input{Kind: dag.InputSuspend}) {
					return
				}
				for _, id := range driver.running {
					result := dag.Result{Err: driver.getSuspensionError(id)}
					require.True(t, driver.applyInput(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: result}))
				}
				require.True(t, driver.isDone)
				driver.resetMachine(dag.RunOptions{Resume: roundTripRun(t, driver.machine.Run()), Jobs: options.Jobs})
				for len(driver.ready) > 0 {
					driver.startAttempt(0)
				}
			}
			run := driver.runInTimeOrder()
			require.Equal(t, expected, dumpRun(run))
			options = fixture.drawRepairOptions(run)
			now = getRepairTime(run)
		}
	})
}

// After any sequence of inputs, valid or not, the record must be restorable and the run must be able to end.
func TestMachine_StaysConsistentOnRandomInputs(t *testing.T) {
	forEachSeed(t, 400, func(fixture *randomJobFixture) {
		fixture.hasTiming = true
		fixture.buildJob()
		options := fixture.drawRunOptions()
		machine, err := dag.NewMachine(fixture.graph, options, baseTime)
		require.NoError(t, err)
		now := baseTime
		// The first IDs are invalid. The IDs of ready attempts are appended.
		ids := []dag.AttemptID{{}, {Run: 9, Task: 99, Iteration: 3}, {Task: -1, Iteration: -7, Number: 1}}
		var journal [][]byte
		for range 60 {
			now = now.Add(time.Duration(fixture.IntN(3)*fixture.IntN(2)*fixture.IntN(20)) * 300 * time.Millisecond)
			input := fixture.drawInput(now, ids)
			ids = append(ids, machine.Step(dag.Input{Time: now}).Ready...)
			before := encodeJSON(t, machine.Run())
			output := machine.Step(input)
			ids = append(ids, output.Ready...)
			if output.Refused != nil {
				require.JSONEq(t, before, encodeJSON(t, machine.Run()), "a rejected input must not change the run")
			}
			entry, err := machine.Changes()
			require.NoError(t, err)
			if entry.Data != nil {
				journal = append(journal, entry.Data)
			}
		}
		run := restoreRun(t, journal...)
		require.JSONEq(t, encodeJSON(t, machine.Run()), encodeJSON(t, run))
		requireResumable(t, run, now, options.Jobs)
	})
}

// drawInput returns an input of a random kind for one of the last four elements of ids.
func (f *randomJobFixture) drawInput(now time.Time, ids []dag.AttemptID) dag.Input {
	const invalidKind dag.InputKind = 99
	input := dag.Input{
		Time:    now,
		Attempt: ids[len(ids)-1-f.IntN(min(len(ids), 4))],
		Task:    f.drawKeys()[0],
		Result:  f.getOutcome("", 0, f.Int()).toResult(),
	}
	input.Kind = drawElement(f.Rand,
		dag.InputStarted, dag.InputStarted, dag.InputFinished, dag.InputTick, dag.InputCheckpointed, dag.InputLost)
	if f.drawBool(6) {
		input.Kind = drawElement(f.Rand, dag.InputCancelTask, dag.InputCancelTask, dag.InputCancel, dag.InputSuspend, invalidKind)
	}
	return input
}

// requireResumable resumes run, makes every remaining attempt succeed, and requires a restorable, ended run.
func requireResumable(t *testing.T, run *dag.Run, now time.Time, jobs jobResolver) {
	machine, err := dag.NewMachine(run.Graph(), dag.RunOptions{Resume: run, Jobs: jobs}, now)
	require.NoError(t, err)
	queue := []dag.Input{{Kind: dag.InputTick}}
	for {
		output := machine.Step(queue[0])
		queue = queue[1:]
		if output.Done {
			break
		}
		for _, id := range output.Ready {
			queue = append(queue, dag.Input{Kind: dag.InputStarted, Attempt: id}, dag.Input{Kind: dag.InputFinished, Attempt: id})
		}
		if len(queue) == 0 {
			require.False(t, output.Wake.IsZero(), "a run with no active attempt must have a wake time")
			queue = append(queue, dag.Input{Kind: dag.InputTick, Time: output.Wake})
		}
	}
	require.True(t, machine.Run().Ended())
	require.NotEmpty(t, dumpRun(machine.Run()))
	roundTripRun(t, machine.Run())
}
