package otel_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/dagrun/dagrun/contrib/otel"
	"github.com/dagrun/dagrun/dag"
)

// collectMetrics returns the value of each data point, keyed by the name of its metric
// and the values of its attributes.
func collectMetrics(t *testing.T, reader sdkmetric.Reader) map[string]string {
	var resourceMetrics metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &resourceMetrics))
	values := map[string]string{}
	for _, metric := range resourceMetrics.ScopeMetrics[0].Metrics {
		switch data := metric.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				values[formatSeriesName(metric.Name, point.Attributes)] = fmt.Sprint(point.Value)
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				values[formatSeriesName(metric.Name, point.Attributes)] = fmt.Sprintf("%d in %vs", point.Count, point.Sum)
			}
		}
	}
	return values
}

func formatSeriesName(metricName string, attributes attribute.Set) string {
	parts := []string{metricName}
	for _, keyValue := range attributes.ToSlice() {
		parts = append(parts, keyValue.Value.AsString())
	}
	return strings.Join(parts, " ")
}

func TestMetrics_CountsAndDurationsOfFailedRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := sdkmetric.NewManualReader()
		config := otel.Config{MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))}
		runner := newRunner(t, config, func(context.Context, *dag.Attempt) error {
			time.Sleep(time.Minute)
			return errors.New("no")
		})
		health := &dag.Health{Rules: []dag.HealthRule{{Metric: dag.MetricRunDuration, Op: dag.GreaterThan, Value: 10}}}
		graph := compileJob(t, "etl",
			dag.Task{Key: "a", MaxRetries: 1, Health: health},
			dag.Task{Key: "b", DependsOn: dag.On("a")},
		)
		handle, err := runner.Start(t.Context(), graph, dag.RunOptions{})
		require.NoError(t, err)
		synctest.Wait()
		require.Equal(t, "1", collectMetrics(t, reader)["dagrun.attempt.active etl"])
		<-handle.Done()
		require.Equal(t, map[string]string{
			"dagrun.run.started etl":                          "1",
			"dagrun.run.ended etl FAILED":                     "1",
			"dagrun.run.duration etl FAILED":                  "1 in 120s",
			"dagrun.task.ended etl FAILED a":                  "1",
			"dagrun.task.ended etl UPSTREAM_FAILED SKIPPED b": "1",
			"dagrun.task.duration etl FAILED a":               "1 in 120s",
			"dagrun.attempt.duration etl FAILED a":            "2 in 120s",
			"dagrun.attempt.active etl":                       "0",
			"dagrun.slow etl a":                               "1",
		}, collectMetrics(t, reader))
	})
}
