// Package recordjson is the stored format of a run: its schema, its checksum, and
// the folding of a journal into one record. It checks that the JSON is intact;
// package dag checks that it describes a possible run.
//
// What a release has written must open in every later release. Add only fields
// whose absence keeps the old meaning, or raise [FormatVersion] and keep reading
// the old format. dag/testdata/records has the fixtures.
package recordjson

import (
	"encoding/json/jsontext"

	"github.com/dagrun/dagrun/dag/internal/unixtime"
)

// FormatVersion is the version that is written, and the latest that is read.
const FormatVersion = 1

// MaxRetriedAttempts limits [TaskDetail.Retried], and so the memory that
// unlimited retries can take. The latest attempts are kept.
const MaxRetriedAttempts = 100

// A Record is a snapshot of a run or, if PreviousChecksum is set, a delta: the
// changes since the previous entry of a journal.
type Record struct {
	FormatVersion    int    `json:"format_version"`
	PreviousChecksum string `json:"follows,omitzero"`
	Run
	Job jsontext.Value `json:"job,omitzero"`
	// ResolvesJobs reports that the run has started, or may start, child runs.
	ResolvesJobs bool  `json:"resolves_jobs,omitzero"`
	ChildCount   int32 `json:"child_count,omitzero"`
	// ChildRuns lists the child runs of every depth, and ChildJobs each of their
	// jobs once. A delta appends to ChildJobs.
	ChildRuns []Run            `json:"child_runs,omitzero"`
	ChildJobs []jsontext.Value `json:"child_jobs,omitzero"`
	// Checksum must be the last field: see [Marshal].
	Checksum string `json:"checksum"`
}

// A Run is the root run or a child run. The changes to a run have only
// ChildNumber, and the entries of Passes and Tasks that changed.
type Run struct {
	ChildNumber int32 `json:"child_number,omitzero"`
	// ChildJobNumber is the position in [Record.ChildJobs], from 1.
	ChildJobNumber int32  `json:"child_job,omitzero"`
	ID             string `json:"run_id,omitzero"`
	// ResultState is derived, and is written only for other readers.
	ResultState string `json:"result_state,omitzero"`
	// Trigger and Workspace are the JSON of dag.TriggerInfo and dag.Workspace.
	Trigger   jsontext.Value `json:"trigger,omitzero"`
	Workspace jsontext.Value `json:"workspace,omitzero"`
	Passes    []Pass         `json:"repair_history,omitzero"`
	Tasks     TaskList       `json:"tasks,omitzero"`
}

// A Pass is the original execution of a run, or one repair.
type Pass struct {
	RepairIndex int32 `json:"id"`
	// Type is derived, and is written only for other readers.
	Type             string            `json:"type,omitzero"`
	ResultState      string            `json:"result_state,omitzero"`
	Start            unixtime.Nanos    `json:"started_at,omitzero"`
	End              unixtime.Nanos    `json:"ended_at,omitzero"`
	Stop             string            `json:"stopped,omitzero"`
	DurationExceeded bool              `json:"slow,omitzero"`
	Parameters       map[string]string `json:"job_parameters,omitzero"`
}

// TaskSummary has the members of a [Task] that most deltas consist of.
type TaskSummary struct {
	Key       string `json:"task_key,omitzero"`
	Iteration *int32 `json:"iteration,omitzero"`
	State     string `json:"state,omitzero"`
	Reason    string `json:"reason,omitzero"`
	Outcome   string `json:"outcome,omitzero"`

	RepairIndex     int32  `json:"repair_id,omitzero"`
	RunIf           string `json:"run_if,omitzero"`
	SelectionReason string `json:"selected,omitzero"`
	EvaluationMode  string `json:"judged_as,omitzero"`
	SkippedByStop   bool   `json:"halted,omitzero"`

	AttemptCount int32          `json:"attempts,omitzero"`
	Start        unixtime.Nanos `json:"started_at,omitzero"`
	End          unixtime.Nanos `json:"ended_at,omitzero"`
}

// A Task is a task or an iteration, as of one pass.
type Task struct {
	TaskSummary
	Interrupted      bool `json:"interrupted,omitzero"`
	Resumed          bool `json:"resumed,omitzero"`
	DurationExceeded bool `json:"slow,omitzero"`
	*TaskDetail

	// ResultState and TerminationCode are derived, and are written only in a
	// snapshot, for other readers.
	ResultState     string `json:"result_state,omitzero"`
	TerminationCode string `json:"termination_code,omitzero"`

	// A delta that omits ForEach or PreviousPasses leaves them unchanged.
	ForEach *ForEach `json:"for_each,omitzero"`
	// PreviousPasses has the task as of each earlier pass, latest first.
	PreviousPasses []Task `json:"earlier,omitzero"`
}

// TaskDetail has the members of a [Task] that most tasks do not need.
type TaskDetail struct {
	FirstStart unixtime.Nanos `json:"first_started_at,omitzero"`
	Error      *Error         `json:"error,omitzero"`
	// Values and Rows hold JSON inside strings, so that a tool which reformats the
	// record cannot change the digits of a number.
	Values      map[string]string `json:"values_json,omitzero"`
	Rows        string            `json:"rows_json,omitzero"`
	ChildNumber int32             `json:"child_run,omitzero"`

	Checkpoint  []byte `json:"checkpoint,omitzero"`
	CrashCount  uint8  `json:"crashes,omitzero"`
	Stop        string `json:"stopping,omitzero"`
	IsStopFinal bool   `json:"no_retry,omitzero"`

	RetryCount int32          `json:"retries,omitzero"`
	RetryAt    unixtime.Nanos `json:"retry_at,omitzero"`
	// Retried has, in a delta, only the attempts that are new.
	Retried   []Attempt  `json:"retried,omitzero"`
	Overrides []Override `json:"shown_as,omitzero"`
}

// A ForEach is a loop that has started.
type ForEach struct {
	// Inputs is a JSON array.
	Inputs    string `json:"inputs,omitzero"`
	Signature string `json:"signature,omitzero"`
	// Iterations omits those that are still in their initial state.
	Iterations TaskList `json:"iterations,omitzero"`
}

// An Attempt is one that ended and was retried.
type Attempt struct {
	Number int32          `json:"attempt"`
	State  string         `json:"state,omitzero"`
	Start  unixtime.Nanos `json:"started_at,omitzero"`
	End    unixtime.Nanos `json:"ended_at,omitzero"`
	Error  *Error         `json:"error,omitzero"`
}

// An Override records that a repair kept a stale task, and that its children
// counted it as skipped.
type Override struct {
	RepairIndex int32  `json:"repair_id"`
	Reason      string `json:"reason,omitzero"`
	RunIf       string `json:"run_if,omitzero"`
}

// An Error is what is stored of an error.
type Error struct {
	Message string `json:"message"`
	// Sentinels names the errors of package dag that the error matched.
	Sentinels []string `json:"is,omitempty"`
}
