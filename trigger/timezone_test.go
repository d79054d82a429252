package trigger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

func TestTimes_AcceptsJavaZoneIDs(t *testing.T) {
	// The values are the UTC times of noon on July 1.
	for id, expected := range map[string]string{
		"GMT+05:30": "06:30", "GMT-0330": "15:30", "GMT+5": "07:00", "GMT-0:30": "12:30", "PST": "19:00", "IST": "06:30",
	} {
		schedule, err := trigger.Times(dag.Schedule{Cron: "0 0 12 * * ?", TimeZone: id})
		require.NoError(t, err)
		next, _ := schedule.Next(time.Date(2027, 7, 1, 0, 0, 0, 0, time.UTC))
		require.Equal(t, expected, next.UTC().Format("15:04"), id)
	}
}

func TestTimes_RejectsUnknownZoneIDs(t *testing.T) {
	for _, id := range []string{"BST", "GMT+25", "GMT+5:60", "Local"} {
		_, err := trigger.Times(dag.Schedule{Cron: "0 0 12 * * ?", TimeZone: id})
		require.ErrorContains(t, err, "not a known time zone")
	}
}
