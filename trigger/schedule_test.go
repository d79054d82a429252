package trigger_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

const (
	hourlyCron     = `{"schedule": {"quartz_cron_expression": "0 0 * * * ?"}}`
	hourlyPeriodic = `{"trigger": {"periodic": {"interval": 1, "unit": "HOURS"}}}`
)

// Rules 11.3 and 11.8. The virtual time of synctest starts at midnight.
func TestSchedule_MisfirePolicy(t *testing.T) {
	for _, jobJSON := range []string{hourlyCron, hourlyPeriodic} {
		for policy, expected := range map[trigger.Missed][]string{
			trigger.MissedOne: {"03:00"}, trigger.MissedAll: {"01:00", "02:00", "03:00"}, trigger.MissedNone: nil,
		} {
			synctest.Test(t, func(t *testing.T) {
				poller := newTestPoller(t, jobJSON, trigger.Options{Missed: policy})
				poller.requireNoFiring()
				time.Sleep(3*time.Hour + 20*time.Minute)
				assert.Equal(t, expected, poller.drainFirings())
				assert.Equal(t, 40*time.Minute, time.Until(poller.lastStep.Next))
				time.Sleep(40*time.Minute + 5*time.Second)
				assert.Equal(t, []string{"04:00"}, poller.drainFirings(), "a delay within the misfire threshold is no misfire")
			})
		}
	}
}

func TestSchedule_PausedTimesAreNotCaughtUp(t *testing.T) {
	for name, pauseAndResume := range map[string]func(*testPoller){
		"by the settings": func(poller *testPoller) {
			poller.job.Schedule.PauseStatus = dag.Paused
			poller.requireNoFiring()
			time.Sleep(150 * time.Minute)
			poller.requireNoFiring()
			poller.job.Schedule.PauseStatus = dag.Unpaused
		},
		"without a poll": func(poller *testPoller) {
			time.Sleep(150 * time.Minute)
			poller.jobState.Since = time.Now()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			poller := newTestPoller(t, hourlyCron, trigger.Options{Missed: trigger.MissedAll})
			poller.requireNoFiring()
			pauseAndResume(poller)
			poller.requireNoFiring()
			time.Sleep(30 * time.Minute)
			assert.Equal(t, []string{"03:00"}, poller.drainFirings(), name)
		})
	}
}

func TestSchedule_StopsAfterLastTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const singleFiring = `{"schedule": {"quartz_cron_expression": "0 0 9 1 1 ? 2000", "timezone_id": "Europe/Berlin"}}`
		poller := newTestPoller(t, singleFiring, trigger.Options{})
		poller.requireNoFiring()
		time.Sleep(48 * time.Hour)
		assert.Equal(t, []string{"08:00"}, poller.drainFirings())
		assert.Zero(t, poller.lastStep.Next)
	})
}
