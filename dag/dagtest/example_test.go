package dagtest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

// The tests in this file show how to use the package. docs/testing.md quotes them.

func TestOrders_FailedLoadIsRolledBack(t *testing.T) {
	dagtest.Load(t, "testdata/orders.yml").
		Run(t, dagtest.Sets("extract", "rows", 120), dagtest.Fail("load")).
		WantStates(dagtest.States{"publish": dagtest.UpstreamFailed, "rollback": dag.Success}).
		WantResult(dag.Failed)
}

func TestOrders_ExtractIsRetried(t *testing.T) {
	dagtest.Load(t, "testdata/orders.yml").
		Run(t, dagtest.Flaky("extract", 2), dagtest.Takes("extract", 10*time.Minute), dagtest.Sets("extract", "rows", 120)).
		WantAttempts("extract", 3).
		WantElapsed(32*time.Minute).
		WantOrder("extract", "load", "publish").
		WantParams("load", map[string]string{"rows": "120", "region": "eu"})
}

func TestOrders_EmptyExtractLoadsNothing(t *testing.T) {
	extract := dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		return a.SetValue("rows", 0)
	})
	dagtest.Load(t, "testdata/orders.yml").
		Run(t, dagtest.Execute("extract", extract)).
		WantStates(dagtest.States{"has_rows": dagtest.False, "load": dagtest.Excluded})
}

func TestOrders_RepairDoesNotExtractAgain(t *testing.T) {
	job := dagtest.Load(t, "testdata/orders.yml")
	failed := job.Run(t, dagtest.Sets("extract", "rows", 120), dagtest.Fail("load"))
	selection, err := repair.Select(job.Graph, failed.Record, repair.Request{AllFailed: true})
	if err != nil {
		t.Fatal(err)
	}
	job.Run(t, dagtest.With(func(o *sim.Options) { o.Selection = selection })).
		WantAttempts("extract", 1).
		WantResult(dag.Success)
}

func TestOrders_HasNoLintFindings(t *testing.T) {
	dagtest.Load(t, "testdata/orders.yml").WantNoFindings(t)
}

func TestOrders_NeverPublishesAndRollsBack(t *testing.T) {
	dagtest.Load(t, "testdata/orders.yml").WantNever(t, lint.Runs("publish"), lint.Runs("rollback"))
}

func TestOrders_EveryBranchIsCovered(t *testing.T) {
	job := dagtest.Load(t, "testdata/orders.yml")
	job.Coverage = new(dagtest.Coverage)
	t.Cleanup(func() { job.Coverage.WantAll(t) })

	job.Run(t, dagtest.Sets("extract", "rows", 0)).WantResult(dag.Success)
	job.Run(t, dagtest.Sets("extract", "rows", 9), dagtest.Fail("load")).WantResult(dag.Failed)
}

// printingT replaces the *testing.T that an example does not have. It prints failures.
type printingT struct{ testing.TB }

func (printingT) Helper()                           {}
func (printingT) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (printingT) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func Example() {
	var t testing.TB = printingT{} // in a test, use its *testing.T

	dagtest.Load(t, "testdata/orders.yml").
		Run(t, dagtest.Sets("extract", "rows", 120), dagtest.Fail("load")).
		WantStates(dagtest.States{"publish": dagtest.UpstreamFailed, "rollback": dag.Success}).
		WantOrder("rollback", "publish") // this assertion fails
	// Output:
	// expected rollback before publish, but they did not both run
	// rollback succeeded
	// publish was skipped: it needs load to succeed; load failed: scripted failure
}

func ExampleCoverage() {
	var t testing.TB = printingT{} // in a test, use its *testing.T

	job := dagtest.Load(t, "testdata/orders.yml")
	job.Coverage = new(dagtest.Coverage)
	job.Run(t, dagtest.Sets("extract", "rows", 120))
	job.Coverage.WantAll(t)
	// Output:
	// the tests never took these branches and handlers:
	// job "orders": no run in which has_rows is false
	// job "orders": no run in which load fails and rollback runs (it does when has_rows is true and load fails)
}
