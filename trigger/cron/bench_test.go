package cron_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dagrun/dagrun/trigger/cron"
)

func benchmarkExpressions(b *testing.B, run func(b *testing.B, expr string)) {
	for _, expr := range []string{"0 0 2 * * ?", "0 0/15 9-17 ? * MON-FRI", "0 15 10 LW * ?", "0 0 0 1 1 ?"} {
		b.Run(strings.ReplaceAll(expr, "/", ":"), func(b *testing.B) {
			b.ReportAllocs()
			run(b, expr)
		})
	}
}

func BenchmarkParse(b *testing.B) {
	benchmarkExpressions(b, func(b *testing.B, expr string) {
		for b.Loop() {
			if _, err := cron.Parse(expr, nil); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkNext(b *testing.B) {
	for _, zone := range []string{"UTC", "America/New_York"} {
		b.Run(strings.TrimPrefix(zone, "America/"), func(b *testing.B) {
			benchmarkExpressions(b, func(b *testing.B, expr string) {
				schedule := mustParse(b, expr, zone)
				start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
				for i := int64(0); b.Loop(); i++ {
					schedule.Next(time.Unix(start+i%1024*30011, 0))
				}
			})
		})
	}
}
