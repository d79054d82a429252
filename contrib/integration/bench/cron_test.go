package bench_test

import (
	"fmt"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/reugn/go-quartz/quartz"
	robfig "github.com/robfig/cron/v3"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger/cron"
)

// A nextFunc computes the first time of a schedule after start, and reports whether there is one.
type nextFunc func(start time.Time) bool

type cronParser func(expression string, location *time.Location) (nextFunc, error)

// parseWithRobfig ignores location, because robfig/cron uses the location of the time that is passed to Next.
func parseWithRobfig(expression string, _ *time.Location) (nextFunc, error) {
	const fields = robfig.Second | robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow
	schedule, err := robfig.NewParser(fields).Parse(expression)
	return func(start time.Time) bool { return !schedule.Next(start).IsZero() }, err
}

func parseWithGoQuartz(expression string, location *time.Location) (nextFunc, error) {
	schedule, err := quartz.NewCronTriggerWithLoc(expression, location)
	return func(start time.Time) bool {
		_, err := schedule.NextFireTime(start.UnixNano())
		return err == nil
	}, err
}

func parseWithDagrun(expression string, location *time.Location) (nextFunc, error) {
	schedule, err := cron.Parse(expression, location)
	return func(start time.Time) bool {
		_, ok := schedule.Next(start)
		return ok
	}, err
}

// runCronComparison runs benchmark for each expression and each library.
func runCronComparison(b *testing.B, benchmark func(b *testing.B, parse cronParser, expression string, location *time.Location)) {
	// Each expression has the same meaning in all three libraries.
	schedules := []struct{ name, expression string }{
		{"daily", "0 0 2 * * ?"},
		{"often", "0 0/15 * * * ?"},
		{"office", "0 30 9-17 ? * MON-FRI"},
		{"quarterly", "0 0 6 1 1,4,7,10 ?"},
	}
	libraries := []struct {
		name  string
		parse cronParser
	}{
		{"robfig", parseWithRobfig},
		{"goquartz", parseWithGoQuartz},
		{"dagrun", parseWithDagrun},
	}
	location, err := time.LoadLocation("Europe/London")
	require.NoError(b, err)
	for _, schedule := range schedules {
		for _, library := range libraries {
			b.Run(fmt.Sprintf("expr=%s/impl=%s", schedule.name, library.name), func(b *testing.B) {
				b.ReportAllocs()
				benchmark(b, library.parse, schedule.expression, location)
			})
		}
	}
}

func BenchmarkCronParse(b *testing.B) {
	runCronComparison(b, func(b *testing.B, parse cronParser, expression string, location *time.Location) {
		for b.Loop() {
			if _, err := parse(expression, location); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkCronNext(b *testing.B) {
	runCronComparison(b, func(b *testing.B, parse cronParser, expression string, location *time.Location) {
		hasNext, err := parse(expression, location)
		require.NoError(b, err)
		yearStart := time.Date(2027, 1, 1, 0, 0, 0, 0, location)
		for i := 0; b.Loop(); i++ {
			// The 1,000 start times are spread evenly over the year.
			start := yearStart.Add(time.Duration(i%1000) * 31531 * time.Second)
			if !hasNext(start) {
				b.Fatalf("%q has no time after %v", expression, start)
			}
		}
	})
}
