package temporal

import (
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// An activity can wait a long time for a free worker, and Temporal does not notify the
// workflow when it starts. That wait must not count against a task's timeout or health
// rules. An attempt that has either is therefore dispatched before the Machine starts
// it, and the worker that receives it claims it with an update, which starts it. Other
// attempts start when they are dispatched, which saves that round trip.

// A claimPolicy determines which attempts need a claim.
type claimPolicy struct {
	// timedTaskKeys maps the index of each timed task of the top-level run to its key.
	timedTaskKeys map[int32]string
	// hasTimedChildTask applies to the attempts of all child runs, because an AttemptID
	// does not identify the job of a child run.
	hasTimedChildTask bool
}

func newClaimPolicy(spec *runSpec) claimPolicy {
	job := spec.Job
	if spec.Resume != nil {
		job = new(spec.Resume.Graph().Job())
	}
	policy := claimPolicy{timedTaskKeys: map[int32]string{}}
	for i := range job.Tasks {
		if task := getExecutedTask(&job.Tasks[i]); isTimedTask(task) {
			policy.timedTaskKeys[int32(i)] = task.Key
		}
	}
	for _, childJob := range spec.ChildJobs {
		for i := range childJob.Tasks {
			if isTimedTask(getExecutedTask(&childJob.Tasks[i])) {
				policy.hasTimedChildTask = true
			}
		}
	}
	return policy
}

// getExecutedTask returns the nested task of a For each, and otherwise task itself.
func getExecutedTask(task *dag.Task) *dag.Task {
	if task.ForEach != nil {
		return &task.ForEach.Task
	}
	return task
}

func isTimedTask(task *dag.Task) bool { return task.Timeout > 0 || task.Health != nil }

func isInChildRun(id dag.AttemptID) bool { return id.Run != 0 }

func (p *claimPolicy) needsClaim(id dag.AttemptID) bool {
	if isInChildRun(id) {
		return p.hasTimedChildTask
	}
	_, ok := p.timedTaskKeys[id.Task]
	return ok
}

// formatUnclaimedLabel is formatLabel for an attempt whose spec is not available yet.
func (p *claimPolicy) formatUnclaimedLabel(id dag.AttemptID) string {
	if isInChildRun(id) {
		return formatLabel("a task of a child run", id)
	}
	return formatLabel(p.timedTaskKeys[id.Task], id)
}

// assignUnclaimed assigns an attempt to a batch without starting it in the Machine. It
// returns the activity's input and its estimated size.
func (d *workflowDriver) assignUnclaimed(id dag.AttemptID, batchNumber int) (input *activityInput, byteCount int) {
	claim := assignment{Attempt: id, BatchNumber: batchNumber, IsUnclaimed: true}
	d.assignments[id] = claim
	input = &activityInput{
		runSettings:   d.runSettings,
		RunWorkflowID: d.getWorkflowID(),
		Attempt:       id,
		Label:         d.claimPolicy.formatUnclaimedLabel(id),
		Claim:         &claim,
	}
	return input, inputOverheadBytes
}

// handleClaimUpdate processes claims in order until its response reaches
// maxClaimResponseBytes. It returns one input for each processed claim, which is nil if
// the claim is rejected.
func (d *workflowDriver) handleClaimUpdate(ctx workflow.Context, claims []assignment) (inputs []*activityInput, err error) {
	d.prepareForUpdate(ctx)
	d.claimUpdateCount++
	withoutDeadlockDetection(ctx, func() { inputs, err = d.processClaims(claims) })
	return inputs, err
}

func (d *workflowDriver) processClaims(claims []assignment) ([]*activityInput, error) {
	var inputs []*activityInput
	responseBytes := 0
	for _, claim := range claims {
		if responseBytes >= maxClaimResponseBytes {
			break
		}
		input, byteCount, err := d.processClaim(claim)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
		responseBytes += byteCount
	}
	return inputs, nil
}

// processClaim returns the input of the claimed attempt and its estimated size. The
// input is nil if the attempt must not be executed.
func (d *workflowDriver) processClaim(claim assignment) (input *activityInput, byteCount int, err error) {
	id := claim.Attempt
	if !d.isAssignedTo(id, claim.BatchNumber) {
		return nil, 0, nil
	}
	if !d.assignments[id].IsUnclaimed {
		// The attempt was claimed before, and its batch has moved it to another worker.
		return d.buildActivityInput(id)
	}
	d.removeAssignment(id)
	input, byteCount = d.startAndAssign(id, claim.BatchNumber)
	return input, byteCount, nil
}
