package scheduler

import (
	"context"
	"errors"

	"github.com/dagrun/dagrun/dag"
)

// A runSupervisor executes runs on the Engine, and restarts them after transient
// errors. It has no mutable state, and no access to the dispatcher's.
type runSupervisor struct {
	config   *Config
	store    Store
	reporter *reporter
	writer   *batchWriter
	jobs     *jobCache
	engine   Engine
}

// An activeRun is a run that the dispatcher has passed to the supervisor.
type activeRun struct {
	info          RunInfo
	journal       *runJournal // nil if it must be read from the Store
	cancellations *cancellationLog
}

// A runOutcome describes how a run ended.
type runOutcome struct {
	state   dag.State
	reason  dag.Reason
	message string
	// These are nil unless the engine returned a final record.
	record        *dag.Run
	encodedRecord []byte
}

// superviseRun executes run until it ends. If ctx is done first, hasEnded is false
// and the run is left for the next leader.
func (s *runSupervisor) superviseRun(ctx context.Context, run *activeRun) (outcome runOutcome, hasEnded bool) {
	err := s.reporter.retryWithBackoff(ctx, "run "+run.info.ID, func(ctx context.Context) error {
		record, err := s.startAndWait(ctx, run)
		switch {
		case record != nil && record.Ended():
			outcome, err = newRecordOutcome(record)
			return err
		case dag.IsPermanent(err) && ctx.Err() == nil:
			outcome = runOutcome{state: dag.Failed, message: err.Error()}
			return nil
		case err == nil:
			return errors.New("Execution.Wait returned no error although the run has not ended")
		default:
			return err
		}
	})
	return outcome, err == nil
}

func newRecordOutcome(record *dag.Run) (runOutcome, error) {
	encoded, err := record.MarshalJSON()
	if err != nil {
		return runOutcome{}, err
	}
	outcome := runOutcome{state: record.State(), record: record, encodedRecord: encoded}
	if runErr := record.Err(); runErr != nil {
		outcome.message = runErr.Error()
	}
	return outcome, nil
}

// startAndWait starts or resumes run on the engine once. Its results are those of
// Execution.Wait.
func (s *runSupervisor) startAndWait(ctx context.Context, run *activeRun) (*dag.Run, error) {
	journal, err := s.takeJournal(ctx, run)
	if err != nil {
		return nil, err
	}
	graph, options, err := decodeRunOptions(s.jobs, run.info.JobID, journal)
	if err != nil {
		return nil, dag.Permanent(err)
	}
	if options.Resume != nil && options.Resume.Ended() {
		return options.Resume, nil // the previous leader crashed before it wrote the summary
	}
	execution, err := s.engine.Start(ctx, s.newLaunch(&run.info, graph, options))
	if err != nil {
		return nil, err
	}
	return s.waitForExecution(ctx, execution, run.cancellations)
}

// takeJournal returns the current journal of run. It uses run.journal only once,
// since that is outdated as soon as the engine has saved an entry.
func (s *runSupervisor) takeJournal(ctx context.Context, run *activeRun) (runJournal, error) {
	if cached := run.journal; cached != nil {
		run.journal = nil
		return *cached, nil
	}
	var journal runJournal
	err := s.reporter.retryWithBackoff(ctx, "read run "+run.info.ID, func(ctx context.Context) (err error) {
		_, journal, err = readRunRecord(ctx, s.store, run.info.ID)
		return err
	})
	return journal, err
}

func (s *runSupervisor) newLaunch(info *RunInfo, graph *dag.Graph, options dag.RunOptions) Launch {
	options.ID = info.ID
	options.Workspace = s.config.Workspace
	options.Grace = s.config.Grace
	options.Jobs = func(id dag.JobID) (*dag.Graph, error) { return s.jobs.getGraph(id), nil }
	return Launch{
		Graph:       graph,
		Options:     options,
		Repair:      info.Repair,
		ParentRunID: info.ParentRunID,
		Save:        newJournalSaver(s.writer, info.ID),
		Observer:    s.newRunObserver(info.ID, info.ParentRunID),
	}
}

// newRunObserver returns the Launch.Observer of a run, or nil if Config.Observer is
// nil. It also receives the events of child runs that an engine executes itself.
func (s *runSupervisor) newRunObserver(runID, parentRunID string) func(dag.Event) {
	if !s.reporter.hasObserver() {
		return nil
	}
	return func(event dag.Event) {
		if event.RunID == runID {
			if event.Kind == dag.EventRunEnded {
				return // the dispatcher emits it once the end is durable
			}
			event.ParentRunID = parentRunID
		}
		s.reporter.emitEvent(event)
	}
}

// waitForExecution calls execution.Wait, and meanwhile forwards cancellations to it.
func (s *runSupervisor) waitForExecution(
	ctx context.Context, execution Execution, cancellations *cancellationLog,
) (*dag.Run, error) {
	ctx, stopForwarding := context.WithCancel(ctx)
	forwardingStopped := make(chan struct{})
	go func() {
		defer close(forwardingStopped)
		cancellations.forwardTo(ctx, execution, s.reporter)
	}()
	defer func() {
		stopForwarding()
		<-forwardingStopped
	}()
	return execution.Wait()
}
