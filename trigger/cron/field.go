package cron

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A field defines the values of one field of an expression.
type field struct {
	name               string
	minValue, maxValue int
	valueNames         []string // of the values from minValue up, if they have names
}

var (
	secondField     = &field{name: "second", maxValue: 59}
	minuteField     = &field{name: "minute", maxValue: 59}
	hourField       = &field{name: "hour", maxValue: 23}
	dayOfMonthField = &field{name: "day of month", minValue: 1, maxValue: 31}
	monthField      = &field{name: "month", minValue: 1, maxValue: 12, valueNames: monthNames}
	dayOfWeekField  = &field{name: "day of week", minValue: 1, maxValue: 7, valueNames: dayNames}
	yearField       = &field{name: "year", minValue: minYear, maxValue: maxYear}

	monthNames = []string{"JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"}
	dayNames   = []string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}
)

func (f *field) countValues() int { return f.maxValue - f.minValue + 1 }

// parseList parses values, ranges and steps, separated by commas.
func (f *field) parseList(input string) (values wideBitSet, err error) {
	if input == "*" {
		values.setFirstBits(f.countValues())
		return values, nil
	}
	for item := range strings.SplitSeq(input, ",") {
		if err := f.addItem(&values, item); err != nil {
			return values, err
		}
	}
	return values, nil
}

// addItem parses one item of a list, and adds what it matches to values.
func (f *field) addItem(values *wideBitSet, item string) (err error) {
	rangeInput, stepInput, hasStep := strings.Cut(item, "/")
	step := 1
	if hasStep {
		step, err = parseNumber("the step", stepInput, 1, f.maxValue)
		if err != nil {
			return err
		}
	}
	first, last, err := f.parseRange(rangeInput, hasStep)
	if err != nil {
		return err
	}
	valueCount := f.countValues()
	if last < first {
		if f == yearField {
			return fmt.Errorf("the range %q ends before it starts", rangeInput)
		}
		last += valueCount // the range wraps around, as FRI-MON does
	}
	for value := first; value <= last; value += step {
		values.setBit((value - f.minValue) % valueCount)
	}
	return nil
}

// parseRange returns the inclusive bounds of an item without its step. Before a
// step, a single value is the start of a range, and "" is the same as *.
func (f *field) parseRange(input string, hasStep bool) (first, last int, err error) {
	if input == "*" || (input == "" && hasStep) {
		return f.minValue, f.maxValue, nil
	}
	firstInput, lastInput, isRange := strings.Cut(input, "-")
	first, err = f.parseValue(firstInput)
	switch {
	case err != nil:
		return 0, 0, err
	case !isRange && hasStep:
		return first, f.maxValue, nil
	case !isRange:
		return first, first, nil
	}
	last, err = f.parseValue(lastInput)
	if err != nil {
		return 0, 0, err
	}
	if isDigit(firstInput[0]) != isDigit(lastInput[0]) {
		return 0, 0, fmt.Errorf("the range %q mixes a name and a number", input)
	}
	return first, last, nil
}

// parseValue parses a number, or one of f.valueNames.
func (f *field) parseValue(input string) (int, error) {
	if input == "?" {
		return 0, errors.New("? can only be an entire day field")
	}
	if f.valueNames == nil || input == "" || isDigit(input[0]) {
		return parseNumber("a value", input, f.minValue, f.maxValue)
	}
	if index := slices.Index(f.valueNames, input); index >= 0 {
		return f.minValue + index, nil
	}
	return 0, fmt.Errorf("a name must be one of %s to %s, not %q", f.valueNames[0], f.valueNames[len(f.valueNames)-1], input)
}

// parseNumber parses a decimal number without a sign. subject names it in the error.
func parseNumber(subject, input string, minValue, maxValue int) (int, error) {
	number, err := strconv.Atoi(input)
	if err != nil || !isDigit(input[0]) || number < minValue || number > maxValue {
		return 0, fmt.Errorf("%s must be a number from %d to %d, not %q", subject, minValue, maxValue, input)
	}
	return number, nil
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
