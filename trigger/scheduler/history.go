package scheduler

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// MaximumConcurrentRunsReached is the reason of a run that was skipped because its
// job was at capacity: the queue is disabled, or the run was queued for 48 hours.
const MaximumConcurrentRunsReached dag.Reason = "MAXIMUM_CONCURRENT_RUNS_REACHED"

// RunInfo is the summary of a run.
type RunInfo struct {
	ID    string    `json:"run_id"`
	JobID dag.JobID `json:"job_id"`
	// ParentRunID is the run whose run_job_task started this one, or "".
	ParentRunID string `json:"parent_run_id,omitempty"`

	Trigger dag.TriggerType `json:"trigger"`
	// Due is when the trigger was due, or the start of a backfill's interval.
	Due      time.Time `json:"due"`
	Backfill bool      `json:"backfill,omitempty"`

	// Repair is the ID of the latest repair that was requested, or 0. The
	// following fields describe that repair.
	Repair int `json:"repair,omitempty"`
	// State is [dag.Queued], then [dag.Running], then the result. A run that
	// never starts ends [dag.Canceled], [dag.Skipped] or [dag.Failed].
	State  dag.State  `json:"state"`
	Reason dag.Reason `json:"reason,omitempty"`
	// Message explains why the run did not succeed.
	Message string    `json:"message,omitempty"`
	Queued  time.Time `json:"queued"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
}

// isAwaitedByParent reports whether a task of the parent run waits for this run.
// The repair of a child run is independent of its parent.
func (info *RunInfo) isAwaitedByParent() bool { return info.ParentRunID != "" && info.Repair == 0 }

// A Run is a summary together with the record of every task.
type Run struct {
	RunInfo
	// Record is nil until the run has started. While the run is in progress, it is
	// the record as last saved.
	Record *dag.Run `json:"record,omitempty"`
}

// Err is like [dag.Run.Err], and also returns an error for a run that never started.
func (r *Run) Err() error {
	switch {
	case !r.State.Ended():
		return dag.ErrNotEnded
	case r.Record != nil && r.Record.Ended() && r.Record.Repairs() == r.Repair:
		return r.Record.Err()
	case r.State == dag.Canceled:
		return fmt.Errorf("run %s was %w before it started", r.ID, dag.ErrCanceled)
	}
	return fmt.Errorf("run %s %s: %s", r.ID, strings.ToLower(string(r.State)), r.Message)
}

const (
	defaultPageSize = 25
	maxPageSize     = 1000
)

// A Page selects a part of a list.
type Page struct {
	// Token is "" for the first page, and then the token that the previous call returned.
	Token string
	// Size is 25 by default, and at most 1,000.
	Size int
}

func (p Page) getSize() int {
	if p.Size <= 0 {
		return defaultPageSize
	}
	return min(p.Size, maxPageSize)
}

func (p Page) newTokenError() error {
	return markInvalid(fmt.Errorf("Page.Token is %.40q, must be empty or the token that the previous call returned", p.Token))
}

// GetRun returns the current state of a run, or [ErrNotFound].
func (s *Scheduler) GetRun(ctx context.Context, id string) (*Run, error) {
	stored, journal, err := readRun(ctx, s.store, id)
	if err != nil {
		return nil, err
	}
	return restoreRun(stored.RunInfo, journal, s.getJobCache().getGraph(stored.JobID))
}

// restoreRun combines a summary with the record in its journal. cachedGraph is as
// for runJournal.restoreRecord.
func restoreRun(info RunInfo, journal runJournal, cachedGraph *dag.Graph) (*Run, error) {
	record, err := journal.restoreRecord(cachedGraph)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", info.ID, err)
	}
	return &Run{RunInfo: info, Record: record}, nil
}

// ListRuns returns a page of the runs of job, or of all jobs if job is "", newest
// first. The token of the next page is "" after the last page.
func (s *Scheduler) ListRuns(ctx context.Context, job dag.JobID, page Page) (runs []RunInfo, next string, err error) {
	pageSize := page.getSize()
	query := RunQuery{Job: string(job), Limit: pageSize + 1}
	if page.Token != "" {
		query.Before, err = strconv.ParseInt(page.Token, 10, 64)
		if err != nil || query.Before <= 0 {
			return nil, "", page.newTokenError()
		}
	}
	if job != "" && !isValidID(job) {
		return nil, "", nil
	}
	records, err := s.store.Runs(ctx, query)
	if err != nil {
		return nil, "", err
	}
	if len(records) > pageSize {
		records = records[:pageSize]
		next = strconv.FormatInt(records[pageSize-1].Seq, 10)
	}
	for _, record := range records {
		stored, err := decodeRun(record)
		if err != nil {
			return nil, "", err
		}
		runs = append(runs, stored.RunInfo)
	}
	return runs, next, nil
}

// A TaskRun is the record of one task in one run.
type TaskRun struct {
	Run  RunInfo
	Task dag.TaskRun
}

// ListTaskRuns returns the record of the task key in each run of a page, which is
// selected as for [Scheduler.ListRuns]. It reads the runs' records, so the task may
// since have been disabled or removed. A run that has not started, or had no such
// task, is omitted, so a page may be short without being the last.
func (s *Scheduler) ListTaskRuns(
	ctx context.Context, job dag.JobID, key string, page Page,
) (tasks []TaskRun, next string, err error) {
	infos, next, err := s.ListRuns(ctx, job, page)
	if err != nil {
		return nil, "", err
	}
	cachedGraph := s.getJobCache().getGraph(job)
	for _, info := range infos {
		stored, journal, err := readRun(ctx, s.store, info.ID)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, "", err
		}
		run, err := restoreRun(stored.RunInfo, journal, cachedGraph)
		if err != nil {
			return nil, "", err
		}
		if run.Record == nil {
			continue
		}
		cachedGraph = run.Record.Graph() // settings seldom change between consecutive runs
		if task, err := run.Record.Task(key); err == nil {
			tasks = append(tasks, TaskRun{Run: run.RunInfo, Task: task})
		}
	}
	return tasks, next, nil
}
