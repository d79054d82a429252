package scheduler

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/dagrun/dagrun/dag"
)

// A cancellationLog is the append-only list of the cancellations of one run. The
// dispatcher appends to it, and each Execution of the run receives all of it. It
// is safe for concurrent use.
type cancellationLog struct {
	appended notifier

	mu       sync.Mutex
	taskKeys []string // entireRunKey cancels the run
}

func newCancellationLog() cancellationLog { return cancellationLog{appended: newNotifier()} }

func (l *cancellationLog) appendKey(taskKey string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taskKeys = append(l.taskKeys, taskKey)
	l.appended.notifyReceiver()
}

// listKeys returns a copy of the log from startIndex on.
func (l *cancellationLog) listKeys(startIndex int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.taskKeys[startIndex:])
}

// forwardTo sends each existing and future cancellation to execution, until ctx is done.
func (l *cancellationLog) forwardTo(ctx context.Context, execution Execution, reporter *reporter) {
	sentCount := 0
	for {
		taskKeys := l.listKeys(sentCount)
		sendCancellations(ctx, execution, taskKeys, reporter)
		sentCount += len(taskKeys)
		select {
		case <-l.appended:
		case <-ctx.Done():
			return
		}
	}
}

// sendCancellations cancels each of taskKeys, with retries until ctx is done. An
// engine may call a server, so the caller must hold no mutex.
func sendCancellations(ctx context.Context, execution Execution, taskKeys []string, reporter *reporter) {
	for _, key := range taskKeys {
		if key == entireRunKey {
			execution.Cancel()
			continue
		}
		// This fails only when ctx is done, and the execution is then over.
		_ = reporter.retryWithBackoff(ctx, "cancel task "+key, func(context.Context) error {
			err := execution.CancelTask(key)
			if errors.Is(err, dag.ErrStale) || errors.Is(err, dag.ErrUnknownTask) {
				return nil
			}
			return err
		})
	}
}
