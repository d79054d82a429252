package dag

import "time"

// An Event reports a change in a run. The events of a run, its child runs
// included, form one stream in the order in which they happened.
type Event struct {
	Kind EventKind
	// Time is when it happened. Start is when the pass, task or attempt started,
	// if it has.
	Time, Start time.Time

	RunID string
	// ParentRunID is empty unless the event is of a child run. RootRunID is the
	// root run, if the child is part of its record.
	ParentRunID, RootRunID string
	JobID                  JobID
	JobName                string
	// Repair is the ID of the repair in progress, or 0.
	Repair int

	// Task is the task's key, or "" for an event of the run itself.
	Task string
	// Loop is the key of the For each that Task is nested in, or "". Iteration
	// counts from 0.
	Loop      string
	Iteration int
	// Attempt is the number of the task's latest attempt.
	Attempt int

	// State, Reason and Err are those of the run, task or attempt.
	State  State
	Reason Reason
	Err    error
}

// An EventKind is what an [Event] reports.
type EventKind string

// The kinds of event. Each task that a pass evaluates or disables ends once. It
// starts first only if it runs, and an If/else or a For each has no attempts.
// An attempt that ends and is not followed by the end of its task is retried.
const (
	EventRunStarted     EventKind = "run started" // or a repair of it
	EventRunResumed     EventKind = "run resumed"
	EventRunEnded       EventKind = "run ended"
	EventTaskStarted    EventKind = "task started"
	EventTaskEnded      EventKind = "task ended"
	EventAttemptStarted EventKind = "attempt started"
	EventAttemptResumed EventKind = "attempt resumed"
	EventAttemptEnded   EventKind = "attempt ended"
	EventRunningLong    EventKind = "running long" // a health rule of the run or the task
)
