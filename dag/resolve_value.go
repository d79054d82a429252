package dag

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
	"github.com/dagrun/dagrun/dag/internal/reference"
)

// resolveValue returns the value of a reference, or [ErrNoValue]. The value has
// JSON only if it comes from a loop's input or a task's output.
func (r *resolver) resolveValue(bound *boundReference) (jsonValue, error) {
	switch bound.Kind {
	case reference.KindJobProperty:
		return jsonValue{text: r.formatJobProperty(bound.Name)}, nil
	case reference.KindTime:
		return jsonValue{text: r.formatTime(bound)}, nil
	case reference.KindTable:
		return jsonValue{text: r.formatTableProperty(bound)}, nil
	case reference.KindSelfProperty, reference.KindTaskProperty:
		return jsonValue{text: r.formatTaskProperty(bound)}, nil
	case reference.KindParameter:
		text, ok := r.parameters[bound.Name]
		if !ok {
			return jsonValue{}, newNoValueError(bound, "the run has no such parameter")
		}
		return jsonValue{text: text}, nil
	case reference.KindInput:
		return r.resolveInput(bound)
	default:
		return r.resolveOutput(bound)
	}
}

func newNoValueError(bound *boundReference, reason string) error {
	return fmt.Errorf("%w for %s: %s", ErrNoValue, bound.text, reason)
}

func (r *resolver) resolveInput(bound *boundReference) (jsonValue, error) {
	if !r.task.isIteration() {
		return jsonValue{}, newNoValueError(bound, "the task is not nested in a For each")
	}
	value := newJSONValue(r.task.getLoopRecord().inputs[r.task.iteration])
	for _, name := range bound.InputPath {
		member, ok := value.findMember(name)
		if !ok {
			return jsonValue{}, newNoValueError(bound, fmt.Sprintf("the item %.60s has no %q", value.json, name))
		}
		value = member
	}
	return value, nil
}

func (r *resolver) resolveOutput(bound *boundReference) (jsonValue, error) {
	index := bound.provider.index
	provider := &r.task.run.records[index]
	selector := outputSelector{kind: bound.Kind, name: bound.Name}
	if provider.getDetail().loop != nil {
		return newJSONValue(r.task.getLoopArray(index, selector)), nil
	}
	value, ok := provider.getDetail().output.selectValue(selector)
	if !ok {
		predicate := publicStates[provider.status].state.formatPredicate()
		return jsonValue{}, newNoValueError(bound, fmt.Sprintf("task %q %s and did not set it", r.task.graph.keys[index], predicate))
	}
	return value, nil
}

func (r *resolver) formatJobProperty(name string) string {
	run := r.task.run
	switch name {
	case reference.JobID:
		return cmp.Or(string(run.graph.job.ID), run.graph.job.Name)
	case reference.JobName:
		return run.graph.job.Name
	case reference.JobRunID:
		return run.id
	case reference.JobRepairCount:
		return strconv.Itoa(int(r.task.repairIndex))
	case reference.TriggerType:
		return string(run.trigger.Type)
	case reference.FileArrivalLocation:
		return run.trigger.Location
	case reference.UpdatedTables:
		return formatTableNames(run.trigger.Tables)
	case reference.WorkspaceID:
		return run.workspace.ID
	case reference.WorkspaceURL:
		return run.workspace.URL
	}
	return ""
}

// formatTableNames returns a JSON array, or "" if there are no tables.
func formatTableNames(tables []TableVersion) string {
	if len(tables) == 0 {
		return ""
	}
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	array, _ := jsontree.Marshal(names) // strings always encode
	return string(array)
}

func (r *resolver) formatTime(bound *boundReference) string {
	run := r.task.run
	switch bound.Name {
	case reference.TriggerTime:
		return reference.FormatTime(run.trigger.Time, bound.TimePart)
	case reference.BackfillTime:
		return reference.FormatTime(run.trigger.Backfill, bound.TimePart)
	default:
		return reference.FormatTime(run.Start(), bound.TimePart)
	}
}

func (r *resolver) formatTableProperty(bound *boundReference) string {
	for _, table := range r.task.run.trigger.Tables {
		if !strings.EqualFold(table.Name, bound.Name) {
			continue
		}
		if bound.TimePart == "" {
			return table.Version
		}
		return reference.FormatTime(table.Committed, bound.TimePart)
	}
	return ""
}

func (r *resolver) formatTaskProperty(bound *boundReference) string {
	task := r.task
	if task.isRun() {
		return "" // the defaults are being validated, before any task starts
	}
	location := task.getLocation()
	executionCount := r.attemptNumber
	if bound.Kind == reference.KindTaskProperty {
		location = bound.provider
		task = task.newTaskRef(location.index)
		executionCount = task.countExecutions()
	}
	switch bound.Name {
	case reference.TaskName:
		return task.getKey()
	case reference.TaskRunID:
		return deriveRunID(task.run.id, task.graph.keys[task.taskIndex], int(task.iteration), int(executionCount))
	case reference.TaskExecutionCount:
		return strconv.Itoa(int(executionCount))
	case reference.TaskRetryCount:
		return strconv.Itoa(int(executionCount - 1))
	case reference.TaskResultState:
		return strings.ToLower(getResultState(task.effectiveStatuses[task.taskIndex]))
	case reference.TaskErrorCode:
		if status := task.effectiveStatuses[task.taskIndex]; !status.IsSuccess() {
			return getTerminationCode(status)
		}
	case reference.TaskNotebookPath:
		if notebook := task.graph.getSettings(location).Notebook; notebook != nil {
			return notebook.Path
		}
	}
	return ""
}

// countExecutions returns the number of times that an If/else or a For each has
// started, and the number of attempts of any other task.
func (t taskRef) countExecutions() (count int32) {
	record := t.getRecord()
	if t.isIteration() || t.graph.nodes[t.taskIndex].kind == kindPlain {
		return record.attemptCount
	}
	for ; record != nil; record = record.getDetail().previous {
		if record.hasStarted() {
			count++
		}
	}
	return count
}
