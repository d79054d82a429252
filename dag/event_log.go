package dag

import (
	"context"
	"log/slog"
)

// LogEvents returns an observer for [Runner.Observer] that writes each event to
// logger. A failed run or task is logged as an error. A failed attempt, a health rule,
// and a run that has failures or is canceled are warnings. Other attempts are debug.
func LogEvents(logger *slog.Logger) func(Event) {
	return func(event Event) {
		ctx := context.Background()
		level := event.getLogLevel()
		if !logger.Enabled(ctx, level) {
			return
		}
		record := slog.NewRecord(event.Time, level, string(event.Kind), 0)
		event.addLogAttrs(&record)
		_ = logger.Handler().Handle(ctx, record) // slog's own methods ignore the error too
	}
}

func (e *Event) getLogLevel() slog.Level {
	switch {
	case e.Kind != EventAttemptEnded && (e.State == Failed || e.State == TimedOut):
		return slog.LevelError
	case e.Kind == EventRunningLong || e.Err != nil:
		return slog.LevelWarn
	case e.Kind == EventAttemptStarted || e.Kind == EventAttemptEnded:
		return slog.LevelDebug
	default:
		return slog.LevelInfo
	}
}

func (e *Event) addLogAttrs(record *slog.Record) {
	attrs := []slog.Attr{slog.String("job", e.JobName), slog.String("run", e.RunID)}
	appendIf := func(isSet bool, attr slog.Attr) {
		if isSet {
			attrs = append(attrs, attr)
		}
	}
	hasDuration := !e.Start.IsZero() && (e.State.Ended() || e.Kind == EventRunningLong)
	appendIf(e.Repair > 0, slog.Int("repair", e.Repair))
	appendIf(e.Task != "", slog.String("task", e.Task))
	appendIf(e.Loop != "", slog.Int("iteration", e.Iteration))
	appendIf(e.Attempt > 0, slog.Int("attempt", e.Attempt))
	appendIf(e.State.Ended(), slog.String("state", string(e.State)))
	appendIf(e.Reason != "", slog.String("reason", string(e.Reason)))
	appendIf(hasDuration, slog.Duration("duration", e.Time.Sub(e.Start)))
	appendIf(e.Err != nil, slog.Any("error", e.Err))
	record.AddAttrs(attrs...)
}
