package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
)

// A RunRequest describes a manual run. The zero value runs every task of the job.
type RunRequest struct {
	// Parameters override the job's defaults.
	Parameters map[string]string `json:"job_parameters,omitempty"`
	// Only makes it a partial run of these tasks: t, +t, t+ or +t+.
	Only []string `json:"only,omitempty"`
	// IgnoreRunIf runs the selected tasks regardless of their dependencies' results.
	IgnoreRunIf bool `json:"ignore_run_if,omitempty"`
	// IdempotencyToken makes the call safe to retry: while the job has a run with
	// this token in its history, that run is returned and no other is created.
	IdempotencyToken string `json:"idempotency_token,omitempty"`
}

// buildSelection returns the tasks that r selects, or nil for an ordinary run.
func (r RunRequest) buildSelection(graph *dag.Graph) (selection *dag.Selection, err error) {
	switch {
	case r.Only != nil: // an empty slice is an error, not a request for every task
		selection, err = repair.Only(graph, r.Only...)
	case r.IgnoreRunIf:
		selection, err = repair.Default(graph)
	}
	if selection != nil {
		selection.IgnoreRunIf = r.IgnoreRunIf
	}
	return selection, err
}

// RunNow adds a run to the job's queue, even if the job is paused.
func (s *Scheduler) RunNow(ctx context.Context, id dag.JobID, req RunRequest) (RunInfo, error) {
	job, err := s.loadCompiledJob(ctx, id)
	if err != nil {
		return RunInfo{}, err
	}
	runID := newRandomID()
	if req.IdempotencyToken != "" {
		runID = computeDigest("token", job.Incarnation, req.IdempotencyToken)
	}
	var info RunInfo
	err = retryOnConflict(ctx, func() (err error) {
		info, err = s.queueManualRun(ctx, job, runID, req)
		return err
	})
	if err != nil {
		return RunInfo{}, err
	}
	return info, nil
}

func (s *Scheduler) queueManualRun(ctx context.Context, job *compiledJob, runID string, req RunRequest) (RunInfo, error) {
	// This precedes validation, so that a retried call returns its run even if the
	// job has since changed in a way that makes req invalid.
	if req.IdempotencyToken != "" {
		if existing, _, err := readRun(ctx, s.store, runID); !errors.Is(err, ErrNotFound) {
			return existing.RunInfo, err
		}
	}
	selection, err := req.buildSelection(job.graph)
	if err != nil {
		return RunInfo{}, markInvalid(err)
	}
	spec := runSpec{
		Parameters: req.Parameters,
		Trigger:    dag.TriggerInfo{Type: dag.TriggerOneTime, Time: time.Now().UTC()},
		Selection:  selection,
	}
	if err := s.validateRunSpec(ctx, job.graph, spec); err != nil {
		return RunInfo{}, err
	}
	run, journal, err := job.newRun(runID, spec)
	if err != nil {
		return RunInfo{}, markInvalid(err)
	}
	return run.RunInfo, s.commitQueuedRun(ctx, run, journal)
}

// Repair queues a repair of a run that has ended, with the job's current
// settings. Package repair documents when a request is rejected.
func (s *Scheduler) Repair(ctx context.Context, id string, req repair.Request) (RunInfo, error) {
	var info RunInfo
	err := retryOnConflict(ctx, func() (err error) {
		info, err = s.queueRepair(ctx, id, req)
		return err
	})
	if err != nil {
		return RunInfo{}, err
	}
	return info, nil
}

func (s *Scheduler) queueRepair(ctx context.Context, runID string, req repair.Request) (RunInfo, error) {
	run, previousJournal, err := readRun(ctx, s.store, runID)
	if err != nil {
		return RunInfo{}, err
	}
	if !run.State.Ended() {
		return RunInfo{}, markInvalid(dag.ErrNotEnded)
	}
	record, err := previousJournal.restoreRecord(s.getJobCache().getGraph(run.JobID))
	if err != nil {
		return RunInfo{}, err
	}
	if record == nil {
		return RunInfo{}, markInvalid(fmt.Errorf("run %s never started, so there is nothing to repair: run the job again", runID))
	}

	job, err := s.loadCompiledJob(ctx, run.JobID)
	if err != nil {
		return RunInfo{}, err
	}
	selection, err := repair.Select(job.graph, record, req)
	if err != nil {
		return RunInfo{}, markInvalid(err)
	}
	if err := s.validateRunSpec(ctx, job.graph, runSpec{Selection: selection}); err != nil {
		return RunInfo{}, err
	}
	selection.BaseRun = nil // it is stored as the journal's recordEntries
	journal, err := newJournal(job.Settings, runSpec{Selection: selection})
	if err != nil {
		return RunInfo{}, err
	}
	journal.recordEntries = previousJournal.recordEntries

	run.Incarnation = job.Incarnation
	run.resetForRepair(record.Repairs() + 1)
	return run.RunInfo, s.commitQueuedRun(ctx, run, journal)
}

// resetForRepair makes the summary of an ended run that of a queued repair.
func (info *RunInfo) resetForRepair(repairID int) {
	info.Repair = repairID
	info.State = dag.Queued
	info.Reason = ""
	info.Message = ""
	info.Queued = time.Now().UTC()
	info.Start = time.Time{}
	info.End = time.Time{}
}

func (s *Scheduler) commitQueuedRun(ctx context.Context, run storedRun, journal runJournal) error {
	batch := Batch{Runs: []RunRecord{run.encodeNextVersion()}, Entries: journal.encodeEntries(run.ID)}
	return s.commitWithRequests(ctx, &batch, storedRequest{RunID: run.ID})
}

// validateRunSpec rejects a run that would fail as soon as it started: for example
// because of a cycle of jobs, or a task that the executor does not support.
func (s *Scheduler) validateRunSpec(ctx context.Context, graph *dag.Graph, spec runSpec) error {
	var loadErr error
	loadChildGraph := func(id dag.JobID) (*dag.Graph, error) {
		job, err := s.loadCompiledJob(ctx, id)
		if errors.Is(err, ErrNotFound) {
			return nil, nil
		}
		loadErr = err
		if err != nil {
			return nil, err
		}
		return job.graph, nil
	}
	options := dag.RunOptions{Parameters: spec.Parameters, Trigger: spec.Trigger, Selection: spec.Selection, Jobs: loadChildGraph}
	err := validateRun(s.config.Executor, graph, options)
	if loadErr != nil {
		return loadErr // the request itself may be valid
	}
	if err != nil {
		return markInvalid(err)
	}
	return nil
}

// CancelRun requests the cancellation of a queued or active run and its child
// runs. It does not wait. The error for a run that has ended is [dag.ErrStale].
func (s *Scheduler) CancelRun(ctx context.Context, id string) error {
	run, _, err := s.readOpenRun(ctx, id)
	if err != nil {
		return err
	}
	return s.commitWithRequests(ctx, &Batch{}, storedRequest{RunID: id, Repair: run.Repair, IsCancel: true, TaskKey: entireRunKey})
}

// CancelTask requests the cancellation of one task, and the run continues. It does
// not wait. The error is [dag.ErrUnknownTask] if the run has no such task, and
// [dag.ErrStale] if the task or the run has ended.
func (s *Scheduler) CancelTask(ctx context.Context, id, key string) error {
	run, journal, err := s.readOpenRun(ctx, id)
	if err != nil {
		return err
	}
	graph, options, err := decodeRunOptions(s.getJobCache(), run.JobID, journal)
	if err != nil {
		return err
	}
	taskIndex, err := graph.Index(key)
	if err != nil {
		return markInvalid(err)
	}
	if options.Resume != nil && options.Resume.At(taskIndex).State().Ended() {
		return markInvalid(fmt.Errorf("%w: task %q has ended", dag.ErrStale, key))
	}
	return s.commitWithRequests(ctx, &Batch{}, storedRequest{RunID: id, Repair: run.Repair, IsCancel: true, TaskKey: key})
}

// readOpenRun is readRun, but returns dag.ErrStale if the run has ended.
func (s *Scheduler) readOpenRun(ctx context.Context, id string) (storedRun, runJournal, error) {
	run, journal, err := readRun(ctx, s.store, id)
	if err == nil && run.State.Ended() {
		err = markInvalid(fmt.Errorf("%w: run %s has ended", dag.ErrStale, id))
	}
	return run, journal, err
}
