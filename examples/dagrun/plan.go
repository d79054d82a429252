package main

import (
	"context"
	"flag"
	"strings"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
	"github.com/dagrun/dagrun/repair"
)

type planCommand struct {
	console *console
	source  *jobSource
	partial *partialRunFlags
}

func newPlanCommand(c *console, flags *flag.FlagSet) command {
	return &planCommand{console: c, source: newJobSourceWithOverrides(flags), partial: newPartialRunFlags(flags)}
}

func (cmd *planCommand) Execute(_ context.Context, path string) error {
	plan, err := loadPlan(path, cmd.source, cmd.partial)
	if err != nil {
		return err
	}
	return render.Text(cmd.console.stdout, plan)
}

func loadPlan(path string, source *jobSource, partial *partialRunFlags) (*dag.Plan, error) {
	job, err := source.loadJob(path)
	if err != nil {
		return nil, err
	}
	selection, err := partial.buildSelection(job)
	if err != nil {
		return nil, err
	}
	return job.graph.Preview(selection)
}

// partialRunFlags has the flags that select the tasks of a partial run.
type partialRunFlags struct {
	patterns    listFlag
	ignoreRunIf bool
}

func newPartialRunFlags(flags *flag.FlagSet) *partialRunFlags {
	p := new(partialRunFlags)
	flags.Var(&p.patterns, "only", "select only these `tasks`: t, +t with its ancestors, t+ with its descendants")
	declareIgnoreRunIfFlag(flags, &p.ignoreRunIf)
	return p
}

// buildSelection returns nil for a normal run.
func (p *partialRunFlags) buildSelection(job *loadedJob) (selection *dag.Selection, err error) {
	switch {
	case len(p.patterns) > 0:
		isSinglePattern := func(value string) bool { return job.hasTask(strings.Trim(value, "+")) }
		selection, err = repair.Only(job.graph, p.patterns.splitItems(isSinglePattern)...)
	case p.ignoreRunIf:
		selection, err = repair.Default(job.graph)
	}
	if selection != nil {
		selection.IgnoreRunIf = p.ignoreRunIf
	}
	return selection, err
}
