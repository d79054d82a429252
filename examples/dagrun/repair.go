package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
)

type repairCommand struct {
	console     *console
	flags       *flag.FlagSet
	source      *jobSource
	simulator   *simulator
	localRunner *localRunner

	runPath    string
	request    repair.Request // without Tasks and Parameters
	tasks      listFlag
	parameters mapFlag
	isDryRun   bool
	format     *formatFlag
	isJSON     bool
}

func newRepairCommand(c *console, flags *flag.FlagSet) command {
	failingTasks := declareFailFlag(flags)
	cmd := &repairCommand{
		console:     c,
		flags:       flags,
		source:      newJobSource(flags),
		simulator:   newSimulator(flags, failingTasks),
		localRunner: newLocalRunner(flags, failingTasks),
		format:      declareFormatFlag(flags, "text"),
	}
	flags.StringVar(&cmd.runPath, "run", "", "the `file` that --save wrote, which is updated")
	flags.Var(&cmd.tasks, "tasks", "rerun these `tasks`, even if they are disabled")
	flags.BoolVar(&cmd.request.AllFailed, "all-failed", false, "rerun each task that failed, or was skipped because one did")
	flags.BoolVar(&cmd.request.Dependents, "dependents", false, "also rerun the descendants of the selected tasks")
	flags.BoolVar(&cmd.isDryRun, "dry-run", false, "show what would be rerun, and change nothing")
	declareIgnoreRunIfFlag(flags, &cmd.request.IgnoreRunIf)
	declareParamFlag(flags, &cmd.parameters)
	declareJSONFlag(flags, &cmd.isJSON)
	return cmd
}

func (cmd *repairCommand) Execute(ctx context.Context, path string) error {
	if err := cmd.validateFlags(); err != nil {
		return err
	}
	saved, originalContent, err := readRunFile(cmd.runPath)
	if err != nil {
		return err
	}
	runDriver, err := cmd.selectDriver(saved.Mode)
	if err != nil {
		return err
	}
	job, err := saved.reloadJob(path, cmd.source)
	if err != nil {
		return err
	}
	selection, err := cmd.buildSelection(job, saved.Run)
	if err != nil {
		return err
	}
	if cmd.isDryRun {
		return cmd.printPreview(job, selection)
	}

	destination, err := prepareRunFile(cmd.runPath)
	if err != nil {
		return err
	}
	destination.expectedContent = originalContent
	cmd.console.warnUndeclaredParameters(job, cmd.parameters)
	saved.Run, err = runDriver.executeRun(ctx, cmd.console, job, dag.RunOptions{Selection: selection, Jobs: job.file.Resolver()})
	if saved.Run == nil {
		return err
	}
	return cmd.console.saveAndPrintRun(saved, err, destination, cmd.isJSON)
}

func (cmd *repairCommand) validateFlags() error {
	hasTasks := len(cmd.tasks) > 0
	switch {
	case cmd.runPath == "":
		return newUsageError("repair requires --run, with a file that simulate or run wrote for --save")
	case cmd.request.AllFailed == hasTasks:
		return newUsageError("specify either --all-failed or --tasks, and not both")
	case cmd.isDryRun && cmd.isJSON:
		return newUsageError("--dry-run prints a view; select it with --format, not --json")
	case !cmd.isDryRun && findSetFlag(cmd.flags, "format") != "":
		return newUsageError(`--format is for --dry-run; to render the repaired run, use "dagrun view --run"`)
	}
	return nil
}

// selectDriver returns the driver for mode, and rejects the flags of the other driver.
func (cmd *repairCommand) selectDriver(mode runMode) (driver, error) {
	switch mode {
	case modeLocal:
		if cmd.simulator.scriptPath != "" {
			return nil, newUsageError("%s is a local run, and so is its repair; omit --script", cmd.runPath)
		}
		return cmd.localRunner, nil
	case modeSimulated:
		if name := findSetFlag(cmd.flags, localRunnerFlags...); name != "" {
			return nil, newUsageError("%s is a simulated run, and so is its repair; omit --%s", cmd.runPath, name)
		}
		return cmd.simulator, nil
	default:
		return nil, fmt.Errorf("%s was not saved by this command, which cannot repair it: mode is %.40q, expected %q or %q",
			cmd.runPath, mode, modeLocal, modeSimulated)
	}
}

func (cmd *repairCommand) buildSelection(job *loadedJob, run *dag.Run) (*dag.Selection, error) {
	request := cmd.request
	request.Tasks = cmd.tasks.splitItems(job.hasTask)
	request.Parameters = cmd.parameters
	selection, err := repair.Select(job.graph, run, request)
	if errors.Is(err, repair.ErrRepeatedTask) {
		return nil, usageError{error: err}
	}
	return selection, err
}

func (cmd *repairCommand) printPreview(job *loadedJob, selection *dag.Selection) error {
	plan, err := job.graph.Preview(selection)
	if err != nil {
		return err
	}
	return cmd.format.writeView(cmd.console.stdout, plan)
}
