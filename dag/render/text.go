package render

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Text writes a summary, the root causes, and an aligned table of the tasks in
// topological order. The tasks of a child run, and the iterations that failed, timed
// out or were canceled, are indented under their task. The output has no color codes.
func Text(w io.Writer, subject Subject) error { return renderSubject(w, subject, writeText) }

const (
	// maxListLength limits the root causes, and the iterations of each For each task.
	maxListLength = 10
	// maxColumnWidth prevents one long cell from widening its column in every row. A
	// wider cell is not truncated, but shifts the rest of its own row.
	maxColumnWidth = 72
	columnSpacing  = 2
)

// The columns of the table.
const (
	columnTask = iota
	columnState
	columnSelection
	columnAttempts
	columnTime
	columnDetail
	tableColumnCount
)

type tableRow [tableColumnCount]string

var headerRow = tableRow{
	columnTask:      "  TASK",
	columnState:     "STATE",
	columnSelection: "SELECTION",
	columnAttempts:  "ATTEMPTS",
	columnTime:      "TIME",
	columnDetail:    "DETAIL",
}

func writeText(w *bufio.Writer, v *view) {
	fmt.Fprintf(w, "%s: %s\n%s\n\n", v.formatName(), v.formatHeadline(), v.formatSummary())
	writeRootCauses(w, v.getRootCauses())
	rows := make([]tableRow, 0, len(v.tasks)+1)
	rows = append(rows, headerRow)
	rows = appendViewRows(rows, v, "")
	writeTable(w, rows)
}

func writeRootCauses(w *bufio.Writer, causes []taskView) {
	if len(causes) == 0 {
		return
	}
	fmt.Fprintln(w, "Root causes")
	for _, task := range causes[:min(len(causes), maxListLength)] {
		fmt.Fprintf(w, "  %s %s\n", task.getStyle().glyph, Printable(task.Explain().Text))
	}
	if len(causes) > maxListLength {
		fmt.Fprintln(w, formatOmittedCount(len(causes)))
	}
	fmt.Fprintln(w)
}

// formatOmittedCount returns the last line of a list of totalCount items that is
// truncated to maxListLength.
func formatOmittedCount(totalCount int) string {
	return "  and " + strconv.Itoa(totalCount-maxListLength) + " more"
}

func appendViewRows(rows []tableRow, v *view, indent string) []tableRow {
	for _, taskIndex := range sortTasks(v.graph) {
		task := v.tasks[taskIndex]
		rows = appendTaskRows(rows, task, task.Key(), indent)
	}
	return rows
}

// appendTaskRows appends a row that displays task as name, followed by the rows of
// its child run and of its failed iterations.
func appendTaskRows(rows []tableRow, task taskView, name, indent string) []tableRow {
	row := tableRow{
		columnTask:      indent + task.getStyle().glyph + " " + Printable(name),
		columnState:     task.formatStatus(),
		columnSelection: task.formatSelection(),
		columnTime:      formatElapsed(task.Start(), task.End()),
		columnDetail:    formatDetail(task),
	}
	if attemptCount := task.Attempts(); attemptCount > 0 {
		row[columnAttempts] = strconv.Itoa(attemptCount)
	}
	iterations := task.Iterations()
	if row[columnDetail] == "" && iterations != nil {
		row[columnDetail] = formatCount(len(iterations), "iteration")
	}
	rows = append(rows, row)

	indent += "  "
	if childRun := task.Child(); childRun != nil {
		rows = appendViewRows(rows, newView(childRun), indent)
	}
	failureCount := 0
	for iterationIndex, iteration := range iterations {
		iterationView := newTaskView(iteration)
		if !iterationView.displayState.isFailure() {
			continue
		}
		failureCount++
		if failureCount <= maxListLength {
			rows = appendTaskRows(rows, iterationView, formatIterationKey(iteration, iterationIndex), indent)
		}
	}
	if failureCount > maxListLength {
		rows = append(rows, tableRow{columnTask: indent + formatOmittedCount(failureCount)})
	}
	return rows
}

// formatDetail returns the explanation of task without its prefix, such as
// "load was skipped: ", which repeats the other columns.
func formatDetail(task taskView) string {
	switch task.displayState {
	case displaySucceeded, displayDisabled, displayNotSelected:
		return ""
	default:
		// The key is removed first, since it may contain the separator.
		_, detail, _ := strings.Cut(strings.TrimPrefix(task.Explain().Text, task.Key()), ": ")
		return Printable(detail)
	}
}

// writeTable writes rows, of which the first is the header, without trailing spaces.
func writeTable(w *bufio.Writer, rows []tableRow) {
	widths := computeColumnWidths(rows)
	for _, row := range rows {
		pendingPadding := 0
		for columnIndex, cell := range row {
			if widths[columnIndex] == 0 {
				continue
			}
			if cell != "" {
				fmt.Fprintf(w, "%*s%s", pendingPadding, "", cell)
				pendingPadding = 0
			}
			pendingPadding += max(widths[columnIndex]-countColumns(cell), 0) + columnSpacing
		}
		fmt.Fprintln(w)
	}
}

// computeColumnWidths returns the width of each column. The width is 0 for a column
// that is empty except for its header, which is omitted.
func computeColumnWidths(rows []tableRow) (widths [tableColumnCount]int) {
	for columnIndex := range widths {
		hasContent := slices.ContainsFunc(rows[1:], func(row tableRow) bool { return row[columnIndex] != "" })
		if !hasContent {
			continue
		}
		for _, row := range rows {
			if width := countColumns(row[columnIndex]); width <= maxColumnWidth {
				widths[columnIndex] = max(widths[columnIndex], width)
			}
		}
	}
	return widths
}
