package dag

import (
	"encoding/json"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// Upstream is the values that an attempt's upstream tasks have set. It reads them
// from the run on demand, so it is cheap to pass. Its JSON is that of
// [Upstream.All], and the zero Upstream has no values.
//
// Any goroutine may read it at any time, and gets the same values. It keeps the
// entire run from being garbage collected.
type Upstream struct {
	// At most one of these is set.
	task   taskRef
	values map[string]map[string]json.RawMessage
}

// NewUpstream returns the given values, by task and then by key, for the
// [AttemptSpec] of a test.
func NewUpstream(values map[string]map[string]json.RawMessage) Upstream {
	return Upstream{values: values}
}

// All returns the values by task and then by key, in time proportional to the
// size of the job. A loop without items has an empty map. Attempts share the
// maps: do not modify them.
func (u Upstream) All() map[string]map[string]json.RawMessage {
	if u.task.isSet() {
		return u.task.getUpstreamValues()
	}
	return u.values
}

// MarshalJSON writes what All returns.
func (u Upstream) MarshalJSON() ([]byte, error) { return jsontree.Marshal(u.All()) }

// UnmarshalJSON replaces the values with those in data.
func (u *Upstream) UnmarshalJSON(data []byte) error {
	*u = Upstream{}
	return json.Unmarshal(data, &u.values)
}

// findValue returns nil if no upstream task with taskKey has set valueKey.
func (u Upstream) findValue(taskKey, valueKey string) json.RawMessage {
	values := u.values[taskKey]
	if u.task.isSet() {
		values = u.task.findUpstreamValues(taskKey)
	}
	if isEmptyLoop := values != nil && len(values) == 0; isEmptyLoop {
		return json.RawMessage("[]")
	}
	return values[valueKey]
}
