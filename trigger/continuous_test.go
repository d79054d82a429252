package trigger_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// Rule 11.7.
func TestContinuous_BacksOffAfterFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		poller := newTestPoller(t, `{"continuous": {"pause_seconds": 100}}`, trigger.Options{})
		var pauseSeconds []int
		for _, failed := range []bool{false, true, true, true, true, true, false, true} {
			assert.Equal(t, dag.TriggerContinuous, poller.requireFiring().Type)
			poller.jobState.Active = true
			time.Sleep(time.Hour)
			poller.requireNoFiring()
			poller.jobState = trigger.JobState{LastEnd: time.Now(), LastFailed: failed}
			poller.requireNoFiring()
			poller.jobState = trigger.JobState{} // a restart, which must keep the backoff
			poller.requireNoFiring()
			pauseSeconds = append(pauseSeconds, int(time.Until(poller.lastStep.Next).Seconds()))
			time.Sleep(time.Until(poller.lastStep.Next))
		}
		assert.Equal(t, []int{100, 200, 400, 800, 900, 900, 100, 200}, pauseSeconds)
	})
}
