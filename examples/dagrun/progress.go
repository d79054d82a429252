package main

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
)

// A progressPrinter prints the events and the tasks' output of a local run as they occur.
type progressPrinter struct {
	mu     sync.Mutex // guards writer, so that lines do not interleave
	writer io.Writer
}

func (p *progressPrinter) printLine(timestamp time.Time, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.writer, timestamp.Local().Format(time.TimeOnly), render.Printable(text))
}

// printEvent is the Runner's Observer.
func (p *progressPrinter) printEvent(event dag.Event) {
	description := describeEvent(event)
	if description == "" {
		return
	}
	subject := formatTaskLabel(event.Task, event.Loop, event.Iteration)
	if event.Task == "" {
		subject = "run " + event.RunID
	}
	if event.ParentRunID != "" {
		subject = event.JobName + ": " + subject
	}
	p.printLine(event.Time, subject+" "+description)
}

// describeEvent returns "" for an event that is not printed.
func describeEvent(event dag.Event) string {
	switch {
	case event.Kind == dag.EventRunStarted && event.Repair > 0:
		return fmt.Sprint("started repair ", event.Repair)
	case event.Kind == dag.EventRunStarted, event.Kind == dag.EventTaskStarted:
		return "started"
	case event.Kind == dag.EventRunningLong:
		return "is running long"
	case event.Kind == dag.EventAttemptEnded && event.Err != nil:
		firstLine, _, _ := strings.Cut(event.Err.Error(), "\n")
		return fmt.Sprintf("attempt %d: %s", event.Attempt, firstLine)
	case event.Kind == dag.EventRunEnded, event.Kind == dag.EventTaskEnded && event.State != dag.Disabled:
		return describeResult(event)
	default:
		return ""
	}
}

// describeResult returns the state of a run or a task that ended, with its reason or duration.
func describeResult(event dag.Event) string {
	state := string(event.State)
	switch {
	case event.Reason != "":
		return state + " (" + string(event.Reason) + ")"
	case !event.Start.IsZero():
		return state + " in " + event.Time.Sub(event.Start).Round(time.Millisecond).String()
	default:
		return state
	}
}

func formatTaskLabel(taskKey, loopKey string, iteration int) string {
	if loopKey != "" {
		return fmt.Sprintf("%s[%d]", taskKey, iteration)
	}
	return taskKey
}

// openAttemptLog returns a writer that prints each line of an attempt's output,
// prefixed with its task's label.
func (p *progressPrinter) openAttemptLog(attempt *dag.Attempt) (io.WriteCloser, error) {
	info := attempt.Info()
	return &lineWriter{printer: p, prefix: formatTaskLabel(attempt.Key(), info.Loop, info.Iteration) + " | "}, nil
}

// maxLineLength bounds the bytes that a lineWriter buffers. It splits a longer line.
const maxLineLength = 16 << 10

// A lineWriter passes each nonempty line that is written to it to printer.
type lineWriter struct {
	printer *progressPrinter
	prefix  string
	line    bytes.Buffer
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for _, b := range data {
		isLineEnd := b == '\n' || b == '\r'
		if isLineEnd || w.line.Len() >= maxLineLength {
			w.flushLine()
		}
		if !isLineEnd {
			w.line.WriteByte(b)
		}
	}
	return len(data), nil
}

func (w *lineWriter) Close() error {
	w.flushLine()
	return nil
}

func (w *lineWriter) flushLine() {
	if w.line.Len() > 0 {
		w.printer.printLine(time.Now(), w.prefix+strings.ReplaceAll(w.line.String(), "\t", "    "))
		w.line.Reset()
	}
}
