package render

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A Subject is the input of every format: a [*dag.Plan] or a [*dag.Run]. To render
// the selection of a repair or a partial run, pass the plan that
// [dag.Graph.Preview] returns.
type Subject interface {
	Graph() *dag.Graph
	At(i int) dag.TaskRun
}

// runSubject and planSubject have the methods that are specific to a *dag.Run and
// to a *dag.Plan. They are interfaces so that they also match a type that embeds one.
type (
	runSubject interface {
		ID() string
		State() dag.State
		Start() time.Time
		End() time.Time
		Repairs() int
		History() []dag.Pass
	}
	planSubject interface {
		Repair() int
		Doomed() []string
	}
)

const (
	outputBufferSize = 32 << 10

	// The maximum widths of the two parts of a title, in columns.
	maxNameWidth     = 80
	maxHeadlineWidth = 120
)

// A view is the model of a Subject that all formats share. The strings that its
// methods return are escaped with Printable.
type view struct {
	graph       *dag.Graph
	run         runSubject // nil for a plan
	repairID    int        // of the latest or the planned repair; 0 if there is none
	tasks       []taskView
	stateCounts [displayStateCount]int
}

// renderSubject writes subject to w with writeFormat. A bufio.Writer retains its
// first error and returns it from Flush, so writeFormat does not check its writes.
func renderSubject(w io.Writer, subject Subject, writeFormat func(*bufio.Writer, *view)) error {
	if subject == nil || subject == (*dag.Run)(nil) || subject == (*dag.Plan)(nil) {
		return errors.New("render: subject is nil, expected a plan or a run")
	}
	if subject.Graph() == nil {
		return fmt.Errorf("render: subject of type %T has no graph, expected a plan or a run", subject)
	}
	buffer := bufio.NewWriterSize(w, outputBufferSize)
	writeFormat(buffer, newView(subject))
	return buffer.Flush()
}

func newView(subject Subject) *view {
	v := &view{graph: subject.Graph()}
	willFail := map[string]bool{}
	switch subject := subject.(type) {
	case runSubject:
		v.run = subject
		v.repairID = subject.Repairs()
	case planSubject:
		v.repairID = subject.Repair()
		for _, key := range subject.Doomed() {
			willFail[key] = true
		}
	}

	v.tasks = make([]taskView, v.graph.Len())
	for index := range v.tasks {
		task := newTaskView(subject.At(index))
		task.isKept = task.Repair() < v.repairID
		if willFail[task.Key()] {
			task.displayState = displayWillFail
		} else if task.displayState == displayWaiting && v.run == nil {
			task.displayState = displayPlanned
		}
		v.tasks[index] = task
		v.stateCounts[task.displayState]++
	}
	return v
}

func (v *view) formatName() string { return Printable(cmp.Or(v.graph.Name(), "job")) }

// formatTitle returns the job's name and the headline, truncated to fit on one line.
func (v *view) formatTitle() string {
	return truncateMiddle(v.formatName(), maxNameWidth) + ": " + truncateMiddle(v.formatHeadline(), maxHeadlineWidth)
}

// formatHeadline identifies the subject, such as "plan" or "run 7 failed in 1m".
func (v *view) formatHeadline() string {
	switch {
	case v.run != nil:
		return v.formatRunHeadline()
	case v.repairID > 0:
		return "plan of repair " + strconv.Itoa(v.repairID)
	case slices.ContainsFunc(v.tasks, taskView.hasSelectionReason):
		return "plan of a partial run"
	default:
		return "plan"
	}
}

func (v *view) formatRunHeadline() string {
	headline := "run " + Printable(v.run.ID()) + " " + formatRunState(v.run.State())
	if v.repairID > 0 {
		return headline + " after " + formatCount(v.repairID, "repair")
	}
	if elapsed := formatElapsed(v.run.Start(), v.run.End()); elapsed != "" {
		return headline + " in " + elapsed
	}
	return headline
}

func formatRunState(state dag.State) string {
	switch state {
	case dag.SuccessWithFailures:
		return "succeeded with failures"
	case dag.Running:
		return "is running"
	case dag.Canceled, dag.Skipped:
		return "was " + strings.ToLower(string(state))
	default:
		return getDisplayState(state, "").getStyle().label
	}
}

// formatSummary returns the task counts, such as "3 tasks: 1 failed, 2 succeeded".
func (v *view) formatSummary() string {
	var counts []string
	for state := range displayStateCount {
		if v.stateCounts[state] > 0 {
			counts = append(counts, v.formatStateCount(state))
		}
	}
	return formatCount(len(v.tasks), "task") + ": " + strings.Join(counts, ", ")
}

// formatStateCount returns the number of tasks in state, such as "2 succeeded".
func (v *view) formatStateCount(state displayState) string {
	return strconv.Itoa(v.stateCounts[state]) + " " + state.getStyle().label
}

// getRootCauses returns the tasks whose state is a failure, ordered by end time,
// followed by the tasks that the job disables.
func (v *view) getRootCauses() []taskView {
	var failures, disabled []taskView
	for _, task := range v.tasks {
		if task.displayState.isFailure() {
			failures = append(failures, task)
		} else if task.displayState == displayDisabled {
			disabled = append(disabled, task)
		}
	}
	slices.SortStableFunc(failures, func(a, b taskView) int { return a.End().Compare(b.End()) })
	return append(failures, disabled...)
}
