package otel

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/dagrun/dagrun/dag"
)

const (
	attrJobName     = attribute.Key("dagrun.job.name")
	attrJobID       = attribute.Key("dagrun.job.id")
	attrRunID       = attribute.Key("dagrun.run.id")
	attrParentRunID = attribute.Key("dagrun.parent_run.id")
	attrRepair      = attribute.Key("dagrun.repair")
	attrTaskKey     = attribute.Key("dagrun.task.key")
	attrIteration   = attribute.Key("dagrun.iteration")
	attrAttempt     = attribute.Key("dagrun.attempt")
	attrResumed     = attribute.Key("dagrun.resumed")
	attrState       = attribute.Key("dagrun.state")
	attrReason      = attribute.Key("dagrun.reason")
)

// buildSpanAttributes returns the job name, the run ID, and each other field of event
// that is set.
func buildSpanAttributes(event *dag.Event) []attribute.KeyValue {
	attributes := make([]attribute.KeyValue, 0, 10)
	attributes = append(attributes, attrJobName.String(event.JobName), attrRunID.String(event.RunID))
	appendIf := func(isSet bool, value attribute.KeyValue) {
		if isSet {
			attributes = append(attributes, value)
		}
	}
	appendIf(event.JobID != "", attrJobID.String(string(event.JobID)))
	appendIf(event.ParentRunID != "", attrParentRunID.String(event.ParentRunID))
	appendIf(event.Repair > 0, attrRepair.Int(event.Repair))
	appendIf(event.Task != "", attrTaskKey.String(event.Task))
	appendIf(event.Loop != "", attrIteration.Int(event.Iteration))
	appendIf(event.Attempt > 0, attrAttempt.Int(event.Attempt))
	appendIf(event.State != "", attrState.String(string(event.State)))
	appendIf(event.Reason != "", attrReason.String(string(event.Reason)))
	return attributes
}

// buildMetricAttributes returns only attributes whose cardinality is independent of
// the number of runs and iterations.
func buildMetricAttributes(event *dag.Event) attribute.Set {
	attributes := make([]attribute.KeyValue, 0, 4)
	attributes = append(attributes, attrJobName.String(event.JobName))
	if event.Task != "" {
		attributes = append(attributes, attrTaskKey.String(event.Task))
	}
	if event.State.Ended() {
		attributes = append(attributes, attrState.String(string(event.State)))
	}
	if event.Reason != "" {
		attributes = append(attributes, attrReason.String(string(event.Reason)))
	}
	return attribute.NewSet(attributes...)
}
