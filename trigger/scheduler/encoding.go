package scheduler

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// This file and encoding_journal.go define the Data of every record in a Store.
// The JSON names are part of the stored format.

// supportedFormatVersion is the format that this package reads and writes.
const supportedFormatVersion = 1

var errNewerFormat = errors.New("a newer version of dagrun wrote it: upgrade this one")

// A formatHeader is embedded in each stored job, run and request. That of a job also
// covers the encoding of its positions, and that of a run its journal.
type formatHeader struct {
	// FormatVersion is omitted in format 1. A later format must set it, and must
	// keep the "life" field of a job unchanged.
	FormatVersion int `json:"format_version,omitempty"`
}

// decodeVersioned unmarshals data into target, which must be the struct that embeds
// h. errNewerFormat takes precedence, since a newer format need not fit target.
func (h *formatHeader) decodeVersioned(data []byte, target any) error {
	err := json.Unmarshal(data, target)
	if h.FormatVersion > supportedFormatVersion {
		return fmt.Errorf("format_version is %d, expected at most %d: %w", h.FormatVersion, supportedFormatVersion, errNewerFormat)
	}
	return err
}

// A storedJob is the Data of a JobRecord.
type storedJob struct {
	formatHeader
	Settings json.RawMessage `json:"settings"`
	// Incarnation is a random ID that distinguishes the job from an earlier one
	// that had the same job ID and was deleted.
	Incarnation string `json:"life"`
	Paused      bool   `json:"paused,omitempty"`
	// EnabledSince holds, by name, when each unpaused trigger was added or resumed.
	EnabledSince map[string]time.Time `json:"since,omitempty"`
}

// decodeStoredJob decodes record, except for its settings. Like decodeJob, it
// returns whatever it could decode along with an error.
func decodeStoredJob(record JobRecord) (storedJob, error) {
	var job storedJob
	if err := job.decodeVersioned(record.Data, &job); err != nil {
		return job, fmt.Errorf("stored job %q: %w", record.ID, err)
	}
	return job, nil
}

func decodeJob(record JobRecord) (storedJob, dag.Job, error) {
	var settings dag.Job
	job, err := decodeStoredJob(record)
	if err != nil {
		return job, settings, err
	}
	if err := settings.UnmarshalJSON(job.Settings); err != nil {
		return job, settings, fmt.Errorf("stored job %q: %w", record.ID, err)
	}
	return job, settings, nil
}

// A storedRun is the Data of a RunRecord.
type storedRun struct {
	formatHeader
	RunInfo
	// Incarnation is that of the job when the run or repair was queued.
	Incarnation string `json:"life"`
	// version is that of the RunRecord which was last decoded or encoded.
	version int64
}

func decodeRun(record RunRecord) (storedRun, error) {
	run := storedRun{version: record.Version}
	if err := run.decodeVersioned(record.Data, &run); err != nil {
		return run, fmt.Errorf("stored run %q: %w: %w", record.ID, dag.ErrBadRecord, err)
	}
	return run, nil
}

// encodeNextVersion increments r.version and returns the record to commit.
func (r *storedRun) encodeNextVersion() RunRecord {
	r.version++
	// Only a time can fail to encode, and newJournal has rejected such a trigger time.
	data, _ := json.Marshal(r)
	return RunRecord{ID: r.ID, Job: string(r.JobID), Version: r.version, Ended: r.End, Data: data}
}

// A storedRequest is the Data of a RequestRecord. It notifies the leader that a job
// or a run was written, or that a run or task is to be canceled.
type storedRequest struct {
	formatHeader
	// Exactly one of JobID and RunID is set.
	JobID dag.JobID `json:"job,omitempty"`
	RunID string    `json:"run,omitempty"`

	IsCancel bool `json:"cancel,omitempty"`
	// TaskKey is the task to cancel, or entireRunKey.
	TaskKey string `json:"task,omitempty"`
	// Repair is the ID of the repair to cancel, so that a late cancellation does
	// not stop a later repair.
	Repair int `json:"repair,omitempty"`
}

// entireRunKey is the task key that denotes the cancellation of the entire run.
const entireRunKey = ""

func encodeRequest(request storedRequest) []byte {
	data, _ := json.Marshal(request) // strings, numbers and bools cannot fail
	return data
}

func decodeRequest(record RequestRecord) (storedRequest, error) {
	var request storedRequest
	if err := request.decodeVersioned(record.Data, &request); err != nil {
		return request, fmt.Errorf("stored request %d: %w", record.ID, err)
	}
	return request, nil
}

// encodePosition returns the records that apply changes to a trigger's position.
// A position's key may be any bytes of any length, so the record's Key is its
// digest, and Data holds the key's length as a uvarint, the key and the value.
func encodePosition(triggerID string, changes trigger.Position) []PositionRecord {
	records := make([]PositionRecord, 0, len(changes))
	for key, value := range changes {
		record := PositionRecord{Trigger: triggerID, Key: computeDigest(key)}
		if value != "" {
			data := make([]byte, 0, binary.MaxVarintLen16+len(key)+len(value))
			data = binary.AppendUvarint(data, uint64(len(key)))
			data = append(data, key...)
			data = append(data, value...)
			record.Data = data
		}
		records = append(records, record)
	}
	return records
}

// decodePositions returns the positions by trigger ID. It skips corrupt records,
// and returns an error that lists them.
func decodePositions(records []PositionRecord) (map[string]trigger.Position, error) {
	positions := map[string]trigger.Position{}
	var errs []error
	for _, record := range records {
		keyLength, prefixLength := binary.Uvarint(record.Data)
		if prefixLength <= 0 || keyLength > uint64(len(record.Data)-prefixLength) {
			errs = append(errs, fmt.Errorf("stored position %s of trigger %s is corrupt: invalid key length in %d bytes of Data",
				record.Key, record.Trigger, len(record.Data)))
			continue
		}
		if positions[record.Trigger] == nil {
			positions[record.Trigger] = trigger.Position{}
		}
		keyAndValue := string(record.Data[prefixLength:])
		positions[record.Trigger][keyAndValue[:keyLength]] = keyAndValue[keyLength:]
	}
	return positions, errors.Join(errs...)
}
