// Package cron parses Quartz cron expressions and computes their firing times in
// any time zone.
//
// An expression has six or seven fields:
//
//	second  minute  hour  day of month  month    day of week  [year]
//	0-59    0-59    0-23  1-31          1-12     1-7          1970-2120
//	                                    JAN-DEC  SUN-SAT
//
// A field is a list of values (5), ranges (9-17, or FRI-MON, which wraps) and
// steps (*/15, 5/15, 9-17/2), or * for every value. Names may be in any case.
// Exactly one of the two day fields is ?, and the other may instead be one of:
//
//	day of month  L     the last day          L-3   three days before it
//	              15W   the weekday nearest the 15th, within the month
//	              LW    the last weekday      L-3W  the weekday nearest L-3
//	day of week   6L    the last Friday       6#3   the third Friday
//
// # Daylight saving time
//
// If the hour field matches all 24 hours, the schedule fires at every instant
// whose wall-clock time matches. Otherwise a wall-clock time that a transition
// skips fires once, at the first instant after the gap, and a time that a
// transition repeats fires once, at its first occurrence.
package cron

import (
	"math"
	"time"
)

const (
	minYear = 1970
	maxYear = 2120

	secondsPerMinute = 60
	secondsPerHour   = 60 * secondsPerMinute
	secondsPerDay    = 24 * secondsPerHour

	// No firing is outside these Unix times, in any time zone.
	minUnixTime = -2 * secondsPerDay
	maxUnixTime = (maxYear + 1 - minYear) * 366 * secondsPerDay

	// maxOffsetChange exceeds the seconds by which any transition has changed a
	// time zone's offset.
	maxOffsetChange = 2 * secondsPerDay

	allHours bitSet = 1<<24 - 1
)

// A Schedule is an expression in a time zone. It is immutable.
type Schedule struct {
	calendar   calendar
	expression string
	location   *time.Location
}

// String returns the expression as it was passed to [Parse].
func (s *Schedule) String() string { return s.expression }

// Next returns the first firing later than after, in the schedule's time zone.
// It reports false if there is none.
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	firing, ok := s.findFiring(min(after.Unix(), maxUnixTime) + 1)
	if !ok {
		return time.Time{}, false
	}
	return time.Unix(firing, 0).In(s.location), true
}

// Prev returns the last firing earlier than before, in the schedule's time zone.
// It reports false if there is none.
func (s *Schedule) Prev(before time.Time) (time.Time, bool) {
	upperBound := min(before.Add(-time.Nanosecond).Unix(), maxUnixTime)
	// An exponential search over findFiring, instead of a backward iteration,
	// leaves one implementation of the rules, so Prev and Next cannot disagree.
	hasFiringFrom := func(start int64) bool {
		firing, ok := s.findFiring(start)
		return ok && firing <= upperBound
	}
	start := upperBound
	stride := int64(1)
	for ; !hasFiringFrom(start); stride *= 2 {
		if start < minUnixTime {
			return time.Time{}, false
		}
		start -= stride
	}
	// Binary search: the firing is the last start for which hasFiringFrom is true.
	for ; stride > 0; stride /= 2 {
		if hasFiringFrom(start + stride) {
			start += stride
		}
	}
	return time.Unix(start, 0).In(s.location), true
}

// findFiring returns the first firing at or after the Unix time from. It searches
// one zonePeriod at a time.
func (s *Schedule) findFiring(from int64) (int64, bool) {
	from = max(from, minUnixTime)
	for from < maxUnixTime {
		period := s.getZonePeriod(from)
		wallTime := from + period.offset
		if s.calendar.hours != allHours && period.start > from-maxOffsetChange {
			// Continue from the wall time at which the previous period ended. That
			// includes the times that the transition skips, and excludes those
			// that it repeats.
			previousWallEnd := period.start + s.getZonePeriod(period.start-1).offset
			if from == period.start || previousWallEnd > wallTime {
				wallTime = previousWallEnd
			}
		}
		match, ok := s.calendar.findWallTime(wallTime)
		if ok && match-period.offset < period.end {
			return max(match-period.offset, from), true
		}
		if !ok && period.end > from+maxOffsetChange {
			break // the next transition is too distant to set the clock back to a match
		}
		from = period.end
	}
	return 0, false
}

// A zonePeriod is a range of Unix times in which a time zone's offset is constant.
type zonePeriod struct {
	offset     int64 // seconds east of UTC
	start, end int64 // end is exclusive
}

// getZonePeriod returns a period that contains unixTime.
func (s *Schedule) getZonePeriod(unixTime int64) zonePeriod {
	period := zonePeriod{start: math.MinInt64, end: math.MaxInt64}
	if s.location == time.UTC {
		return period
	}
	localTime := time.Unix(unixTime, 0).In(s.location)
	_, offset := localTime.Zone()
	period.offset = int64(offset)
	start, end := localTime.ZoneBounds()
	if !start.IsZero() {
		period.start = start.Unix()
	}
	if !end.IsZero() {
		period.end = end.Unix()
	}
	if period.end <= unixTime {
		// Beyond a zone's table of transitions, ZoneBounds assumes that every year
		// has 365 days, and so ends a leap year's last period a day early.
		period.end = unixTime - unixTime%secondsPerDay + secondsPerDay
	}
	return period
}
