package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

// A localRunner is the driver that executes tasks on this machine.
type localRunner struct {
	executor local.Executor

	sqlCommand       string    // --sql
	sqlDialect       string    // --dialect
	queryFiles       mapFlag   // --query
	execCommands     mapFlag   // --exec
	pathMappings     mapFlag   // --path
	logDirectory     string    // --logs
	concurrencyLimit int       // --limit
	failingTasks     *listFlag // --fail
}

// localRunnerFlags are the flags that newLocalRunner declares.
var localRunnerFlags = []string{"python", "sql", "dialect", "query", "exec", "path", "logs", "limit"}

func newLocalRunner(flags *flag.FlagSet, failingTasks *listFlag) *localRunner {
	r := &localRunner{failingTasks: failingTasks}
	flags.StringVar(&r.executor.Python, "python", "", "the Python `program`, instead of python3")
	flags.StringVar(&r.sqlCommand, "sql", "", "send SQL tasks to this `command`, such as \"sqlite3 -bail -json my.db\"")
	flags.StringVar(&r.sqlDialect, "dialect", "", "how the SQL command quotes strings: the `name` sqlite, postgres or mysql")
	flags.Var(&r.queryFiles, "query", "specify the SQL of a saved query, as `id=file`")
	flags.Var(&r.execCommands, "exec", "run a task, or a type such as pipeline_task, or * for all, as `name=command`")
	flags.Var(&r.pathMappings, "path", "map a prefix of workspace paths, as `prefix=directory`")
	flags.StringVar(&r.logDirectory, "logs", "", "write each attempt's output to a file in this `directory`, not to the terminal")
	flags.IntVar(&r.concurrencyLimit, "limit", 16, "run at most `n` tasks concurrently; 0 is no limit")
	return r
}

func (r *localRunner) executeRun(ctx context.Context, c *console, job *loadedJob, opts dag.RunOptions) (*dag.Run, error) {
	if r.concurrencyLimit < 0 {
		return nil, newUsageError("--limit is %d, must not be negative; use 0 for no limit", r.concurrencyLimit)
	}
	progress := &progressPrinter{writer: c.stderr}
	index := newJobIndex(job)
	if err := r.configureExecutor(job, index, progress); err != nil {
		return nil, err
	}
	router := newTaskRouter(&r.executor, job, index, opts.Jobs)
	if err := router.addCommands(r.execCommands); err != nil {
		return nil, err
	}
	if err := router.addFailures(r.failingTasks.splitItems(job.hasTask)); err != nil {
		return nil, err
	}
	c.warnUnresolvedSubstitutions(job)

	ctx, stop := cancelOnSignal(ctx)
	defer stop()
	runner := dag.Runner{Executor: router.mux, Limit: r.concurrencyLimit, Observer: progress.printEvent}
	run, err := runner.Run(ctx, job.graph, opts)
	if run == nil && errors.Is(err, dag.ErrNoExecutor) {
		return nil, fmt.Errorf("%w\nSpecify a command with --sql COMMAND, --exec TASK=COMMAND or --exec TYPE=COMMAND", err)
	}
	if run != nil && run.Ended() {
		return run, nil
	}
	return run, err
}

func (r *localRunner) configureExecutor(job *loadedJob, index *jobIndex, progress *progressPrinter) error {
	bundleDir, err := filepath.Abs(job.file.Dir)
	if err != nil {
		return err
	}
	r.executor.Dir = index.getTaskDirectory
	// Bundles use these prefixes as equivalents of ${workspace.file_path}.
	r.executor.Paths = map[string]string{
		"${workspace.root_path}/files": bundleDir,
		"/Workspace" + bundleDir:       bundleDir,
		"/Workspace/" + bundleDir:      bundleDir,
	}
	maps.Copy(r.executor.Paths, r.pathMappings)

	r.executor.Log = progress.openAttemptLog
	if r.logDirectory != "" {
		if err := os.MkdirAll(r.logDirectory, 0o700); err != nil {
			return fmt.Errorf("--logs: %w", err)
		}
		r.executor.Log = local.LogFiles(r.logDirectory)
	}

	r.executor.SQL = local.SQL{Dialect: local.Dialect(r.sqlDialect), Queries: r.queryFiles}
	if r.sqlCommand != "" {
		r.executor.SQL.Command, err = local.SplitCommand(r.sqlCommand)
		if err != nil {
			return newUsageError("--sql: %w", err)
		}
	}
	return nil
}

// cancelOnSignal returns a context that is canceled by a termination signal. Each task
// has its own process group, and would be orphaned if the signal terminated the command.
func cancelOnSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	// With a handler for SIGPIPE, a write to a closed pipe, as after "| head", only fails.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}
