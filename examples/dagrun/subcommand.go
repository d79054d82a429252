package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// A subcommand is the syntax and the help text of one function of dagrun.
type subcommand struct {
	name     string
	operand  string // the placeholder for the one positional argument
	synopsis string // the main flags
	summary  string
	// newCommand declares the subcommand's flags, and binds them to a command.
	newCommand func(*console, *flag.FlagSet) command
}

// A command is one invocation of a subcommand, with the values of its flags.
type command interface {
	// Execute is called after the flags have been parsed.
	Execute(ctx context.Context, operand string) error
}

var subcommands = []subcommand{
	{
		name:       "validate",
		operand:    "FILE",
		synopsis:   "[--json]",
		summary:    "check each job, and count its tasks and edges",
		newCommand: newValidateCommand,
	},
	{
		name:       "plan",
		operand:    "FILE",
		synopsis:   "[--disable t] [--enable t]",
		summary:    "show which tasks are disabled, before a run",
		newCommand: newPlanCommand,
	},
	{
		name:       "simulate",
		operand:    "FILE",
		synopsis:   "[--script F] [--fail t] [--only sel,...] [--save RUN] [--json]",
		summary:    "run a job in virtual time",
		newCommand: newSimulateCommand,
	},
	{
		name:       "run",
		operand:    "FILE",
		synopsis:   "[--sql COMMAND] [--logs DIR] [--only sel,...] [--save RUN] [--json]",
		summary:    "run a job on this machine",
		newCommand: newRunCommand,
	},
	{
		name:       "repair",
		operand:    "FILE",
		synopsis:   "--run RUN (--all-failed | --tasks a,b) [--dependents] [--json]",
		summary:    "rerun part of a saved run",
		newCommand: newRepairCommand,
	},
	{
		name:       "lint",
		operand:    "FILE",
		synopsis:   "[--databricks] [--waive rule=task] [--json]",
		summary:    "find defects by static analysis of every possible run",
		newCommand: newLintCommand,
	},
	{
		name:       "view",
		operand:    "FILE",
		synopsis:   "[--run RUN] [--format html|svg|mermaid|dot|text]",
		summary:    "render a plan or a run",
		newCommand: newViewCommand,
	},
	{
		name:       "next",
		operand:    "EXPR",
		synopsis:   "[--tz ZONE] [--from RFC3339] [-n N]",
		summary:    "list the times of a Quartz cron expression",
		newCommand: newNextCommand,
	},
}

// parseArguments parses the flags before and after the one operand, and returns the operand.
func (s subcommand) parseArguments(flags *flag.FlagSet, args []string) (string, error) {
	flags.SetOutput(io.Discard)
	var operands []string
	for {
		err := flags.Parse(args)
		if errors.Is(err, flag.ErrHelp) {
			return "", err
		}
		if err != nil {
			return "", usageError{error: err}
		}
		if flags.NArg() == 0 {
			break
		}
		operands = append(operands, flags.Arg(0))
		args = flags.Args()[1:]
	}
	switch {
	case len(operands) == 0 || operands[0] == "":
		return "", newUsageError("%s requires the argument %s", s.name, s.operand)
	case len(operands) > 1:
		return "", newUsageError("%s takes one %s, but received %q; quote an argument that has spaces", s.name, s.operand, operands)
	}
	return operands[0], checkNoEmptyValue(flags)
}

// checkNoEmptyValue rejects a flag that is set to "". That is usually an unset shell
// variable, and using the default instead would run the wrong target or save nothing.
func checkNoEmptyValue(flags *flag.FlagSet) (err error) {
	flags.Visit(func(f *flag.Flag) {
		if f.Value.String() == "" {
			err = newUsageError("--%s has an empty value; specify a value, or omit the flag", f.Name)
		}
	})
	return err
}

func isHelpArgument(arg string) bool {
	return slices.Contains([]string{"help", "-h", "-help", "--help"}, arg)
}

func (s subcommand) formatUsage() string {
	return "dagrun " + s.name + " " + s.operand + " " + s.synopsis
}

func writeOverview(w io.Writer) {
	fmt.Fprint(w, "usage: dagrun SUBCOMMAND FILE [flags]\n\n")
	for _, sub := range subcommands {
		fmt.Fprintf(w, "  %-9s %s\n", sub.name, sub.summary)
	}
	fmt.Fprint(w, `
FILE is a job file or a bundle's directory. Run "dagrun help SUBCOMMAND" for its flags.
Exit status: 0 success; 1 the job is invalid, the run failed or lint has findings;
2 usage error; 3 success with failures.
`)
}

// zeroDefaults are the default values that the help text omits.
var zeroDefaults = []string{"", "false", "0", "map[]"}

func (s subcommand) writeHelp(w io.Writer, flags *flag.FlagSet) {
	capitalizedSummary := strings.ToUpper(s.summary[:1]) + s.summary[1:]
	fmt.Fprintf(w, "usage: %s\n\n%s.\n\n", s.formatUsage(), capitalizedSummary)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	flags.VisitAll(func(f *flag.Flag) {
		placeholder, usage := flag.UnquoteUsage(f)
		if !slices.Contains(zeroDefaults, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		dashes := "--"
		if len(f.Name) == 1 {
			dashes = "-"
		}
		fmt.Fprintf(table, "  %s%s %s\t%s\n", dashes, f.Name, placeholder, usage)
	})
	_ = table.Flush()
}
