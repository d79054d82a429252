// Package unixtime holds a time in 8 bytes without a pointer, where a time.Time
// takes 24 with one. A run record has two times for each task.
package unixtime

import (
	"math"
	"time"
)

// Nanos is a time in nanoseconds since 1970. Zero means that no time is set.
type Nanos int64

// Max is the latest time, in the year 2262. Arithmetic saturates at it.
const Max = Nanos(math.MaxInt64)

// MaxSeconds is Max in seconds, rounded down.
const MaxSeconds = int64(Max) / int64(time.Second)

// FromTime converts t, clamped to the range from zero to [Max].
func FromTime(t time.Time) Nanos {
	seconds := t.Unix()
	if seconds < 0 {
		return 0
	}
	if seconds >= MaxSeconds {
		return Max
	}
	return Nanos(t.UnixNano())
}

// ToTime returns n in UTC, or the zero time if n is not set.
func (n Nanos) ToTime() time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(n)).UTC()
}

// Add returns n plus duration, which must not be negative.
func (n Nanos) Add(duration time.Duration) Nanos { return n + min(Nanos(duration), Max-n) }

// GetEarliest returns the earlier of a and b, ignoring one that is not set.
func GetEarliest(a, b Nanos) Nanos {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// AppendText appends n in RFC 3339 format.
func (n Nanos) AppendText(buffer []byte) ([]byte, error) {
	return n.ToTime().AppendFormat(buffer, time.RFC3339Nano), nil
}

// UnmarshalText parses a time in RFC 3339 format.
func (n *Nanos) UnmarshalText(text []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalText(text)
	*n = FromTime(parsed)
	return err
}
