package render

import (
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// maxTaskTypeWidth is the maximum width of the name of a task type, in columns.
const maxTaskTypeWidth = 30

// A taskView is a task of a view, or an iteration of a For each task.
type taskView struct {
	dag.TaskRun
	displayState displayState
	isKept       bool // the view's repair does not evaluate the task again
}

func newTaskView(task dag.TaskRun) taskView {
	return taskView{TaskRun: task, displayState: getDisplayState(task.State(), task.Reason())}
}

func (t taskView) getStyle() *style { return t.displayState.getStyle() }

func (t taskView) hasSelectionReason() bool { return t.SelectionReason() != "" }

// formatStatus returns the outcome of an If/else task, or else the label of the state.
func (t taskView) formatStatus() string {
	if outcome := t.Outcome(); outcome != "" {
		return "was " + string(outcome)
	}
	return t.getStyle().label
}

// formatSelection returns how a repair or a partial run treats the task, or "" if
// neither applies.
func (t taskView) formatSelection() string {
	switch {
	case t.Stale():
		return "kept, stale"
	case t.isKept:
		return "kept"
	case t.SelectionReason() == dag.SelectedByDependency:
		return "dependent"
	case t.SelectionReason() == dag.SelectedByTraversal:
		return "reached"
	case t.Repair() > 0:
		return "rerun"
	case t.hasSelectionReason():
		return "selected"
	default:
		return ""
	}
}

// formatCaption returns the line under the task's key, such as "failed · 3 attempts · 1m".
func (t taskView) formatCaption() string {
	isPlanned := t.displayState == displayPlanned
	taskType := t.Type()
	var typeName, attempts string
	if isPlanned || taskType == dag.TypeCondition || taskType == dag.TypeForEach {
		typeName = formatTaskType(taskType)
	}
	if attemptCount := t.Attempts(); attemptCount > 1 && taskType != dag.TypeForEach && !isPlanned {
		attempts = formatCount(attemptCount, "attempt")
	}
	return joinNonEmpty(t.formatSelection(), t.formatStatus(), typeName, attempts, formatElapsed(t.Start(), t.End()))
}

func formatTaskType(taskType dag.TaskType) string {
	switch taskType {
	case dag.TypeCondition:
		return "If/else"
	case dag.TypeForEach:
		return "For each"
	case dag.TypePythonScript:
		return "Python script"
	case dag.TypePythonWheel:
		return "Python wheel"
	case dag.TypeSQL:
		return "SQL"
	case dag.TypeJAR:
		return "JAR"
	default:
		name := strings.ReplaceAll(strings.TrimSuffix(string(taskType), "_task"), "_", " ")
		return truncateMiddle(Printable(name), maxTaskTypeWidth)
	}
}

// formatIterationKey returns the unescaped name of an iteration, such as "load[2]".
func formatIterationKey(iteration dag.TaskRun, iterationIndex int) string {
	return iteration.Key() + "[" + strconv.Itoa(iterationIndex) + "]"
}

// formatAttempt returns a summary such as "Attempt 3 · repair 1 · failed · 1m".
func formatAttempt(attempt dag.AttemptRecord) string {
	repair := ""
	if attempt.Repair > 0 {
		repair = "repair " + strconv.Itoa(attempt.Repair)
	}
	status := getDisplayState(attempt.State, "").getStyle().label
	return joinNonEmpty("Attempt "+strconv.Itoa(attempt.Number), repair, status, formatElapsed(attempt.Start, attempt.End))
}
