package otel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/dagrun/dagrun/dag"
)

// Executor returns an executor that calls next with the attempt's span in its
// context. That span is linked to the span that the context already has, if any,
// such as the span of the request that started the run.
//
// After the first call of Executor, t creates a span for each call of a wrapped
// executor, and no longer creates the spans of attempts from events. So wrap the
// executors of all runs that t observes.
func (t *Telemetry) Executor(next dag.Executor) dag.Executor {
	if next == nil {
		return nil // so that the Runner returns dag.ErrNoExecutor
	}
	t.hasExecutor.Store(true)
	return tracingExecutor{telemetry: t, next: next}
}

type tracingExecutor struct {
	telemetry *Telemetry
	next      dag.Executor
}

// Check implements [dag.Checker] by delegating to e.next, if that implements it.
func (e tracingExecutor) Check(jobID dag.JobID, task dag.Task) error {
	if checker, ok := e.next.(dag.Checker); ok {
		return checker.Check(jobID, task)
	}
	return nil
}

var errExecutorPanicked = errors.New("the executor panicked")

// Execute implements [dag.Executor].
func (e tracingExecutor) Execute(ctx context.Context, attempt *dag.Attempt) (err error) {
	info := attempt.Info()
	activeAttempts := e.telemetry.instruments.activeAttempts
	attributes := metric.WithAttributes(attrJobName.String(info.JobName))
	activeAttempts.Add(ctx, 1, attributes)
	defer activeAttempts.Add(context.WithoutCancel(ctx), -1, attributes)
	if e.telemetry.tracer == nil {
		return e.next.Execute(ctx, attempt)
	}

	spanCtx, span := e.telemetry.startAttemptSpan(ctx, attempt.Key(), info)
	defer func() { endAttemptSpan(ctx, span, err) }()
	err = errExecutorPanicked // overwritten if Execute returns
	return e.next.Execute(spanCtx, attempt)
}

// startAttemptSpan starts a span whose parent is the span of the attempt's task or
// iteration, and which is linked to the span in ctx.
func (t *Telemetry) startAttemptSpan(ctx context.Context, taskKey string, info dag.AttemptInfo) (context.Context, trace.Span) {
	attributes := buildSpanAttributes(&dag.Event{
		RunID:     info.RunID,
		JobID:     info.JobID,
		JobName:   info.JobName,
		Repair:    info.Repair,
		Task:      taskKey,
		Loop:      info.Loop,
		Iteration: info.Iteration,
		Attempt:   info.Number,
	})
	if info.Resumed {
		attributes = append(attributes, attrResumed.Bool(true))
	}
	parentKey := newPassKey(info.RunID, info.RootRunID, info.Repair).withTask(taskKey, info.Loop, info.Iteration)
	parentCtx := trace.ContextWithSpanContext(ctx, t.deriveSpanContext(parentKey))
	return t.tracer.Start(parentCtx, "attempt "+taskKey,
		trace.WithAttributes(attributes...),
		trace.WithLinks(trace.LinkFromContext(ctx)),
	)
}

// endAttemptSpan ends the span of an attempt whose executor returned err. If ctx was
// canceled for a reason other than a timeout, err does not count as a failure.
func endAttemptSpan(ctx context.Context, span trace.Span, err error) {
	defer span.End() // even if the Error method of err panics
	cause := context.Cause(ctx)
	if errors.Is(cause, dag.ErrTimedOut) {
		setErrorStatus(span, cause)
	} else if err != nil && cause == nil {
		setErrorStatus(span, err)
	}
}
