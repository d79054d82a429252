package render_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

func TestText_SortsTopologicallyAndAlignsWideCharacters(t *testing.T) {
	condition := &dag.ConditionTask{Left: "{{tasks.off.values.n}}", Op: "EQUAL_TO", Right: "1"}
	graph := compileJob(t, "",
		dag.Task{Key: "gate", DependsOn: dag.On("b: c"), RunIf: runif.AllDone, Condition: condition},
		dag.Task{Key: "日本語"},
		dag.Task{Key: "b: c", DependsOn: dag.On("off")},
		dag.Task{Key: "off", Disabled: true},
	)
	assert.Equal(t, `job: plan
4 tasks: 1 will fail, 1 planned, 1 disabled, 1 upstream disabled

Root causes
  ! gate will fail: no value for {{tasks.off.values.n}}: task "off" is disabled
  ⊗ off is disabled in the job

  TASK    STATE              DETAIL
⊗ off     disabled
⊘ b: c    upstream disabled  it needs off to succeed; off is disabled in the job
! gate    will fail          no value for {{tasks.off.values.n}}: task "off" is disabled
○ 日本語  planned
`, renderString(t, render.Text, graph.Plan()))
}

func TestText_ShowsSelectionOfRepair(t *testing.T) {
	graph := compileJob(t, "j",
		dag.Task{Key: "a"},
		dag.Task{Key: "b", DependsOn: dag.On("a")},
		dag.Task{Key: "c", DependsOn: dag.On("b")},
	)
	selection, err := repair.Select(graph, simulateRun(t, graph, sim.Options{}), repair.Request{Tasks: []string{"b"}})
	require.NoError(t, err)
	plan, err := graph.Preview(selection)
	require.NoError(t, err)
	assert.Equal(t, `j: plan of repair 1
3 tasks: 1 planned, 2 succeeded

  TASK  STATE      SELECTION    ATTEMPTS  DETAIL
✓ a     succeeded  kept         1
○ b     planned    rerun        1         it needs a to succeed
✓ c     succeeded  kept, stale  1
`, renderString(t, render.Text, plan))
}

func TestText_IndentsChildRunsAndFailedIterations(t *testing.T) {
	childGraph := compileJob(t, "child", dag.Task{Key: "inner"})
	graph := compileJob(t, "j",
		dag.Task{Key: "outer", RunJob: &dag.RunJobTask{JobID: "7"}},
		dag.Task{Key: "loop", ForEach: &dag.ForEachTask{Inputs: "[0,1,2,3,4,5,6,7,8,9,10,11,12]", Task: dag.Task{Key: "each"}}},
	)
	output := renderString(t, render.Text, simulateRun(t, graph, sim.Options{
		Jobs:   func(dag.JobID) (*dag.Graph, error) { return childGraph, nil },
		Script: sim.Script{"each": {{Err: errors.New("no\nsecond line")}}, "each[0]": {{}}},
	}))
	assert.Regexp(t, `\n✓ outer .*\n  ✓ inner .*\n✗ loop .*\n  ✗ each\[1\] +failed +1 +no\n`, output)
	assert.Regexp(t, `each\[10\] .*\n +and 2 more\n$`, output)
}

func TestText_ListsEarliestRootCausesFirst(t *testing.T) {
	var tasks []dag.Task
	script := sim.Script{}
	for index := range 12 {
		key := fmt.Sprint("t", index)
		tasks = append(tasks, dag.Task{Key: key})
		script[key] = []sim.Step{{Result: sim.Fail, Duration: time.Duration(12 - index)}}
	}
	output := renderString(t, render.Text, simulateRun(t, compileJob(t, "j", tasks...), sim.Options{Script: script}))
	assert.Regexp(t, `Root causes\n  ✗ t11 .*\n(.*\n){8}  ✗ t2 .*\n  and 2 more\n`, output)
}

func TestText_LongKeyIsNotTruncatedAndPadsNoOtherRow(t *testing.T) {
	longKey := strings.Repeat("k", 500)
	output := renderString(t, render.Text, compileJob(t, "j", dag.Task{Key: longKey}, dag.Task{Key: "a"}).Plan())
	assert.Contains(t, output, "○ "+longKey+"  planned\n○ a     planned\n")
}
