package cron

import (
	"fmt"
	"strconv"
	"strings"
)

const unixFieldCount = 5

// unixMacros has the expansions of the macros of Unix cron.
var unixMacros = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * SUN",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

// formatFieldCountError returns the message for an expression with the wrong number
// of fields. Usually it is Unix cron, and the message has its Quartz equivalent.
func formatFieldCountError(inputs []string) string {
	const requirement = "a Quartz expression has 6 or 7 fields (second, minute, hour, day of month, month, day of week, year)"
	unixInputs := inputs
	if len(inputs) == 1 {
		unixInputs = strings.Fields(unixMacros[inputs[0]])
	}
	if len(unixInputs) == unixFieldCount {
		if suggestion, ok := suggestQuartzSyntax(unixInputs); ok {
			return "this is Unix cron, and " + requirement + "; write " + suggestion
		}
	}
	return fmt.Sprintf("%s, not %d", requirement, len(inputs))
}

// suggestQuartzSyntax returns the quoted Quartz equivalent of the five fields of a
// Unix expression, and reports whether that is valid.
func suggestQuartzSyntax(unixInputs []string) (suggestion string, ok bool) {
	var (
		minute     = unixInputs[0]
		hour       = unixInputs[1]
		dayOfMonth = unixInputs[2]
		month      = unixInputs[3]
		dayOfWeek  = unixInputs[4]
	)
	byDayOfMonth := strings.Join([]string{"0", minute, hour, dayOfMonth, month, "?"}, " ")
	byDayOfWeek := strings.Join([]string{"0", minute, hour, "?", month, convertUnixDaysOfWeek(dayOfWeek)}, " ")
	switch {
	case isWildcard(dayOfWeek):
		return strconv.Quote(byDayOfMonth), hasValidFields(byDayOfMonth)
	case isWildcard(dayOfMonth):
		return strconv.Quote(byDayOfWeek), hasValidFields(byDayOfWeek)
	default:
		suggestion = fmt.Sprintf("%q or %q, since Quartz accepts only one of the day fields", byDayOfMonth, byDayOfWeek)
		return suggestion, hasValidFields(byDayOfMonth) && hasValidFields(byDayOfWeek)
	}
}

func isWildcard(input string) bool { return input == "*" || input == "?" }

// hasValidFields reports whether an expression of six fields is syntactically valid.
func hasValidFields(expr string) bool {
	var c calendar
	return c.parseFields(strings.Fields(strings.ToUpper(expr))) == nil
}

// convertUnixDaysOfWeek renumbers a list of days from Unix cron, where Sunday is 0
// or 7, to Quartz, where it is 1.
func convertUnixDaysOfWeek(list string) string {
	items := strings.Split(list, ",")
	for i, item := range items {
		dayRange, _, _ := strings.Cut(item, "/")
		stepSuffix := item[len(dayRange):]
		if dayRange == "0-7" {
			dayRange = "0-6"
		}
		bounds := strings.Split(dayRange, "-")
		for j, bound := range bounds {
			if len(bound) > 0 && '0' <= bound[0] && bound[0] <= '7' {
				unixDay := int(bound[0] - '0')
				bounds[j] = strconv.Itoa(unixDay%daysPerWeek+1) + bound[1:]
			}
		}
		items[i] = strings.Join(bounds, "-") + stepSuffix
	}
	return strings.Join(items, ",")
}
