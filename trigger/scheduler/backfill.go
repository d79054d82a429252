package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

const maxBackfillRuns = 1000

// A BackfillRequest describes one run for each interval in a time range.
type BackfillRequest struct {
	// The intervals start at From or later, and before To.
	From, To time.Time
	// Every is the length of an interval, the first of which starts at From. If it
	// is zero, an interval starts at each time of the job's schedule.
	Every time.Duration
	// Parameters override the job's defaults.
	Parameters map[string]string
	// IdempotencyToken works as in [RunRequest], for each interval.
	IdempotencyToken string
}

// Backfill atomically queues a run for each interval, oldest first, and at most
// 1,000. The start of a run's interval is its trigger time, and is also available
// as {{backfill.iso_date}} and the related references. These runs are never
// skipped: they wait indefinitely, even if the job's queue is disabled.
func (s *Scheduler) Backfill(ctx context.Context, id dag.JobID, req BackfillRequest) ([]RunInfo, error) {
	job, err := s.loadCompiledJob(ctx, id)
	if err != nil {
		return nil, err
	}
	startTimes, err := req.listStartTimes(job.graph.Job().Schedule)
	if err != nil {
		return nil, markInvalid(err)
	}
	if err := s.validateRunSpec(ctx, job.graph, runSpec{Parameters: req.Parameters}); err != nil {
		return nil, err
	}
	var infos []RunInfo
	err = retryOnConflict(ctx, func() (err error) {
		infos, err = s.queueBackfill(ctx, job, req, startTimes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return infos, nil
}

// queueBackfill commits a run for each of startTimes, except for those that already
// have one with the same idempotency token. It returns the new and existing runs.
func (s *Scheduler) queueBackfill(
	ctx context.Context, job *compiledJob, req BackfillRequest, startTimes []time.Time,
) ([]RunInfo, error) {
	infos := make([]RunInfo, 0, len(startTimes))
	var batch Batch
	var requests []storedRequest
	for _, start := range startTimes {
		runID := newRandomID()
		if req.IdempotencyToken != "" {
			runID = computeDigest("backfill", job.Incarnation, req.IdempotencyToken, start.Format(time.RFC3339Nano))
			existing, _, err := readRun(ctx, s.store, runID)
			if err == nil {
				infos = append(infos, existing.RunInfo)
				continue
			}
			if !errors.Is(err, ErrNotFound) {
				return nil, err
			}
		}
		spec := runSpec{Parameters: req.Parameters, Trigger: dag.TriggerInfo{Time: start, Backfill: start}}
		run, journal, err := job.newRun(runID, spec)
		if err != nil {
			return nil, markInvalid(err)
		}
		infos = append(infos, run.RunInfo)
		batch.Runs = append(batch.Runs, run.encodeNextVersion())
		batch.Entries = append(batch.Entries, journal.encodeEntries(runID)...)
		requests = append(requests, storedRequest{RunID: runID})
	}
	return infos, s.commitWithRequests(ctx, &batch, requests...)
}

// validateRange checks From, To and Every. schedule is the job's, and may be nil.
func (r BackfillRequest) validateRange(schedule *dag.Schedule) error {
	switch {
	case r.From.IsZero():
		return errors.New("BackfillRequest.From must be set")
	case !r.From.Before(r.To):
		return fmt.Errorf("BackfillRequest.From is %s, must be before To, which is %s",
			r.From.Format(time.RFC3339Nano), r.To.Format(time.RFC3339Nano))
	case r.Every < 0:
		return fmt.Errorf("BackfillRequest.Every is %v, must not be negative", r.Every)
	case r.Every == 0 && schedule == nil:
		return errors.New("BackfillRequest.Every is 0, must be positive for a job without a schedule")
	}
	return nil
}

// listStartTimes returns the start of each interval, in UTC.
func (r BackfillRequest) listStartTimes(schedule *dag.Schedule) ([]time.Time, error) {
	if err := r.validateRange(schedule); err != nil {
		return nil, err
	}
	getNextStart := func(previous time.Time) (time.Time, bool) { return previous.Add(r.Every), true }
	start := r.From
	hasStart := true
	if r.Every == 0 {
		cronSchedule, err := trigger.Times(*schedule)
		if err != nil {
			return nil, err
		}
		getNextStart = cronSchedule.Next
		start, hasStart = getNextStart(r.From.Add(-time.Nanosecond)) // From is inclusive
	}

	var startTimes []time.Time
	for hasStart && start.Before(r.To) {
		if len(startTimes) == maxBackfillRuns {
			return nil, fmt.Errorf("BackfillRequest.From to To has more than %d intervals: split the range", maxBackfillRuns)
		}
		startTimes = append(startTimes, start.UTC())
		start, hasStart = getNextStart(start)
	}
	if len(startTimes) == 0 {
		return nil, fmt.Errorf("the job's schedule %q has no time between BackfillRequest.From and To", schedule.Cron)
	}
	return startTimes, nil
}
