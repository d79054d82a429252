package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/dag/render"
)

type lintCommand struct {
	console *console
	flags   *flag.FlagSet
	source  *jobSource
	query   *lintQuery
	options lint.Options
	waivers listFlag
	isJSON  bool
}

func newLintCommand(c *console, flags *flag.FlagSet) command {
	cmd := &lintCommand{console: c, flags: flags, source: newJobSource(flags), query: newLintQuery(flags)}
	declareJSONFlag(flags, &cmd.isJSON)
	flags.BoolVar(&cmd.options.Databricks, "databricks", false, "also find what Databricks itself would reject")
	flags.Var(&cmd.waivers, "waive", "suppress the findings of a `rule`, or of rule=task")
	flags.IntVar(&cmd.options.Budget, "budget", 0, "the maximum `number` of conflicts in the search, instead of 200000")
	return cmd
}

func (cmd *lintCommand) Execute(_ context.Context, path string) error {
	for _, waiver := range cmd.waivers {
		// With an unset shell variable, "rule=$task" must not waive the rule for every task.
		_, task, hasSeparator := strings.Cut(waiver, "=")
		if waiver == "" || (hasSeparator && task == "") {
			return newUsageError("--waive: write %q as rule, or as rule=task", waiver)
		}
	}
	if cmd.query.countSetFlags() > 0 {
		return cmd.printQueryResult(path)
	}
	return cmd.printFindings(path)
}

func (cmd *lintCommand) printQueryResult(path string) error {
	if name := findSetFlag(cmd.flags, "waive", "databricks"); name != "" {
		return newUsageError("--%s is for findings, and has no effect on a query; omit it", name)
	}
	job, err := cmd.source.loadJob(path)
	if err != nil {
		return err
	}
	result, err := cmd.query.evaluateQuery(job, cmd.options)
	if err != nil {
		return usageError{error: err}
	}
	if cmd.isJSON {
		return cmd.console.printJSON(result)
	}
	writeEscapedLines(cmd.console.stdout, result.String())
	return nil
}

// printFindings lints each selected job. A job that does not compile is an error,
// but does not keep the others from being linted.
func (cmd *lintCommand) printFindings(path string) error {
	_, jobs, err := cmd.source.openJobs(path)
	if err != nil {
		return err
	}
	keysOfAllJobs := map[string]bool{}
	for _, job := range jobs {
		maps.Copy(keysOfAllJobs, collectTaskKeys(job))
	}
	allFindings := []jobFinding{} // not nil, which is null in JSON
	var errs []error
	for _, job := range jobs {
		options := cmd.options
		options.Waive = selectWaivers(cmd.waivers, collectTaskKeys(job), keysOfAllJobs)
		findings, err := lintJob(job, options)
		if isUsageError(err) {
			return err
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		allFindings = append(allFindings, findings...)
		if !cmd.isJSON {
			writeFindings(cmd.console.stdout, job, findings)
		}
	}
	if cmd.isJSON {
		errs = append(errs, cmd.console.printJSON(allFindings))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if len(allFindings) > 0 {
		return exitError(exitFailed)
	}
	return nil
}

// A jobFinding is an element of the output of lint --json.
type jobFinding struct {
	Job string `json:"job"`
	lint.Finding
}

func lintJob(job *jobfile.Job, options lint.Options) (findings []jobFinding, err error) {
	graph, err := job.Compile()
	if err != nil {
		return nil, err
	}
	linter, err := lint.New(graph, options)
	if err != nil {
		return nil, usageError{error: err}
	}
	for _, finding := range linter.Findings() {
		findings = append(findings, jobFinding{Job: job.Key, Finding: finding})
	}
	return findings, nil
}

// selectWaivers parses the values of --waive, and omits those for a task of another
// job. It keeps a waiver for a task that no job has, so that the linter rejects it.
func selectWaivers(values []string, keysOfJob, keysOfAllJobs map[string]bool) (waivers []lint.Waiver) {
	for _, value := range values {
		rule, task, _ := strings.Cut(value, "=")
		if keysOfJob[task] || !keysOfAllJobs[task] {
			waivers = append(waivers, lint.Waiver{Rule: lint.Rule(rule), Task: task})
		}
	}
	return waivers
}

func writeFindings(w io.Writer, job *jobfile.Job, findings []jobFinding) {
	fmt.Fprintf(w, "%s: %s\n", render.Printable(cmp.Or(job.Key, "the job")), formatCount(len(findings), "finding"))
	for _, finding := range findings {
		writeEscapedLines(w, finding.String())
	}
}
