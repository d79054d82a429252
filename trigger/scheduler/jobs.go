package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A Job is a job that the scheduler stores.
type Job struct {
	Settings dag.Job `json:"settings"`
	// Paused is set by [Scheduler.Pause]. The settings may also pause a trigger.
	Paused bool `json:"paused"`
}

// PutJob creates a job, or replaces the settings of the job with the same ID. The
// ID defaults to the job's name. Existing runs keep their settings, and triggers
// that remain keep their positions, so an application may put all its jobs each
// time it starts.
//
// The error for invalid settings is a [*dag.InvalidJobError].
func (s *Scheduler) PutJob(ctx context.Context, job dag.Job) error {
	job.ID = cmp.Or(job.ID, dag.JobID(job.Name))
	if !isValidID(job.ID) {
		return markInvalid(&dag.InvalidJobError{Problems: []*dag.Problem{{
			Kind:    dag.ProblemValue,
			Field:   "job_id",
			Message: fmt.Sprintf("%.40q is not a valid job ID", job.ID),
			Fix:     fmt.Sprintf("set an ID or a name of 1 to %d bytes of printable text", maxIDBytes),
		}}})
	}
	return retryOnConflict(ctx, func() error {
		record, err := readJobRecord(ctx, s.store, job.ID)
		if errors.Is(err, ErrNotFound) {
			return s.writeJob(ctx, JobRecord{ID: string(job.ID)}, storedJob{}, Job{Settings: job})
		}
		if err != nil {
			return err
		}
		// Other decoding errors are ignored, so that new settings can replace corrupt ones.
		previous, err := decodeStoredJob(record)
		if errors.Is(err, errNewerFormat) {
			return err
		}
		return s.writeJob(ctx, record, previous, Job{Settings: job, Paused: previous.Paused})
	})
}

// GetJob returns a job, or [ErrNotFound].
func (s *Scheduler) GetJob(ctx context.Context, id dag.JobID) (Job, error) {
	record, err := readJobRecord(ctx, s.store, id)
	if err != nil {
		return Job{}, err
	}
	stored, settings, err := decodeJob(record)
	return Job{Settings: settings, Paused: stored.Paused}, err
}

// ListJobs returns a page of jobs sorted by ID, and the token of the next page,
// which is "" after the last page.
func (s *Scheduler) ListJobs(ctx context.Context, page Page) (jobs []Job, next string, err error) {
	if page.Token != "" && !isValidID(page.Token) {
		return nil, "", page.newTokenError()
	}
	pageSize := page.getSize()
	records, err := s.store.Jobs(ctx, page.Token, pageSize+1)
	if err != nil {
		return nil, "", err
	}
	if len(records) > pageSize {
		records = records[:pageSize]
		next = records[pageSize-1].ID
	}
	for _, record := range records {
		stored, settings, err := decodeJob(record)
		if err != nil {
			return nil, "", err
		}
		jobs = append(jobs, Job{Settings: settings, Paused: stored.Paused})
	}
	return jobs, next, nil
}

// DeleteJob deletes a job, and cancels its active and queued runs. Its history
// remains for as long as the Store retains it.
func (s *Scheduler) DeleteJob(ctx context.Context, id dag.JobID) error {
	return retryOnConflict(ctx, func() error {
		record, err := readJobRecord(ctx, s.store, id)
		if err != nil {
			return err
		}
		return s.commitJobData(ctx, record, nil)
	})
}

// DisableTask marks a task as disabled in the job's settings, which affects the
// runs created from now on. The error for an unknown key is [dag.ErrUnknownTask].
func (s *Scheduler) DisableTask(ctx context.Context, id dag.JobID, key string) error {
	return s.setTaskDisabled(ctx, id, key, true)
}

// EnableTask undoes [Scheduler.DisableTask].
func (s *Scheduler) EnableTask(ctx context.Context, id dag.JobID, key string) error {
	return s.setTaskDisabled(ctx, id, key, false)
}

func (s *Scheduler) setTaskDisabled(ctx context.Context, id dag.JobID, key string, isDisabled bool) error {
	return s.updateJob(ctx, id, func(job *Job) error {
		graph, err := dag.Compile(job.Settings)
		if err != nil {
			return err
		}
		taskIndex, err := graph.Index(key)
		if err != nil {
			return err
		}
		job.Settings.Tasks[taskIndex].Disabled = isDisabled
		return nil
	})
}

// Pause stops all of a job's triggers until [Scheduler.Resume], even if the job
// gets new settings. Existing runs continue, and manual runs are still accepted.
func (s *Scheduler) Pause(ctx context.Context, id dag.JobID) error {
	return s.updateJob(ctx, id, func(job *Job) error {
		job.Paused = true
		return nil
	})
}

// Resume undoes [Scheduler.Pause], and any pause_status in the settings. Scheduled
// times during the pause are not caught up; file arrivals and table updates are.
func (s *Scheduler) Resume(ctx context.Context, id dag.JobID) error {
	return s.updateJob(ctx, id, func(job *Job) error {
		job.Paused = false
		if schedule := job.Settings.Schedule; schedule != nil {
			clearPauseStatus(&schedule.PauseStatus)
		}
		if trigger := job.Settings.Trigger; trigger != nil {
			clearPauseStatus(&trigger.PauseStatus)
		}
		if continuous := job.Settings.Continuous; continuous != nil {
			clearPauseStatus(&continuous.PauseStatus)
		}
		return nil
	})
}

func clearPauseStatus(status *dag.PauseStatus) {
	if *status == dag.Paused {
		*status = dag.Unpaused
	}
}

// updateJob applies modify to an existing job and commits the result.
func (s *Scheduler) updateJob(ctx context.Context, id dag.JobID, modify func(*Job) error) error {
	return retryOnConflict(ctx, func() error {
		record, err := readJobRecord(ctx, s.store, id)
		if err != nil {
			return err
		}
		previous, settings, err := decodeJob(record)
		if err != nil {
			return err
		}
		job := Job{Settings: settings, Paused: previous.Paused}
		if err := modify(&job); err != nil {
			return markInvalid(err)
		}
		return s.writeJob(ctx, record, previous, job)
	})
}

// writeJob validates job and commits it as the next version of record, unless
// nothing has changed. previous is the decoded Data of record.
func (s *Scheduler) writeJob(ctx context.Context, record JobRecord, previous storedJob, job Job) error {
	data, err := s.encodeJob(job, previous)
	if err != nil {
		return markInvalid(err)
	}
	if bytes.Equal(data, record.Data) {
		return nil
	}
	return s.commitJobData(ctx, record, data)
}

// commitJobData commits data as the next version of record. Nil deletes the job.
func (s *Scheduler) commitJobData(ctx context.Context, record JobRecord, data []byte) error {
	batch := Batch{Jobs: []JobRecord{{ID: record.ID, Version: record.Version + 1, Data: data}}}
	return s.commitWithRequests(ctx, &batch, storedRequest{JobID: dag.JobID(record.ID)})
}

// encodeJob validates job, and returns the Data that replaces previous.
func (s *Scheduler) encodeJob(job Job, previous storedJob) ([]byte, error) {
	_, triggers, err := compileJob(s.config, job.Settings)
	if err != nil {
		return nil, err
	}
	settings, err := job.Settings.MarshalJSON()
	if err != nil {
		return nil, err
	}
	stored := storedJob{
		Settings:     settings,
		Incarnation:  cmp.Or(previous.Incarnation, newRandomID()),
		Paused:       job.Paused,
		EnabledSince: map[string]time.Time{},
	}
	for name, trigger := range triggers {
		if !job.Paused && !trigger.Paused {
			stored.EnabledSince[name] = cmp.Or(previous.EnabledSince[name], time.Now().UTC())
		}
	}
	return json.Marshal(stored)
}
