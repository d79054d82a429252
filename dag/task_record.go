package dag

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// A taskRecord is the record of a task, or of one iteration of a loop. A task that
// runs once and succeeds needs only these 40 bytes.
type taskRecord struct {
	status        rules.Status
	rule          rules.Rule
	selectionCode selectionCode
	flags         taskFlags
	// repairIndex is the pass that last evaluated the task.
	repairIndex int32
	// attemptCount is the number of attempts started in all passes. For a loop it
	// is the sum over its iterations.
	attemptCount int32
	// start is that of the latest attempt in this pass. end is when the task ended.
	start, end unixtime.Nanos
	detail     *taskDetail
}

type taskFlags uint8

const (
	// flagInterrupted marks an attempt that a crash or a suspension interrupted. It
	// will start again with the same number.
	flagInterrupted taskFlags = 1 << iota
	// flagResumed marks an attempt in flight that has started again.
	flagResumed
	// flagSkippedByStop marks a task that was skipped because its run or its loop
	// was stopped, and not by its Run if.
	flagSkippedByStop
	// flagDurationExceeded marks a task whose health rule has fired.
	flagDurationExceeded
)

// A taskDetail has the fields of a [taskRecord] that most tasks do not need. Once
// the task has ended, it and all that it points to are immutable, so snapshots and
// repairs share it, and executors read it without a lock.
type taskDetail struct {
	// These describe the latest attempt.
	err        error
	output     *attemptOutput
	checkpoint []byte
	crashCount uint8
	child      *Run

	// stop is set from when the attempt in flight is requested to stop until it
	// ends. isStopFinal rules out a retry.
	stop        stopKind
	isStopFinal bool

	// These describe the current pass.
	firstStart unixtime.Nanos
	retryCount int32
	retryAt    unixtime.Nanos
	retried    []retriedAttempt // at most recordjson.MaxRetriedAttempts

	loop *loopRecord

	// previous is the record from before this pass evaluated the task again.
	previous  *taskRecord
	overrides []statusOverride
}

// A retriedAttempt is an attempt that ended and was retried.
type retriedAttempt struct {
	number     int32
	status     rules.Status
	start, end unixtime.Nanos
	err        error
}

// A statusOverride records that a repair kept a stale task whose Run if was no
// longer met. In that pass its children count it as skipped.
type statusOverride struct {
	repairIndex int32
	status      rules.Status
	condition   rules.Condition
}

// A loopRecord is the record of a For each that has started.
type loopRecord struct {
	inputs     []string // the JSON of each item
	iterations []taskRecord
	// signature is a hash of what the iterations depend on, for a repair to compare.
	signature string
}

// noIteration is the iteration index of a task itself.
const noIteration = -1

// emptyDetail is shared by every record that has no detail. It is read-only.
var emptyDetail taskDetail

// getDetail returns the detail for reading.
func (r *taskRecord) getDetail() *taskDetail {
	if r.detail == nil {
		return &emptyDetail
	}
	return r.detail
}

// ensureDetail returns the detail for writing.
func (r *taskRecord) ensureDetail() *taskDetail {
	if r.detail == nil {
		r.detail = new(taskDetail)
	}
	return r.detail
}

func (r *taskRecord) hasFlag(flag taskFlags) bool { return r.flags&flag != 0 }

// hasStarted reports whether the task has started in its pass.
func (r *taskRecord) hasStarted() bool { return r.start != 0 }

// isInFlight reports whether an attempt has started and not ended.
func (r *taskRecord) isInFlight() bool {
	return r.status == rules.Running || r.hasFlag(flagInterrupted)
}

// getFirstStart returns when the task first started in its pass.
func (r *taskRecord) getFirstStart() unixtime.Nanos {
	return unixtime.GetEarliest(r.getDetail().firstStart, r.start)
}

// getAttemptNumber returns the number of the attempt in flight, or else of the next.
func (r *taskRecord) getAttemptNumber() int32 {
	if r.isInFlight() {
		return r.attemptCount
	}
	return r.attemptCount + 1
}

// isLatestAttemptRetried reports whether the latest attempt is in detail.retried,
// and no later one has started.
func (r *taskRecord) isLatestAttemptRetried() bool {
	retried := r.getDetail().retried
	return len(retried) > 0 && retried[len(retried)-1].number >= r.attemptCount
}

// findVersion returns the record as it was at the end of the pass repairIndex.
func (r *taskRecord) findVersion(repairIndex int32) *taskRecord {
	for r.repairIndex > repairIndex && r.getDetail().previous != nil {
		r = r.detail.previous
	}
	return r
}

// cloneTaskRecords copies records, and all that they point to that can still change.
func cloneTaskRecords(records []taskRecord) []taskRecord {
	records = slices.Clone(records)
	for i := range records {
		if records[i].status.IsTerminal() || records[i].detail == nil {
			continue
		}
		detail := clonePointer(&records[i].detail)
		detail.retried = slices.Clip(detail.retried)
		if loop := clonePointer(&detail.loop); loop != nil {
			loop.iterations = cloneTaskRecords(loop.iterations)
		}
		if detail.child != nil && !detail.child.Ended() {
			detail.child = detail.child.cloneRun()
		}
	}
	return records
}

// findLatestTime returns the latest time in records.
func findLatestTime(records []taskRecord) (latest unixtime.Nanos) {
	for i := range records {
		record := &records[i]
		latest = max(latest, record.start, record.end)
		if record.status.IsTerminal() {
			continue
		}
		detail := record.getDetail()
		if detail.retried != nil {
			latest = max(latest, detail.retried[len(detail.retried)-1].end)
		}
		if detail.loop != nil {
			latest = max(latest, findLatestTime(detail.loop.iterations))
		}
		if detail.child != nil {
			latest = max(latest, detail.child.findLatestTime())
		}
	}
	return latest
}
