package cron

import "time"

// A calendar is the set of wall-clock times that an expression matches. It is
// independent of time zones: a wall time is represented as the Unix time that it
// would be in UTC.
type calendar struct {
	seconds, minutes, hours, months bitSet
	years                           wideBitSet
	days                            dayRule
}

// findWallTime returns the first matching wall time at or after from.
func (c *calendar) findWallTime(from int64) (int64, bool) {
	from = max(from, 0)
	today := from / secondsPerDay
	secondOfDay, hasMatchToday := c.findSecondOfDay(int(from % secondsPerDay))
	firstCandidate := today
	if !hasMatchToday {
		firstCandidate++
	}
	epochDay, ok := c.findEpochDay(firstCandidate)
	if epochDay != today {
		secondOfDay, _ = c.findSecondOfDay(0)
	}
	return epochDay*secondsPerDay + int64(secondOfDay), ok
}

// findSecondOfDay returns the first matching time of day at or after from. Both
// are in seconds since midnight.
func (c *calendar) findSecondOfDay(from int) (int, bool) {
	hour := from / secondsPerHour
	minute := from / secondsPerMinute % 60
	second := from % secondsPerMinute
	if c.hours.hasBit(hour) {
		if c.minutes.hasBit(minute) && c.seconds.hasBitFrom(second) {
			return toSecondOfDay(hour, minute, c.seconds.findBitFrom(second)), true
		}
		if c.minutes.hasBitFrom(minute + 1) {
			return toSecondOfDay(hour, c.minutes.findBitFrom(minute+1), c.seconds.findBitFrom(0)), true
		}
	}
	if c.hours.hasBitFrom(hour + 1) {
		return toSecondOfDay(c.hours.findBitFrom(hour+1), c.minutes.findBitFrom(0), c.seconds.findBitFrom(0)), true
	}
	return 0, false
}

func toSecondOfDay(hour, minute, second int) int {
	return hour*secondsPerHour + minute*secondsPerMinute + second
}

// epochWeekday is the day of the week of January 1, 1970.
const epochWeekday = time.Thursday

// findEpochDay returns the first matching date at or after from. Both are in days
// since January 1, 1970.
func (c *calendar) findEpochDay(from int64) (int64, bool) {
	year, month, dayOfMonth := time.Unix(from*secondsPerDay, 0).UTC().Date()
	firstDayIndex := dayOfMonth - 1 // the first day of month to consider, from 0
	monthStart := from - int64(firstDayIndex)
	for ; year <= maxYear; year++ {
		isYearMatch := c.years.hasBit(year - minYear)
		for ; month <= time.December; month++ {
			dayCount := countDaysInMonth(year, month)
			if isYearMatch && c.months.hasBit(int(month-time.January)) {
				firstWeekday := (epochWeekday + time.Weekday(monthStart)) % daysPerWeek
				if days := c.days.selectDays(dayCount, firstWeekday); days.hasBitFrom(firstDayIndex) {
					return monthStart + int64(days.findBitFrom(firstDayIndex)), true
				}
			}
			monthStart += int64(dayCount)
			firstDayIndex = 0
		}
		month = time.January
	}
	return 0, false
}

func countDaysInMonth(year int, month time.Month) int {
	switch month {
	case time.April, time.June, time.September, time.November:
		return 30
	case time.February:
		if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
			return 29
		}
		return 28
	}
	return 31
}
