package lint

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/reference"
	"github.com/dagrun/dagrun/dag/sim"
)

// stubData replaces the data of a real run. Without it, the tasks that read that data
// would fail in a replay.
type stubData struct {
	outputs    map[int]*outputShape // by the provider's task index
	parameters map[string]string
	trigger    dag.TriggerInfo
}

// An outputShape describes everything that other tasks read from one task.
type outputShape struct {
	values jsonShape
	row    *jsonShape // nil if no task reads its rows
}

func newStubData(g *dag.Graph, job *dag.Job) stubData {
	stubs := stubData{outputs: map[int]*outputShape{}}
	var parameterShapes jsonShape
	for taskIndex := range job.Tasks {
		task := &job.Tasks[taskIndex]
		shapesByReference := map[string]*jsonShape{}
		for _, ref := range g.ValueReferences(taskIndex) {
			// An If/else sets no values.
			if job.Tasks[ref.Provider].Condition == nil {
				shapesByReference[ref.Reference] = stubs.ensureOutputShape(ref)
			}
		}
		var itemPaths [][]string
		for match := range findTaskReferences(task) {
			switch parsed := parseReference(match); parsed.Kind {
			case reference.KindParameter:
				shapesByReference[match.Text] = parameterShapes.ensureMember(parsed.Name)
			case reference.KindInput:
				itemPaths = append(itemPaths, parsed.InputPath)
			}
		}
		if task.ForEach == nil {
			continue
		}
		constrainLoopInputs(task.ForEach.Inputs, shapesByReference, itemPaths)
		if hasUpdatedTablesReference(task.ForEach.Inputs) {
			stubs.trigger = buildStubTableUpdate(job)
		}
	}
	stubs.parameters = buildStubParameters(job, &parameterShapes)
	return stubs
}

// buildStep returns a new step that succeeds and sets everything that is read from a task.
func (s *stubData) buildStep(taskIndex int) sim.Step {
	var step sim.Step
	output := s.outputs[taskIndex]
	if output == nil {
		return step
	}
	if output.values.members != nil {
		step.Values = output.values.buildObject()
	}
	if output.row != nil {
		step.Rows = []map[string]any{output.row.buildObject()}
	}
	return step
}

// ensureOutputShape adds what ref reads to the output of its provider, and returns the
// shape of the value that ref resolves to.
func (s *stubData) ensureOutputShape(ref dag.ValueReference) *jsonShape {
	output := s.outputs[ref.Provider]
	if output == nil {
		output = new(outputShape)
		s.outputs[ref.Provider] = output
	}
	var shape *jsonShape
	if ref.Key != "" {
		shape = output.values.ensureMember(ref.Key)
	} else {
		shape = output.ensureRowShape(ref.Reference)
	}
	if ref.Iterations {
		return &jsonShape{item: shape}
	}
	return shape
}

// ensureRowShape returns the shape that a reference to output rows resolves to: all
// rows, the first row, or one column of it.
func (o *outputShape) ensureRowShape(referenceText string) *jsonShape {
	if o.row == nil {
		o.row = new(jsonShape)
	}
	for match := range reference.FindAll(referenceText) {
		parsed := parseReference(match)
		if parsed.Kind == reference.KindRows {
			return &jsonShape{item: o.row}
		}
		if parsed.Kind == reference.KindFirstRow && parsed.Name != "" {
			return o.row.ensureMember(parsed.Name)
		}
	}
	return o.row
}

// findTaskReferences yields the references in all strings of a task's settings.
func findTaskReferences(task *dag.Task) iter.Seq[reference.Match] {
	return func(yield func(reference.Match) bool) {
		if task.Type() == "" {
			return
		}
		// Settings that JSON cannot encode get no stubs. A replay detects any that is missing.
		document, _ := task.MarshalJSON()
		if !bytes.Contains(document, []byte("{{")) {
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(document))
		for {
			token, err := decoder.Token()
			if err != nil {
				return
			}
			text, _ := token.(string)
			for match := range reference.FindAll(text) {
				if !yield(match) {
					return
				}
			}
		}
	}
}

// parseReference returns the meaning of match. An invalid reference, which can occur in
// a field that is not substituted, is [reference.KindForeign].
func parseReference(match reference.Match) reference.Reference {
	parsed, ok := reference.Parse(match.Path)
	if !ok {
		return reference.Reference{Kind: reference.KindForeign}
	}
	return parsed
}

// constrainLoopInputs constrains the shape of each reference in the inputs of a For
// each. A reference at the start must be an array, and one in an array literal is an
// item. Each item must have the members at itemPaths, which the nested task reads.
func constrainLoopInputs(inputs string, shapesByReference map[string]*jsonShape, itemPaths [][]string) {
	for match := range reference.FindAll(inputs) {
		shape := shapesByReference[match.Text]
		if shape == nil {
			continue
		}
		var item *jsonShape
		switch prefix := strings.TrimSpace(inputs[:match.Start]); {
		case prefix == "":
			item = shape.ensureItem()
		case strings.HasSuffix(prefix, "[") || strings.HasSuffix(prefix, ","):
			item = shape
		default:
			continue
		}
		for _, path := range itemPaths {
			item.ensureMember(path...)
		}
	}
}

func hasUpdatedTablesReference(text string) bool {
	for match := range reference.FindAll(text) {
		if parsed := parseReference(match); parsed.Kind == reference.KindJobProperty && parsed.Name == reference.UpdatedTables {
			return true
		}
	}
	return false
}

// buildStubTableUpdate returns an update of one table: the first that the job's trigger
// watches, if there is one.
func buildStubTableUpdate(job *dag.Job) dag.TriggerInfo {
	table := dag.TableVersion{Name: "table", Version: "1"}
	if trigger := job.Trigger; trigger != nil && trigger.TableUpdate != nil && len(trigger.TableUpdate.Tables) > 0 {
		table.Name = trigger.TableUpdate.Tables[0]
	}
	return dag.TriggerInfo{Type: dag.TriggerTable, Tables: []dag.TableVersion{table}}
}

// buildStubParameters returns a value for each member of parameterShapes that the job
// does not declare, or whose default would leave a For each without usable items. It
// returns nil if there is none.
func buildStubParameters(job *dag.Job, parameterShapes *jsonShape) map[string]string {
	defaults := make(map[string]string, len(job.Parameters))
	for _, parameter := range job.Parameters {
		defaults[parameter.Name] = parameter.Default
	}
	var stubs map[string]string
	for name, shape := range parameterShapes.members {
		if defaultText, isDeclared := defaults[name]; isDeclared {
			var defaultValue any
			_ = json.Unmarshal([]byte(defaultText), &defaultValue) // invalid JSON is treated as null
			if shape.isSatisfiedBy(defaultValue) {
				continue
			}
		}
		if stubs == nil {
			stubs = map[string]string{}
		}
		encoded, _ := json.Marshal(shape.buildValue()) // maps, slices and numbers always encode
		stubs[name] = string(encoded)
	}
	return stubs
}
