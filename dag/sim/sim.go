// Package sim simulates a run of a job in virtual time. A [Script] stubs the tasks.
//
// It drives the same [dag.Machine] as a real run, on the calling goroutine. A day
// of retries takes microseconds, and the simulation is deterministic: the same
// input always produces the same run.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// Options configures a simulation. With the zero value every task succeeds immediately.
type Options struct {
	// RunOptions are the options of a real run, such as parameters, a selection and child jobs.
	dag.RunOptions
	// Script specifies the result and duration of each attempt of the tasks that it lists.
	Script Script
	// Executor, if set, runs the tasks that Script does not list. It takes no
	// virtual time, and its context is never canceled.
	Executor dag.Executor
	// Start is the virtual time at which the run starts. For a repaired or resumed
	// run the default is the last time in its record, and otherwise 2026-01-01T00:00:00Z.
	Start time.Time
	// Limit is the maximum number of attempts in flight, or 0 for no limit.
	Limit int
	// Observer, if set, is called with each event.
	Observer func(dag.Event)
	// OnAttempt, if set, is called with the spec that an executor would receive for each attempt.
	OnAttempt func(dag.AttemptSpec)
}

// ErrNonTerminating is returned for a run in which a task hangs with no timeout, or
// keeps failing with unlimited retries.
var ErrNonTerminating = errors.New("the run never ends")

// Run simulates a run and returns its record. A failed run is not an error: see
// [dag.Run.State] and [dag.Run.Err].
//
// If opts is invalid, Run returns a nil record and an error. If the run cannot end,
// it returns the incomplete record and an error that wraps [ErrNonTerminating].
func Run(g *dag.Graph, opts Options) (*dag.Run, error) {
	if opts.Limit < 0 {
		return nil, fmt.Errorf("sim: Options.Limit is %d, must not be negative; use 0 for no limit", opts.Limit)
	}
	hasScript := len(opts.Script) > 0
	tasks := taskIndex{graphs: []*dag.Graph{g}}
	if hasScript && opts.Jobs != nil {
		opts.Jobs = tasks.wrapJobLookup(opts.Jobs)
	}
	machine, err := dag.NewMachine(g, opts.RunOptions, opts.getStartTime())
	if err != nil {
		return nil, err
	}

	s := simulation{options: &opts, machine: machine, remainingTimerJumps: baseTimerJumpLimit}
	s.input.Time = machine.Now()
	if hasScript {
		s.script, err = compileScript(opts.Script, machine, &tasks)
		if err != nil {
			return nil, err
		}
	}
	if opts.Observer != nil {
		machine.KeepEvents()
	}
	err = s.runEventLoop()
	return machine.Run(), err
}

// defaultStartSeconds is 2026-01-01T00:00:00Z as a Unix time.
const defaultStartSeconds = 1767225600

// getStartTime returns Options.Start or its default.
func (o *Options) getStartTime() time.Time {
	isRepair := o.Selection != nil && o.Selection.BaseRun != nil
	if isRepair || o.Resume != nil {
		// The Machine's clock is monotonic, so it continues from the record's last time.
		return cmp.Or(o.Start, time.Unix(1, 0))
	}
	return cmp.Or(o.Start, time.Unix(defaultStartSeconds, 0))
}
