package temporal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/dagrun/dagrun/dag"
)

const (
	maxSpecQueryCount      = 5
	specQueryRetryInterval = time.Second
)

// An attemptActivity is the state that the attempts on one worker share.
type attemptActivity struct {
	executor dag.Executor
	// getClient returns the client that sends claims. Tests replace it.
	getClient   func(context.Context) client.Client
	claims      claimBatcher
	sharedSpecs sharedSpecCache
}

// executeAttemptActivity is the activity that calls the executor. The executor's result,
// including its error, is part of the outcome. The activity itself fails only if it
// could not call the executor, which counts as a lost worker.
func (a *attemptActivity) executeAttemptActivity(activityCtx context.Context, input activityInput) (attemptOutcome, error) {
	if a.executor == nil {
		return attemptOutcome{}, errNilExecutor
	}
	// ctx is detached from activityCtx, so that its cause is always a sentinel of package dag.
	ctx, stopAttempt := context.WithCancelCause(context.WithoutCancel(activityCtx))
	defer stopAttempt(nil)
	heartbeat := startHeartbeat(activityCtx, input, stopAttempt)
	defer heartbeat.stopSending()

	if input.Claim != nil {
		granted, err := a.claims.claimAttempt(ctx, a.getClient(activityCtx), &input)
		if granted == nil {
			return attemptOutcome{IsClaimRejected: err == nil, Checkpoint: heartbeat.stopSending()}, nil
		}
		input = *granted
	}
	if !input.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, computeRemainingTime(activityCtx, &input), dag.ErrTimedOut)
		defer cancel()
	}

	var result dag.Result
	spec, err := a.loadSpec(ctx, &input)
	switch {
	case err == nil:
		if input.Stop != nil {
			stopAttempt(input.Stop.getCause())
		}
		spec.SaveCheckpoint = heartbeat.saveCheckpoint
		result = dag.Call(ctx, a.executor, spec)
	case ctx.Err() != nil:
		result.Err = context.Cause(ctx) // the attempt was stopped while its spec was loading
	default:
		return attemptOutcome{}, err
	}
	if result.Err != nil && errors.Is(context.Cause(ctx), dag.ErrSuspended) {
		return attemptOutcome{Checkpoint: heartbeat.stopSending()}, nil
	}

	var outcome attemptOutcome
	outcome.Result, err = encodeResult(result)
	if errors.Is(context.Cause(ctx), dag.ErrTimedOut) {
		// With a time slightly before the deadline, the Machine would record a failure
		// instead of a timeout.
		outcome.Time = input.Deadline
	}
	return outcome, err
}

// computeRemainingTime returns the time until input.Deadline. It uses only the server's
// timestamps, so it is not affected by this worker's clock skew.
func computeRemainingTime(activityCtx context.Context, input *activityInput) time.Duration {
	startTime := activity.GetInfo(activityCtx).StartedTime
	return min(input.Deadline.Sub(input.IssueTime), input.Deadline.Sub(startTime))
}

// encodeResult encodes result. If that exceeds maxResultBytes, it encodes a permanent
// failure instead.
func encodeResult(result dag.Result) (payload, error) {
	encoded, err := encodePayload(result)
	if err != nil || encoded.countBytes() <= maxResultBytes {
		return encoded, err
	}
	err = newTooLargeError("the attempt's result (values, rows and error)", encoded.countBytes(), maxResultBytes)
	if result.Err != nil {
		err = fmt.Errorf("%w; the attempt failed with: %.1000s", err, result.Err.Error())
	}
	return encodePayload(dag.Result{Err: dag.Permanent(err)})
}

// loadSpec is the inverse of splitSpec. It queries the run workflow for the parts that
// are not inline in input.
func (a *attemptActivity) loadSpec(ctx context.Context, input *activityInput) (spec dag.AttemptSpec, err error) {
	if input.AttemptSpec.isEmpty() {
		err = querySpec(ctx, input, resourceAttemptSpec, &spec)
	} else {
		err = input.AttemptSpec.decodeInto(&spec)
	}
	if err != nil {
		return dag.AttemptSpec{}, err
	}
	var shared sharedSpec
	if input.SharedSpecDigest == "" {
		err = input.SharedSpec.decodeInto(&shared)
	} else {
		shared, err = a.sharedSpecs.getOrQuery(ctx, input)
	}
	if err != nil {
		return dag.AttemptSpec{}, err
	}
	spec.Parameters = shared.Parameters
	spec.Trigger = shared.Trigger
	spec.Upstream = dag.NewUpstream(shared.Values)
	spec.Resumed = input.IsResumed
	spec.Checkpoint = input.Checkpoint
	return spec, nil
}

// querySpec reads a resource of input.Attempt into target. It retries, because a query
// fails while the worker that executes the run workflow is being replaced.
func querySpec(ctx context.Context, input *activityInput, resource resourceKind, target any) error {
	request := pageRequest{Resource: resource, Attempt: input.Attempt}
	for queryCount := 1; ; queryCount++ {
		err := queryResource(ctx, activity.GetClient(ctx), input.RunWorkflowID, request, target)
		if err == nil || queryCount == maxSpecQueryCount {
			return err
		}
		if !sleepContext(ctx, specQueryRetryInterval) {
			return err
		}
	}
}
