package trigger

import (
	"context"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/cron"
)

// Missed is the misfire policy of a schedule or a periodic trigger. It applies to
// the times that passed without a poll, as when the process was down.
type Missed uint8

// The misfire policies.
const (
	MissedOne  Missed = iota // one run, for the latest missed time
	MissedAll                // a run for each missed time, in order, as the job has capacity
	MissedNone               // no run for a time that is more than a minute in the past
)

// misfireThreshold is how late a firing may be without counting as missed.
const misfireThreshold = time.Minute

// keyHandledUntil is the position key of the time up to which firings have been
// handled, by a run or by the misfire policy.
const keyHandledUntil = "last"

// A schedule is the sequence of times of a scheduleTrigger.
type schedule interface {
	// getNextTime returns the first time later than previous, or the zero time.
	getNextTime(previous time.Time) time.Time
	// getLatestTime returns the last time at or before now. firstDue must be a
	// time of the schedule that is at or before now.
	getLatestTime(firstDue, now time.Time) time.Time
}

type cronSchedule struct{ expression *cron.Schedule }

func (s cronSchedule) getNextTime(previous time.Time) time.Time {
	next, _ := s.expression.Next(previous)
	return next
}

func (s cronSchedule) getLatestTime(_, now time.Time) time.Time {
	latest, _ := s.expression.Prev(now.Add(time.Nanosecond))
	return latest
}

type periodicSchedule struct{ interval time.Duration }

func (s periodicSchedule) getNextTime(previous time.Time) time.Time { return previous.Add(s.interval) }

func (s periodicSchedule) getLatestTime(firstDue, now time.Time) time.Time {
	return firstDue.Add(now.Sub(firstDue).Truncate(s.interval))
}

// A scheduleTrigger implements the settings schedule and trigger.periodic.
type scheduleTrigger struct {
	schedule      schedule
	misfirePolicy Missed
}

func (t scheduleTrigger) Poll(_ context.Context, pos Position, job JobState) (Step, error) {
	now := time.Now()
	handledUntil := pos.getTime(keyHandledUntil)
	if job.Paused {
		if handledUntil.IsZero() {
			return Step{}, nil
		}
		// With an empty position, the first poll after the pause catches up nothing.
		return Step{Changes: Position{keyHandledUntil: ""}}, nil
	}
	if job.Since.After(handledUntil) {
		handledUntil = job.Since
	}
	if handledUntil.IsZero() {
		return Step{Changes: Position{keyHandledUntil: formatTime(now)}, Next: t.schedule.getNextTime(now)}, nil
	}
	due := t.schedule.getNextTime(handledUntil)
	if !isDue(due, now) {
		return Step{Next: due}, nil
	}
	return t.applyMisfirePolicy(due, now), nil
}

// applyMisfirePolicy returns the step for a schedule whose earliest unhandled time
// is due, at or before now.
func (t scheduleTrigger) applyMisfirePolicy(due, now time.Time) Step {
	next := t.schedule.getNextTime(due)
	if t.misfirePolicy != MissedAll && isDue(next, now) {
		due = t.schedule.getLatestTime(due, now)
		next = t.schedule.getNextTime(due)
	}
	step := Step{Changes: Position{keyHandledUntil: formatTime(due)}, Next: next}
	isMisfire := now.Sub(due) > misfireThreshold
	if isMisfire && t.misfirePolicy == MissedNone {
		return step
	}
	step.Firing = &Firing{
		Info: dag.TriggerInfo{Type: dag.TriggerPeriodic, Time: due.UTC()},
		// The runs of a backlog would be skipped or expire if all were submitted at once.
		Hold: t.misfirePolicy == MissedAll && (isMisfire || isDue(next, now)),
	}
	return step
}

// isDue reports whether a time of a schedule has been reached. The zero time marks
// the end of the schedule, and is never due.
func isDue(scheduled, now time.Time) bool { return !scheduled.IsZero() && !scheduled.After(now) }
