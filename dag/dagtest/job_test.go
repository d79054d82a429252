package dagtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/dag/lint"
)

func TestJob_InvalidJobStopsTest(t *testing.T) {
	assert.Contains(t,
		captureFailures(t, func(t testing.TB) { dagtest.New(t, dag.Job{}) }),
		"fatal: dagtest: tasks: the job has no tasks")
	assert.Contains(t, captureFailures(t, func(t testing.TB) { dagtest.Load(t, "testdata/none.yml") }), "none.yml")
	assert.Contains(t, captureFailures(t, func(t testing.TB) { dagtest.Load(t, "testdata/bundle") }), "child")
	assert.Contains(t, captureFailures(t, func(t testing.TB) { new(dagtest.Job).Run(t) }), "Job.Graph is nil")
}

func TestJob_ArgumentWithNoEffectStopsTest(t *testing.T) {
	job := newSampleJob(t)
	for expectedError, test := range map[string]func(testing.TB){
		"there is no copy[2]: each has 2 iterations": func(t testing.TB) { job.Run(t, dagtest.Fail("copy[2]")) },
		`"ingest" has no steps`:                      func(t testing.TB) { job.Run(t, dagtest.Steps("ingest")) },
		"option 1 is nil":                            func(t testing.TB) { job.Run(t, nil) },
		"WantNever needs at least one fact":          func(t testing.TB) { job.WantNever(t) },
	} {
		assert.Contains(t, captureFailures(t, test), "fatal: dagtest: "+expectedError)
	}
}

func TestWantNoFindings_ReportsFindingsThatAreNotWaived(t *testing.T) {
	job := newSampleJob(t)
	output := captureFailures(t, func(t testing.TB) { job.WantNoFindings(t) })
	assert.Contains(t, output, "alert can mask a failure")
	assert.Contains(t, output, "fix:")

	job.WantNoFindings(t, lint.Waiver{Rule: lint.MaskedFailure, Task: "alert"})

	output = captureFailures(t, func(t testing.TB) { job.WantNoFindings(t, lint.Waiver{Task: "alret"}) })
	assert.Contains(t, output, `did you mean "alert"?`)

	job.Lint = lint.Options{Databricks: true, Waive: []lint.Waiver{{Rule: lint.MaskedFailure}}}
	output = captureFailures(t, func(t testing.TB) { job.WantNoFindings(t) })
	assert.Contains(t, output, "ingest has no type")
	assert.NotContains(t, output, "mask")
}

func TestWantNever_FailsOnCounterexampleOrUnknownKey(t *testing.T) {
	job := newSampleJob(t)
	job.Lint = lint.Options{Databricks: true, Waive: []lint.Waiver{{Rule: lint.MaskedFailure}}}
	output := captureFailures(t, func(t testing.TB) { job.WantNever(t, lint.Runs("script"), lint.Fails("other")) })
	assert.Equal(t, "expected no run in which script runs and other fails, but that is possible, when other fails", output)

	output = captureFailures(t, func(t testing.TB) { job.WantNever(t, lint.Runs("ingset")) })
	assert.Contains(t, output, `did you mean "ingest"?`)
}
