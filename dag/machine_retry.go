package dag

import (
	"math"
	"time"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
	"github.com/dagrun/dagrun/dag/internal/rules"
)

const (
	// unlimitedRetries is the value of Task.MaxRetries for no limit.
	unlimitedRetries = -1
	// continuousJobRetries is the default limit under [RetryOnFailure].
	continuousJobRetries = 3
	maxAttemptCount      = math.MaxInt32
)

func (t taskRef) getMaxRetries() int {
	settings := t.getSettings()
	continuous := t.graph.job.Continuous
	if continuous == nil || continuous.TaskRetryMode != RetryOnFailure || settings.MaxRetries != 0 {
		return settings.MaxRetries
	}
	// A job file that specifies 0 keeps it in Extra, which distinguishes it from no limit given.
	if explicit := settings.Extra["max_retries"]; explicit != nil && string(explicit) != "null" {
		return 0
	}
	return continuousJobRetries
}

func (t taskRef) hasRetryLeft(record *taskRecord) bool {
	limit := t.getMaxRetries()
	return record.attemptCount < maxAttemptCount && (limit == unlimitedRetries || int(record.getDetail().retryCount) < limit)
}

// scheduleRetry records an attempt that ended with status, and schedules the next.
func (m *Machine) scheduleRetry(task taskRef, record *taskRecord, status rules.Status) {
	detail := record.ensureDetail()
	ended := retriedAttempt{number: record.attemptCount, status: status, start: record.start, end: m.now, err: detail.err}
	droppedCount := max(0, len(detail.retried)+1-recordjson.MaxRetriedAttempts)
	detail.retried = append(detail.retried[droppedCount:], ended)
	detail.retryCount++
	detail.retryAt = max(
		m.now.Add(task.getSettings().MinRetryInterval),
		record.start.Add(computeBackoff(detail.retryCount, task.getMaxRetries())),
	)
	if detail.retryAt <= m.now {
		m.scheduleAttempt(task, record)
		return
	}
	record.status = rules.WaitingForRetry
	m.markDirty(task)
	m.updateTimer(task)
}

// computeBackoff returns the minimum time from the start of an attempt to the start
// of the retry numbered retryCount. It is an exponential backoff from 1 ms to 1 s,
// which keeps an immediate failure from becoming a busy loop, and begins only after
// any ordinary number of retries.
func computeBackoff(retryCount int32, maxRetries int) time.Duration {
	immediateCount := int32(1000)
	if maxRetries == unlimitedRetries {
		immediateCount = 10
	}
	if retryCount <= immediateCount {
		return 0
	}
	const maxExponent = 10
	return min(time.Millisecond<<min(retryCount-immediateCount-1, maxExponent), time.Second)
}
