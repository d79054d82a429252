package temporal

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
)

const (
	maxClaimsPerUpdate = maxClaimResponseBytes / inputOverheadBytes
	claimUpdateTimeout = 2 * runWorkflowTaskTimeout
	claimRetryInterval = 250 * time.Millisecond
)

// A claimBatcher sends the claims of one worker. For each run it has one update in
// flight at a time, which contains the claims that have accumulated. Temporal accepts
// only ten concurrent updates per workflow, so with one update per attempt, a thousand
// attempts would overload the server with requests that it rejects.
//
// The zero value is ready to use.
type claimBatcher struct {
	mu sync.Mutex
	// queues holds the new claims by run workflow ID. A key is present exactly while a
	// goroutine runs sendClaims for that workflow. It is guarded by mu.
	queues map[string][]*pendingClaim
}

// A pendingClaim is a call of claimAttempt that is waiting for a response.
type pendingClaim struct {
	assignment assignment
	done       <-chan struct{}     // closed when the caller stops waiting
	response   chan *activityInput // receives nil if the claim is rejected
}

func (c *pendingClaim) isAbandoned() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// claimAttempt sends input.Claim to the run workflow, and returns the attempt's complete
// input, or nil if the claim is rejected. It returns an error only if ctx is done before
// the response arrives; the attempt must then move to another worker.
func (b *claimBatcher) claimAttempt(ctx context.Context, c client.Client, input *activityInput) (*activityInput, error) {
	claim := &pendingClaim{assignment: *input.Claim, done: ctx.Done(), response: make(chan *activityInput, 1)}
	if needsSender := b.enqueueClaim(input.RunWorkflowID, claim); needsSender {
		go b.sendClaims(context.WithoutCancel(ctx), c, input.RunWorkflowID)
	}

	var granted *activityInput
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case granted = <-claim.response:
	}
	if granted == nil {
		return nil, nil
	}
	// The batch has more recent state than the run workflow if the attempt was claimed before.
	granted.IsResumed = granted.IsResumed || input.IsResumed
	if input.Checkpoint != nil {
		granted.Checkpoint = input.Checkpoint
	}
	if input.Stop != nil {
		granted.Stop = input.Stop
	}
	return granted, nil
}

// enqueueClaim adds claim to the workflow's queue. If it returns true, the caller must
// start sendClaims for that workflow.
func (b *claimBatcher) enqueueClaim(workflowID string, claim *pendingClaim) (needsSender bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.queues == nil {
		b.queues = map[string][]*pendingClaim{}
	}
	queue, hasSender := b.queues[workflowID]
	b.queues[workflowID] = append(queue, claim)
	return !hasSender
}

// dequeueClaims returns unprocessed followed by the workflow's queue, without the
// abandoned claims. If the result is empty, sendClaims must return.
func (b *claimBatcher) dequeueClaims(workflowID string, unprocessed []*pendingClaim) []*pendingClaim {
	b.mu.Lock()
	defer b.mu.Unlock()
	claims := slices.DeleteFunc(append(unprocessed, b.queues[workflowID]...), (*pendingClaim).isAbandoned)
	if len(claims) == 0 {
		delete(b.queues, workflowID)
	} else {
		b.queues[workflowID] = nil
	}
	return claims
}

// sendClaims sends updates to a run workflow until it has no pending claims.
func (b *claimBatcher) sendClaims(ctx context.Context, c client.Client, workflowID string) {
	claims := b.dequeueClaims(workflowID, nil)
	for len(claims) > 0 {
		assignments := make([]assignment, min(len(claims), maxClaimsPerUpdate))
		for i := range assignments {
			assignments[i] = claims[i].assignment
		}
		inputs := sendClaimUpdate(ctx, c, workflowID, assignments)
		for i, input := range inputs {
			claims[i].response <- input
		}
		claims = b.dequeueClaims(workflowID, claims[len(inputs):])
	}
}

// sendClaimUpdate returns the responses to a prefix of claims. After a transient error
// it sleeps for claimRetryInterval and returns none.
func sendClaimUpdate(ctx context.Context, c client.Client, workflowID string, claims []assignment) []*activityInput {
	ctx, cancel := context.WithTimeout(ctx, claimUpdateTimeout)
	defer cancel()
	var inputs []*activityInput
	err := executeUpdate(ctx, c, workflowID, claimUpdateName, claims, &inputs)
	if err == nil {
		return inputs
	}
	// Temporal also returns NotFound if the update races with continue-as-new.
	if isNotFound(err) {
		if isClosed, _ := isWorkflowClosed(ctx, c, workflowID); isClosed {
			return make([]*activityInput, len(claims)) // reject all claims
		}
	}
	sleepContext(ctx, claimRetryInterval)
	return nil
}
