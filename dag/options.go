package dag

import (
	"slices"
	"time"
)

// RunOptions configures one run. The zero value starts a normal run of every task.
type RunOptions struct {
	// ID names the run. It is part of each idempotency key, so it should be
	// unique. The default is a random number from a [Runner], and otherwise "1".
	ID string

	// Parameters override the job's defaults, and may add to them. They are
	// data: references in them are not expanded.
	Parameters map[string]string

	// Trigger specifies what started the run. The default is a manual start.
	Trigger TriggerInfo
	// Workspace is the value of {{workspace.id}} and {{workspace.url}}.
	Workspace Workspace

	// Selection makes this a partial run or a repair. Package repair builds it.
	// A repair keeps the run's ID, trigger and workspace.
	Selection *Selection

	// Resume continues a run from its record, which is not modified. The record
	// has the settings and the preceding options, so those are ignored.
	Resume *Run

	// Jobs returns the job that a run_job_task names, to be run as a child. If Jobs
	// is nil, or returns a nil Graph, the task is passed to the executor. It is
	// called once for each job, before the run starts. A run for which it has
	// returned a job cannot be resumed or repaired without it.
	Jobs func(JobID) (*Graph, error)

	// Grace is the grace period: how long an attempt may take to return after it is
	// requested to stop, before it is abandoned. The default is 30 seconds.
	Grace time.Duration
}

const defaultGrace = 30 * time.Second

// Workspace identifies the environment of a run. The application defines it.
type Workspace struct {
	ID  string `json:"id,omitempty"`
	URL string `json:"url,omitempty"`
}

// TriggerInfo describes what started a run. The job.trigger and
// backfill references read it.
type TriggerInfo struct {
	// Type is [TriggerOneTime] by default.
	Type TriggerType `json:"type,omitempty"`
	// Time is when the trigger was due. The default is when the run started.
	Time time.Time `json:"time,omitzero"`
	// Location and Files are set by a file arrival.
	Location string   `json:"location,omitempty"`
	Files    []string `json:"files,omitempty"`
	// Tables is set by a table update.
	Tables []TableVersion `json:"tables,omitempty"`
	// Backfill is the start of the interval that a backfill run is for.
	Backfill time.Time `json:"backfill,omitzero"`
}

func (t TriggerInfo) cloneTrigger() TriggerInfo {
	t.Files = slices.Clone(t.Files)
	t.Tables = slices.Clone(t.Tables)
	return t
}

// A TriggerType is a kind of trigger. An application may add its own.
type TriggerType string

// The built-in trigger types, as {{job.trigger.type}} gives them.
const (
	TriggerOneTime     TriggerType = "one_time"
	TriggerPeriodic    TriggerType = "periodic" // a schedule too
	TriggerFileArrival TriggerType = "file_arrival"
	TriggerTable       TriggerType = "table"
	TriggerContinuous  TriggerType = "continuous"
	TriggerRunJobTask  TriggerType = "run_job_task"
)

// A TableVersion is the version of a table that triggered a run.
type TableVersion struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Committed is zero if the source does not report it.
	Committed time.Time `json:"committed,omitzero"`
}
