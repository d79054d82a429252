package trigger

import (
	"context"
	"fmt"
	"time"
)

// A Position is a trigger's persistent state, as entries that can be stored
// individually. Keys and values may contain any bytes. It is initially empty.
type Position map[string]string

// Apply updates p with the changes of an accepted step.
func (p Position) Apply(changes Position) {
	for key, value := range changes {
		if value == "" {
			delete(p, key)
		} else {
			p[key] = value
		}
	}
}

// getTime returns the time that is stored under key, or the zero time.
func (p Position) getTime(key string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, p[key])
	return t
}

// formatTime returns the representation of t in a position.
func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// The positions of the built-in triggers are a stored format: the strings of their
// keys and values must not change within a format version.
const (
	// keyFormatVersion is not written in version 1. A later version will set it.
	keyFormatVersion = "/format_version"
	formatVersion    = "1"
)

// A formatGuard wraps a built-in trigger, and keeps it from misreading or
// modifying a position of a newer format.
type formatGuard struct{ trigger Trigger }

func (g formatGuard) Poll(ctx context.Context, pos Position, job JobState) (Step, error) {
	if version := pos[keyFormatVersion]; version != "" && version != formatVersion {
		return Step{}, fmt.Errorf("the saved position has format version %.20q, expected %s: upgrade dagrun", version, formatVersion)
	}
	return g.trigger.Poll(ctx, pos, job)
}
