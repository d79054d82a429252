package temporal

import (
	"errors"
	"slices"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/dagrun/dagrun/dag"
)

// The bounds of the exponential backoff in sendReport.
const (
	minReportRetryDelay = time.Second
	maxReportRetryDelay = time.Minute
)

// A batchState is the state of one execution of the batch workflow.
type batchState struct {
	stopRequests map[dag.AttemptID]*stopRequest
	// cancelFuncs cancels the latest activity of each attempt.
	cancelFuncs        map[dag.AttemptID]workflow.CancelFunc
	unreportedOutcomes []attemptOutcome
}

// driveBatchWorkflow is the batch workflow. It executes each attempt as an activity, and
// reports the outcomes to the execution of the run workflow that is current at that time.
func driveBatchWorkflow(ctx workflow.Context, batch batchInput) error {
	// Canceling this workflow has no effect: only the Machine stops attempts.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	s := &batchState{
		stopRequests: map[dag.AttemptID]*stopRequest{},
		cancelFuncs:  map[dag.AttemptID]workflow.CancelFunc{},
	}
	for _, input := range batch.Activities {
		workflow.Go(ctx, func(ctx workflow.Context) {
			outcome := s.executeActivity(ctx, input)
			outcome.Attempt = input.Attempt
			if now := workflow.Now(ctx); now.After(outcome.Time) {
				outcome.Time = now
			}
			s.unreportedOutcomes = append(s.unreportedOutcomes, outcome)
		})
	}
	workflow.Go(ctx, s.receiveStopSignals)

	remainingCount := len(batch.Activities)
	for remainingCount > 0 {
		if err := workflow.Await(ctx, func() bool { return len(s.unreportedOutcomes) > 0 }); err != nil {
			return err
		}
		outcomes := s.dequeueOutcomes()
		remainingCount -= len(outcomes)
		outcomes = slices.DeleteFunc(outcomes, func(outcome attemptOutcome) bool { return outcome.IsClaimRejected })
		if len(outcomes) == 0 {
			continue
		}
		report := batchReport{BatchNumber: batch.Number, Outcomes: outcomes}
		if err := sendReport(ctx, batch.Activities[0].RunWorkflowID, report); err != nil {
			return err
		}
	}
	return nil
}

// receiveStopSignals records each stop request and cancels its activity. It never returns.
func (s *batchState) receiveStopSignals(ctx workflow.Context) {
	signals := workflow.GetSignalChannel(ctx, stopSignalName)
	for {
		var requests []stopRequest
		signals.Receive(ctx, &requests)
		for _, request := range requests {
			s.stopRequests[request.Attempt] = &request
			if cancel := s.cancelFuncs[request.Attempt]; cancel != nil {
				cancel()
			}
		}
	}
}

// executeActivity executes one attempt. After a graceful shutdown of its worker, it
// reschedules the activity without notifying the Machine, which would count a lost
// worker and fail the task after five of those.
func (s *batchState) executeActivity(ctx workflow.Context, input activityInput) attemptOutcome {
	for {
		// If the attempt has run before, the executor must be called to handle the stop.
		if request := s.stopRequests[input.Attempt]; request != nil && input.IsResumed {
			input.Stop = request
		}
		activityCtx, cancel := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			// The Machine implements retries and timeouts. MaximumAttempts 0 would be unlimited.
			RetryPolicy:         &sdk.RetryPolicy{MaximumAttempts: 1},
			StartToCloseTimeout: unlimitedDuration,
			HeartbeatTimeout:    input.HeartbeatTimeout,
			WaitForCancellation: true,
			Summary:             input.Label,
		}))
		s.cancelFuncs[input.Attempt] = cancel
		var outcome attemptOutcome
		err := workflow.ExecuteActivity(activityCtx, attemptActivityName, input).Get(ctx, &outcome)

		request := s.stopRequests[input.Attempt]
		switch {
		case err == nil && (!outcome.Result.isEmpty() || outcome.IsClaimRejected):
			return outcome
		case err == nil:
			// The worker suspended the attempt. Resume it on another worker.
			input.IsResumed = true
			input.Checkpoint = outcome.Checkpoint
		case !sdk.IsCanceledError(err) || request == nil:
			// The worker was lost.
			return attemptOutcome{Checkpoint: getLastCheckpoint(err, input.Checkpoint)}
		case input.IsResumed && input.Stop == nil:
			// The activity was canceled before a worker received it, but the attempt has
			// run before. The next iteration passes the stop to the executor.
		default:
			// The activity was canceled before a worker received it.
			outcome.Result, _ = encodePayload(dag.Result{Err: request.getCause()}) // cannot fail
			return outcome
		}
	}
}

// getLastCheckpoint returns the checkpoint from the last heartbeat of an activity that
// timed out with err, or fallback if there is none.
func getLastCheckpoint(err error, fallback []byte) []byte {
	timeoutErr, ok := errors.AsType[*sdk.TimeoutError](err)
	if !ok || !timeoutErr.HasLastHeartbeatDetails() {
		return fallback
	}
	var details heartbeatDetails
	if err := timeoutErr.LastHeartbeatDetails(&details); err != nil || details.Checkpoint == nil {
		return fallback
	}
	return details.Checkpoint
}

// dequeueOutcomes removes and returns as many of s.unreportedOutcomes as fit in one
// signal, and at least one.
func (s *batchState) dequeueOutcomes() []attemptOutcome {
	var outcomeCount, byteCount int
	for _, outcome := range s.unreportedOutcomes {
		byteCount += outcome.Result.countBytes() + len(outcome.Checkpoint)
		if outcomeCount > 0 && byteCount > maxResultBytes {
			break
		}
		outcomeCount++
	}
	outcomes := slices.Clip(s.unreportedOutcomes[:outcomeCount])
	s.unreportedOutcomes = s.unreportedOutcomes[outcomeCount:]
	return outcomes
}

// sendReport signals the run workflow. It retries, because a signal can be rejected
// during continue-as-new, and the run would then wait for the report indefinitely.
func sendReport(ctx workflow.Context, runWorkflowID string, report batchReport) error {
	for delay := minReportRetryDelay; ; delay *= 2 {
		err := workflow.SignalExternalWorkflow(ctx, runWorkflowID, "", reportSignalName, report).Get(ctx, nil)
		if err == nil || delay > maxReportRetryDelay {
			return err
		}
		if err := workflow.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}
