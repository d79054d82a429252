package scheduler

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// watcherStopTimeout bounds the wait for watchers at the end of a term, since a call
// of an fs.FS cannot be interrupted. A watcher that outlives it can write nothing.
const watcherStopTimeout = 5 * time.Second

// A triggerTarget is the job that a triggerSet fires.
type triggerTarget interface {
	// getJobStateLocked returns the job's state. Paused covers only the job, not
	// the trigger's own pause_status.
	getJobStateLocked(triggerName string) trigger.JobState
	// createTriggeredRunLocked queues a run, and writes positions in the same batch.
	createTriggeredRunLocked(firing *trigger.Firing, positions []PositionRecord) (*commitGroup, error)
}

// A triggerManager runs a goroutine for each trigger of a term, and stores the
// triggers' positions.
//
// A firing must be checked against its job's state and become a run in one critical
// section. So this file has no mutex of its own: Locked refers to the dispatcher's.
type triggerManager struct {
	ctx      context.Context // watchers stop when it is done
	writer   *batchWriter
	reporter *reporter
	watchers sync.WaitGroup

	// unclaimedPositions holds, by trigger ID, the positions that were read from the
	// Store and that no watcher has taken yet.
	unclaimedPositions map[string]trigger.Position
}

func newTriggerManager(ctx context.Context, writer *batchWriter, reporter *reporter) *triggerManager {
	return &triggerManager{ctx: ctx, writer: writer, reporter: reporter}
}

func (m *triggerManager) setUnclaimedPositionsLocked(positions map[string]trigger.Position) {
	m.unclaimedPositions = positions
}

func (m *triggerManager) claimPositionLocked(triggerID string) trigger.Position {
	position := m.unclaimedPositions[triggerID]
	delete(m.unclaimedPositions, triggerID)
	return position
}

// deleteUnclaimedPositionsLocked deletes the positions of triggers that no longer exist.
func (m *triggerManager) deleteUnclaimedPositionsLocked() {
	for triggerID := range m.unclaimedPositions {
		m.deletePositionLocked(triggerID)
	}
}

func (m *triggerManager) deletePositionLocked(triggerID string) {
	delete(m.unclaimedPositions, triggerID)
	m.writePositionsLocked([]PositionRecord{{Trigger: triggerID}})
}

func (m *triggerManager) writePositionsLocked(positions []PositionRecord) *commitGroup {
	return m.writer.Add(func(batch *Batch) { batch.Positions = append(batch.Positions, positions...) })
}

// waitForWatchers waits at most watcherStopTimeout. Call it after m.ctx is done.
func (m *triggerManager) waitForWatchers() {
	stopped := make(chan struct{})
	go func() {
		m.watchers.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(watcherStopTimeout):
	}
}

// A triggerSet holds the triggers of one incarnation of a job.
type triggerSet struct {
	manager     *triggerManager
	mu          *sync.Mutex // guards target, watches and the manager's state
	target      triggerTarget
	jobID       dag.JobID
	incarnation string
	watches     []*triggerWatch
}

// newTriggerSet returns an empty set for target, which mu guards.
func (m *triggerManager) newTriggerSet(mu *sync.Mutex, target triggerTarget, jobID dag.JobID, incarnation string) *triggerSet {
	return &triggerSet{manager: m, mu: mu, target: target, jobID: jobID, incarnation: incarnation}
}

// replaceTriggersLocked updates the set to match triggers, by name. A trigger that
// remains keeps its position, and one that is removed has its position deleted.
func (s *triggerSet) replaceTriggersLocked(triggers map[string]trigger.Named) {
	var remaining []*triggerWatch
	added := maps.Clone(triggers)
	for _, watch := range s.watches {
		updated, ok := triggers[watch.named.Name]
		if !ok {
			watch.stopWatcher()
			s.manager.deletePositionLocked(watch.triggerID)
			continue
		}
		delete(added, updated.Name)
		watch.named = updated
		watch.stateChanged.notifyReceiver()
		remaining = append(remaining, watch)
	}
	s.watches = remaining
	for _, name := range slices.Sorted(maps.Keys(added)) {
		s.startWatchLocked(added[name])
	}
}

// suspendTriggersLocked makes each trigger a no-op until replaceTriggersLocked. It is
// for a job that failed to load. Pausing the triggers would not do, since a paused
// schedule deletes its position.
func (s *triggerSet) suspendTriggersLocked() {
	for _, watch := range s.watches {
		watch.named.Trigger = noopTrigger{}
	}
}

type noopTrigger struct{}

func (noopTrigger) Poll(context.Context, trigger.Position, trigger.JobState) (trigger.Step, error) {
	return trigger.Step{}, nil
}

// notifyStateChangeLocked wakes each watcher whose last poll had another job state.
func (s *triggerSet) notifyStateChangeLocked() {
	for _, watch := range s.watches {
		if watch.getJobStateLocked() != watch.polledState {
			watch.stateChanged.notifyReceiver()
		}
	}
}

func (s *triggerSet) startWatchLocked(named trigger.Named) {
	manager := s.manager
	ctx, cancel := context.WithCancel(manager.ctx)
	watch := &triggerWatch{
		set:          s,
		triggerID:    computeDigest(s.incarnation, named.Name),
		stateChanged: newNotifier(),
		stopWatcher:  cancel,
		named:        named,
	}
	s.watches = append(s.watches, watch)

	name := named.Name
	watcher := trigger.Watcher{
		Trigger:  watch,
		Position: manager.claimPositionLocked(watch.triggerID),
		Accept:   watch.acceptStep,
		State:    watch.preparePoll,
		Changed:  watch.stateChanged,
		OnError: func(err error) {
			manager.reporter.reportError(&TriggerError{JobID: s.jobID, Trigger: name, Err: err})
		},
	}
	manager.watchers.Go(func() { _ = watcher.Run(ctx) }) // it fails only if a required field is unset
}

// A triggerWatch connects a trigger.Watcher to its job. It survives changes to the
// job's settings, so that a single goroutine owns the position throughout.
type triggerWatch struct {
	set          *triggerSet
	triggerID    string // the PositionRecord.Trigger of its position
	stateChanged notifier
	stopWatcher  context.CancelFunc

	// set.mu guards these.
	named       trigger.Named    // from the job's latest settings
	polledState trigger.JobState // passed to the latest poll

	// polledTrigger was current together with polledState. Only the watcher's
	// goroutine uses it.
	polledTrigger trigger.Trigger
}

func (w *triggerWatch) getJobStateLocked() trigger.JobState {
	state := w.set.target.getJobStateLocked(w.named.Name)
	state.Paused = state.Paused || w.named.Paused
	return state
}

// preparePoll atomically selects the trigger and the job state for the next poll.
func (w *triggerWatch) preparePoll() trigger.JobState {
	w.set.mu.Lock()
	defer w.set.mu.Unlock()
	w.polledTrigger = w.named.Trigger
	w.polledState = w.getJobStateLocked()
	return w.polledState
}

// Poll implements [trigger.Trigger].
func (w *triggerWatch) Poll(ctx context.Context, position trigger.Position, job trigger.JobState) (trigger.Step, error) {
	return w.polledTrigger.Poll(ctx, position, job)
}

// acceptStep commits the position changes of step, and its run if it fires, in one batch.
func (w *triggerWatch) acceptStep(ctx context.Context, step trigger.Step) error {
	positions := encodePosition(w.triggerID, step.Changes)
	w.set.mu.Lock()
	group, err := w.writeStepLocked(ctx, step.Firing, positions)
	w.set.mu.Unlock()
	if err != nil {
		return err
	}
	return w.set.manager.writer.Wait(group)
}

func (w *triggerWatch) writeStepLocked(
	ctx context.Context, firing *trigger.Firing, positions []PositionRecord,
) (*commitGroup, error) {
	// A watcher that has been stopped must not recreate its deleted position.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if firing == nil {
		return w.set.manager.writePositionsLocked(positions), nil
	}
	if !w.canFireLocked(firing) {
		return nil, trigger.ErrHeld
	}
	return w.set.target.createTriggeredRunLocked(firing, positions)
}

// canFireLocked checks firing against the job's current state, which may have
// changed since the poll began.
func (w *triggerWatch) canFireLocked(firing *trigger.Firing) bool {
	state := w.getJobStateLocked()
	switch {
	case state.Paused:
		return false
	case firing.Hold && state.AtCapacity:
		return false
	case firing.Info.Type == dag.TriggerContinuous:
		return state == w.polledState
	default:
		return true
	}
}
