package temporal

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// noIteration is the [dag.AttemptID.Iteration] of a task that is not in a For each.
const noIteration = -1

// buildActivityInput returns the input for an attempt that the Machine has started, and
// its estimated size before compression.
func (d *workflowDriver) buildActivityInput(id dag.AttemptID) (input *activityInput, byteCount int, err error) {
	spec, err := d.machine.Attempt(id)
	if err != nil {
		return nil, 0, err
	}
	input = &activityInput{
		runSettings:   d.runSettings,
		RunWorkflowID: d.getWorkflowID(),
		Attempt:       id,
		Label:         formatLabel(spec.Task.Key, id),
		IssueTime:     workflow.Now(d.ctx),
		Deadline:      spec.Deadline,
		IsResumed:     spec.Resumed,
		Checkpoint:    spec.Checkpoint,
	}
	if spec.Resumed {
		input.Stop = d.takeLatestStop(id)
	}
	byteCount = inputOverheadBytes + len(input.Checkpoint)

	spec, shared := splitSpec(spec)
	specJSON, err := encodeJSON(spec)
	if err != nil {
		return nil, 0, err
	}
	if len(specJSON) <= maxInlineAttemptSpecBytes {
		input.AttemptSpec = newPayload(specJSON)
		byteCount += len(specJSON)
	}

	if !d.lastSharedSpec.isForTask(id) {
		encoded, err := encodeSharedSpec(id, shared)
		if err != nil {
			return nil, 0, err
		}
		d.lastSharedSpec = encoded
		byteCount += encoded.encodingCostBytes
	}
	input.SharedSpec = d.lastSharedSpec.inline
	input.SharedSpecDigest = d.lastSharedSpec.digest
	return input, byteCount + input.SharedSpec.countBytes(), nil
}

// takeLatestStop returns the last of d.pendingStops if it is for the attempt id, as it
// is when the Machine resumes an attempt only to stop it. It then removes all pending
// stops of that attempt. Otherwise it returns nil.
func (d *workflowDriver) takeLatestStop(id dag.AttemptID) *stopRequest {
	if len(d.pendingStops) == 0 {
		return nil
	}
	latest := d.pendingStops[len(d.pendingStops)-1]
	if latest.Attempt != id {
		return nil
	}
	d.stoppingAttempts[id] = true
	d.pendingStops = slices.DeleteFunc(d.pendingStops, func(stop dag.Stop) bool { return stop.Attempt == id })
	return new(newStopRequest(latest))
}

// An encodedSharedSpec is a sharedSpec that is encoded once for consecutive attempts of
// one task. Either inline or digest is set.
type encodedSharedSpec struct {
	attempt dag.AttemptID // the first attempt that used it
	inline  payload
	digest  string
	// encodingCostBytes is added to the estimated size of that attempt's input.
	encodingCostBytes int
}

func encodeSharedSpec(id dag.AttemptID, shared sharedSpec) (*encodedSharedSpec, error) {
	data, err := encodeJSON(shared)
	if err != nil {
		return nil, err
	}
	if len(data) <= maxInlineSharedSpecBytes {
		return &encodedSharedSpec{attempt: id, inline: newPayload(data)}, nil
	}
	return &encodedSharedSpec{
		attempt:           id,
		digest:            computeDigest(data),
		encodingCostBytes: len(data) / queriedSpecCostDivisor,
	}, nil
}

// isForTask reports whether s, which may be nil, belongs to the task of the attempt id.
func (s *encodedSharedSpec) isForTask(id dag.AttemptID) bool {
	return s != nil && s.attempt.Run == id.Run && s.attempt.Task == id.Task
}

// formatLabel returns the summary of an attempt for Temporal's UI.
func formatLabel(taskKey string, id dag.AttemptID) string {
	if id.Iteration == noIteration {
		return fmt.Sprintf("%.60s, attempt %d", taskKey, id.Number)
	}
	return fmt.Sprintf("%.60s[%d], attempt %d", taskKey, id.Iteration, id.Number)
}
