package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/cron"
)

type nextCommand struct {
	console  *console
	timeZone string
	from     string
	count    int
}

func newNextCommand(c *console, flags *flag.FlagSet) command {
	cmd := &nextCommand{console: c}
	flags.StringVar(&cmd.timeZone, "tz", "UTC", "the time `zone` of the expression, as in timezone_id")
	flags.StringVar(&cmd.from, "from", "", "list times after this RFC 3339 `time`, instead of now")
	flags.IntVar(&cmd.count, "n", 5, "the `number` of times to list")
	return cmd
}

func (cmd *nextCommand) Execute(_ context.Context, expression string) error {
	schedule, err := trigger.Times(dag.Schedule{Cron: expression, TimeZone: cmd.timeZone})
	if problem, ok := errors.AsType[*dag.Problem](err); ok {
		if problem.Field == timeZoneField {
			return newUsageError("--tz: %s; %s", problem.Message, problem.Fix)
		}
		return errors.New(problem.Message)
	}
	after := time.Now()
	if cmd.from != "" {
		after, err = time.Parse(time.RFC3339, cmd.from)
		if err != nil {
			return newUsageError("--from is %q, expected a time such as 2030-01-31T09:00:00Z, or with an offset for the Z", cmd.from)
		}
	}
	if cmd.count < 1 {
		return newUsageError("-n is %d, must be at least 1", cmd.count)
	}
	return cmd.printTimes(schedule, after)
}

func (cmd *nextCommand) printTimes(schedule *cron.Schedule, after time.Time) error {
	output := bufio.NewWriter(cmd.console.stdout)
	for range cmd.count {
		next, ok := schedule.Next(after)
		if !ok {
			err := output.Flush()
			cmd.console.printDiagnostic("the expression never fires after %s", after.Format(time.RFC3339))
			return err
		}
		if _, err := fmt.Fprintln(output, next.Format(time.RFC3339)); err != nil {
			return err
		}
		after = next
	}
	return output.Flush()
}
