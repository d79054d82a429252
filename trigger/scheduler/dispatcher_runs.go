package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler/internal/runqueue"
)

// A runState is the dispatcher's state of a run, from when the leader learns of the
// run until its end is committed.
type runState struct {
	stored     storedRun
	job        *jobState
	queueEntry *runqueue.Run[*runState]
	// journal avoids a read of the Store for a run that starts at once. Otherwise
	// it is nil, so that queued runs use little memory.
	journal     *runJournal
	expiryTimer *time.Timer // nil unless the run was queued and can expire

	cancellations    cancellationLog
	cancelRequestIDs []int64 // removed from the Store when the run ends

	result       Run           // set when the run ends
	endCommitted chan struct{} // closed once that end is durable
}

func (r *runState) stopExpiryTimerLocked() {
	if r.expiryTimer != nil {
		r.expiryTimer.Stop()
	}
}

// waitForResult returns the run once its end is durable and the dispatcher has
// removed it. It fails only when ctx is done.
func (r *runState) waitForResult(ctx context.Context) (*Run, error) {
	select {
	case <-r.endCommitted:
		return &r.result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// findRun returns a run, or nil if the dispatcher does not have it. hasEnded means
// that the run's end is being committed.
func (d *dispatcher) findRun(id string) (run *runState, hasEnded bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	run, isTracked := d.queue.Lookup(id)
	return run, isTracked && run.stored.State.Ended()
}

// getOpenRun returns the summary of a run, if it is queued or active.
func (d *dispatcher) getOpenRun(id string) (stored storedRun, isOpen bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if run, isTracked := d.queue.Lookup(id); isTracked && !run.stored.State.Ended() {
		return run.stored, true
	}
	return storedRun{}, false
}

// getCancellationLog returns the cancellations of a run, which must be active.
func (d *dispatcher) getCancellationLog(runID string) *cancellationLog {
	run, _ := d.findRun(runID)
	return &run.cancellations
}

// addStoredRun enqueues a run that is already in the Store, or cancels it if its job
// has been deleted.
func (d *dispatcher) addStoredRun(stored storedRun, journal *runJournal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	run := d.trackRunLocked(stored, journal)
	if run.job.isDeleted {
		d.cancelLocked(run, entireRunKey)
	} else {
		d.enqueueRunLocked(run)
	}
}

// createRunLocked writes and enqueues a new run. The run, its journal and positions
// are committed atomically, so a firing is neither lost nor duplicated.
func (d *dispatcher) createRunLocked(stored storedRun, journal runJournal, positions []PositionRecord) (*runState, *commitGroup) {
	run := d.trackRunLocked(stored, &journal)
	record := run.stored.encodeNextVersion()
	entries := journal.encodeEntries(stored.ID)
	group := d.writer.Add(func(batch *Batch) {
		batch.Runs = append(batch.Runs, record)
		batch.Entries = append(batch.Entries, entries...)
		batch.Positions = append(batch.Positions, positions...)
	})
	d.enqueueRunLocked(run)
	return run, group
}

// trackRunLocked adds a run without enqueuing it. journal may be nil. If the run's
// job has been deleted, the run gets a placeholder job.
func (d *dispatcher) trackRunLocked(stored storedRun, journal *runJournal) *runState {
	job := d.findJobLocked(stored.JobID, stored.Incarnation)
	if job == nil {
		job = d.newJobState(&compiledJob{id: stored.JobID})
		job.isDeleted = true
	}
	run := &runState{
		stored:        stored,
		job:           job,
		journal:       journal,
		cancellations: newCancellationLog(),
		endCommitted:  make(chan struct{}),
	}
	options := runqueue.RunOptions{
		ID:         stored.ID,
		ParentID:   stored.ParentRunID,
		IsAwaited:  stored.isAwaitedByParent(),
		IsBackfill: stored.Backfill,
		QueuedAt:   stored.Queued,
	}
	run.queueEntry = d.queue.Add(job.queue, options, run)
	return run
}

// enqueueRunLocked starts, queues or skips a tracked run.
func (d *dispatcher) enqueueRunLocked(run *runState) {
	if !d.queue.Enqueue(run.queueEntry) {
		d.skipRunLocked(run, "queue.enabled is false")
		return
	}
	d.admitRunsLocked(run.job)
	if run.stored.State != dag.Queued {
		return
	}
	run.journal = nil
	if expiryTime, canExpire := run.queueEntry.GetExpiryTime(); canExpire && !d.isStopped() {
		run.expiryTimer = time.AfterFunc(time.Until(expiryTime), func() { d.expireRun(run) })
	}
}

func (d *dispatcher) expireRun(run *runState) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if run.stored.State == dag.Queued {
		d.skipRunLocked(run, fmt.Sprintf("the run was queued for %.0f hours", runqueue.MaxQueueTime.Hours()))
	}
}

func (d *dispatcher) skipRunLocked(run *runState, cause string) {
	limit := run.job.queue.GetPolicy().MaxActiveRuns
	d.endRunLocked(run, runOutcome{
		state:   dag.Skipped,
		reason:  MaximumConcurrentRunsReached,
		message: fmt.Sprintf("the job is at its max_concurrent_runs of %d, and %s", limit, cause),
	})
}

// isStopped reports whether the term has suspended its runs.
func (d *dispatcher) isStopped() bool { return d.runCtx.Err() != nil }

func (d *dispatcher) getAdmissionMode() runqueue.AdmissionMode {
	switch {
	case d.isStopped():
		return runqueue.AdmitNone
	case d.admissionCtx.Err() != nil:
		return runqueue.AdmitChildren
	default:
		return runqueue.AdmitAll
	}
}

// admitRunsLocked starts the queued runs that job has capacity for, and notifies its
// triggers. It must follow every change that can free capacity or queue a run.
func (d *dispatcher) admitRunsLocked(job *jobState) {
	for {
		run, isAdmitted := d.queue.AdmitNext(job.queue, d.getAdmissionMode())
		if !isAdmitted {
			break
		}
		d.startRunLocked(run)
	}
	job.triggers.notifyStateChangeLocked()
}

// startRunLocked executes an admitted or resumed run on a new goroutine, after a
// commit. A resumed run has nothing to write, but the commit still verifies the
// fencing token.
func (d *dispatcher) startRunLocked(run *runState) {
	run.stopExpiryTimerLocked()
	var group *commitGroup
	if run.stored.State == dag.Queued {
		run.stored.State = dag.Running
		run.stored.Start = time.Now().UTC()
		record := run.stored.encodeNextVersion()
		group = d.writer.Add(func(batch *Batch) { batch.Runs = append(batch.Runs, record) })
	} else {
		group = d.writer.AddBarrier()
	}
	d.workers.Go(func() {
		if d.writer.Wait(group) == nil {
			d.executeRun(run)
		}
	})
}

// executeRun blocks until run has ended or the term has suspended it.
func (d *dispatcher) executeRun(run *runState) {
	// Acquiring mu also waits for restoreState, so the engine sees every stored
	// cancellation before it starts an attempt.
	d.mu.Lock()
	active := activeRun{info: run.stored.RunInfo, journal: run.journal, cancellations: &run.cancellations}
	run.journal = nil
	d.mu.Unlock()

	outcome, hasEnded := d.supervisor.superviseRun(d.runCtx, &active)
	if !hasEnded {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endRunLocked(run, outcome)
}

// cancelLocked cancels the task taskKey of run, or the run itself for entireRunKey.
func (d *dispatcher) cancelLocked(run *runState, taskKey string) {
	if run.stored.State == dag.Queued && taskKey == entireRunKey {
		d.endRunLocked(run, runOutcome{state: dag.Canceled, message: "the run was canceled while it was queued"})
		return
	}
	run.cancellations.appendKey(taskKey)
}

// endRunLocked writes the end of a queued or active run, and frees its slot.
func (d *dispatcher) endRunLocked(run *runState, outcome runOutcome) {
	wasActive := run.stored.State == dag.Running
	if !wasActive && d.isStopped() {
		// The term no longer waits for new workers, so the next leader ends this run.
		return
	}
	run.stopExpiryTimerLocked()
	orphans := d.queue.Finish(run.queueEntry)
	if wasActive {
		run.job.lastEnd = time.Now()
		run.job.lastRunFailed = outcome.state == dag.Failed || outcome.state == dag.TimedOut
		if d.queue.CountActive() == 0 {
			d.drained.notifyReceiver()
		}
	}
	group := d.writeRunEndLocked(run, outcome)
	// A child outlives its parent only if its attempt was abandoned or never resumed.
	for _, child := range orphans {
		d.cancelLocked(child, entireRunKey)
	}
	d.admitRunsLocked(run.job)

	jobGraph := run.job.compiled.graph
	d.workers.Go(func() {
		if d.writer.Wait(group) == nil {
			d.publishRunEnd(run, jobGraph)
		}
	})
}

// writeRunEndLocked applies outcome to run, and writes it in one batch with the
// removal of the run's cancel requests. A final record replaces the journal.
func (d *dispatcher) writeRunEndLocked(run *runState, outcome runOutcome) *commitGroup {
	run.stored.State = outcome.state
	run.stored.Reason = outcome.reason
	run.stored.Message = outcome.message
	run.stored.End = time.Now().UTC()
	run.result = Run{RunInfo: run.stored.RunInfo, Record: outcome.record}

	record := run.stored.encodeNextVersion()
	return d.writer.Add(func(batch *Batch) {
		batch.Runs = append(batch.Runs, record)
		batch.Done = append(batch.Done, run.cancelRequestIDs...)
		if outcome.encodedRecord != nil {
			batch.Entries = append(batch.Entries, EntryRecord{Run: record.ID, Reset: true, Data: outcome.encodedRecord})
		}
	})
}

// publishRunEnd removes a run whose end is durable, and notifies its parent, the
// Wait calls and the observer. jobGraph, which may be nil, supplies the job's name
// if the run has no record.
func (d *dispatcher) publishRunEnd(run *runState, jobGraph *dag.Graph) {
	d.mu.Lock()
	d.queue.Remove(run.queueEntry)
	ended := endedRun{run: run.result, version: run.stored.version}
	d.mu.Unlock()

	close(run.endCommitted)
	d.waiters.notifyWaiters(ended)
	d.reporter.emitEvent(newRunEndedEvent(&ended.run, jobGraph))
}

func newRunEndedEvent(run *Run, jobGraph *dag.Graph) dag.Event {
	event := dag.Event{
		Kind:        dag.EventRunEnded,
		Time:        run.End,
		Start:       run.Start,
		RunID:       run.ID,
		ParentRunID: run.ParentRunID,
		JobID:       run.JobID,
		Repair:      run.Repair,
		State:       run.State,
		Reason:      run.Reason,
		Err:         run.Err(),
	}
	if run.Record != nil {
		event.JobName = run.Record.Graph().Name()
	} else if jobGraph != nil {
		event.JobName = jobGraph.Name()
	}
	return event
}
