// Package dagtest supports unit tests of a workflow's logic. A test loads or builds a
// job, stubs the tasks that should fail, hang or set values, and makes assertions about
// the run:
//
//	dagtest.Load(t, "testdata/orders.yml").
//		Run(t, dagtest.Fail("load")).
//		WantStates(dagtest.States{"publish": dagtest.UpstreamFailed, "rollback": dag.Success})
//
// Runs are simulated by package sim: the real engine, in virtual time. An unknown task
// key in any option or assertion fails the test.
package dagtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/dag/sim"
)

// A Job is a job under test. Any number of tests may share one, including parallel tests.
type Job struct {
	// Graph is the compiled job.
	Graph *dag.Graph
	// Jobs looks up child jobs, as [dag.RunOptions.Jobs] does.
	Jobs func(dag.JobID) (*dag.Graph, error)
	// Coverage, if set, records every run.
	Coverage *Coverage
	// Lint configures the static analysis of [Job.WantNoFindings] and [Job.WantNever].
	Lint lint.Options
}

// New compiles job. It stops the test if job is invalid.
func New(t testing.TB, job dag.Job) *Job {
	t.Helper()
	g, err := dag.Compile(job)
	requireNoError(t, err)
	return &Job{Graph: g}
}

// Load loads the only job of the file or bundle directory at path, and stops the test
// on an error. It uses the default target, and reads no environment variables.
func Load(t testing.TB, path string) *Job {
	t.Helper()
	return LoadJob(t, path, "", jobfile.Options{})
}

// LoadJob is like [Load], but name selects the job, and opts the target and variables.
// The file's other jobs are available as child jobs.
func LoadJob(t testing.TB, path, name string, opts jobfile.Options) *Job {
	t.Helper()
	file, err := jobfile.Open(path, opts)
	requireNoError(t, err)
	job, err := file.Job(name)
	requireNoError(t, err)
	g, err := job.Compile()
	requireNoError(t, err)
	return &Job{Graph: g, Jobs: file.Resolver()}
}

// Run simulates a run, in which each task succeeds immediately unless an option stubs
// it. It stops the test if an option is invalid or the run does not terminate. A failed
// run does not fail the test.
func (j *Job) Run(t testing.TB, options ...Option) *Run {
	t.Helper()
	if j.Graph == nil {
		t.Fatalf("dagtest: Job.Graph is nil; create the Job with New or Load")
	}
	config := runConfig{simOptions: sim.Options{Jobs: j.Jobs}}
	for i, option := range options {
		if option == nil {
			t.Fatalf("dagtest: option %d is nil", i+1)
		}
		option(&config)
	}
	g, err := config.applyDisabledTasks(j.Graph)
	requireNoError(t, err)
	tasks := newTaskIndex(g, &config.simOptions.RunOptions)
	config.simOptions.Script, err = config.buildScript(tasks)
	requireNoError(t, err)
	calls := recordCalls(&config.simOptions)

	record, err := sim.Run(g, config.simOptions)
	requireNoError(t, err)
	requireNoError(t, tasks.validateIterations(config.simOptions.Script, record))
	if j.Coverage != nil {
		j.Coverage.addRun(j.Graph, record)
	}
	return newRun(t, record, calls)
}

// WantNoFindings fails the test if lint has a finding for the job, including an
// undecided one, that neither waive nor j.Lint waives.
func (j *Job) WantNoFindings(t testing.TB, waive ...lint.Waiver) {
	t.Helper()
	opts := j.Lint
	opts.Waive = slices.Concat(waive, opts.Waive)
	linter, err := lint.New(j.Graph, opts)
	requireNoError(t, err)
	if findings := linter.Findings(); len(findings) > 0 {
		t.Errorf("lint has findings:\n%s", joinStrings(findings, "\n"))
	}
}

// WantNever fails the test unless lint proves that there is no run in which all of facts
// hold. The failure describes a counterexample, if lint finds one.
func (j *Job) WantNever(t testing.TB, facts ...lint.Fact) {
	t.Helper()
	if len(facts) == 0 {
		t.Fatalf("dagtest: WantNever needs at least one fact")
	}
	linter, err := lint.New(j.Graph, j.Lint)
	requireNoError(t, err)
	result, err := linter.Can(facts...)
	requireNoError(t, err)
	if result.Verdict != lint.Never {
		t.Errorf("expected no run in which %s, but that is %v", joinStrings(facts, " and "), result)
	}
}

// requireNoError stops the test if err is not nil.
func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("dagtest: %v", err)
	}
}

// joinStrings joins the String results of items with separator.
func joinStrings[T fmt.Stringer](items []T, separator string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = item.String()
	}
	return strings.Join(parts, separator)
}
