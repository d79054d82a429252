package render

import "github.com/dagrun/dagrun/dag"

// A displayState is the category in which a task is displayed. It combines the
// task's dag.State and dag.Reason, and is an index into styles.
type displayState uint8

// Summaries and legends list the states in this order.
const (
	displayFailed displayState = iota
	displayTimedOut
	displayCanceled
	displayWillFail // only in a plan
	displayRunning
	displayRetrying
	displayQueued
	displayWaiting
	displayPlanned // replaces displayWaiting in a plan
	displaySucceeded
	displayUpstreamFailed
	displayUpstreamCanceled
	displayExcluded
	displayDisabled
	displayUpstreamDisabled
	displayNotSelected
	displayStateCount
)

func getDisplayState(state dag.State, reason dag.Reason) displayState {
	switch reason {
	case dag.UpstreamFailed:
		return displayUpstreamFailed
	case dag.UpstreamCanceled:
		return displayUpstreamCanceled
	case dag.Excluded:
		return displayExcluded
	case dag.Explicit:
		return displayDisabled
	case dag.UpstreamDisabled:
		return displayUpstreamDisabled
	case dag.NotSelected:
		return displayNotSelected
	}
	switch state {
	case dag.Failed:
		return displayFailed
	case dag.TimedOut:
		return displayTimedOut
	case dag.Canceled:
		return displayCanceled
	case dag.Running:
		return displayRunning
	case dag.WaitingForRetry:
		return displayRetrying
	case dag.Queued:
		return displayQueued
	case dag.Success:
		return displaySucceeded
	default:
		return displayWaiting
	}
}

func (s displayState) getStyle() *style { return &styles[s] }

// isFailure reports whether the task itself failed, timed out, was canceled or will fail.
func (s displayState) isFailure() bool {
	return s == displayFailed || s == displayTimedOut || s == displayCanceled || s == displayWillFail
}

// hasDisabledMark reports whether the task is drawn with a crossed circle.
func (s displayState) hasDisabledMark() bool {
	return s == displayDisabled || s == displayUpstreamDisabled
}
