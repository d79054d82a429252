package dag

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dagrun/dagrun/dag/internal/reference"
)

// A Result is the result of an attempt.
type Result struct {
	// Err is nil for success.
	Err error
	// Values and Rows are what the attempt set, which counts even if it failed.
	// Rows is a JSON array of objects.
	Values map[string]json.RawMessage
	Rows   json.RawMessage
}

// A jsonValue is compact JSON, together with the text that a reference to it is
// replaced with: the content of a string, and the JSON of anything else.
type jsonValue struct{ json, text string }

// newJSONValue takes JSON that is known to be valid and compact.
func newJSONValue(compact string) jsonValue {
	value := jsonValue{json: compact, text: compact}
	if strings.HasPrefix(compact, `"`) {
		_ = json.Unmarshal([]byte(compact), &value.text) // it is a valid string
	}
	return value
}

func parseJSONValue(raw []byte) (jsonValue, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return jsonValue{}, err
	}
	if !utf8.Valid(raw) {
		return jsonValue{}, errors.New("it is not valid UTF-8")
	}
	return newJSONValue(compact.String()), nil
}

func (v jsonValue) isArray() bool  { return strings.HasPrefix(v.json, "[") }
func (v jsonValue) isObject() bool { return strings.HasPrefix(v.json, "{") }

// findMember returns false if v is not an object, or has no member of that name.
func (v jsonValue) findMember(name string) (jsonValue, bool) {
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(v.json), &members) != nil || members[name] == nil {
		return jsonValue{}, false
	}
	return newJSONValue(string(members[name])), true
}

// splitArray returns the compact JSON of each element, or false if array is not a
// JSON array.
func splitArray(array string) ([]string, bool) {
	value, err := parseJSONValue([]byte(array))
	if err != nil || !value.isArray() {
		return nil, false
	}
	var rawElements []json.RawMessage
	if json.Unmarshal([]byte(value.json), &rawElements) != nil {
		return nil, false
	}
	elements := make([]string, len(rawElements))
	for i, element := range rawElements {
		elements[i] = string(element)
	}
	return elements, true
}

// joinArray is the inverse of splitArray.
func joinArray(elements []string) string { return "[" + strings.Join(elements, ",") + "]" }

// splitInputs returns the items of a For each.
func splitInputs(inputs string) ([]string, error) {
	items, ok := splitArray(inputs)
	if !ok {
		return nil, fmt.Errorf("the inputs are not a JSON array: %.60q", inputs)
	}
	return items, nil
}

// An attemptOutput is the validated values and rows of an attempt. A nil
// attemptOutput has none.
type attemptOutput struct {
	values         map[string]jsonValue
	rows, firstRow string // JSON, or "" if not set
}

// parseOutput validates the values and rows of result. It returns nil if there are none.
func parseOutput(result Result) (*attemptOutput, error) {
	if len(result.Values) == 0 && result.Rows == nil {
		return nil, nil
	}
	output := new(attemptOutput)
	for _, key := range slices.Sorted(maps.Keys(result.Values)) {
		if err := output.setValue(key, result.Values[key]); err != nil {
			return nil, err
		}
	}
	if result.Rows != nil {
		if err := output.setRows(result.Rows); err != nil {
			return nil, err
		}
	}
	return output, nil
}

func (o *attemptOutput) setValue(key string, raw []byte) error {
	if key == "" || !utf8.ValidString(key) {
		return fmt.Errorf("value %q: its key must be valid UTF-8, and not empty", key)
	}
	value, err := parseJSONValue(raw)
	if err != nil {
		return fmt.Errorf("value %q: %w", key, err)
	}
	o.values = setMapEntry(o.values, key, value)
	return nil
}

func (o *attemptOutput) setRows(raw []byte) error {
	rows, ok := splitArray(string(raw))
	if !ok || slices.ContainsFunc(rows, func(row string) bool { return !newJSONValue(row).isObject() }) {
		return errors.New("output rows must be a JSON array of objects")
	}
	o.rows = joinArray(rows)
	o.firstRow = ""
	if len(rows) > 0 {
		o.firstRow = rows[0]
	}
	return nil
}

func (o *attemptOutput) copyValues() (values map[string]json.RawMessage) {
	if o == nil {
		return nil
	}
	for key, value := range o.values {
		values = setMapEntry(values, key, json.RawMessage(value.json))
	}
	return values
}

func (o *attemptOutput) copyRows() json.RawMessage {
	if o == nil || o.rows == "" {
		return nil
	}
	return json.RawMessage(o.rows)
}

// An outputSelector is the part of an attemptOutput that a reference reads.
type outputSelector struct {
	kind reference.Kind // KindValue, KindRows or KindFirstRow
	name string
}

// selectValue returns false if the part that selector reads is not set.
func (o *attemptOutput) selectValue(selector outputSelector) (jsonValue, bool) {
	switch {
	case o == nil:
		return jsonValue{}, false
	case selector.kind == reference.KindValue:
		value, ok := o.values[selector.name]
		return value, ok
	case selector.kind == reference.KindRows:
		return newJSONValue(o.rows), o.rows != ""
	case selector.name == "":
		return newJSONValue(o.firstRow), o.firstRow != ""
	default:
		return newJSONValue(o.firstRow).findMember(selector.name)
	}
}
