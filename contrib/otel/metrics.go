package otel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"

	"github.com/dagrun/dagrun/dag"
)

// durationBuckets are the histogram boundaries, in seconds. The SDK's defaults are
// meant for request latencies in milliseconds.
var durationBuckets = []float64{0.01, 0.1, 1, 5, 15, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 24 * 3600}

type instruments struct {
	runsStarted      metric.Int64Counter
	runsEnded        metric.Int64Counter
	tasksEnded       metric.Int64Counter
	durationExceeded metric.Int64Counter
	runDuration      metric.Float64Histogram
	taskDuration     metric.Float64Histogram
	attemptDuration  metric.Float64Histogram
	activeAttempts   metric.Int64UpDownCounter
}

func newInstruments(meter metric.Meter) (instruments, error) {
	var errs []error
	newCounter := func(name, unit, description string) metric.Int64Counter {
		counter, err := meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return counter
	}
	newUpDownCounter := func(name, unit, description string) metric.Int64UpDownCounter {
		counter, err := meter.Int64UpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
		errs = append(errs, err)
		return counter
	}
	newHistogram := func(name, description string) metric.Float64Histogram {
		histogram, err := meter.Float64Histogram(name,
			metric.WithUnit("s"),
			metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(durationBuckets...),
		)
		errs = append(errs, err)
		return histogram
	}
	result := instruments{
		runsStarted: newCounter("dagrun.run.started", "{run}", "Runs and repairs that have started."),
		runsEnded:   newCounter("dagrun.run.ended", "{run}", "Runs and repairs that have ended."),
		tasksEnded:  newCounter("dagrun.task.ended", "{task}", "Tasks and iterations that have ended, whether or not they ran."),

		durationExceeded: newCounter("dagrun.slow", "{event}", "Runs and tasks that have broken a health rule."),

		runDuration:     newHistogram("dagrun.run.duration", "The time that a run or a repair took."),
		taskDuration:    newHistogram("dagrun.task.duration", "The time that a task or an iteration took, over all its attempts."),
		attemptDuration: newHistogram("dagrun.attempt.duration", "The time that an attempt took."),

		activeAttempts: newUpDownCounter("dagrun.attempt.active", "{attempt}", "Executor calls in progress in this process."),
	}
	return result, errors.Join(errs...)
}

// recordEvent updates the counter and the histogram that apply to event, if any.
func (in *instruments) recordEvent(event *dag.Event) {
	var counter metric.Int64Counter
	var histogram metric.Float64Histogram
	switch event.Kind {
	case dag.EventRunStarted:
		counter = in.runsStarted
	case dag.EventRunningLong:
		counter = in.durationExceeded
	case dag.EventRunEnded:
		counter = in.runsEnded
		histogram = in.runDuration
	case dag.EventTaskEnded:
		counter = in.tasksEnded
		histogram = in.taskDuration
	case dag.EventAttemptEnded:
		histogram = in.attemptDuration
	default:
		return
	}
	ctx := context.Background()
	attributes := metric.WithAttributeSet(buildMetricAttributes(event))
	if counter != nil {
		counter.Add(ctx, 1, attributes)
	}
	if histogram != nil && !event.Start.IsZero() {
		histogram.Record(ctx, event.Time.Sub(event.Start).Seconds(), attributes)
	}
}
