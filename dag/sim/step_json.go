package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// maxStepSeconds keeps a step's seconds within the range of time.Duration.
const maxStepSeconds = 9e9

// stepJSON is the JSON form of a Step.
type stepJSON struct {
	Result    any              `json:"result,omitempty"` // a string, or a bool: YAML parses unquoted true and false as bools
	Seconds   float64          `json:"seconds,omitempty"`
	Error     string           `json:"error,omitempty"`
	Permanent bool             `json:"permanent,omitempty"`
	Values    map[string]any   `json:"values,omitempty"`
	Rows      []map[string]any `json:"rows,omitzero"`
}

// MarshalJSON encodes the step. It returns an error if s.Executor is set.
func (s Step) MarshalJSON() ([]byte, error) {
	if s.Executor != nil {
		return nil, errors.New("a step whose Executor is set cannot be encoded as JSON")
	}
	fields := stepJSON{Seconds: s.Duration.Seconds(), Values: s.Values, Rows: s.Rows}
	if s.Result != "" {
		fields.Result = s.Result
	}
	if s.Err != nil {
		fields.Error = s.Err.Error()
		fields.Permanent = dag.IsPermanent(s.Err)
	}
	return json.Marshal(fields)
}

// UnmarshalJSON decodes a step, and rejects unknown fields. Numbers in values and rows
// are decoded as [json.Number], so they keep all their digits.
func (s *Step) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	var fields stepJSON
	if err := decoder.Decode(&fields); err != nil {
		return fmt.Errorf("a step has the fields result, seconds, error, permanent, values and rows: %w", err)
	}
	if math.Abs(fields.Seconds) > maxStepSeconds {
		return fmt.Errorf("seconds is %g, must be between 0 and %g; use the result hang", fields.Seconds, maxStepSeconds)
	}

	*s = Step{
		Duration: time.Duration(math.Round(fields.Seconds * float64(time.Second))),
		Values:   fields.Values,
		Rows:     fields.Rows,
	}
	if fields.Result != nil {
		s.Result = Result(strings.ToLower(fmt.Sprint(fields.Result)))
	}
	if fields.Error != "" {
		s.Err = errors.New(fields.Error)
	}
	if fields.Permanent {
		s.Err = dag.Permanent(cmp.Or(s.Err, ErrScripted))
	}
	return nil
}
