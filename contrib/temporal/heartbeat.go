package temporal

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/dagrun/dagrun/dag"
)

const (
	maxHeartbeatInterval = 5 * time.Second
	// A short grace period does not reduce the interval below minHeartbeatInterval.
	minHeartbeatInterval = 100 * time.Millisecond

	heartbeatsPerTimeout     = 6
	heartbeatsPerGracePeriod = 4
)

// computeHeartbeatInterval returns an interval at which several heartbeats can fail
// within timeout, and a stop arrives early in the grace period.
func computeHeartbeatInterval(timeout, grace time.Duration) time.Duration {
	interval := min(timeout/heartbeatsPerTimeout, maxHeartbeatInterval)
	if grace > 0 {
		interval = min(interval, max(grace/heartbeatsPerGracePeriod, minHeartbeatInterval))
	}
	return interval
}

// A heartbeatSender keeps an activity alive, stores its checkpoint and detects its
// cancellation. It calls the client directly, because activity.RecordHeartbeat throttles
// heartbeats for most of the timeout and does not report whether one was delivered.
type heartbeatSender struct {
	ctx         context.Context // canceled by stopSending
	cancelCtx   context.CancelFunc
	input       activityInput
	stopAttempt context.CancelCauseFunc
	// leaseTimer suspends the attempt after HeartbeatTimeout without a successful
	// heartbeat, when the server may have reassigned the attempt to another worker.
	leaseTimer *time.Timer

	// mu guards checkpoint. It is held during each heartbeat, so that an older checkpoint
	// never overwrites a newer one on the server.
	mu         sync.Mutex
	checkpoint []byte
}

// startHeartbeat sends heartbeats until stopSending is called. It calls stopAttempt with
// [dag.ErrCanceled] or [dag.ErrSuspended] when the attempt must stop.
func startHeartbeat(activityCtx context.Context, input activityInput, stopAttempt context.CancelCauseFunc) *heartbeatSender {
	ctx, cancel := context.WithCancel(context.WithoutCancel(activityCtx))
	h := &heartbeatSender{
		ctx:         ctx,
		cancelCtx:   cancel,
		input:       input,
		stopAttempt: stopAttempt,
		leaseTimer:  time.AfterFunc(input.HeartbeatTimeout, func() { stopAttempt(dag.ErrSuspended) }),
		checkpoint:  input.Checkpoint,
	}
	go h.watchActivity(activityCtx)
	go h.sendPeriodically()
	return h
}

// stopSending stops the heartbeats, and returns the last checkpoint. It is idempotent.
func (h *heartbeatSender) stopSending() (checkpoint []byte) {
	h.cancelCtx()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.leaseTimer.Stop()
	return h.checkpoint
}

// watchActivity stops the attempt when the worker shuts down or activityCtx is done.
func (h *heartbeatSender) watchActivity(activityCtx context.Context) {
	select {
	case <-h.ctx.Done():
	case <-activity.GetWorkerStopChannel(activityCtx):
		h.stopAttempt(dag.ErrSuspended)
	case <-activityCtx.Done():
		if sdk.IsCanceledError(context.Cause(activityCtx)) {
			h.stopAttempt(dag.ErrCanceled)
		} else {
			h.stopAttempt(dag.ErrSuspended)
		}
	}
}

// sendPeriodically sends a heartbeat every HeartbeatInterval. Every HeartbeatTimeout it
// also checks whether the run workflow was terminated, which does not end its batches.
func (h *heartbeatSender) sendPeriodically() {
	ticker := time.NewTicker(h.input.HeartbeatInterval)
	defer ticker.Stop()
	lastCheckTime := time.Now()
	for {
		select {
		case <-h.ctx.Done():
			return
		case <-ticker.C:
		}
		h.mu.Lock()
		_ = h.sendHeartbeatLocked(h.checkpoint) // leaseTimer handles repeated failures
		h.mu.Unlock()

		if time.Since(lastCheckTime) < h.input.HeartbeatTimeout {
			continue
		}
		lastCheckTime = time.Now()
		if h.isRunWorkflowClosed() {
			h.stopAttempt(dag.ErrCanceled)
		}
	}
}

func (h *heartbeatSender) isRunWorkflowClosed() bool {
	ctx, cancel := context.WithTimeout(h.ctx, h.input.HeartbeatInterval)
	defer cancel()
	isClosed, _ := isWorkflowClosed(ctx, activity.GetClient(ctx), h.input.RunWorkflowID)
	return isClosed
}

// saveCheckpoint implements [dag.AttemptSpec.SaveCheckpoint]. It returns nil once the
// server has stored data.
func (h *heartbeatSender) saveCheckpoint(data []byte) error {
	if len(data) > maxCheckpointBytes {
		return fmt.Errorf("%w: the checkpoint has %d bytes, and the limit is %d", ErrTooLarge, len(data), maxCheckpointBytes)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return fmt.Errorf("%w: the attempt has ended", dag.ErrStale)
	}
	// The copy is never nil, which would mean that there is no checkpoint.
	checkpoint := append([]byte{}, data...)
	if err := h.sendHeartbeatLocked(checkpoint); err != nil {
		return fmt.Errorf("saving the checkpoint: %w", err)
	}
	h.checkpoint = checkpoint
	return nil
}

// sendHeartbeatLocked sends one heartbeat, and resets leaseTimer if the server accepts
// it. The caller must hold h.mu.
func (h *heartbeatSender) sendHeartbeatLocked(checkpoint []byte) error {
	info := activity.GetInfo(h.ctx)
	sendTime := time.Now()
	err := activity.GetClient(h.ctx).RecordActivityHeartbeatWithOptions(h.ctx, client.RecordActivityHeartbeatOptions{
		TaskToken:    info.TaskToken,
		Details:      []any{heartbeatDetails{Checkpoint: checkpoint}},
		Namespace:    info.Namespace,
		WorkflowID:   info.WorkflowExecution.ID,
		WorkflowType: batchWorkflowName,
		ActivityType: attemptActivityName,
		TaskQueue:    info.TaskQueue,
	})
	switch {
	case sdk.IsCanceledError(err):
		// The server accepted the heartbeat, and responded with a cancellation request.
		h.stopAttempt(dag.ErrCanceled)
	case isActivityRevoked(err):
		h.stopAttempt(dag.ErrSuspended)
		return err
	case err != nil:
		return err
	}
	if h.ctx.Err() == nil {
		h.leaseTimer.Reset(h.input.HeartbeatTimeout - time.Since(sendTime))
	}
	return nil
}

// isActivityRevoked reports whether err, from a heartbeat, means that this worker must
// no longer execute the activity.
func isActivityRevoked(err error) bool {
	return isNotFound(err) || errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset)
}
