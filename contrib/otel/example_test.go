package otel_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/dagrun/dagrun/contrib/otel"
	"github.com/dagrun/dagrun/dag"
)

func Example() {
	spans := tracetest.NewSpanRecorder() // in a service, sdktrace.NewBatchSpanProcessor(exporter)
	executor := dag.ExecutorFunc(func(ctx context.Context, _ *dag.Attempt) error {
		trace.SpanFromContext(ctx).SetAttributes(attribute.Int("rows", 42))
		return nil
	})

	telemetry, err := otel.New(otel.Config{Spans: spans})
	if err != nil {
		log.Fatal(err)
	}
	runner := dag.Runner{Executor: telemetry.Executor(executor), Observer: telemetry.Observe}

	graph, err := dag.Compile(dag.Job{Name: "etl", Tasks: []dag.Task{{Key: "ingest"}}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := runner.Run(context.Background(), graph, dag.RunOptions{}); err != nil {
		log.Fatal(err)
	}
	for _, span := range slices.Backward(spans.Ended()) {
		fmt.Println(span.Name())
	}
	// Output:
	// run etl
	// task ingest
	// attempt ingest
}

func ExampleTelemetry_Observe() {
	telemetry, err := otel.New(otel.Config{})
	if err != nil {
		log.Fatal(err)
	}
	removeTimes := func(_ []string, attr slog.Attr) slog.Attr { // for a deterministic output
		if attr.Key == slog.TimeKey || attr.Key == "duration" {
			return slog.Attr{}
		}
		return attr
	}
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: removeTimes}))
	executor := dag.ExecutorFunc(func(context.Context, *dag.Attempt) error { return nil })

	logEvent := dag.LogEvents(logger)
	runner := dag.Runner{Executor: executor, Observer: func(event dag.Event) {
		logEvent(event)
		telemetry.Observe(event)
	}}

	graph, err := dag.Compile(dag.Job{Name: "etl", Tasks: []dag.Task{{Key: "ingest"}}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := runner.Run(context.Background(), graph, dag.RunOptions{ID: "7"}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// level=INFO msg="run started" job=etl run=7
	// level=INFO msg="task started" job=etl run=7 task=ingest attempt=1
	// level=INFO msg="task ended" job=etl run=7 task=ingest attempt=1 state=SUCCESS
	// level=INFO msg="run ended" job=etl run=7 state=SUCCESS
}
