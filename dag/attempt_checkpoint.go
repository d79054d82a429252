package dag

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// Checkpoint returns the data that the attempt last saved, also before a resume, or nil.
func (a *Attempt) Checkpoint() []byte {
	state := a.lockState()
	defer state.mu.Unlock()
	return slices.Clone(state.ensureExtraLocked().checkpoint)
}

// SaveCheckpoint stores a small amount of data, such as the ID of remote work, in
// case the attempt has to start again. The values and rows set so far are stored with
// it. If the run is being saved, it returns once they are durable. A retry starts
// without any of them.
func (a *Attempt) SaveCheckpoint(data []byte) error {
	data = slices.Clone(data)
	state := a.lockState()
	encoded, err := encodeCheckpoint(data, state.ensureExtraLocked().output)
	state.mu.Unlock()
	if err != nil {
		return err
	}
	if err := a.storeCheckpoint(encoded); err != nil {
		return err
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	state.ensureExtraLocked().checkpoint = data
	return nil
}

func (a *Attempt) storeCheckpoint(encoded []byte) error {
	if a.handle != nil {
		return a.handle.saveCheckpoint(a, encoded)
	}
	if save := a.getSpec().SaveCheckpoint; save != nil {
		return save(encoded)
	}
	return nil
}

// checkpointPrefix precedes the JSON of a checkpointEnvelope. A checkpoint without it
// is the executor's data alone. This is a stored format.
const checkpointPrefix = "\x00dagrun checkpoint 1\x00"

// A checkpointEnvelope puts an attempt's output inside the bytes of its checkpoint,
// so that every driver stores it with no code of its own.
type checkpointEnvelope struct {
	Data   []byte                     `json:"data"`
	Values map[string]json.RawMessage `json:"values,omitempty"`
	Rows   json.RawMessage            `json:"rows,omitempty"`
}

func encodeCheckpoint(data []byte, output *attemptOutput) ([]byte, error) {
	envelope := checkpointEnvelope{Data: data, Values: output.copyValues(), Rows: output.copyRows()}
	if envelope.Values == nil && envelope.Rows == nil && !bytes.HasPrefix(data, []byte(checkpointPrefix)) {
		return data, nil
	}
	encoded, err := jsontree.Marshal(envelope)
	return append([]byte(checkpointPrefix), encoded...), err
}

func decodeCheckpoint(checkpoint []byte) (data []byte, output *attemptOutput) {
	encoded, hasEnvelope := bytes.CutPrefix(checkpoint, []byte(checkpointPrefix))
	if !hasEnvelope {
		return checkpoint, nil
	}
	var envelope checkpointEnvelope
	if json.Unmarshal(encoded, &envelope) != nil {
		return checkpoint, nil
	}
	output, err := parseOutput(Result{Values: envelope.Values, Rows: envelope.Rows})
	if err != nil {
		return checkpoint, nil
	}
	return envelope.Data, output
}

// newStateFromCheckpoint returns the state of an attempt that starts from checkpoint,
// which may be nil.
func newStateFromCheckpoint(checkpoint []byte) *attemptState {
	data, output := decodeCheckpoint(checkpoint)
	return &attemptState{isResumed: true, extra: &attemptExtra{checkpoint: data, output: output}}
}
