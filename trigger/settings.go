package trigger

import (
	"context"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/cron"
)

const defaultPollInterval = 10 * time.Second

// Options configures the built-in triggers.
type Options struct {
	// Files opens the url of a file arrival trigger. There is no default, since
	// it decides which directories a job may list.
	Files Opener
	// Tables provides the versions for a table update trigger.
	Tables Tables
	// PollInterval is the time between scans of files and tables. The default
	// is 10 seconds.
	PollInterval time.Duration
	// Missed is the misfire policy. The default is [MissedOne].
	Missed Missed
}

// Named is one of a job's triggers. It is itself a [Trigger]: poll the Named, and
// not its Trigger field, so that Paused takes effect.
type Named struct {
	// Name is the key under which to store the position. It is unique in the job,
	// and changes with any setting that invalidates the old position.
	Name string
	// Paused indicates that the job's settings pause the trigger.
	Paused  bool
	Trigger Trigger
}

// Poll polls n.Trigger, with job.Paused set if n.Paused is. If the trigger fires
// although n.Paused is set, Poll discards the step, so the firing recurs later.
func (n Named) Poll(ctx context.Context, pos Position, job JobState) (Step, error) {
	job.Paused = job.Paused || n.Paused
	step, err := n.Trigger.Poll(ctx, pos, job)
	if n.Paused && step.Firing != nil {
		step = Step{}
	}
	return step, err
}

// ForJob returns the triggers that a job's settings specify. The error is a
// [*dag.InvalidJobError].
func ForJob(job dag.Job, opts Options) ([]Named, error) {
	b := builder{options: opts}
	b.addJobTriggers(&job)
	b.checkSources(job.Trigger)
	if err := b.getError(); err != nil {
		return nil, err
	}
	return b.triggers, nil
}

// Validate checks a job's schedule, trigger and continuous settings, which
// [dag.Compile] does not check. It reads no file or table. The error is a
// [*dag.InvalidJobError].
func Validate(job dag.Job) error {
	var b builder
	b.addJobTriggers(&job)
	return b.getError()
}

// Times parses a schedule's expression and time zone as [ForJob] does, for an
// application that shows when a job will run. The error is a [*dag.InvalidJobError].
func Times(s dag.Schedule) (*cron.Schedule, error) {
	var b builder
	expression := b.parseSchedule(&s)
	if err := b.getError(); err != nil {
		return nil, err
	}
	return expression, nil
}
