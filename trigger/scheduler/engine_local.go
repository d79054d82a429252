package scheduler

import (
	"context"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// A localEngine is the default Engine. It uses a single Runner, so that Config.Limit
// applies over all runs, and routes the Runner's callbacks by run ID.
type localEngine struct {
	config     *Config
	reporter   *reporter
	dispatcher *dispatcher
	runner     dag.Runner
	launches   sync.Map // from run ID to *Launch
}

func newLocalEngine(config *Config, reporter *reporter, dispatcher *dispatcher, executor *localExecutor) *localEngine {
	engine := &localEngine{config: config, reporter: reporter, dispatcher: dispatcher}
	engine.runner.Executor = executor
	engine.runner.Limit = config.Limit
	engine.runner.Save = func(ctx context.Context, entry dag.Entry) error {
		return engine.getLaunch(entry.RunID).Save(ctx, entry)
	}
	if reporter.hasObserver() {
		engine.runner.Observer = func(event dag.Event) { engine.getLaunch(event.RunID).Observer(event) }
	}
	return engine
}

func (e *localEngine) getLaunch(runID string) *Launch {
	launch, _ := e.launches.Load(runID)
	return launch.(*Launch)
}

// Start implements [Engine].
func (e *localEngine) Start(ctx context.Context, launch Launch) (Execution, error) {
	// The scheduler runs child jobs itself, so the Runner gets no Options.Jobs and
	// cannot reject a cycle of jobs. validateRun does so instead.
	if launch.Options.Resume == nil {
		if err := validateRun(e.config.Executor, launch.Graph, launch.Options); err != nil {
			return nil, dag.Permanent(err)
		}
	}
	launch.Options.Jobs = nil

	// No attempt starts before the first save. Blocking that save lets the
	// cancellations that preceded Start take effect first.
	cancellationsSent := make(chan struct{})
	defer close(cancellationsSent)
	saveEntry := launch.Save
	launch.Save = func(ctx context.Context, entry dag.Entry) error {
		<-cancellationsSent
		return saveEntry(ctx, entry)
	}

	runID := launch.Options.ID
	e.launches.Store(runID, &launch)
	handle, err := e.runner.Start(ctx, launch.Graph, launch.Options)
	if err != nil {
		e.launches.Delete(runID)
		return nil, dag.Permanent(err)
	}
	execution := &localExecution{Handle: handle, engine: e}
	sendCancellations(ctx, execution, e.dispatcher.getCancellationLog(runID).listKeys(0), e.reporter)
	return execution, nil
}

// A localExecution removes its Launch from the engine when the run returns.
type localExecution struct {
	*dag.Handle
	engine *localEngine
}

// Wait implements [Execution].
func (e *localExecution) Wait() (*dag.Run, error) {
	defer e.engine.launches.Delete(e.ID())
	return e.Handle.Wait()
}

// validateRun applies the checks of dag.Runner.Start without starting the run.
// executor may be nil.
func validateRun(executor dag.Executor, graph *dag.Graph, options dag.RunOptions) error {
	machine, err := dag.NewMachine(graph, options, time.Now())
	if err != nil {
		return err
	}
	if checker, ok := executor.(dag.Checker); ok {
		return machine.Check(checker)
	}
	return nil
}
