package render_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/render"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/runif"
)

func TestMermaid_MergesOutcomesOfOneParentIntoOneEdge(t *testing.T) {
	bothOutcomes := slices.Concat(dag.When("if", dag.OutcomeTrue), dag.When("if", dag.OutcomeFalse))
	graph := compileJob(t, "j",
		dag.Task{Key: "if", Condition: &dag.ConditionTask{Left: "1", Op: "EQUAL_TO", Right: "1"}},
		dag.Task{Key: "either", RunIf: runif.AtLeastOneSuccess, DependsOn: bothOutcomes},
	)
	output := renderString(t, render.Mermaid, simulateRun(t, graph, sim.Options{}))
	assert.Contains(t, output, "\n  t0 -->|\"true, false\"| t1\n  classDef")
}

func TestMermaid_EscapesSyntaxInKeys(t *testing.T) {
	for key, expected := range map[string]string{
		"load_v1.2-é":  "load_v1.2-é",
		`"<b>`:         "#34;#60;b#62;",
		"_x_ `y`":      "#95;x#95; #96;y#96;",
		"%%{#1;":       "#37;#37;#123;#35;1#59;",
		"direction TB": "direction#32;TB",
		`$$\n`:         "#36;#8203;#36;#8203;#92;#8203;n",
		"fa:fa-car":    "fa#58;#8203;fa-car",
	} {
		output := renderString(t, render.Mermaid, compileJob(t, "j", dag.Task{Key: key}).Plan())
		assert.Contains(t, output, `t0("○ `+expected+`<br>planned")`)
	}
}
