// Package otel exports runs to OpenTelemetry as metrics and as traces, with a span
// for each run, task and attempt.
//
// It keeps no state for a run. The trace ID and the span IDs of the run and its tasks
// are derived from the run's ID. A trace is therefore complete even if the run is
// resumed in another process or distributed over many, and the span of an attempt
// can refer to its parent before any event has been observed.
package otel

import (
	"cmp"
	"fmt"
	"math"
	"sync/atomic"

	global "go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/dagrun/dagrun/dag"
)

const instrumentationScope = "github.com/dagrun/dagrun/contrib/otel"

// Config specifies where spans and metrics are exported.
type Config struct {
	// Spans receives the spans. If it is nil, only metrics are recorded. The
	// application must shut it down, and may share it with its own TracerProvider.
	// That TracerProvider cannot be used here, because it would generate random IDs.
	Spans sdktrace.SpanProcessor
	// Resource describes this process in spans. The default is [resource.Default].
	Resource *resource.Resource
	// Sample is the fraction of runs to trace, at most 1. The default, 0, traces
	// every run.
	Sample float64

	// MeterProvider receives the metrics. The default is the global MeterProvider.
	MeterProvider metric.MeterProvider
}

// Telemetry converts events and attempts to spans and metrics. It is safe for
// concurrent use by any number of runs.
type Telemetry struct {
	tracer      trace.Tracer // nil if Config.Spans is nil
	sampler     sdktrace.Sampler
	instruments instruments
	// hasExecutor is set by Executor. From then on tracingExecutor creates the spans
	// of attempts, and Observe does not.
	hasExecutor atomic.Bool
}

// New returns a Telemetry for config. Use [Telemetry.Observe] as the observer of a
// run, and wrap its executor with [Telemetry.Executor].
func New(config Config) (*Telemetry, error) {
	if config.Sample < 0 || config.Sample > 1 || math.IsNaN(config.Sample) {
		return nil, fmt.Errorf("otel: Config.Sample is %v, must be between 0 and 1", config.Sample)
	}
	t := &Telemetry{sampler: sdktrace.TraceIDRatioBased(cmp.Or(config.Sample, 1))}
	if config.Spans != nil {
		provider := sdktrace.NewTracerProvider(
			sdktrace.WithSpanProcessor(config.Spans),
			sdktrace.WithResource(cmp.Or(config.Resource, resource.Default())),
			sdktrace.WithSampler(sdktrace.ParentBased(t.sampler)),
			sdktrace.WithIDGenerator(idGenerator{}),
		)
		t.tracer = provider.Tracer(instrumentationScope)
	}
	if config.MeterProvider == nil {
		config.MeterProvider = global.GetMeterProvider()
	}
	var err error
	t.instruments, err = newInstruments(config.MeterProvider.Meter(instrumentationScope))
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Observe records event. A span is exported when its run, task or attempt ends, with
// the timestamps of the run record.
func (t *Telemetry) Observe(event dag.Event) {
	t.instruments.recordEvent(&event)
	if t.tracer != nil {
		t.traceEvent(&event)
	}
}
