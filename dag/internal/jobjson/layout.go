// Package jobjson converts losslessly between the structs of a job and the JSON
// of the Jobs API.
//
// Each struct names its fields in json tags, and has a field Extra for the
// members that no typed field represents. All other properties of a field derive
// from its JSON name: the unit of a duration, the values of an enum, and whether
// it is a control field (see [IsControlField]).
package jobjson

import (
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/dagrun/dagrun/runif"
)

// A structLayout describes a struct type to the encoder and the decoder.
type structLayout struct {
	fields       []*field // in declaration order, without Extra
	fieldsByName map[string]*field
	extraIndex   int // the struct field index of Extra
}

// A field describes a typed field of a struct.
type field struct {
	name       string // the JSON name
	index      int
	unit       time.Duration // zero unless the field is a duration
	enumValues []string      // nil unless the field is an enum
	typos      *typoMatcher  // nil unless the field is a control field
}

// layoutCache maps a reflect.Type to its *structLayout.
var layoutCache sync.Map

func getLayout(structType reflect.Type) *structLayout {
	if cached, ok := layoutCache.Load(structType); ok {
		return cached.(*structLayout)
	}
	layout := &structLayout{fieldsByName: map[string]*field{}}
	for structField := range structType.Fields() {
		if structField.Name == "Extra" {
			layout.extraIndex = structField.Index[0]
			continue
		}
		f := newField(structField)
		layout.fields = append(layout.fields, f)
		layout.fieldsByName[f.name] = f
	}
	layoutCache.Store(structType, layout)
	return layout
}

func newField(structField reflect.StructField) *field {
	name := structField.Tag.Get("json")
	_, unit := cutDurationUnit(name)
	f := &field{name: name, index: structField.Index[0], unit: unit, enumValues: getEnumValues(name)}
	if IsControlField(name) {
		f.typos = newTypoMatcher(name)
	}
	return f
}

func (f *field) isDuration() bool { return f.unit != 0 }

// cutDurationUnit splits the name of a duration field into its stem and its unit.
// For any other name it returns "" and zero.
func cutDurationUnit(name string) (stem string, unit time.Duration) {
	if stem, ok := strings.CutSuffix(name, "_seconds"); ok {
		return stem, time.Second
	}
	if stem, ok := strings.CutSuffix(name, "_millis"); ok {
		return stem, time.Millisecond
	}
	return "", 0
}

// getEnumValues returns the canonical values of the named field, or nil if it is
// not an enum.
func getEnumValues(name string) []string {
	switch name {
	case "run_if":
		var values []string
		for _, condition := range runif.Conditions() {
			values = append(values, string(condition))
		}
		return values
	case "outcome":
		return []string{"true", "false", "succeeded", "failed", "skipped"}
	case "op":
		return []string{"EQUAL_TO", "NOT_EQUAL", "GREATER_THAN", "GREATER_THAN_OR_EQUAL", "LESS_THAN", "LESS_THAN_OR_EQUAL"}
	case "metric":
		return []string{"RUN_DURATION_SECONDS"}
	case "pause_status":
		return []string{"UNPAUSED", "PAUSED"}
	case "condition":
		return []string{"ANY_UPDATED", "ALL_UPDATED"}
	case "unit":
		return []string{"MINUTES", "HOURS", "DAYS", "WEEKS"}
	case "task_retry_mode":
		return []string{"NEVER", "ON_FAILURE"}
	}
	return nil
}

// isUnset reports whether the value of a field is zero or an empty collection.
func isUnset(value reflect.Value) bool {
	if value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return value.Len() == 0
	}
	return value.IsZero()
}
