package cron

import (
	"errors"
	"strings"
	"time"
)

const daysPerWeek = 7

// A dayRule selects days of a month. It represents whichever of the two day fields
// is not ?.
type dayRule struct {
	kind dayRuleKind
	// isNearestWeekday moves a Saturday or a Sunday to the nearest weekday within
	// the month, for singleDayOfMonth and daysBeforeMonthEnd.
	isNearestWeekday bool
	number           int    // see the constants of dayRuleKind
	days             bitSet // days of the month, or of the week
}

type dayRuleKind uint8

const (
	daysOfMonth        dayRuleKind = iota // 1,15
	singleDayOfMonth                      // 15W: number is 15
	daysBeforeMonthEnd                    // L, LW, L-3, L-3W: number is 0 or 3
	daysOfWeek                            // MON-FRI
	nthDayOfWeek                          // 6#3: number is 3
	lastDayOfWeek                         // 6L
)

// selectDays returns the matching days of a month that has dayCount days and begins
// on firstWeekday.
func (r *dayRule) selectDays(dayCount int, firstWeekday time.Weekday) bitSet {
	allDays := bitSet(1)<<dayCount - 1
	switch r.kind {
	case daysOfMonth:
		return r.days & allDays
	case singleDayOfMonth:
		return r.selectSingleDay(r.number, dayCount, firstWeekday)
	case daysBeforeMonthEnd:
		return r.selectSingleDay(dayCount-r.number, dayCount, firstWeekday)
	}
	// The multiplication repeats the seven bits of r.days six times, which covers
	// any month, and the shift aligns them with its first day.
	const sixWeeks = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
	const oneWeek = 1<<daysPerWeek - 1
	days := (r.days * sixWeeks >> firstWeekday) & allDays
	switch r.kind {
	case nthDayOfWeek:
		return days & (oneWeek << (daysPerWeek * (r.number - 1)))
	case lastDayOfWeek:
		return days & (oneWeek << (dayCount - daysPerWeek))
	}
	return days
}

// selectSingleDay returns the set of day, counted from 1, or of its nearest weekday.
// The set is empty if the month has no such day.
func (r *dayRule) selectSingleDay(day, dayCount int, firstWeekday time.Weekday) bitSet {
	if day < 1 || day > dayCount {
		return 0
	}
	if r.isNearestWeekday {
		weekday := (firstWeekday + time.Weekday(day-1)) % daysPerWeek
		switch {
		case weekday == time.Saturday && day == 1:
			day += 2
		case weekday == time.Saturday:
			day--
		case weekday == time.Sunday && day == dayCount:
			day -= 2
		case weekday == time.Sunday:
			day++
		}
	}
	return 1 << (day - 1)
}

func (r *dayRule) parseDayOfMonth(input string) (err error) {
	if !strings.ContainsAny(input, "LW") {
		days, err := dayOfMonthField.parseList(input)
		*r = dayRule{kind: daysOfMonth, days: days[0]}
		return err
	}
	if strings.Contains(input, ",") {
		return errors.New("a list cannot contain L or W")
	}
	day, isNearestWeekday := strings.CutSuffix(input, "W")
	*r = dayRule{kind: daysBeforeMonthEnd, isNearestWeekday: isNearestWeekday}
	if offset, ok := strings.CutPrefix(day, "L-"); ok {
		r.number, err = parseNumber("the offset after L-", offset, 0, 30)
	} else if day != "L" {
		r.kind = singleDayOfMonth
		r.number, err = dayOfMonthField.parseValue(day)
	}
	return err
}

func (r *dayRule) parseDayOfWeek(input string) error {
	if input == "L" {
		input = "SAT" // L alone is the last day of the week
	}
	weekday, week, hasWeek := strings.Cut(input, "#")
	if !hasWeek && !strings.Contains(input, "L") {
		days, err := dayOfWeekField.parseList(input)
		*r = dayRule{kind: daysOfWeek, days: days[0]}
		return err
	}
	if strings.Contains(input, ",") {
		return errors.New("a list cannot contain L or #")
	}
	if !hasWeek {
		weekday = strings.TrimSuffix(input, "L")
	}
	day, err := dayOfWeekField.parseValue(weekday)
	if err != nil {
		return err
	}
	*r = dayRule{kind: lastDayOfWeek, days: 1 << (day - 1)}
	if hasWeek {
		r.kind = nthDayOfWeek
		r.number, err = parseNumber("the week after #", week, 1, 5)
	}
	return err
}
