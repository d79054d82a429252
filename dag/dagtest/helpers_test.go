package dagtest_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/dagtest"
	"github.com/dagrun/dagrun/runif"
)

// A spyT records failures instead of reporting them.
type spyT struct {
	testing.TB
	output strings.Builder
}

func (s *spyT) Errorf(format string, args ...any) { fmt.Fprintf(&s.output, format+"\n", args...) }

func (s *spyT) Fatalf(format string, args ...any) {
	s.Errorf("fatal: "+format, args...)
	runtime.Goexit()
}

// captureFailures returns the failures that test reports. It normalizes whitespace,
// which go-cmp varies on purpose.
func captureFailures(t *testing.T, test func(testing.TB)) string {
	spy := &spyT{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { test(spy) }) // Fatalf exits the goroutine
	wg.Wait()
	return strings.Join(strings.Fields(spy.output.String()), " ")
}

// newSampleJob returns the chain ingest, each, script, alert, and the independent tasks other and is_prod.
func newSampleJob(t testing.TB) *dagtest.Job {
	t.Helper()
	copyTask := dag.Task{Key: "copy", Notebook: &dag.NotebookTask{Parameters: map[string]string{"table": "{{input}}"}}}
	script := &dag.PythonScriptTask{Parameters: []string{"--env", "{{job.parameters.env}}"}}
	return dagtest.New(t, dag.Job{
		Name:       "sample",
		Parameters: []dag.Parameter{{Name: "env", Default: "dev"}},
		Tasks: []dag.Task{
			{Key: "ingest", Timeout: time.Hour},
			{Key: "other"},
			{Key: "is_prod", Condition: &dag.ConditionTask{Left: "{{job.parameters.env}}", Op: dag.EqualTo, Right: "prod"}},
			{Key: "each", DependsOn: dag.On("ingest"), ForEach: &dag.ForEachTask{Inputs: `["a", "b"]`, Task: copyTask}},
			{Key: "script", DependsOn: dag.On("each"), PythonScript: script},
			{Key: "alert", DependsOn: dag.On("script"), RunIf: runif.AtLeastOneFailed},
		},
	})
}

// unknownTaskError is the error for the misspelled key "ingset" in the sample job.
const unknownTaskError = `unknown task "ingset"; did you mean "ingest"?`

// assertFailureOutput asserts that test reports each of expected, and no raw escape character.
func assertFailureOutput(t *testing.T, test func(testing.TB), expected ...string) {
	t.Helper()
	output := captureFailures(t, test)
	for _, substring := range expected {
		assert.Contains(t, output, substring)
	}
	assert.NotContains(t, output, "\x1b")
}
