package main

import (
	"cmp"
	"context"
	"flag"
	"maps"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// A driver executes a run or a repair, in virtual time or on this machine.
type driver interface {
	// executeRun returns the run's record, or nil if the run was rejected. It returns
	// no error for a run that ended, whatever its result.
	executeRun(ctx context.Context, c *console, job *loadedJob, opts dag.RunOptions) (*dag.Run, error)
}

// A startCommand starts a new run. It implements the subcommands simulate and run.
type startCommand struct {
	console *console
	mode    runMode
	driver  driver
	source  *jobSource
	partial *partialRunFlags

	scriptPath    *string
	parameters    mapFlag
	updatedTables listFlag
	savePath      string
	isJSON        bool
}

func newSimulateCommand(c *console, flags *flag.FlagSet) command {
	s := newSimulator(flags, declareFailFlag(flags))
	cmd := newStartCommand(c, flags, modeSimulated, s)
	cmd.scriptPath = &s.scriptPath
	return cmd
}

func newRunCommand(c *console, flags *flag.FlagSet) command {
	cmd := newStartCommand(c, flags, modeLocal, newLocalRunner(flags, declareFailFlag(flags)))
	// --script is declared only so that Execute can reject it with a specific message.
	cmd.scriptPath = flags.String("script", "", "not for a local run: see simulate")
	return cmd
}

func newStartCommand(c *console, flags *flag.FlagSet, mode runMode, runDriver driver) *startCommand {
	cmd := &startCommand{
		console: c,
		mode:    mode,
		driver:  runDriver,
		source:  newJobSourceWithOverrides(flags),
		partial: newPartialRunFlags(flags),
	}
	cmd.source.isLocal = mode == modeLocal
	flags.StringVar(&cmd.savePath, "save", "", "save the run in this `file`, for repair and view")
	flags.Var(&cmd.updatedTables, "updated", "start as a table update trigger does, with new versions of these `tables`")
	declareParamFlag(flags, &cmd.parameters)
	declareJSONFlag(flags, &cmd.isJSON)
	return cmd
}

func (cmd *startCommand) Execute(ctx context.Context, path string) error {
	if cmd.mode == modeLocal && *cmd.scriptPath != "" {
		return newUsageError(`--script is for "dagrun simulate"; to stub a task in a local run, use --fail or --exec`)
	}
	job, err := cmd.source.loadJob(path)
	if err != nil {
		return err
	}
	selection, err := cmd.partial.buildSelection(job)
	if err != nil {
		return err
	}
	var destination *runFile
	if cmd.savePath != "" {
		inputPaths := append([]string{path, *cmd.scriptPath}, job.file.Sources...)
		destination, err = prepareRunFile(cmd.savePath, inputPaths...)
		if err != nil {
			return err
		}
	}
	cmd.console.warnUndeclaredParameters(job, cmd.parameters)
	run, err := cmd.driver.executeRun(ctx, cmd.console, job, dag.RunOptions{
		Parameters: cmd.parameters,
		Trigger:    buildTriggerInfo(cmd.updatedTables.splitItems(nil)),
		Selection:  selection,
		Jobs:       job.file.Resolver(),
	})
	if run == nil {
		return err
	}
	// The job and target are saved even if they are defaults, which may change.
	saved := savedRun{Mode: cmd.mode, Source: *cmd.source, Run: run}
	saved.Source.Job = cmp.Or(cmd.source.Job, job.Key)
	saved.Source.Target = job.file.Target
	return cmd.console.saveAndPrintRun(saved, err, destination, cmd.isJSON)
}

// buildTriggerInfo describes an update of the tables to version 1, or a manual start
// if there are no tables.
func buildTriggerInfo(updatedTables []string) dag.TriggerInfo {
	if len(updatedTables) == 0 {
		return dag.TriggerInfo{}
	}
	info := dag.TriggerInfo{Type: dag.TriggerTable}
	for _, name := range updatedTables {
		info.Tables = append(info.Tables, dag.TableVersion{Name: name, Version: "1"})
	}
	return info
}

func (c *console) warnUnresolvedSubstitutions(job *loadedJob) {
	if names := job.Unresolved(); names != nil {
		c.printDiagnostic("these substitutions have no value, and stay literal unless --var sets one: %s", strings.Join(names, ", "))
	}
}

// warnUndeclaredParameters reports parameters that may be typos. They are not errors,
// since a run may add parameters to those of its job.
func (c *console) warnUndeclaredParameters(job *loadedJob, parameters map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !slices.ContainsFunc(job.Settings.Parameters, func(p dag.Parameter) bool { return p.Name == name }) {
			c.printDiagnostic("the job declares no parameter %q; it is passed to the run anyway", name)
		}
	}
}
