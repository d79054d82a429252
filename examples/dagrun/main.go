// Command dagrun validates, simulates, runs, repairs and renders jobs. It is also
// a small but complete application of the library: it parses flags, calls the
// library and prints the result.
//
// Run "dagrun help" for the subcommands.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	_ "time/tzdata" // for schedules, on a machine without a time zone database

	"github.com/dagrun/dagrun/dag"
)

// The exit statuses.
const (
	exitOK           = 0
	exitFailed       = 1
	exitUsage        = 2
	exitWithFailures = 3
)

func main() {
	// filepath.Abs uses $PWD. If that contains a symbolic link, ".." would resolve
	// to a different directory than it does for the operating system.
	_ = os.Unsetenv("PWD")
	c := console{stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(c.runCommandLine(context.Background(), os.Args[1:]))
}

// runCommandLine executes the subcommand that args specify, and returns the exit status.
func (c *console) runCommandLine(ctx context.Context, args []string) int {
	if len(args) == 0 {
		writeOverview(c.stderr)
		return exitUsage
	}
	if isHelpArgument(args[0]) {
		if len(args) == 1 || isHelpArgument(args[1]) {
			writeOverview(c.stdout)
			return exitOK
		}
		args = []string{args[1], "--help"}
	}
	for _, sub := range subcommands {
		if sub.name == args[0] {
			return c.runSubcommand(ctx, sub, args[1:])
		}
	}
	c.printDiagnostic("%q is not a subcommand\n", args[0])
	writeOverview(c.stderr)
	return exitUsage
}

// runSubcommand executes sub, prints its error if any, and returns the exit status.
func (c *console) runSubcommand(ctx context.Context, sub subcommand, args []string) int {
	flags := flag.NewFlagSet(sub.name, flag.ContinueOnError)
	cmd := sub.newCommand(c, flags)
	operand, err := sub.parseArguments(flags, args)
	if err == nil {
		err = cmd.Execute(ctx, operand)
	}

	status, isExitError := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return exitOK
	case isExitError:
		return int(status)
	case errors.Is(err, flag.ErrHelp):
		sub.writeHelp(c.stdout, flags)
		return exitOK
	case isUsageError(err), errors.Is(err, dag.ErrUnknownTask):
		c.printDiagnostic("%v", err)
		fmt.Fprintf(c.stderr, "usage: %s\nRun \"dagrun help %s\" for all of its flags.\n", sub.formatUsage(), sub.name)
		return exitUsage
	default:
		// There is no prefix, since editors expect file:line at the start of a line.
		writeEscapedLines(c.stderr, err.Error())
		return exitFailed
	}
}

// An exitError is the exit status for a result that has already been printed.
type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }

// A usageError is an error in the command line.
type usageError struct{ error }

func newUsageError(format string, args ...any) error {
	return usageError{error: fmt.Errorf(format, args...)}
}

func isUsageError(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}
