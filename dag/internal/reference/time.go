package reference

import (
	"strconv"
	"time"
)

var timeParts = []string{
	"iso_date", "iso_datetime", "iso_weekday", "is_weekday", "year", "month", "day", "hour", "minute", "second", "timestamp_ms",
}

// FormatTime returns the [Reference.TimePart] of t in UTC, or "" if t is zero.
func FormatTime(t time.Time, part string) string {
	if t.IsZero() {
		return ""
	}
	t = t.UTC()
	isoWeekday := (int(t.Weekday())+6)%7 + 1
	switch part {
	case "iso_date":
		return t.Format(time.DateOnly)
	case "iso_datetime":
		return t.Format(time.RFC3339)
	case "iso_weekday":
		return strconv.Itoa(isoWeekday)
	case "is_weekday":
		return strconv.FormatBool(isoWeekday <= 5)
	case "year":
		return strconv.Itoa(t.Year())
	case "month":
		return strconv.Itoa(int(t.Month()))
	case "day":
		return strconv.Itoa(t.Day())
	case "hour":
		return strconv.Itoa(t.Hour())
	case "minute":
		return strconv.Itoa(t.Minute())
	case "second":
		return strconv.Itoa(t.Second())
	case "timestamp_ms":
		return strconv.FormatInt(t.UnixMilli(), 10)
	}
	return ""
}
