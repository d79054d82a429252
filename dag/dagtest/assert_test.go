package dagtest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/dag/sim"
)

func TestAssertions_PassOnMatch(t *testing.T) {
	job := newSampleJob(t)
	job.Run(t, dagtest.Param("env", "prod"), dagtest.Takes("copy", time.Minute)).
		WantResult(dag.Success).
		WantStates(dagtest.States{"is_prod": dagtest.True, "alert": dag.Skipped, "copy[1]": dag.Success}).
		WantOrder("ingest", "copy[0]", "each[1]", "script").
		WantOrder("other", "script").
		WantAttempts("each", 2).
		WantElapsed(2*time.Minute).
		WantParams("copy[0]", map[string]string{"table": "a"}).
		WantParams("each", map[string]string{"table": "b", "env": "prod"}).
		WantParams("ingest", map[string]string{"env": "prod"}).
		WantArgs("script", "--env", "prod").
		WantArgs("ingest")
	job.Run(t, dagtest.Hang("ingest"), dagtest.Branch("is_prod", true)).
		WantStates(dagtest.States{"ingest": dag.TimedOut, "alert": dag.Success, "is_prod": dagtest.True}).
		WantElapsed(time.Hour)
	job.Run(t, dagtest.Cancel("ingest"), dagtest.Branch("is_prod", false)).
		WantStates(dagtest.States{"each": dagtest.UpstreamCanceled, "is_prod": dagtest.False})
	job.Run(t, dagtest.Fail("copy[1]")).WantStates(dagtest.States{"copy[0]": dag.Success, "each": dag.Failed})
	job.Run(t, dagtest.Disable("each")).
		WantStates(dagtest.States{"each": dagtest.Explicit, "script": dagtest.UpstreamDisabled})
	job.Run(t).WantStates(dagtest.States{"each": dag.Success})
}

func TestAssertions_FailOnMismatch(t *testing.T) {
	for name, test := range map[string]struct {
		options        []dagtest.Option
		assertion      func(*dagtest.Run)
		expectedOutput []string
	}{
		"states": {
			options:   []dagtest.Option{dagtest.Fail("ingest")},
			assertion: func(r *dagtest.Run) { r.WantStates(dagtest.States{"each": dag.Success, "other": dag.Success}) },
			expectedOutput: []string{
				"(-expected +actual)",
				`- "each": "SUCCESS"`,
				`+ "each": "SKIPPED/UPSTREAM_FAILED"`,
				"each was skipped: it needs ingest to succeed; ingest failed",
			},
		},
		"reason": {
			assertion:      func(r *dagtest.Run) { r.WantStates(dagtest.States{"alert": dagtest.UpstreamFailed}) },
			expectedOutput: []string{"SKIPPED/EXCLUDED"},
		},
		"result": {
			options:        []dagtest.Option{dagtest.Fail("other")},
			assertion:      func(r *dagtest.Run) { r.WantResult(dag.Success) },
			expectedOutput: []string{"expected SUCCESS, actual FAILED", "other failed"},
		},
		"attempts": {
			assertion:      func(r *dagtest.Run) { r.WantAttempts("ingest", 2) },
			expectedOutput: []string{"attempts of ingest", "expected 2, actual 1"},
		},
		"elapsed": {
			options:        []dagtest.Option{dagtest.Takes("other", time.Second)},
			assertion:      func(r *dagtest.Run) { r.WantElapsed(0) },
			expectedOutput: []string{"expected 0s, actual 1s", "other succeeded"},
		},
		"reversed order": {
			options:        []dagtest.Option{dagtest.Takes("each", time.Second)},
			assertion:      func(r *dagtest.Run) { r.WantOrder("script", "ingest") },
			expectedOutput: []string{"ingest started 2s before script ended"},
		},
		"incidental order": {
			assertion:      func(r *dagtest.Run) { r.WantOrder("ingest", "other") },
			expectedOutput: []string{"nothing makes other wait for ingest"},
		},
		"reversed iterations": {
			assertion:      func(r *dagtest.Run) { r.WantOrder("copy[1]", "copy[0]") },
			expectedOutput: []string{"nothing makes copy[0] wait"},
		},
		"parameter value": {
			assertion:      func(r *dagtest.Run) { r.WantParams("copy[0]", map[string]string{"table": "b"}) },
			expectedOutput: []string{`"table": "a"`},
		},
		"missing parameter": {
			assertion:      func(r *dagtest.Run) { r.WantParams("copy[0]", map[string]string{"tabel": ""}) },
			expectedOutput: []string{`"table": "a"`},
		},
		"no attempt": {
			assertion:      func(r *dagtest.Run) { r.WantParams("alert", map[string]string{"env": "dev"}) },
			expectedOutput: []string{"received nothing", "alert was skipped"},
		},
		"arguments": {
			assertion:      func(r *dagtest.Run) { r.WantArgs("script", "--env") },
			expectedOutput: []string{`+ "dev"`},
		},
		"no child run": {
			assertion:      func(r *dagtest.Run) { r.Child("ingest") },
			expectedOutput: []string{"fatal", "started no child run"},
		},
		"iteration out of range": {
			assertion:      func(r *dagtest.Run) { r.Task("copy[2]") },
			expectedOutput: []string{"fatal", "each has 2 iterations"},
		},
		"empty states": {
			assertion:      func(r *dagtest.Run) { r.WantStates(nil) },
			expectedOutput: []string{"fatal"},
		},
		"empty parameters": {
			assertion:      func(r *dagtest.Run) { r.WantParams("ingest", nil) },
			expectedOutput: []string{"fatal"},
		},
		"control characters": {
			options:        []dagtest.Option{dagtest.Steps("other", sim.Step{Err: errors.New("\x1b[2J")})},
			assertion:      func(r *dagtest.Run) { r.WantResult(dag.Success) },
			expectedOutput: []string{`\x1b[2J`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assertFailureOutput(t, func(t testing.TB) {
				test.assertion(newSampleJob(t).Run(t, test.options...))
			}, test.expectedOutput...)
		})
	}
}

func TestAssertions_RejectUnknownKey(t *testing.T) {
	for name, assertion := range map[string]func(*dagtest.Run){
		"WantStates":   func(r *dagtest.Run) { r.WantStates(dagtest.States{"ingset": dag.Success}) },
		"WantOrder":    func(r *dagtest.Run) { r.WantOrder("ingest", "each", "ingset") },
		"WantAttempts": func(r *dagtest.Run) { r.WantAttempts("ingset", 0) },
		"WantArgs":     func(r *dagtest.Run) { r.WantArgs("ingset") },
	} {
		t.Run(name, func(t *testing.T) {
			assertFailureOutput(t, func(t testing.TB) { assertion(newSampleJob(t).Run(t)) }, unknownTaskError)
		})
	}
}

func TestWantStates_ExplainsOnlyMismatchedTasks(t *testing.T) {
	output := captureFailures(t, func(t testing.TB) {
		newSampleJob(t).Run(t).WantStates(dagtest.States{"ingest": dag.Failed, "other": dag.Success})
	})
	assert.NotContains(t, output, "other succeeded")
}
