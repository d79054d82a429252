package render

import (
	"slices"
	"strconv"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A timeline is the Gantt chart of one pass of a run. Each pass has its own time
// axis, since a repair may start days after the original run.
type timeline struct {
	Name string        `json:"name"`
	Rows []timelineRow `json:"rows"`
	// CriticalPath has task indices, in execution order.
	CriticalPath []int `json:"criticalPath"`
	// Seconds is the time from the start of the pass to the last start or end of a bar.
	Seconds float64 `json:"seconds"`
}

// A timelineRow is a task that started in the pass.
type timelineRow struct {
	TaskIndex int           `json:"taskIndex"`
	State     displayState  `json:"state"`
	Duration  string        `json:"duration"`
	Bars      []timelineBar `json:"bars"`
}

// A timelineBar is one attempt, or a task that has no attempts in the pass.
type timelineBar struct {
	State displayState `json:"state"`
	// Start and End are in seconds since the start of the pass. End is noOffset if
	// the attempt or task is in progress.
	Start   float64 `json:"start"`
	End     float64 `json:"end"`
	Summary string  `json:"summary"`
}

// noOffset is the offset of the zero time.
const noOffset = -1

func buildTimelines(v *view, passes []dag.Pass) []timeline {
	order := sortTasks(v.graph)
	timelines := make([]timeline, len(passes))
	for passIndex, pass := range passes {
		startedTasks := make(map[int]dag.TaskRun, len(pass.Tasks))
		for _, task := range pass.Tasks {
			if !task.Start().IsZero() {
				startedTasks[task.Index()] = task
			}
		}
		chart := timeline{
			Name:         formatPassName(passIndex),
			Rows:         buildTimelineRows(pass, order, startedTasks),
			CriticalPath: findCriticalPath(v.graph, order, startedTasks),
		}
		for _, row := range chart.Rows {
			lastBar := row.Bars[len(row.Bars)-1]
			chart.Seconds = max(chart.Seconds, lastBar.Start, lastBar.End)
		}
		timelines[passIndex] = chart
	}
	return timelines
}

func formatPassName(passIndex int) string {
	if passIndex == 0 {
		return "Original run"
	}
	return "Repair " + strconv.Itoa(passIndex)
}

// buildTimelineRows returns a row for each of startedTasks, which is keyed by task
// index. The rows are sorted by start time, and then by their position in order.
func buildTimelineRows(pass dag.Pass, order []int32, startedTasks map[int]dag.TaskRun) []timelineRow {
	tasks := make([]dag.TaskRun, 0, len(startedTasks))
	for _, taskIndex := range order {
		if task, hasStarted := startedTasks[int(taskIndex)]; hasStarted {
			tasks = append(tasks, task)
		}
	}
	slices.SortStableFunc(tasks, func(a, b dag.TaskRun) int { return a.Start().Compare(b.Start()) })

	rows := make([]timelineRow, len(tasks))
	for rowIndex, taskRun := range tasks {
		task := newTaskView(taskRun)
		rows[rowIndex] = timelineRow{
			TaskIndex: task.Index(),
			State:     task.displayState,
			Duration:  formatElapsed(task.Start(), task.End()),
			Bars:      buildTimelineBars(pass, task),
		}
	}
	return rows
}

// buildTimelineBars returns a bar for each attempt of task in pass, or one bar for
// the task if there is no such attempt.
func buildTimelineBars(pass dag.Pass, task taskView) []timelineBar {
	var bars []timelineBar
	for _, attempt := range task.History() {
		if attempt.Repair != pass.Repair {
			continue
		}
		bars = append(bars, timelineBar{
			State:   getDisplayState(attempt.State, ""),
			Start:   getOffsetSeconds(pass, attempt.Start),
			End:     getOffsetSeconds(pass, attempt.End),
			Summary: formatAttempt(attempt),
		})
	}
	if len(bars) > 0 {
		return bars
	}
	return []timelineBar{{
		State:   task.displayState,
		Start:   getOffsetSeconds(pass, task.Start()),
		End:     getOffsetSeconds(pass, task.End()),
		Summary: task.formatCaption(),
	}}
}

func getOffsetSeconds(pass dag.Pass, timestamp time.Time) float64 {
	if timestamp.IsZero() {
		return noOffset
	}
	return timestamp.Sub(pass.Start).Seconds()
}
