package trigger

import "time"

// The position keys of a debouncer. They begin with a slash, so they cannot
// collide with the path of a file.
const (
	keyLastChange = "/changed" // when the last change was detected
	keyLastFiring = "/fired"
)

// A debouncer delays and rate-limits the firings of a trigger that polls for
// changes: file arrival or table update.
type debouncer struct {
	pollInterval      time.Duration
	minFiringInterval time.Duration // min_time_between_triggers_seconds
	quietPeriod       time.Duration // wait_after_last_change_seconds
}

// A scanResult summarizes one scan of files or tables for a debouncer.
type scanResult struct {
	hasNewChange   bool // this scan detected a change that the previous one did not
	isConditionMet bool // the pending changes are sufficient for a firing
}

// decideFiring reports whether the pending changes should fire now. It records the
// times of the change and the firing in step.Changes, and sets step.Next.
func (d debouncer) decideFiring(step *Step, pos Position, job JobState, scan scanResult) bool {
	now := time.Now()
	step.Next = now.Add(d.pollInterval)
	lastChange := pos.getTime(keyLastChange)
	if scan.hasNewChange {
		lastChange = now
		step.Changes[keyLastChange] = formatTime(now)
	}
	if !scan.isConditionMet || job.AtCapacity || job.Paused {
		return false
	}
	due := lastChange.Add(d.quietPeriod)
	if earliestFiring := pos.getTime(keyLastFiring).Add(d.minFiringInterval); earliestFiring.After(due) {
		due = earliestFiring
	}
	if due.After(now) {
		if due.Before(step.Next) {
			step.Next = due
		}
		return false
	}
	step.Changes[keyLastFiring] = formatTime(now)
	return true
}
