package dag_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// A virtualDriver drives a Machine in virtual time. Its attempts represent remote work, which continues and
// ends at its original time even if the Machine crashes or is suspended.
type virtualDriver struct {
	*randomJobFixture
	machine  *dag.Machine
	now      time.Time
	wakeTime time.Time // Output.Wake of the last step
	isDone   bool      // Output.Done of the last step
	ready    []dag.AttemptID
	running  []dag.AttemptID

	// remoteWork has an entry for every attempt that has started. It is keyed by clearLosses(id).
	remoteWork map[dag.AttemptID]remoteAttempt

	// afterEvent, if not nil, is called after each start, finish and tick of runInTimeOrder.
	afterEvent func()
}

type remoteAttempt struct {
	identity string // run ID, task key, iteration index and attempt number
	endTime  time.Time
	result   dag.Result
}

// clearLosses returns an ID of the attempt that does not change when its worker is lost.
func clearLosses(id dag.AttemptID) dag.AttemptID {
	id.Losses = 0
	return id
}

func (f *randomJobFixture) newDriver(options dag.RunOptions, now time.Time) *virtualDriver {
	driver := &virtualDriver{randomJobFixture: f, now: now, remoteWork: map[dag.AttemptID]remoteAttempt{}}
	driver.resetMachine(options)
	return driver
}

// resetMachine replaces the Machine, as a restart of the process does. It keeps remoteWork.
func (d *virtualDriver) resetMachine(options dag.RunOptions) {
	machine, err := dag.NewMachine(d.graph, options, d.now)
	require.NoError(d.t, err)
	d.machine = machine
	d.ready = nil
	d.running = nil
	d.applyInput(dag.Input{Kind: dag.InputTick})
}

func (d *virtualDriver) getRemoteAttempt(id dag.AttemptID) remoteAttempt {
	return d.remoteWork[clearLosses(id)]
}

// applyInput steps the Machine at d.now, and reports whether it accepted input.
func (d *virtualDriver) applyInput(input dag.Input) bool {
	input.Time = d.now
	output := d.machine.Step(input)
	d.ready = append(d.ready, output.Ready...)
	d.wakeTime = output.Wake
	d.isDone = output.Done
	for _, stop := range output.Stop {
		if errors.Is(stop.Cause, dag.ErrSuspended) {
			continue // A suspension does not stop remote work.
		}
		remote := d.getRemoteAttempt(stop.Attempt)
		remote.endTime = d.now
		remote.result = dag.Result{Err: stop.Cause}
		d.remoteWork[clearLosses(stop.Attempt)] = remote
	}
	return output.Refused == nil
}

// startAttempt starts d.ready[index], and reports whether the Machine accepted the start.
func (d *virtualDriver) startAttempt(index int) bool {
	id := d.ready[index]
	d.ready = slices.Delete(d.ready, index, index+1)
	if !d.applyInput(dag.Input{Kind: dag.InputStarted, Attempt: id}) {
		return false
	}
	spec, err := d.machine.Attempt(id)
	require.NoError(d.t, err)
	identity := fmt.Sprint(spec.RunID, spec.Task.Key, spec.Iteration, spec.Number)
	remote, hasStarted := d.remoteWork[clearLosses(id)]
	require.Equal(d.t, hasStarted, spec.Resumed, "Resumed must be set if and only if the attempt had started before")
	if !hasStarted {
		outcome := d.getOutcome(spec.Task.Key, spec.Iteration, spec.Number)
		remote = remoteAttempt{identity: identity, endTime: d.now.Add(outcome.duration), result: outcome.toResult()}
	}
	require.Equal(d.t, remote.identity, identity, "an AttemptID must identify one attempt")
	d.remoteWork[clearLosses(id)] = remote
	d.running = append(d.running, id)
	return true
}

// finishAttempt reports the result of d.running[index].
func (d *virtualDriver) finishAttempt(index int) {
	id := d.running[index]
	d.running = slices.Delete(d.running, index, index+1)
	// Tick first, because a timeout that is due replaces the remote result.
	d.applyInput(dag.Input{Kind: dag.InputTick})
	require.True(d.t, d.applyInput(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: d.getRemoteAttempt(id).result}))
}

// runInTimeOrder completes the run in chronological order, with no concurrency limit.
func (d *virtualDriver) runInTimeOrder() *dag.Run {
	for eventCount := 0; !d.isDone; eventCount++ {
		require.Less(d.t, eventCount, 10_000, "the run must terminate")
		slices.SortStableFunc(d.running, func(a, b dag.AttemptID) int {
			return d.getRemoteAttempt(a).endTime.Compare(d.getRemoteAttempt(b).endTime)
		})
		switch {
		case len(d.ready) > 0:
			d.startAttempt(0)
		case len(d.running) > 0 && d.isBeforeWakeTime(d.getRemoteAttempt(d.running[0]).endTime):
			d.now = d.getRemoteAttempt(d.running[0]).endTime
			d.finishAttempt(0)
		default:
			require.False(d.t, d.wakeTime.IsZero(), "a run with no active attempt must have a wake time")
			d.now = d.wakeTime
			d.applyInput(dag.Input{Kind: dag.InputTick})
		}
		if d.afterEvent != nil {
			d.afterEvent()
		}
	}
	return d.machine.Run()
}

func (d *virtualDriver) isBeforeWakeTime(instant time.Time) bool {
	return d.wakeTime.IsZero() || instant.Before(d.wakeTime)
}

// runInRandomOrder completes the run with starts and finishes in random order, and at most limit running attempts.
// It requires that no task starts before all of its ancestors have ended.
func (d *virtualDriver) runInRandomOrder(limit int) *dag.Run {
	for !d.isDone {
		require.NotZero(d.t, len(d.ready)+len(d.running), "a run that is not done must have an active attempt")
		canStart := len(d.ready) > 0 && len(d.running) < limit
		if !canStart || len(d.running) > 0 && d.drawBool(40) {
			d.finishAttempt(d.IntN(len(d.running)))
			continue
		}
		readyIndex := d.IntN(len(d.ready))
		taskIndex := int(d.ready[readyIndex].Task)
		before := d.machine.Run()
		require.True(d.t, d.startAttempt(readyIndex))
		for ancestor := range findAncestors(d.graph, taskIndex) {
			require.True(d.t, before.At(ancestor).State().Ended(),
				"%s started before its ancestor %s ended", d.graph.Key(taskIndex), d.graph.Key(ancestor))
		}
	}
	return d.machine.Run()
}

// getSuspensionError returns the error of a running attempt's executor after a suspension: the cause of an earlier
// stop if there was one, and otherwise ErrSuspended.
func (d *virtualDriver) getSuspensionError(id dag.AttemptID) error {
	remote := d.getRemoteAttempt(id)
	wasStopped := remote.result.Values == nil && !remote.endTime.After(d.now)
	if wasStopped {
		return remote.result.Err
	}
	return dag.ErrSuspended
}
