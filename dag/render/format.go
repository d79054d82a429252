package render

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// formatElapsed returns the duration from start to end, or "" if start is zero or
// end is not after it.
func formatElapsed(start, end time.Time) string {
	if start.IsZero() || !end.After(start) {
		return ""
	}
	return formatDuration(end.Sub(start))
}

// formatDuration rounds duration to about three significant digits: 1.25s, 4m12s, 2h5m.
func formatDuration(duration time.Duration) string {
	unit := time.Nanosecond
	switch {
	case duration >= time.Hour:
		unit = time.Minute
	case duration >= time.Minute:
		unit = time.Second
	default:
		for duration/unit >= 1000 {
			unit *= 10
		}
	}
	formatted := duration.Round(unit).String()
	if strings.HasSuffix(formatted, "m0s") {
		formatted = strings.TrimSuffix(formatted, "0s")
	}
	if strings.HasSuffix(formatted, "h0m") {
		formatted = strings.TrimSuffix(formatted, "0m")
	}
	return formatted
}

// formatTimestamp returns timestamp in UTC, or "" if it is zero.
func formatTimestamp(timestamp time.Time) string {
	if timestamp.IsZero() {
		return ""
	}
	return timestamp.UTC().Format(time.DateTime + " UTC")
}

// formatCount returns count and noun, which is pluralized unless count is 1.
func formatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// joinNonEmpty joins the parts that are not empty with " · ". It modifies parts.
func joinNonEmpty(parts ...string) string {
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, " · ")
}
