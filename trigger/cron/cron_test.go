package cron_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/cron"
)

// A testCase is a line of testdata/cases.jsonl.
type testCase struct {
	Expression string      `json:"expr"`
	TimeZone   string      `json:"tz"`
	From       time.Time   `json:"from"`
	Next       []time.Time `json:"next"`
	IsInvalid  bool        `json:"invalid"`
}

func loadTestCases(t testing.TB) (cases []testCase) {
	data, err := os.ReadFile("testdata/cases.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var c testCase
		require.NoError(t, json.Unmarshal(line, &c))
		cases = append(cases, c)
	}
	require.Len(t, cases, 1019)
	return cases
}

func loadLocation(t testing.TB, zone string) *time.Location {
	location, err := time.LoadLocation(zone)
	require.NoError(t, err)
	return location
}

func mustParse(t testing.TB, expr, zone string) *cron.Schedule {
	schedule, err := cron.Parse(expr, loadLocation(t, zone))
	require.NoError(t, err, expr)
	return schedule
}

func TestSchedule_MatchesQuartzCases(t *testing.T) {
	for _, c := range loadTestCases(t) {
		if c.IsInvalid {
			_, err := cron.Parse(c.Expression, nil)
			var parseErr *cron.ParseError
			require.ErrorAs(t, err, &parseErr, "%q", c.Expression)
			continue
		}
		schedule := mustParse(t, c.Expression, c.TimeZone)
		actual := []time.Time{}
		for firing, ok := schedule.Next(c.From); ok && len(actual) < 5; firing, ok = schedule.Next(firing) {
			actual = append(actual, firing.UTC())
		}
		assert.Equal(t, c.Next, actual, "%q in %s from %s", c.Expression, c.TimeZone, c.From)
		for i := 1; i < len(c.Next); i++ {
			prev, _ := schedule.Prev(c.Next[i])
			assert.Equal(t, c.Next[i-1], prev.UTC(), "%q in %s before %s", c.Expression, c.TimeZone, c.Next[i])
		}
	}
}

func TestParse_ErrorMessages(t *testing.T) {
	for expr, expected := range map[string]string{
		"61 0 0 * * ?":            `second: a value must be a number from 0 to 59, not "61"`,
		"0 0/0 0 * * ?":           `minute: the step must be a number from 1 to 59, not "0"`,
		"0 0 ? * * ?":             "hour: ? can only be",
		"0 0 0 L,3 * ?":           "day of month: a list cannot contain L or W",
		"0 0 0 * * MON":           "day of month: must be ?",
		"0 0 0 * * *":             "day of week: must be ?",
		"0 0 0 1 June ?":          `month: a name must be one of JAN to DEC, not "JUNE"`,
		"0 0 0 ? * 2#6":           "day of week: the week after #",
		"0 0 0 1 1 ? 1969":        "year: a value must be a number from 1970 to 2120",
		"0 0 0 30 2 ?":            "can never fire",
		"0 0 0 29 2 ? 2027":       "can never fire",
		"*/5 * * * *":             `write "0 */5 * * * ?"`,
		"30 9 * * 1-5":            `write "0 30 9 ? * 2-6"`,
		"30 9 * * 0,6,7":          `write "0 30 9 ? * 1,7,1"`,
		"30 9 * * 0-7/2":          `write "0 30 9 ? * 1-7/2"`,
		"0 0 1 * mon":             `write "0 0 0 1 * ?" or "0 0 0 ? * mon"`,
		"@daily":                  `write "0 0 0 * * ?"`,
		"a b c d e":               "not 5",
		strings.Repeat("1,", 1e6): "longer than 2048 bytes",
	} {
		_, err := cron.Parse(expr, nil)
		assert.ErrorContains(t, err, expected)
	}
}

// A timeMatcher is the reference implementation of one expression.
type timeMatcher func(hour, minute int) bool

// computeReferenceFirings returns the firings in (start, end] by reading the wall
// clock of location every five minutes. matchesAllHours selects the rule for
// daylight saving time.
func computeReferenceFirings(start, end time.Time, location *time.Location, isMatch timeMatcher, matchesAllHours bool) []time.Time {
	const tick = 5 * time.Minute
	getWallTime := func(instant time.Time) time.Time {
		_, offset := instant.In(location).Zone()
		return instant.Add(time.Duration(offset) * time.Second)
	}
	var firings []time.Time
	maxWallTime := getWallTime(start)
	for instant := start.Add(tick); !instant.After(end); instant = instant.Add(tick) {
		wallTime := getWallTime(instant)
		isFiring := false
		for maxWallTime.Before(wallTime) {
			maxWallTime = maxWallTime.Add(tick)
			isFiring = isFiring || isMatch(maxWallTime.Hour(), maxWallTime.Minute())
		}
		if matchesAllHours {
			isFiring = isMatch(wallTime.Hour(), wallTime.Minute())
		}
		if isFiring {
			firings = append(firings, instant)
		}
	}
	return firings
}

// Rule 11.2. The transitions include a skipped day, one firing midnight, one of half an
// hour, and one of two hours.
func TestNext_MatchesReferenceAcrossTransitions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for zone, year := range map[string]int{
		"Pacific/Apia": 2011, "America/Havana": 2027, "Australia/Lord_Howe": 2040,
		"Antarctica/Troll": 2028, "Africa/Casablanca": 2027, "America/New_York": 2044,
	} {
		location := loadLocation(t, zone)
		start := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		end := start.AddDate(1, 0, 3)
		for expr, isMatch := range map[string]timeMatcher{
			"0 0/20 * * * ?":    func(_, minute int) bool { return minute%20 == 0 },
			"0 15,45 0-3 * * ?": func(hour, minute int) bool { return hour <= 3 && minute%30 == 15 },
			"0 30 23 * * ?":     func(hour, minute int) bool { return hour == 23 && minute == 30 },
		} {
			schedule := mustParse(t, expr, zone)
			matchesAllHours := strings.Fields(expr)[2] == "*"
			previous := start
			for _, expected := range computeReferenceFirings(start, end, location, isMatch, matchesAllHours) {
				from := previous.Add(time.Duration(rng.Int64N(int64(expected.Sub(previous)))))
				if actual, _ := schedule.Next(from); !actual.Equal(expected) {
					t.Fatalf("%q in %s from %s: Next is %s, expected %s", expr, zone, from, actual.UTC(), expected)
				}
				previous = expected
			}
		}
	}
}

func TestSchedule_LimitedToYearRange(t *testing.T) {
	schedule := mustParse(t, "0 0 0 1 1 ?", "Asia/Tokyo")
	first, ok := schedule.Next(time.Time{})
	require.True(t, ok)
	assert.Equal(t, "1970-01-01T00:00:00+09:00", first.Format(time.RFC3339))
	_, ok = schedule.Prev(first)
	assert.False(t, ok)

	last, ok := schedule.Prev(time.Unix(1<<60, 0))
	require.True(t, ok)
	assert.Equal(t, "2120-01-01T00:00:00+09:00", last.Format(time.RFC3339))
	_, ok = schedule.Next(last)
	assert.False(t, ok)
}

func TestNext_DoesNotAllocate(t *testing.T) {
	schedule := mustParse(t, "0 30 2 LW * ?", "Europe/Berlin")
	from := time.Date(2045, 3, 1, 0, 0, 0, 0, time.UTC)
	assert.Zero(t, testing.AllocsPerRun(10, func() { schedule.Next(from) }))
}

func FuzzParse(f *testing.F) {
	for i, c := range loadTestCases(f) {
		if i%10 == 0 {
			f.Add(c.Expression, c.From.Unix())
		}
	}
	location, err := time.LoadLocation("America/Santiago")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, expr string, unixTime int64) {
		schedule, err := cron.Parse(expr, location)
		if err != nil {
			var parseErr *cron.ParseError
			require.ErrorAs(t, err, &parseErr)
			return
		}
		from := time.Unix(unixTime%(1<<33), 0)
		next, ok := schedule.Next(from)
		if !ok {
			return
		}
		require.True(t, next.After(from))
		same, _ := schedule.Prev(next.Add(1))
		require.True(t, same.Equal(next), "Prev does not find %s", next)
		prev, _ := schedule.Prev(next)
		require.False(t, prev.After(from), "Next skipped %s", prev)
	})
}
