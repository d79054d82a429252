package dag

import "time"

// An AttemptID identifies an attempt to its Machine, and to one that resumes the
// run after [InputSuspend]. It is comparable, and can be saved or sent as JSON.
type AttemptID struct {
	// Run is 0 for the root run, and otherwise the number of a child run.
	Run int32 `json:"run"`
	// Task is the index in that run's Graph.
	Task int32 `json:"task"`
	// Iteration is -1 outside a For each.
	Iteration int32 `json:"iteration"`
	// Number counts attempts from 1, across repairs.
	Number int32 `json:"number"`
	// Losses counts the times that the attempt's worker has crashed or been lost. It
	// is a fencing token: a report from such a worker is rejected.
	Losses uint8 `json:"losses,omitempty"`
}

// An Input reports an event to a [Machine].
type Input struct {
	Kind InputKind
	// Time is when it happened. The Machine's clock never goes back, so an earlier
	// or zero time leaves it unchanged.
	Time time.Time
	// Attempt is for InputStarted, InputFinished, InputCheckpointed and InputLost.
	Attempt AttemptID
	// Result is for InputFinished.
	Result Result
	// Checkpoint is for InputCheckpointed.
	Checkpoint []byte
	// Task is the key for InputCancelTask.
	Task string
}

// An InputKind is what an [Input] reports.
type InputKind uint8

// The kinds of input.
const (
	// InputTick only advances the clock. Send one first, and one at each [Output.Wake].
	InputTick InputKind = iota
	// InputStarted starts an attempt from [Output.Ready], and its timeout. Call the
	// executor only if this input is accepted.
	InputStarted
	// InputFinished reports that the executor has returned.
	InputFinished
	// InputCheckpointed stores data for an attempt, in case it has to start again.
	InputCheckpointed
	// InputLost reports that an attempt's worker has crashed or is unreachable. The
	// attempt becomes ready again under a new ID, which does not count as a retry.
	InputLost
	// InputCancelTask cancels one task. The run continues.
	InputCancelTask
	// InputCancel cancels the run.
	InputCancel
	// InputSuspend stops the attempts in flight and starts no more, so that another
	// Machine can resume the run.
	InputSuspend
)

// Output is what a driver must do after a step. Its slices are valid until the
// next step.
type Output struct {
	// Refused is the reason that the input was rejected: [ErrStale] if it is a
	// duplicate or no longer applies. The clock has still advanced, so the other
	// fields are valid.
	Refused error
	// Ready lists attempts that may start, whenever the driver has a free slot.
	Ready []AttemptID
	// Stop lists attempts whose context is to be canceled. Each must still be reported
	// as InputFinished. An attempt that is resumed only to be stopped is listed by the
	// step that starts it, and should be called with its context canceled.
	Stop []Stop
	// Abandon lists attempts whose result the Machine no longer waits for.
	Abandon []AttemptID
	// Events is empty unless [Machine.KeepEvents] was called.
	Events []Event
	// Wake is when the next InputTick is due, or zero. It replaces any earlier one.
	Wake time.Time
	// Done reports that the run has ended, or that it is suspended and no attempt
	// is running.
	Done bool
}

// A Stop requests an attempt to stop.
type Stop struct {
	Attempt AttemptID
	// Cause is [ErrCanceled], [ErrTimedOut] or [ErrSuspended].
	Cause error
}
