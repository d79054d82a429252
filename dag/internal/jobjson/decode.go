package jobjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// Decode decodes root into the zero struct that target points to. It continues
// after a problem, and returns all of them.
func Decode(root *jsontree.Node, target any) []Problem {
	return new(decoder).decodeRoot(root, target)
}

// DecodeStored is [Decode] for the output of [Encode]. It skips the checks for
// mistakes in handwritten input, so that a later version with stricter checks
// still reads every stored job.
func DecodeStored(root *jsontree.Node, target any) []Problem {
	d := decoder{isStored: true}
	return d.decodeRoot(root, target)
}

type decoder struct {
	isStored bool          // see DecodeStored
	path     []pathElement // from the root to the current node
	problems []Problem
	// intendedFields caches findIntendedField, because the tasks of a job usually
	// have the same few unknown fields.
	intendedFields map[unknownField]string
	jsonBuffer     []byte // reused by marshalNode
}

type pathElement struct {
	node  *jsontree.Node
	index int // in the parent's Children; used only if the parent is a list
}

type unknownField struct {
	layout *structLayout
	name   string
}

// pushChild appends the child of parent at index to d.path, and returns it.
func (d *decoder) pushChild(parent *jsontree.Node, index int) *jsontree.Node {
	child := &parent.Children[index]
	d.path = append(d.path, pathElement{node: child, index: index})
	return child
}

func (d *decoder) popPath() { d.path = d.path[:len(d.path)-1] }

func (d *decoder) decodeRoot(root *jsontree.Node, target any) []Problem {
	d.path = append(d.path, pathElement{node: root})
	d.decodeValue(root, reflect.ValueOf(target).Elem(), &field{})
	return d.problems
}

// decodeValue decodes node into target, which is the field f or an element of it.
func (d *decoder) decodeValue(node *jsontree.Node, target reflect.Value, f *field) {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decodeValue(node, target.Elem(), f)
	case reflect.Struct:
		d.decodeStruct(node, target, f)
	case reflect.Slice:
		d.decodeSlice(node, target, f)
	case reflect.Map:
		d.decodeStringMap(node, target, f)
	case reflect.String:
		if d.isStored {
			target.SetString(node.Text)
			return
		}
		target.SetString(d.decodeString(node, f))
	case reflect.Bool:
		target.SetBool(d.decodeBool(node))
	default:
		d.decodeNumber(node, target, f)
	}
}

// decodeStruct decodes each member of node into its typed field. A valid member
// that sets no typed field goes to Extra, so that encoding restores it.
func (d *decoder) decodeStruct(node *jsontree.Node, target reflect.Value, f *field) {
	if !d.checkMapping(node, f) {
		return
	}
	layout := getLayout(target.Type())
	var extra map[string]json.RawMessage
	for i := range node.Children {
		member := d.pushChild(node, i)
		problemCount := len(d.problems)
		isFieldSet := d.decodeMember(member, target, layout)
		if !isFieldSet && len(d.problems) == problemCount {
			if extra == nil {
				extra = map[string]json.RawMessage{}
			}
			extra[member.Key] = d.marshalNode(member)
		}
		d.popPath()
	}
	if extra != nil {
		target.Field(layout.extraIndex).Set(reflect.ValueOf(extra))
	}
}

// decodeMember decodes member into its field of the struct target, and reports
// whether that gave a typed field a nonzero value.
func (d *decoder) decodeMember(member *jsontree.Node, target reflect.Value, layout *structLayout) bool {
	f := layout.fieldsByName[member.Key]
	if f == nil {
		if !d.isStored {
			d.checkSpelling(layout, member.Key)
			d.checkNestedDuplicates(member)
		}
		return false
	}
	if member.Kind == jsontree.Null || f.isExecutorPlaceholder(member) {
		return false
	}
	value := target.Field(f.index)
	d.decodeValue(member, value, f)
	return !isUnset(value)
}

func (d *decoder) decodeSlice(node *jsontree.Node, target reflect.Value, f *field) {
	if node.Kind != jsontree.List {
		d.reportMismatch(node, "a list", `put its items in [ ], or in YAML start each with "- "`)
		return
	}
	if itemCount := len(node.Children); itemCount > 0 {
		target.Set(reflect.MakeSlice(target.Type(), itemCount, itemCount))
	}
	for i := range node.Children {
		d.decodeValue(d.pushChild(node, i), target.Index(i), f)
		d.popPath()
	}
}

func (d *decoder) decodeStringMap(node *jsontree.Node, target reflect.Value, f *field) {
	if !d.checkMapping(node, f) || len(node.Children) == 0 {
		return
	}
	entries := make(map[string]string, len(node.Children))
	for i := range node.Children {
		member := d.pushChild(node, i)
		entries[member.Key] = d.decodeString(member, f)
		d.popPath()
	}
	target.Set(reflect.ValueOf(entries))
}

// marshalNode returns node as compact JSON in a newly allocated slice.
func (d *decoder) marshalNode(node *jsontree.Node) []byte {
	d.jsonBuffer = node.AppendJSON(d.jsonBuffer[:0])
	return bytes.Clone(d.jsonBuffer)
}

// checkMapping returns true if node is a mapping. It records a problem if it is
// not, and one for each duplicate key if it is.
func (d *decoder) checkMapping(node *jsontree.Node, f *field) bool {
	if node.Kind != jsontree.Map {
		fix := `write its fields as "name: value"`
		if f.name == "depends_on" && node.Text != "" {
			fix = fmt.Sprintf("write {task_key: %q}", node.Text)
		}
		d.reportMismatch(node, "a mapping", fix)
		return false
	}
	d.checkDuplicates(node)
	return true
}

func (d *decoder) checkDuplicates(mapping *jsontree.Node) {
	for _, duplicate := range jsontree.FindDuplicates(mapping.Children) {
		d.path = append(d.path, pathElement{node: duplicate})
		d.reportProblem(kindDuplicate, "is given twice", "keep one of them")
		d.popPath()
	}
}

// checkNestedDuplicates checks node and its descendants for duplicate keys, the
// only possible problem in a value that is preserved but not interpreted.
func (d *decoder) checkNestedDuplicates(node *jsontree.Node) {
	if node.Kind == jsontree.Map {
		d.checkDuplicates(node)
	}
	for i := range node.Children {
		d.checkNestedDuplicates(d.pushChild(node, i))
		d.popPath()
	}
}

// checkSpelling records a problem if unknownName is a likely typo of a control
// field of layout.
func (d *decoder) checkSpelling(layout *structLayout, unknownName string) {
	key := unknownField{layout: layout, name: unknownName}
	intendedName, isCached := d.intendedFields[key]
	if !isCached {
		if d.intendedFields == nil {
			d.intendedFields = map[unknownField]string{}
		}
		intendedName = layout.findIntendedField(unknownName)
		d.intendedFields[key] = intendedName
	}
	if intendedName != "" {
		d.reportProblem(kindMisspelling, fmt.Sprintf("unknown field %q", unknownName), fmt.Sprintf("did you mean %q?", intendedName))
	}
}
