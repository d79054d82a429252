package temporal

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// The messages in this file are stored in the histories of open runs, so their JSON
// names must not change. The fields of an embedded runSettings are encoded inline.

// A runInput is the input of one execution of the run workflow.
type runInput struct {
	runSettings
	// Spec contains a runSpec. It is empty if that exceeds maxPayloadBytes, and is
	// then queried from the previous execution.
	Spec payload `json:"launch,omitzero"`
}

// runSettings holds the configuration that is fixed when a run starts.
type runSettings struct {
	Limit             int           `json:"limit"`
	HeartbeatTimeout  time.Duration `json:"heartbeat_timeout"`
	HeartbeatInterval time.Duration `json:"heartbeat_interval"`
	Grace             time.Duration `json:"grace,omitempty"`
}

// A runSpec is the serializable form of a graph and its [dag.RunOptions].
type runSpec struct {
	Job        *dag.Job              `json:"job,omitempty"` // nil if Resume is set, which contains the job
	ID         string                `json:"id,omitempty"`
	Parameters map[string]string     `json:"parameters,omitempty"`
	Trigger    dag.TriggerInfo       `json:"trigger,omitzero"`
	Workspace  dag.Workspace         `json:"workspace,omitzero"`
	Selection  *dag.Selection        `json:"selection,omitempty"`
	Resume     *dag.Run              `json:"resume,omitempty"`
	ChildJobs  map[dag.JobID]dag.Job `json:"jobs,omitempty"`
	// Continued is nil in the first execution of the workflow.
	Continued *continueAsNewState `json:"handover,omitempty"`
}

// A continueAsNewState is the state that an execution passes to the next one, in
// addition to the run record.
type continueAsNewState struct {
	Time        time.Time    `json:"time"`
	BatchCount  int          `json:"batches"`
	Assignments []assignment `json:"flights,omitempty"`
}

// An assignment records which batch executes an attempt.
type assignment struct {
	Attempt     dag.AttemptID `json:"attempt"`
	BatchNumber int           `json:"batch"`
	// IsUnclaimed is true until a worker claims the attempt and the Machine starts it.
	IsUnclaimed bool `json:"unclaimed,omitempty"`
}

// A batchInput is the input of a batch workflow.
type batchInput struct {
	// Number counts the batches of a run workflow from 1, across its executions.
	Number     int             `json:"number"`
	Activities []activityInput `json:"orders"`
}

// An activityInput is the input of the activity that executes one attempt.
type activityInput struct {
	runSettings
	RunWorkflowID string        `json:"workflow"`
	Attempt       dag.AttemptID `json:"attempt"`
	Label         string        `json:"label"` // shown in Temporal's UI

	// Claim is set if the attempt starts only when a worker receives it (see
	// workflow_claim.go). The worker sends Claim to the run workflow, and receives
	// an activityInput in which the remaining fields are set.
	Claim *assignment `json:"claim,omitempty"`

	// AttemptSpec contains the [dag.AttemptSpec] without the fields of sharedSpec, and
	// SharedSpec contains those. Each is empty if it exceeds its inline limit, and is
	// then queried from the run workflow.
	AttemptSpec payload `json:"own,omitzero"`
	SharedSpec  payload `json:"shared,omitzero"`
	// SharedSpecDigest is set if SharedSpec is empty. It is the key of sharedSpecCache.
	SharedSpecDigest string `json:"shared_sum,omitempty"`

	IssueTime  time.Time `json:"issued,omitzero"`
	Deadline   time.Time `json:"deadline,omitzero"`
	IsResumed  bool      `json:"resumed,omitempty"`
	Checkpoint []byte    `json:"checkpoint,omitzero"`
	// Stop is set if the attempt is resumed only so that it can be stopped.
	Stop *stopRequest `json:"stop,omitempty"`
}

// A sharedSpec holds the fields of a [dag.AttemptSpec] that many attempts have in
// common. Values includes the inputs of a For each, so sending it with every
// iteration would take quadratic space.
type sharedSpec struct {
	Parameters map[string]string                     `json:"parameters,omitempty"`
	Trigger    dag.TriggerInfo                       `json:"trigger"`
	Values     map[string]map[string]json.RawMessage `json:"values,omitempty"`
}

// splitSpec moves the shared fields of spec into a sharedSpec. It also clears
// Checkpoint, which has a field in activityInput.
func splitSpec(spec dag.AttemptSpec) (dag.AttemptSpec, sharedSpec) {
	shared := sharedSpec{Parameters: spec.Parameters, Trigger: spec.Trigger, Values: spec.Upstream.All()}
	spec.Parameters = nil
	spec.Trigger = dag.TriggerInfo{}
	spec.Upstream = dag.Upstream{}
	spec.Checkpoint = nil
	return spec, shared
}

// A stopRequest is the serializable form of a [dag.Stop].
type stopRequest struct {
	Attempt   dag.AttemptID `json:"attempt"`
	IsTimeout bool          `json:"timed_out,omitempty"`
}

func newStopRequest(stop dag.Stop) stopRequest {
	return stopRequest{Attempt: stop.Attempt, IsTimeout: errors.Is(stop.Cause, dag.ErrTimedOut)}
}

func (r stopRequest) getCause() error {
	if r.IsTimeout {
		return dag.ErrTimedOut
	}
	return dag.ErrCanceled
}

// heartbeatDetails is the content of an activity heartbeat.
type heartbeatDetails struct {
	// Checkpoint is nil if none was saved. An empty slice is a valid checkpoint.
	Checkpoint []byte `json:"checkpoint"`
}

// An attemptOutcome is the output of the activity that executes one attempt.
type attemptOutcome struct {
	Attempt dag.AttemptID `json:"attempt"`
	Time    time.Time     `json:"time,omitzero"`
	// Result contains a [dag.Result]. It is empty if the attempt was interrupted, and
	// must restart from Checkpoint.
	Result payload `json:"result,omitzero"`
	// Checkpoint is nil if none was saved. An empty slice is a valid checkpoint.
	Checkpoint []byte `json:"checkpoint"`
	// IsClaimRejected is true if the run workflow rejected the claim, and therefore
	// expects no report for the attempt.
	IsClaimRejected bool `json:"void,omitempty"`
}

// A batchReport is the signal that a batch workflow sends to the run workflow.
type batchReport struct {
	BatchNumber int              `json:"batch"`
	Outcomes    []attemptOutcome `json:"outcomes"`
}

// A resourceKind identifies a large value that is queried from the run workflow.
type resourceKind string

const (
	resourceRecord      resourceKind = "record"   // the dag.Run
	resourceNextRunSpec resourceKind = "handover" // the runSpec of the next execution
	resourceAttemptSpec resourceKind = "own"      // the first result of splitSpec
	resourceSharedSpec  resourceKind = "shared"   // the second result of splitSpec
)

// A pageRequest is a query for one page of a resource.
type pageRequest struct {
	Resource resourceKind `json:"part"`
	// Attempt is set for resourceAttemptSpec and resourceSharedSpec.
	Attempt dag.AttemptID `json:"attempt,omitzero"`
	// Digest is the pageResponse.Digest of the pages that were already received.
	Digest string `json:"sum,omitempty"`
	Offset int    `json:"offset,omitempty"`
}

// A pageResponse is one page of a resource that is encoded as gzipped JSON.
type pageResponse struct {
	// Digest and TotalBytes describe the complete encoded resource.
	Digest     string `json:"sum"`
	TotalBytes int    `json:"size"`
	Data       []byte `json:"data"`
}
