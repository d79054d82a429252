package dagtest

import (
	"cmp"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// A callLog has the spec of every attempt of a run and of its child runs, in start order.
type callLog map[callKey][]dag.AttemptSpec

// A callKey identifies a task or an iteration of one run.
type callKey struct {
	runID     string
	taskKey   string // for an iteration, the key of the For each
	iteration int    // or noIteration
}

// recordCalls wraps opts.OnAttempt so that it adds each attempt to the returned log.
func recordCalls(opts *sim.Options) callLog {
	calls := callLog{}
	onAttempt := opts.OnAttempt
	opts.OnAttempt = func(spec dag.AttemptSpec) {
		calls.addAttempt(spec)
		if onAttempt != nil {
			onAttempt(spec)
		}
	}
	return calls
}

// addAttempt appends spec under its task and, in a For each, also under its iteration.
func (l callLog) addAttempt(spec dag.AttemptSpec) {
	key := callKey{runID: spec.RunID, taskKey: cmp.Or(spec.Loop, spec.Task.Key), iteration: noIteration}
	l[key] = append(l[key], spec)
	if spec.Loop != "" {
		key.iteration = spec.Iteration
		l[key] = append(l[key], spec)
	}
}
