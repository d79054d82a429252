package jobjson

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// maxDepth is the nesting limit of encoding/json. In practice only a For each
// task that contains itself reaches it.
const maxDepth = 10000

// Encode returns the tree of the struct that source points to. Typed fields come
// first, in declaration order, followed by the unknown members of Extra, sorted
// by name. Stored checksums depend on this order.
func Encode(source any) (jsontree.Node, error) {
	var e encoder
	root := e.encodeValue(reflect.ValueOf(source), &field{})
	return root, e.err
}

type encoder struct {
	depth int // the number of enclosing structs
	err   error
}

// encodeValue encodes value, which is the field f or an element of it.
func (e *encoder) encodeValue(value reflect.Value, f *field) jsontree.Node {
	switch value.Kind() {
	case reflect.Pointer:
		return e.encodeValue(value.Elem(), f)
	case reflect.Struct:
		return e.encodeStruct(value)
	case reflect.Slice:
		items := make([]jsontree.Node, value.Len())
		for i := range items {
			items[i] = e.encodeValue(value.Index(i), f)
		}
		return jsontree.Node{Kind: jsontree.List, Children: items}
	case reflect.Map:
		return e.encodeStringMap(value.Interface().(map[string]string), f)
	case reflect.String:
		return e.encodeString(value.String(), f)
	case reflect.Bool:
		return jsontree.Node{Kind: jsontree.Bool, Text: strconv.FormatBool(value.Bool())}
	default:
		return jsontree.Node{Kind: jsontree.Number, Text: formatNumber(value.Int(), f.unit)}
	}
}

func (e *encoder) encodeStruct(value reflect.Value) jsontree.Node {
	mapping := jsontree.Node{Kind: jsontree.Map}
	e.depth++
	if e.depth > maxDepth {
		e.err = fmt.Errorf("for_each_task: the tasks are nested without end (the depth limit is %d)", maxDepth)
		return mapping
	}
	layout := getLayout(value.Type())
	extra := getExtra(value, layout)
	for _, f := range layout.fields {
		if fieldValue := value.Field(f.index); !isUnset(fieldValue) {
			member := e.encodeValue(fieldValue, f)
			member.Key = f.name
			mapping.Children = append(mapping.Children, member)
		} else if raw, ok := extra[f.name]; ok {
			member := e.parseExtraMember(f.name, raw)
			e.checkDecodesAsUnset(&member, fieldValue.Type(), f)
			mapping.Children = append(mapping.Children, member)
		}
	}
	if len(extra) > 0 { // sorting allocates even for an empty map
		for _, name := range slices.Sorted(maps.Keys(extra)) {
			if layout.fieldsByName[name] == nil {
				mapping.Children = append(mapping.Children, e.parseExtraMember(name, extra[name]))
			}
		}
	}
	e.depth--
	return mapping
}

func getExtra(structValue reflect.Value, layout *structLayout) map[string]json.RawMessage {
	extra := structValue.Field(layout.extraIndex).Convert(reflect.TypeFor[map[string]json.RawMessage]())
	return extra.Interface().(map[string]json.RawMessage)
}

func (e *encoder) encodeStringMap(entries map[string]string, f *field) jsontree.Node {
	mapping := jsontree.Node{Kind: jsontree.Map}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		e.checkUTF8(key, f)
		e.checkUTF8(entries[key], f)
		mapping.Children = append(mapping.Children, jsontree.Node{Kind: jsontree.String, Key: key, Text: entries[key]})
	}
	return mapping
}

// encodeString encodes a numeric job_id as a number, which is its type in the
// Jobs API, and any other value as a string.
func (e *encoder) encodeString(text string, f *field) jsontree.Node {
	e.checkUTF8(text, f)
	if f.name == "job_id" && strings.Trim(text, "0123456789") == "" && jsontree.IsNumber(text) {
		return jsontree.Node{Kind: jsontree.Number, Text: text}
	}
	return jsontree.Node{Kind: jsontree.String, Text: text}
}

// formatNumber formats value as an integer if unit is zero. Otherwise value is a
// duration in nanoseconds, which it formats as an exact decimal number of units.
func formatNumber(value int64, unit time.Duration) string {
	scale := max(int64(unit), 1)
	if value%scale == 0 {
		return strconv.FormatInt(value/scale, 10)
	}
	return strings.TrimRight(big.NewRat(value, scale).FloatString(9), "0")
}

func (e *encoder) parseExtraMember(name string, raw json.RawMessage) jsontree.Node {
	if raw == nil { // encoding/json also encodes a nil RawMessage as null
		return jsontree.Node{Kind: jsontree.Null, Key: name}
	}
	member, err := jsontree.ParseJSON(raw, nil)
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("extra field %q is not JSON: %w", name, err)
	}
	member.Key = name
	return member
}

// checkDecodesAsUnset rejects a member of Extra that decoding would reject or
// move to the typed field f, because the decoded job would then behave
// differently from the original.
func (e *encoder) checkDecodesAsUnset(member *jsontree.Node, fieldType reflect.Type, f *field) {
	if member.Kind == jsontree.Null || f.isExecutorPlaceholder(member) {
		return
	}
	d := decoder{path: []pathElement{{node: member}}}
	decoded := reflect.New(fieldType).Elem()
	d.decodeValue(member, decoded, f)
	if e.err == nil && (d.problems != nil || !isUnset(decoded)) {
		e.err = fmt.Errorf("extra field %q has a typed field: set that instead", f.name)
	}
}

func (e *encoder) checkUTF8(text string, f *field) {
	if e.err == nil && !utf8.ValidString(text) {
		e.err = fmt.Errorf("%s: %.60q is not valid UTF-8", f.name, text)
	}
}
