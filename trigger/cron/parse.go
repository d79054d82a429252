package cron

import (
	"fmt"
	"strings"
	"time"
)

const (
	// maxExpressionLength is enough to list every value of every field.
	maxExpressionLength = 2048

	minFieldCount = 6
	maxFieldCount = 7 // with the year
)

// A ParseError describes an invalid expression.
type ParseError struct {
	// Field is "second", "minute", "hour", "day of month", "month", "day of
	// week" or "year", or "" if the error is not in one field.
	Field string
	// Message describes the error and, where possible, how to fix it.
	Message string
}

func (e *ParseError) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Parse parses a Quartz expression whose times are in loc, or in UTC if loc is
// nil. It rejects an expression that matches no date, such as February 30. The
// error is a [*ParseError].
func Parse(expr string, loc *time.Location) (*Schedule, error) {
	if len(expr) > maxExpressionLength {
		message := fmt.Sprintf("the expression has %d bytes, must not be longer than %d bytes", len(expr), maxExpressionLength)
		return nil, &ParseError{Message: message}
	}
	// Unlike strings.Fields, this does not allocate for a valid expression.
	inputs := make([]string, 0, maxFieldCount)
	for input := range strings.FieldsSeq(strings.ToUpper(expr)) {
		inputs = append(inputs, input)
	}
	if len(inputs) < minFieldCount || len(inputs) > maxFieldCount {
		return nil, &ParseError{Message: formatFieldCountError(strings.Fields(expr))}
	}
	if loc == nil {
		loc = time.UTC
	}
	s := &Schedule{expression: expr, location: loc}
	if err := s.calendar.parseFields(inputs); err != nil {
		return nil, err
	}
	if _, ok := s.calendar.findEpochDay(0); !ok {
		return nil, &ParseError{Message: "the expression can never fire: its months have no such day"}
	}
	return s, nil
}

// parseFields sets c from the six or seven fields of an expression, in uppercase.
// The error is for the first invalid field.
func (c *calendar) parseFields(inputs []string) error {
	var firstErr error
	recordError := func(f *field, err error) {
		if err != nil && firstErr == nil {
			firstErr = &ParseError{Field: f.name, Message: err.Error()}
		}
	}
	parseList := func(f *field, input string) wideBitSet {
		values, err := f.parseList(input)
		recordError(f, err)
		return values
	}
	dayOfMonth := inputs[3]
	dayOfWeek := inputs[5]
	year := "*"
	if len(inputs) == maxFieldCount {
		year = inputs[6]
	}

	c.seconds = parseList(secondField, inputs[0])[0]
	c.minutes = parseList(minuteField, inputs[1])[0]
	c.hours = parseList(hourField, inputs[2])[0]
	if dayOfMonth != "?" {
		recordError(dayOfMonthField, c.days.parseDayOfMonth(dayOfMonth))
	}
	c.months = parseList(monthField, inputs[4])[0]
	if dayOfWeek != "?" {
		recordError(dayOfWeekField, c.days.parseDayOfWeek(dayOfWeek))
	}
	c.years = parseList(yearField, year)
	if firstErr != nil {
		return firstErr
	}
	return checkDayFields(dayOfMonth, dayOfWeek)
}

// checkDayFields checks that exactly one of the two day fields is ?.
func checkDayFields(dayOfMonth, dayOfWeek string) error {
	switch {
	case dayOfMonth == "?" && dayOfWeek == "?":
		return &ParseError{Field: dayOfMonthField.name, Message: "only one of the two day fields can be ?; write * for every day"}
	case dayOfMonth == "?" || dayOfWeek == "?":
		return nil
	case dayOfMonth == "*" && dayOfWeek != "*":
		return &ParseError{Field: dayOfMonthField.name, Message: "must be ? when a day of week is given"}
	default:
		return &ParseError{Field: dayOfWeekField.name, Message: "must be ? when the day of month is not"}
	}
}
