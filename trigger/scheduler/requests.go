package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A requestProcessor makes the leader act on API calls, from any replica. For each
// request in the Store it reads the job or run that the request refers to, and
// passes it to the dispatcher. It is not safe for concurrent use.
type requestProcessor struct {
	store        Store
	reporter     *reporter
	pollInterval time.Duration
	requestAdded <-chan struct{}
	jobs         *jobCache
	dispatcher   *dispatcher

	// seenIDs holds the IDs of the last poll. A processed request stays in the Store
	// until its removal is committed, and must not be processed again.
	seenIDs map[int64]bool
}

// A pendingRequest is a decoded request with the ID of its record.
type pendingRequest struct {
	storedRequest
	id int64
}

// processRequests processes requests in order until ctx is done.
func (p *requestProcessor) processRequests(ctx context.Context) {
	ticker := time.NewTicker(p.pollInterval)
	defer ticker.Stop()
	for {
		if err := p.pollRequests(ctx); err != nil {
			return
		}
		select {
		case <-p.requestAdded:
		case <-ticker.C:
			if err := p.reporter.retryWithBackoff(ctx, "reload a job", p.reloadFailedJobs); err != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}

// pollRequests processes the new requests in the Store. It fails only when ctx is done.
func (p *requestProcessor) pollRequests(ctx context.Context) error {
	var records []RequestRecord
	readRequests := func(ctx context.Context) (err error) {
		records, err = p.store.Requests(ctx)
		return err
	}
	if err := p.reporter.retryWithBackoff(ctx, "read requests", readRequests); err != nil {
		return err
	}
	for _, request := range p.decodeNewRequests(records) {
		syncTarget := func(ctx context.Context) error {
			if request.JobID != "" {
				return p.syncJob(ctx, request.JobID)
			}
			return p.syncRun(ctx, request.RunID)
		}
		if err := p.reporter.retryWithBackoff(ctx, "read the job or run of a request", syncTarget); err != nil {
			return err
		}
		p.dispatcher.applyRequest(request)
	}
	return nil
}

// decodeNewRequests returns those of records that the previous call did not see. A
// corrupt request is reported and still returned, so that it gets removed.
func (p *requestProcessor) decodeNewRequests(records []RequestRecord) []pendingRequest {
	var requests []pendingRequest
	seenIDs := make(map[int64]bool, len(records))
	for _, record := range records {
		seenIDs[record.ID] = true
		if p.seenIDs[record.ID] {
			continue
		}
		request, err := decodeRequest(record)
		if err != nil {
			p.reporter.reportError(err)
		}
		if errors.Is(err, errNewerFormat) {
			continue // it stays in the Store for a leader that can read it
		}
		requests = append(requests, pendingRequest{storedRequest: request, id: record.ID})
	}
	p.seenIDs = seenIDs
	return requests
}

func (p *requestProcessor) reloadFailedJobs(ctx context.Context) error {
	for _, id := range p.jobs.listJobsToReload() {
		if err := p.syncJob(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// syncJob updates the job cache and the dispatcher with the stored version of a job.
func (p *requestProcessor) syncJob(ctx context.Context, id dag.JobID) error {
	record, err := p.store.Job(ctx, string(id))
	if errors.Is(err, ErrNotFound) {
		p.jobs.removeJob(id)
		p.dispatcher.deleteJob(id)
		return nil
	}
	if err != nil {
		return err
	}
	p.dispatcher.putJob(p.jobs.loadJob(record))
	return nil
}

// syncRun passes a run that an API call has queued to the dispatcher, unless the
// dispatcher already has it or it has ended.
func (p *requestProcessor) syncRun(ctx context.Context, id string) error {
	if !isValidID(id) {
		return nil
	}
	if run, hasEnded := p.dispatcher.findRun(id); run != nil {
		if !hasEnded {
			return nil
		}
		// The request may be for a repair, which replaces this run once it is removed.
		if _, err := run.waitForResult(ctx); err != nil {
			return err
		}
	}

	record, journal, err := readRunRecord(ctx, p.store, id)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if !record.Ended.IsZero() {
		return nil
	}
	run, err := decodeRun(record)
	if err != nil {
		p.reporter.reportError(err) // a retry would not help
		return nil
	}
	if !p.dispatcher.hasJob(run.JobID, run.Incarnation) {
		if err := p.syncJob(ctx, run.JobID); err != nil {
			return err
		}
	}
	p.dispatcher.addStoredRun(run, &journal)
	return nil
}
