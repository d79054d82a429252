package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// A simulator is the driver that executes a script in virtual time.
type simulator struct {
	scriptPath   string    // --script
	failingTasks *listFlag // --fail
}

func newSimulator(flags *flag.FlagSet, failingTasks *listFlag) *simulator {
	s := &simulator{failingTasks: failingTasks}
	flags.StringVar(&s.scriptPath, "script", "", "a YAML or JSON `file` with the results of each task's simulated attempts")
	return s
}

func (s *simulator) executeRun(_ context.Context, c *console, job *loadedJob, opts dag.RunOptions) (*dag.Run, error) {
	script, err := s.buildScript(job)
	if err != nil {
		return nil, err
	}
	// An If/else would silently compare an unresolved substitution as a literal string.
	if slices.ContainsFunc(job.Settings.Tasks, func(task dag.Task) bool { return task.Condition != nil }) {
		c.warnUnresolvedSubstitutions(job)
	}
	run, err := sim.Run(job.graph, sim.Options{RunOptions: opts, Script: script})
	if run == nil && errors.Is(err, dag.ErrUnknownTask) {
		return nil, fmt.Errorf("%s: %w", s.describeScriptSources(), err)
	}
	if run != nil && errors.Is(run.Err(), dag.ErrNoValue) {
		c.printDiagnostic(`a simulated task sets only the values in --script, as in "task: [{values: {name: 1}}]"; ` +
			"--param sets a parameter")
	}
	return run, err
}

// buildScript returns the script of --script, with the tasks of --fail overridden.
func (s *simulator) buildScript(job *loadedJob) (sim.Script, error) {
	script := sim.Script{}
	if s.scriptPath != "" {
		if err := loadScript(script, s.scriptPath); err != nil {
			return nil, fmt.Errorf("%s: %w", s.scriptPath, err)
		}
	}
	for _, key := range s.failingTasks.splitItems(job.hasTask) {
		script[key] = []sim.Step{{Result: sim.Fail}}
	}
	return script, nil
}

// describeScriptSources names the origins of the script's keys, for an error.
func (s *simulator) describeScriptSources() string {
	switch {
	case s.scriptPath == "":
		return "--fail"
	case len(*s.failingTasks) == 0:
		return s.scriptPath
	default:
		return s.scriptPath + " or --fail"
	}
}
