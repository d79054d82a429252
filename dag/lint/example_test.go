package lint_test

import (
	"fmt"
	"log"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/runif"
)

func Example() {
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "is_monday", Condition: &dag.ConditionTask{Left: "{{job.start_time.iso_weekday}}", Op: dag.EqualTo, Right: "1"}},
		{Key: "full", DependsOn: dag.When("is_monday", dag.OutcomeTrue)},
		{Key: "delta", DependsOn: dag.When("is_monday", dag.OutcomeFalse)},
		{Key: "publish", DependsOn: dag.On("full", "delta")},
		{Key: "cleanup", DependsOn: dag.On("publish"), RunIf: runif.AllDone},
	}})
	if err != nil {
		log.Fatal(err)
	}
	linter, err := lint.New(graph, lint.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range linter.Findings() {
		fmt.Println(finding)
	}

	answer, err := linter.Can(lint.Runs("cleanup"), lint.Succeeds("is_monday"), lint.Skipped("delta"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)
	// Output:
	// error: publish can never run: there is no run in which full succeeds and delta succeeds [never-runs]
	//   fix: to run it after whichever branch was taken, set its run_if to NONE_FAILED or AT_LEAST_ONE_SUCCESS
	// warning: cleanup can mask a failure of delta: the run then ends as SUCCESS_WITH_FAILURES [masked-failure]
	//   when: is_monday is false and delta fails
	//   fix: to fail the run, add a last task with run_if NONE_FAILED that depends on publish; or waive this if cleanup makes up for the failure
	// possible, when is_monday is true and full fails
}

// newReleaseLinter returns a linter for a job whose publish task does not require validate to succeed.
func newReleaseLinter() *lint.Linter {
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "ingest"},
		{Key: "validate", DependsOn: dag.On("ingest")},
		{Key: "load", DependsOn: dag.On("ingest")},
		{Key: "publish", DependsOn: dag.On("validate", "load"), RunIf: runif.AtLeastOneSuccess},
		{Key: "rollback", DependsOn: dag.When("load", dag.OutcomeFailed)},
		{Key: "alert", DependsOn: dag.On("publish"), RunIf: runif.AtLeastOneFailed},
	}})
	if err != nil {
		log.Fatal(err)
	}
	linter, err := lint.New(graph, lint.Options{})
	if err != nil {
		log.Fatal(err)
	}
	return linter
}

func ExampleLinter_Can() {
	linter := newReleaseLinter()
	answer, err := linter.Can(lint.Runs("publish"), lint.Fails("validate"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer)

	answer, _ = linter.Can(lint.Runs("publish"), lint.Fails("ingest"))
	fmt.Println(answer)
	// Output:
	// possible, when validate fails
	// never
}

func ExampleLinter_Needs() {
	needs, err := newReleaseLinter().Needs("rollback")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(needs)
	// Output:
	// always: ingest succeeds and load fails
	// when: load fails
}

func ExampleLinter_IfFails() {
	impact, err := newReleaseLinter().IfFails("ingest")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(impact)
	// Output:
	// skipped: validate, load, publish, rollback
	// runnable: alert
}

func ExampleLinter_IfDisabled() {
	impact, err := newReleaseLinter().IfDisabled("load")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(impact)
	// Output:
	// skipped: rollback
	// runnable: publish, alert
}
