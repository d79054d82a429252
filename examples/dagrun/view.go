package main

import (
	"context"
	"flag"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag"
)

type viewCommand struct {
	console *console
	flags   *flag.FlagSet
	source  *jobSource
	partial *partialRunFlags
	format  *formatFlag
	runPath string
}

func newViewCommand(c *console, flags *flag.FlagSet) command {
	cmd := &viewCommand{
		console: c,
		flags:   flags,
		source:  newJobSourceWithOverrides(flags),
		partial: newPartialRunFlags(flags),
		format:  declareFormatFlag(flags, "html"),
	}
	flags.StringVar(&cmd.runPath, "run", "", "render the run in this `file`, instead of the plan")
	return cmd
}

func (cmd *viewCommand) Execute(_ context.Context, path string) error {
	if cmd.runPath != "" {
		return cmd.renderSavedRun(path)
	}
	plan, err := loadPlan(path, cmd.source, cmd.partial)
	if err != nil {
		return err
	}
	return cmd.format.writeView(cmd.console.stdout, plan)
}

func (cmd *viewCommand) renderSavedRun(path string) error {
	if name := findSetFlag(cmd.flags, "disable", "enable", "only", "ignore-run-if"); name != "" {
		return newUsageError("--%s changes a plan, and --run renders a past run; remove one", name)
	}
	saved, _, err := readRunFile(cmd.runPath)
	if err != nil {
		return err
	}
	job, err := saved.reloadJob(path, cmd.source)
	if err != nil {
		return err
	}
	recordedJob := saved.Run.Graph().Job()
	if recordedJob.Name != job.Settings.Name {
		return fmt.Errorf("%w: %s is a run of %q", dag.ErrJobChanged, cmd.runPath, recordedJob.Name)
	}
	if !slices.EqualFunc(recordedJob.Tasks, job.Settings.Tasks, func(a, b dag.Task) bool { return a.Key == b.Key }) {
		cmd.console.printDiagnostic("%s has different tasks than the run; the view shows the run as recorded", path)
	}
	return cmd.format.writeView(cmd.console.stdout, saved.Run)
}
