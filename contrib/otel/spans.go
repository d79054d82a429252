package otel

import (
	"cmp"
	"context"
	"strings"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/dagrun/dagrun/dag"
)

// A spanSpec is the name of a span and its relations to other spans.
type spanSpec struct {
	name   string
	parent trace.SpanContext // zero for a root span
	links  []trace.Link
}

// traceEvent exports the span of the run, task or attempt that event ends, if any.
func (t *Telemetry) traceEvent(event *dag.Event) {
	if !t.isSpanEnd(event.Kind) {
		return
	}
	passKey := newPassKey(event.RunID, event.RootRunID, event.Repair)
	spec := t.buildSpanSpec(event, passKey)
	ctx := trace.ContextWithSpanContext(context.Background(), spec.parent)
	// The span of an attempt has a random ID, since no other process needs to derive it.
	if event.Kind != dag.EventAttemptEnded {
		key := passKey.withTask(event.Task, event.Loop, event.Iteration)
		ctx = context.WithValue(ctx, derivedIDsKey{}, t.deriveSpanContext(key))
	}
	_, span := t.tracer.Start(ctx, spec.name,
		trace.WithTimestamp(cmp.Or(event.Start, event.Time)),
		trace.WithLinks(spec.links...),
		trace.WithAttributes(buildSpanAttributes(event)...),
	)
	if event.State == dag.Failed || event.State == dag.TimedOut {
		setErrorStatus(span, event.Err)
	}
	span.End(trace.WithTimestamp(event.Time))
}

// isSpanEnd reports whether traceEvent exports a span for events of this kind.
func (t *Telemetry) isSpanEnd(kind dag.EventKind) bool {
	switch kind {
	case dag.EventRunEnded, dag.EventTaskEnded:
		return true
	case dag.EventAttemptEnded:
		return !t.hasExecutor.Load()
	default:
		return false
	}
}

// buildSpanSpec describes the span that event ends. passKey is the key of the
// event's pass.
func (t *Telemetry) buildSpanSpec(event *dag.Event, passKey spanKey) spanSpec {
	switch {
	case event.Kind == dag.EventAttemptEnded:
		parentKey := passKey.withTask(event.Task, event.Loop, event.Iteration)
		return spanSpec{name: "attempt " + event.Task, parent: t.deriveSpanContext(parentKey)}
	case event.Loop != "":
		parentKey := passKey.withTask(event.Loop, "", noIteration)
		return spanSpec{name: "task " + event.Task, parent: t.deriveSpanContext(parentKey)}
	case event.Task != "":
		return spanSpec{name: "task " + event.Task, parent: t.deriveSpanContext(passKey)}
	case event.Repair > 0:
		parentKey := newPassKey(event.RunID, event.RootRunID, 0)
		return spanSpec{name: "repair " + event.JobName, parent: t.deriveSpanContext(parentKey)}
	default:
		return t.buildRunSpanSpec(event)
	}
}

// buildRunSpanSpec describes the span of a run's original pass. For a child run, the
// span of the parent run is its parent if they share a trace, and otherwise a link.
func (t *Telemetry) buildRunSpanSpec(event *dag.Event) spanSpec {
	spec := spanSpec{name: "run " + event.JobName}
	if event.ParentRunID == "" {
		return spec
	}
	parentRun := t.deriveSpanContext(newPassKey(event.ParentRunID, event.RootRunID, 0))
	if event.RootRunID != "" {
		spec.parent = parentRun
	} else {
		spec.links = []trace.Link{{SpanContext: parentRun}}
	}
	return spec
}

// setErrorStatus marks span as failed with err, which may be nil.
func setErrorStatus(span trace.Span, err error) {
	message := ""
	if err != nil {
		// OTLP rejects an entire batch if one string in it is not valid UTF-8.
		message = strings.ToValidUTF8(err.Error(), "\uFFFD")
	}
	span.SetStatus(codes.Error, message)
}
