package render_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

type renderFunc func(io.Writer, render.Subject) error

var formats = map[string]renderFunc{
	"text":    render.Text,
	"mermaid": render.Mermaid,
	"dot":     render.DOT,
	"svg":     render.SVG,
	"html":    render.HTML,
}

func renderString(t testing.TB, format renderFunc, subject render.Subject) string {
	t.Helper()
	var output strings.Builder
	require.NoError(t, format(&output, subject))
	return output.String()
}

func compileJob(t testing.TB, name string, tasks ...dag.Task) *dag.Graph {
	t.Helper()
	graph, err := dag.Compile(dag.Job{Name: name, Tasks: tasks})
	require.NoError(t, err)
	return graph
}

func simulateRun(t testing.TB, graph *dag.Graph, options sim.Options) *dag.Run {
	t.Helper()
	run, err := sim.Run(graph, options)
	require.NoError(t, err)
	return run
}

// newNightlyRun returns the run that docs/run.svg shows.
func newNightlyRun(t testing.TB) *dag.Run {
	isMonthEnd := &dag.ConditionTask{Left: "{{job.start_time.day}}", Op: "EQUAL_TO", Right: "31"}
	graph := compileJob(t, "nightly_sales",
		dag.Task{Key: "ingest", MaxRetries: 2},
		dag.Task{Key: "is_month_end", DependsOn: dag.On("ingest"), Condition: isMonthEnd},
		dag.Task{Key: "delta_load", DependsOn: dag.When("is_month_end", dag.OutcomeFalse), MaxRetries: 2},
		dag.Task{Key: "full_load", DependsOn: dag.When("is_month_end", dag.OutcomeTrue)},
		dag.Task{Key: "alert", DependsOn: dag.On("delta_load"), RunIf: runif.AtLeastOneFailed},
		dag.Task{Key: "enrich", DependsOn: dag.On("ingest"), Disabled: true},
		dag.Task{Key: "score", DependsOn: dag.On("enrich")},
		dag.Task{Key: "publish", DependsOn: dag.On("full_load", "delta_load", "score"), RunIf: runif.NoneFailed},
	)
	return simulateRun(t, graph, sim.Options{Script: sim.Script{
		"ingest":     {{Duration: time.Minute, Result: sim.Fail}, {Duration: 3 * time.Minute}},
		"delta_load": {{Duration: 2 * time.Minute, Err: errors.New("disk full")}},
		"alert":      {{Duration: 5 * time.Second}},
	}})
}

// specialKeys are task keys that each have a special meaning in one of the formats.
var specialKeys = []string{
	`a"b`, `<script>alert(1)</script>`, `</svg><!--`, `]]> & &amp; &#65;`, "`**x**`", `__init__`, `$$x^2$$`, `fa:fa-car`,
	`%%{init: {}}%%`, `direction TB`, `end`, `#quot;`, `a\nb\N\`, `日本語のキー`, `t0-->t1`, `%s %d`,
}

// specialString has control characters, markup and invalid UTF-8.
const specialString = "\x1b[2J\r<!-- graph --></script><b>\u202e\xff\x00\u009b\"&lt;\\N"

// newSpecialCharacterRun returns a run in which every string that a user controls
// requires escaping.
func newSpecialCharacterRun(t testing.TB) *dag.Run {
	tasks := []dag.Task{{Key: "last", DependsOn: dag.On(specialKeys...), Extra: dag.Extra{"<i>\"_task": []byte("{}")}}}
	script := sim.Script{}
	for _, key := range specialKeys {
		tasks = append(tasks, dag.Task{Key: key}, dag.Task{Key: "after " + key, DependsOn: dag.On(key)})
		script[key] = []sim.Step{{Err: errors.New(specialString)}}
	}
	options := dag.RunOptions{ID: `<u>"`, Parameters: map[string]string{"p": strings.ToValidUTF8(specialString, "")}}
	return simulateRun(t, compileJob(t, specialString, tasks...), sim.Options{Script: script, RunOptions: options})
}
