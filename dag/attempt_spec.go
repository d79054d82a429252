package dag

import (
	"encoding/json"
	"time"
)

// AttemptInfo identifies an attempt, and the run that it is part of.
type AttemptInfo struct {
	RunID string `json:"run_id"`
	// RootRunID is empty unless the run is a child, within that run's record.
	RootRunID string `json:"root_run_id,omitempty"`
	JobID     JobID  `json:"job_id,omitempty"`
	JobName   string `json:"job_name,omitempty"`
	// Repair is the ID of the repair in progress, or 0.
	Repair int `json:"repair,omitempty"`
	// Number counts the task's attempts from 1, across repairs.
	Number int `json:"number"`
	// Resumed reports that the attempt has started before, and was interrupted by a
	// crash or a suspension. Its work may be in progress or complete.
	Resumed bool `json:"resumed,omitempty"`

	// Loop is the key of the For each that the task is nested in, or "".
	// Iteration counts from 0, and Input is its item.
	Loop      string          `json:"loop,omitempty"`
	Iteration int             `json:"iteration,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`

	// Parameters are the run's, with the job's defaults filled in.
	Parameters map[string]string `json:"parameters,omitempty"`
	Trigger    TriggerInfo       `json:"trigger"`

	// Commands has the arguments of each command of a dbt task. They are split before
	// references are substituted, so no value can add an argument, as it could in
	// the strings of the settings. It is nil if a command cannot be split.
	Commands [][]string `json:"commands,omitempty"`
}

// An AttemptSpec is an attempt as plain data, for [Call]. [Machine.Attempt]
// returns one, and a test can write its own.
type AttemptSpec struct {
	AttemptInfo
	// Task has its references resolved and the parameters pushed down.
	Task Task `json:"task"`
	// Upstream is what [Attempt.Value] reads.
	Upstream Upstream `json:"upstream,omitzero"`
	// Checkpoint is what SaveCheckpoint was last given, if the attempt is resumed.
	Checkpoint []byte `json:"checkpoint,omitempty"`
	// Deadline is when a timeout will stop the attempt, or zero. The driver should
	// set it on the context.
	Deadline time.Time `json:"deadline,omitzero"`
	// SaveCheckpoint is called by [Attempt.SaveCheckpoint]. It may be nil.
	SaveCheckpoint func([]byte) error `json:"-"`
}
