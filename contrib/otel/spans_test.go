package otel_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/dagrun/dagrun/contrib/otel"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// getSpanPaths returns, in sorted order, the path from the root to each span, followed
// by " !" if the span has an error status. The test fails if an ancestor is missing.
func getSpanPaths(t *testing.T, recorder *tracetest.SpanRecorder) []string {
	spans := map[trace.SpanID]sdktrace.ReadOnlySpan{}
	for _, span := range recorder.Ended() {
		require.NotContains(t, spans, span.SpanContext().SpanID())
		spans[span.SpanContext().SpanID()] = span
	}
	require.Len(t, spans, len(recorder.Started()), "every span is ended")
	var allPaths []string
	for _, span := range spans {
		path := span.Name()
		if span.Status().Code == codes.Error {
			path += " !"
		}
		for span.Parent().IsValid() {
			parent := spans[span.Parent().SpanID()]
			require.NotNil(t, parent, path)
			require.Equal(t, parent.SpanContext().TraceID(), span.SpanContext().TraceID())
			span = parent
			path = parent.Name() + " > " + path
		}
		allPaths = append(allPaths, path)
	}
	slices.Sort(allPaths)
	return allPaths
}

func findSpan(t *testing.T, recorder *tracetest.SpanRecorder, name string) sdktrace.ReadOnlySpan {
	spans := recorder.Ended()
	index := slices.IndexFunc(spans, func(span sdktrace.ReadOnlySpan) bool { return span.Name() == name })
	require.GreaterOrEqual(t, index, 0, name)
	return spans[index]
}

func TestTrace_IsCompleteIfEventsArriveAfterAttempts(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	applicationTracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("application")
	runner := newRunner(t, otel.Config{Spans: recorder}, func(ctx context.Context, attempt *dag.Attempt) error {
		switch {
		case attempt.Key() == "flaky" && attempt.Info().Number == 1:
			return errors.New("bad \xff byte")
		case attempt.Key() == "panics":
			panic("boom")
		case attempt.Key() == "leaf":
			trace.SpanFromContext(ctx).SetAttributes(attribute.Int("rows", 3))
			_, span := applicationTracer.Start(ctx, "query")
			span.End()
		}
		return nil
	})
	// Deliver the events only after the run has ended.
	observe := runner.Observer
	var delayedEvents []dag.Event
	runner.Observer = func(event dag.Event) { delayedEvents = append(delayedEvents, event) }
	jobs := map[dag.JobID]*dag.Graph{
		"1": compileJob(t, "child", dag.Task{Key: "deeper", RunJob: &dag.RunJobTask{JobID: "2"}}),
		"2": compileJob(t, "grandchild", dag.Task{Key: "leaf"}),
	}
	ctx, request := applicationTracer.Start(t.Context(), "request")
	_, err := runner.Run(ctx, compileJob(t, "etl",
		dag.Task{Key: "flaky", MaxRetries: 1},
		dag.Task{Key: "panics"},
		dag.Task{Key: "skipped", DependsOn: dag.On("panics")},
		dag.Task{Key: "each", ForEach: &dag.ForEachTask{Inputs: "[1,2]", Task: dag.Task{Key: "item"}}},
		dag.Task{Key: "call", RunJob: &dag.RunJobTask{JobID: "1"}},
	), dag.RunOptions{ID: "2027-01-04", Jobs: func(id dag.JobID) (*dag.Graph, error) { return jobs[id], nil }})
	require.ErrorContains(t, err, "boom")
	request.End()
	for _, event := range delayedEvents {
		observe(event)
	}
	require.Equal(t, []string{
		"request",
		"run etl !",
		"run etl > run child",
		"run etl > run child > run grandchild",
		"run etl > run child > run grandchild > task leaf",
		"run etl > run child > run grandchild > task leaf > attempt leaf",
		"run etl > run child > run grandchild > task leaf > attempt leaf > query",
		"run etl > run child > task deeper",
		"run etl > task call",
		"run etl > task each",
		"run etl > task each > task item",
		"run etl > task each > task item",
		"run etl > task each > task item > attempt item",
		"run etl > task each > task item > attempt item",
		"run etl > task flaky",
		"run etl > task flaky > attempt flaky",
		"run etl > task flaky > attempt flaky !",
		"run etl > task panics !",
		"run etl > task panics > attempt panics !",
		"run etl > task skipped",
	}, getSpanPaths(t, recorder))
	leaf := findSpan(t, recorder, "attempt leaf")
	require.Contains(t, leaf.Attributes(), attribute.Int("rows", 3))
	require.Equal(t, request.SpanContext(), leaf.Links()[0].SpanContext)
	require.Equal(t, "bad \uFFFD byte", findSpan(t, recorder, "attempt flaky").Status().Description)
	require.Contains(t, findSpan(t, recorder, "task skipped").Attributes(), attribute.String("dagrun.reason", "UPSTREAM_FAILED"))
}

func TestTrace_IncludesResumeAndRepairInOtherProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := tracetest.NewSpanRecorder()
		blockingExecutor := func(ctx context.Context, _ *dag.Attempt) error {
			<-ctx.Done()
			return ctx.Err()
		}
		graph := compileJob(t, "etl", dag.Task{Key: "a", Timeout: time.Hour})
		handle, err := newRunner(t, otel.Config{Spans: recorder}, blockingExecutor).Start(t.Context(), graph, dag.RunOptions{})
		require.NoError(t, err)
		time.Sleep(time.Minute)
		handle.Suspend()
		run, _ := handle.Wait()
		run, err = newRunner(t, otel.Config{Spans: recorder}, blockingExecutor).Run(t.Context(), graph, dag.RunOptions{Resume: run})
		require.ErrorIs(t, err, dag.ErrTimedOut)
		selection, err := repair.Select(graph, run, repair.Request{AllFailed: true})
		require.NoError(t, err)
		_, err = newRunner(t, otel.Config{Spans: recorder}, noopExecutor).Run(t.Context(), graph, dag.RunOptions{Selection: selection})
		require.NoError(t, err)

		require.Equal(t, []string{
			"run etl !",
			"run etl > repair etl",
			"run etl > repair etl > task a",
			"run etl > repair etl > task a > attempt a",
			"run etl > task a !",
			"run etl > task a > attempt a",
			"run etl > task a > attempt a !",
		}, getSpanPaths(t, recorder))
		span := findSpan(t, recorder, "task a")
		require.Equal(t, time.Hour, span.EndTime().Sub(span.StartTime()))
		require.Empty(t, findSpan(t, recorder, "attempt a").Links())
	})
}

func TestTrace_HasAttemptSpansWithoutWrappedExecutor(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	telemetry, err := otel.New(otel.Config{Spans: recorder})
	require.NoError(t, err)
	failingExecutor := dag.ExecutorFunc(func(context.Context, *dag.Attempt) error { return errors.New("no") })
	runner := dag.Runner{Executor: failingExecutor, Observer: telemetry.Observe}
	_, err = runner.Run(t.Context(), compileJob(t, "etl", dag.Task{Key: "a", MaxRetries: 1}), dag.RunOptions{})
	require.Error(t, err)
	require.Equal(t, []string{
		"run etl !",
		"run etl > task a !",
		"run etl > task a > attempt a !",
		"run etl > task a > attempt a !",
	}, getSpanPaths(t, recorder))
}

func TestTrace_LinksSchedulerChildRunToParent(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	synctest.Test(t, func(t *testing.T) {
		runner := newRunner(t, otel.Config{Spans: recorder}, noopExecutor)
		jobScheduler, err := scheduler.New(scheduler.Config{Executor: runner.Executor, Observer: runner.Observer})
		require.NoError(t, err)
		go func() { _ = jobScheduler.Run(t.Context()) }()
		require.NoError(t, jobScheduler.PutJob(t.Context(), dag.Job{ID: "c", Name: "child", Tasks: []dag.Task{{Key: "a"}}}))
		call := dag.Task{Key: "call", RunJob: &dag.RunJobTask{JobID: "c"}}
		require.NoError(t, jobScheduler.PutJob(t.Context(), dag.Job{ID: "p", Name: "parent", Tasks: []dag.Task{call}}))
		info, err := jobScheduler.RunNow(t.Context(), "p", scheduler.RunRequest{})
		require.NoError(t, err)
		_, err = jobScheduler.Wait(t.Context(), info.ID)
		require.NoError(t, err)
		synctest.Wait()
	})
	require.Equal(t, []string{
		"run child",
		"run child > task a",
		"run child > task a > attempt a",
		"run parent",
		"run parent > task call",
	}, getSpanPaths(t, recorder))
	childLinks := findSpan(t, recorder, "run child").Links()
	require.Equal(t, findSpan(t, recorder, "run parent").SpanContext(), childLinks[0].SpanContext)
}

func TestTrace_SamplesAllSpansOfRunOrNone(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	runner := newRunner(t, otel.Config{Spans: recorder, Sample: 0.25}, noopExecutor)
	graph := compileJob(t, "etl", dag.Task{Key: "a"})
	for id := range 400 {
		_, err := runner.Run(t.Context(), graph, dag.RunOptions{ID: strconv.Itoa(id)})
		require.NoError(t, err)
	}
	counts := map[string]int{}
	for _, path := range getSpanPaths(t, recorder) {
		counts[path]++
	}
	require.InDelta(t, 100, counts["run etl"], 30)
	require.Equal(t, counts["run etl"], counts["run etl > task a > attempt a"])
}

// The expected IDs must never change: the spans of a run that is resumed or repaired by
// a later release refer to spans that an earlier release exported.
func TestTrace_DerivesStableIDs(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	telemetry, err := otel.New(otel.Config{Spans: recorder})
	require.NoError(t, err)
	for _, event := range []dag.Event{
		{Kind: dag.EventRunEnded, RunID: "7"},
		{Kind: dag.EventRunEnded, RunID: "7", Repair: 1},
		{Kind: dag.EventTaskEnded, RunID: "7", Task: "each"},
		{Kind: dag.EventTaskEnded, RunID: "7", Task: "item", Loop: "each", Iteration: 2},
		{Kind: dag.EventRunEnded, RunID: "8", ParentRunID: "7", RootRunID: "7"},
	} {
		telemetry.Observe(event)
	}
	var spanIDs []string
	for _, span := range recorder.Ended() {
		require.Equal(t, "8e2e1c77502e46beb3cebeede07a59bd", span.SpanContext().TraceID().String())
		spanIDs = append(spanIDs, span.SpanContext().SpanID().String())
	}
	require.Equal(t, []string{
		"96bb4e70c87a71ef",
		"46f1b2b2f749af91",
		"66a3f391ede63564",
		"1a6c6bd86e3ca085",
		"ca1c39d342128987",
	}, spanIDs)
}
