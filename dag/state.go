package dag

import (
	"cmp"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// A State is the state of a task or a run.
type State string

// The states. A run is Running until it ends in one of the states from Success
// to Skipped; it is Skipped if all its tasks are disabled.
const (
	Blocked         State = "BLOCKED" // its parents have not all ended
	Queued          State = "QUEUED"  // it is ready, and waits for a free slot
	Running         State = "RUNNING"
	WaitingForRetry State = "WAITING_FOR_RETRY"

	Success             State = "SUCCESS"
	SuccessWithFailures State = "SUCCESS_WITH_FAILURES" // of a run: other tasks handled every failure
	Failed              State = "FAILED"
	TimedOut            State = "TIMEDOUT"
	Canceled            State = "CANCELED"
	Skipped             State = "SKIPPED"  // its Run if was not met
	Disabled            State = "DISABLED" // it is not part of the run
)

// Ended reports whether the state is terminal: only a repair can change it.
func (s State) Ended() bool {
	switch s {
	case Success, SuccessWithFailures, Failed, TimedOut, Canceled, Skipped, Disabled:
		return true
	default:
		return false
	}
}

// formatPredicate returns the state as the predicate of a sentence, such as
// "timed out" or "is waiting for retry".
func (s State) formatPredicate() string {
	switch s {
	case Success:
		return "succeeded"
	case SuccessWithFailures:
		return "succeeded with failures"
	case Failed:
		return "failed"
	case TimedOut:
		return "timed out"
	case Canceled:
		return "was canceled"
	case Skipped:
		return "was skipped"
	default:
		return "is " + strings.ToLower(strings.ReplaceAll(string(s), "_", " "))
	}
}

// A Reason is the reason that a task is [Skipped] or [Disabled]. It is empty in
// any other state.
type Reason string

// The reasons for [Skipped], and then those for [Disabled].
const (
	UpstreamFailed   Reason = "UPSTREAM_FAILED"
	UpstreamCanceled Reason = "UPSTREAM_CANCELED"
	Excluded         Reason = "EXCLUDED" // its branch was not taken, or it had no failure to handle

	Explicit         Reason = "EXPLICIT"          // the job sets Task.Disabled
	UpstreamDisabled Reason = "UPSTREAM_DISABLED" // its Run if cannot be met without a disabled task
	NotSelected      Reason = "NOT_SELECTED"      // a partial run does not include it
)

// A publicState is a [rules.Status] in exported types.
type publicState struct {
	state   State
	reason  Reason
	outcome Outcome
}

var publicStates = [rules.StatusCount]publicState{
	rules.Blocked:          {state: Blocked},
	rules.Queued:           {state: Queued},
	rules.Running:          {state: Running},
	rules.WaitingForRetry:  {state: WaitingForRetry},
	rules.Success:          {state: Success},
	rules.SuccessTrue:      {state: Success, outcome: OutcomeTrue},
	rules.SuccessFalse:     {state: Success, outcome: OutcomeFalse},
	rules.Failed:           {state: Failed},
	rules.TimedOut:         {state: TimedOut},
	rules.Canceled:         {state: Canceled},
	rules.UpstreamFailed:   {state: Skipped, reason: UpstreamFailed},
	rules.UpstreamCanceled: {state: Skipped, reason: UpstreamCanceled},
	rules.Excluded:         {state: Skipped, reason: Excluded},
	rules.Explicit:         {state: Disabled, reason: Explicit},
	rules.UpstreamDisabled: {state: Disabled, reason: UpstreamDisabled},
	rules.NotSelected:      {state: Disabled, reason: NotSelected},
}

// getResultState returns the Jobs API's result_state, or "" if status is not terminal.
func getResultState(status rules.Status) string {
	switch {
	case !status.IsTerminal():
		return ""
	case status.IsDisabled():
		return string(Disabled)
	default:
		return cmp.Or(string(publicStates[status].reason), string(publicStates[status].state))
	}
}

// getTerminationCode returns the Jobs API's termination code, or "" if status is
// not terminal.
func getTerminationCode(status rules.Status) string {
	switch {
	case status == rules.Failed || status == rules.TimedOut:
		return "RUN_EXECUTION_ERROR"
	case status.IsTerminal():
		return string(publicStates[status].state)
	default:
		return ""
	}
}

// A stopKind is the reason that a run or an attempt has been requested to stop.
type stopKind uint8

const (
	notStopped stopKind = iota
	stopCanceled
	stopTimedOut
)

// stopStates has the state in which each stopKind ends a run or a task.
var stopStates = []State{notStopped: "", stopCanceled: Canceled, stopTimedOut: TimedOut}

func (k stopKind) getStatus() rules.Status {
	if k == stopTimedOut {
		return rules.TimedOut
	}
	return rules.Canceled
}

func (k stopKind) getCause() error {
	if k == stopTimedOut {
		return ErrTimedOut
	}
	return ErrCanceled
}
