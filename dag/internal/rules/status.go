// Package rules holds the evaluation tables: a task's status, the edge state that
// a parent's status gives each kind of dependency, and the result of a Run if
// over those edge states. The Machine, explanations and static analysis all read
// these tables, so they cannot disagree.
package rules

import "github.com/dagrun/dagrun/runif"

// A Status is a task's state together with its reason or outcome, in one byte.
type Status uint8

// The statuses. The zero Status is Blocked.
const (
	Blocked Status = iota
	Queued
	Running
	WaitingForRetry

	Success
	SuccessTrue
	SuccessFalse

	Failed
	TimedOut
	Canceled

	UpstreamFailed
	UpstreamCanceled
	Excluded

	Explicit
	UpstreamDisabled
	NotSelected

	// StatusCount is the number of statuses.
	StatusCount
)

// A statusSet is a bit set of statuses.
type statusSet uint16

const (
	successStatuses         statusSet = 1<<Success | 1<<SuccessTrue | 1<<SuccessFalse
	failureStatuses         statusSet = 1<<Failed | 1<<TimedOut | 1<<Canceled
	upstreamFailureStatuses statusSet = 1<<UpstreamFailed | 1<<UpstreamCanceled
	skippedStatuses                   = upstreamFailureStatuses | 1<<Excluded
	disabledStatuses        statusSet = 1<<Explicit | 1<<UpstreamDisabled | 1<<NotSelected
	terminalStatuses                  = successStatuses | failureStatuses | skippedStatuses | disabledStatuses
)

func (s Status) isIn(set statusSet) bool { return uint32(set)>>(s%StatusCount)&1 != 0 }

// IsTerminal reports whether the task will not change again in this pass.
func (s Status) IsTerminal() bool { return s.isIn(terminalStatuses) }

// IsSuccess reports whether the task ran and succeeded.
func (s Status) IsSuccess() bool { return s.isIn(successStatuses) }

// IsFailure reports whether the task itself failed, timed out or was canceled.
func (s Status) IsFailure() bool { return s.isIn(failureStatuses) }

// IsFailureOrUpstreamFailure reports whether the task is a failure, or was
// skipped because of one. Such a task fails the run unless a child handles it.
func (s Status) IsFailureOrUpstreamFailure() bool {
	return s.isIn(failureStatuses | upstreamFailureStatuses)
}

// IsSkipped reports whether the task's Run if was not met.
func (s Status) IsSkipped() bool { return s.isIn(skippedStatuses) }

// IsDisabled reports whether the task is not part of the run.
func (s Status) IsDisabled() bool { return s.isIn(disabledStatuses) }

// CanHandleFailure reports whether a child with this status accounts for the
// failure of a parent, by running or by propagating the failure downstream.
func (s Status) CanHandleFailure() bool { return !s.isIn(disabledStatuses | 1<<Excluded) }

// FromDecision returns the status of a task after its Run if gave decision.
func FromDecision(decision runif.Decision) Status {
	switch decision {
	case runif.SkipUpstreamFailed:
		return UpstreamFailed
	case runif.SkipUpstreamCanceled:
		return UpstreamCanceled
	case runif.SkipExcluded:
		return Excluded
	case runif.Disable:
		return UpstreamDisabled
	default:
		return Queued
	}
}
