package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/render"
	"github.com/dagrun/dagrun/trigger"
)

// The values of dag.Problem.Field for a schedule.
const (
	cronExpressionField = "schedule.quartz_cron_expression"
	timeZoneField       = "schedule.timezone_id"
)

type validateCommand struct {
	console *console
	source  *jobSource
	isJSON  bool
}

func newValidateCommand(c *console, flags *flag.FlagSet) command {
	cmd := &validateCommand{console: c, source: newJobSource(flags)}
	declareJSONFlag(flags, &cmd.isJSON)
	return cmd
}

func (cmd *validateCommand) Execute(_ context.Context, path string) error {
	file, jobs, err := cmd.source.openJobs(path)
	if err != nil {
		return err
	}
	var reports []validationReport
	var errs []error
	resolveJob := file.Resolver()
	for _, job := range jobs {
		err := validateJob(path, job, resolveJob)
		errs = append(errs, err)
		reports = append(reports, newValidationReport(job, file.Target, err))
	}
	if cmd.isJSON {
		errs = append(errs, cmd.console.printJSON(reports))
		return errors.Join(errs...)
	}
	for _, report := range reports {
		fmt.Fprintln(cmd.console.stdout, render.Printable(report.String()))
	}
	return errors.Join(errs...)
}

// validateJob returns every problem in a job's tasks, in the jobs that it runs and
// in its triggers.
func validateJob(path string, job *jobfile.Job, resolveJob jobResolver) error {
	return errors.Join(validateTasks(path, job, resolveJob), job.Locate(validateTriggers(job.Settings)))
}

func validateTasks(path string, job *jobfile.Job, resolveJob jobResolver) error {
	graph, err := job.Compile()
	if err != nil {
		return err
	}
	// Creating a Machine resolves and checks the child jobs.
	if _, err := dag.NewMachine(graph, dag.RunOptions{Jobs: resolveJob}, time.Now()); err != nil {
		return fmt.Errorf("%s: job %q: %w", path, job.Key, err)
	}
	return nil
}

// validateTriggers is trigger.Validate, except that it ignores a cron expression or a
// time zone that contains an unresolved substitution.
func validateTriggers(job dag.Job) error {
	err := trigger.Validate(job)
	invalid, ok := errors.AsType[*dag.InvalidJobError](err)
	if !ok || job.Schedule == nil {
		return err
	}
	valuesByField := map[string]string{cronExpressionField: job.Schedule.Cron, timeZoneField: job.Schedule.TimeZone}
	invalid.Problems = slices.DeleteFunc(invalid.Problems, func(problem *dag.Problem) bool {
		return strings.Contains(valuesByField[problem.Field], "${")
	})
	if len(invalid.Problems) == 0 {
		return nil
	}
	return invalid
}

// A validationReport is the output of validate for one job.
type validationReport struct {
	Job        string   `json:"job"`
	Target     string   `json:"target"`
	TaskCount  int      `json:"tasks"`
	EdgeCount  int      `json:"edges"`
	Unresolved []string `json:"unresolved,omitempty"`
	Errors     []string `json:"errors,omitempty"`
}

func newValidationReport(job *jobfile.Job, target string, validationErr error) validationReport {
	report := validationReport{Job: job.Key, Target: target, TaskCount: len(job.Settings.Tasks), Unresolved: job.Unresolved()}
	for _, task := range job.Settings.Tasks {
		report.EdgeCount += len(task.DependsOn)
	}
	if validationErr != nil {
		report.Errors = strings.Split(validationErr.Error(), "\n")
	}
	return report
}

func (r validationReport) String() string {
	subject := cmp.Or(r.Job, "the job")
	if r.Target != "" {
		subject += " (target " + r.Target + ")"
	}
	result := "valid"
	if r.Errors != nil {
		result = "invalid"
	}
	line := fmt.Sprintf("%s is %s: %s, %s", subject, result, formatCount(r.TaskCount, "task"), formatCount(r.EdgeCount, "edge"))
	if r.Unresolved != nil {
		line += "; without a value: " + strings.Join(r.Unresolved, ", ")
	}
	return line
}
