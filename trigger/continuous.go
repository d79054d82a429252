package trigger

import (
	"context"
	"strconv"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/internal/backoff"
)

const (
	defaultPause = time.Second
	// maxFailurePause limits the backoff after failed runs. It does not shorten a
	// configured pause that is longer.
	maxFailurePause = 15 * time.Minute
)

// The position keys of a continuousTrigger.
const (
	keyLastEnd      = "ended"    // the end of the last run that was counted
	keyFailureCount = "failures" // the number of consecutive failed runs
)

// A continuousTrigger fires whenever the job has been idle for its pause.
type continuousTrigger struct{ pause time.Duration }

func (t continuousTrigger) Poll(_ context.Context, pos Position, job JobState) (Step, error) {
	var step Step
	lastEnd := pos.getTime(keyLastEnd)
	failureCount, _ := strconv.Atoi(pos[keyFailureCount])
	if job.LastEnd.After(lastEnd) {
		lastEnd = job.LastEnd
		if job.LastFailed {
			failureCount++
		} else {
			failureCount = 0
		}
		step.Changes = Position{keyLastEnd: formatTime(lastEnd), keyFailureCount: strconv.Itoa(failureCount)}
	}
	if job.Paused || job.Active || job.AtCapacity {
		return step, nil
	}
	now := time.Now()
	if due := lastEnd.Add(t.computePause(failureCount)); due.After(now) {
		step.Next = due
		return step, nil
	}
	step.Firing = &Firing{Info: dag.TriggerInfo{Type: dag.TriggerContinuous, Time: now.UTC()}, Hold: true}
	return step, nil
}

// computePause returns the pause after failureCount consecutive failed runs.
func (t continuousTrigger) computePause(failureCount int) time.Duration {
	if failureCount <= 0 {
		return t.pause
	}
	policy := backoff.Policy{InitialDelay: max(t.pause, defaultPause), MaxDelay: maxFailurePause}
	return max(t.pause, policy.ComputeDelay(failureCount))
}
