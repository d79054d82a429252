package trigger_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger"
)

func TestWatcher_RetriesWithBackoffUntilAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start := time.Now()
		var pollSeconds []int
		var reportedErrs []error
		acceptResults := []error{errors.New("disk full"), trigger.ErrHeld, nil}
		watcher := trigger.Watcher{
			Trigger: trigger.Func(func(_ context.Context, pos trigger.Position, _ trigger.JobState) (trigger.Step, error) {
				pollSeconds = append(pollSeconds, int(time.Since(start).Seconds()))
				switch len(pollSeconds) {
				case 1:
					return trigger.Step{}, errors.New("down")
				case 2:
					panic("oops")
				}
				assert.Empty(t, pos)
				return trigger.Step{Firing: &trigger.Firing{}, Changes: trigger.Position{"offset": "1"}}, nil
			}),
			Accept: func(context.Context, trigger.Step) error {
				err := acceptResults[0]
				acceptResults = acceptResults[1:]
				return err
			},
			OnError: func(err error) { reportedErrs = append(reportedErrs, err) },
		}
		require.NoError(t, watcher.Run(ctx))
		assert.Equal(t, []int{0, 1, 2, 4, 8}, pollSeconds)
		assert.Equal(t, trigger.Position{"offset": "1"}, watcher.Position)
		require.Len(t, reportedErrs, 3)
		assert.ErrorContains(t, reportedErrs[1], "panic: oops")
	})
}

func TestWatcher_StateChangesDoNotIncreaseBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		changed := make(chan struct{}, 20)
		for range cap(changed) {
			changed <- struct{}{}
		}
		pollCount := 0
		watcher := trigger.Watcher{
			Trigger: trigger.Func(func(context.Context, trigger.Position, trigger.JobState) (trigger.Step, error) {
				pollCount++
				return trigger.Step{}, errors.New("down")
			}),
			Changed: changed,
			Accept:  func(context.Context, trigger.Step) error { return nil },
		}
		require.NoError(t, watcher.Run(ctx))
		assert.Equal(t, 1+20+1, pollCount)
	})
}

func TestWatcher_HoldsFiringWhilePaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		resumeTime := time.Now().Add(100 * time.Second)
		changed := make(chan struct{}, 1)
		time.AfterFunc(time.Until(resumeTime), func() { changed <- struct{}{} })
		var acceptTimes []time.Time
		watcher := trigger.Watcher{
			Trigger: trigger.Func(func(context.Context, trigger.Position, trigger.JobState) (trigger.Step, error) {
				return trigger.Step{Firing: &trigger.Firing{}}, nil
			}),
			State:   func() trigger.JobState { return trigger.JobState{Paused: time.Now().Before(resumeTime)} },
			Changed: changed,
			Accept: func(context.Context, trigger.Step) error {
				acceptTimes = append(acceptTimes, time.Now())
				return nil
			},
		}
		require.NoError(t, watcher.Run(ctx))
		assert.Equal(t, []time.Time{resumeTime}, acceptTimes)
	})
}

func TestWatcher_NamesMissingField(t *testing.T) {
	require.ErrorContains(t, (&trigger.Watcher{}).Run(t.Context()), "Watcher.Trigger")
	require.ErrorContains(t, (&trigger.Watcher{Trigger: trigger.Named{}}).Run(t.Context()), "Watcher.Accept")
}
