package unixtime_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

func TestNanos_SaturatesAtBothEnds(t *testing.T) {
	assert.Zero(t, unixtime.FromTime(time.Time{}))
	assert.True(t, unixtime.Nanos(0).ToTime().IsZero())
	assert.Equal(t, unixtime.Max, unixtime.FromTime(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)))
	assert.Equal(t, unixtime.Max, unixtime.Nanos(1).Add(math.MaxInt64))
}

func TestGetEarliest_IgnoresUnsetTime(t *testing.T) {
	for _, test := range []struct{ a, b, expected unixtime.Nanos }{{0, 0, 0}, {0, 2, 2}, {2, 0, 2}, {1, 2, 1}, {2, 1, 1}} {
		assert.Equal(t, test.expected, unixtime.GetEarliest(test.a, test.b), "%+v", test)
	}
}

func TestNanos_RoundTripsAsTextInUTC(t *testing.T) {
	var parsed unixtime.Nanos
	require.NoError(t, parsed.UnmarshalText([]byte("2026-03-07T15:05:09.0015+01:00")))
	text, err := parsed.AppendText(nil)
	require.NoError(t, err)
	assert.Equal(t, "2026-03-07T14:05:09.0015Z", string(text))
	assert.Error(t, parsed.UnmarshalText([]byte("2026-03-07")))
}
