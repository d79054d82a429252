package dag

import (
	"encoding/json"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
	"github.com/dagrun/dagrun/dag/internal/recordjson"
)

// resultJSON is a stored format: Temporal histories contain it.
type resultJSON struct {
	Error       *recordjson.Error `json:"error,omitempty"`
	IsPermanent bool              `json:"permanent,omitempty"`
	// Values and Rows hold JSON inside strings, so that no encoder in transit alters it.
	Values map[string]string `json:"values_json,omitempty"`
	Rows   string            `json:"rows_json,omitempty"`
}

// MarshalJSON writes a result for a driver that sends it between processes. Of
// the error it keeps the message, and all that affects the decisions of a [Machine].
func (r Result) MarshalJSON() ([]byte, error) {
	encoded := resultJSON{Error: encodeError(r.Err), IsPermanent: IsPermanent(r.Err), Rows: string(r.Rows)}
	if r.Err != nil && !isCancellation(r.Err) {
		// A cancellation inside a RunError belongs to another run.
		encoded.Error.Sentinels = slices.DeleteFunc(encoded.Error.Sentinels, func(name string) bool { return name == storedCanceledName })
	}
	for key, raw := range r.Values {
		encoded.Values = setMapEntry(encoded.Values, key, string(raw))
	}
	return jsontree.Marshal(encoded)
}

// UnmarshalJSON reads what [Result.MarshalJSON] wrote.
func (r *Result) UnmarshalJSON(data []byte) error {
	var encoded resultJSON
	if err := json.Unmarshal(data, &encoded); err != nil {
		return err
	}
	*r = Result{Err: decodeExecutorError(encoded.Error)}
	if encoded.IsPermanent {
		r.Err = Permanent(r.Err)
	}
	for key, raw := range encoded.Values {
		r.Values = setMapEntry(r.Values, key, json.RawMessage(raw))
	}
	if encoded.Rows != "" {
		r.Rows = json.RawMessage(encoded.Rows)
	}
	return nil
}

// decodeExecutorError is decodeError, but restores the identity of cancellationErrors,
// by which newStopError recognizes them.
func decodeExecutorError(stored *recordjson.Error) error {
	if stored == nil {
		return nil
	}
	for _, err := range cancellationErrors {
		if candidate := encodeError(err); candidate.Message == stored.Message && slices.Equal(candidate.Sentinels, stored.Sentinels) {
			return err
		}
	}
	return decodeError(stored)
}
