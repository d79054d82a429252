package testjobs

import (
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// Script returns a script in which each task takes 1 to 7 seconds and sets the value
// that other tasks reference. It lists each iteration of a loop separately, and omits
// If/else tasks and child jobs. In the second half of the job, every 50th entry fails.
func Script(g *dag.Graph) sim.Script {
	valuesByProvider := map[int]map[string]any{}
	for i := range g.Len() {
		for _, reference := range g.ValueReferences(i) {
			valuesByProvider[reference.Provider] = map[string]any{reference.Key: 1}
		}
	}

	script := sim.Script{}
	addStep := func(taskIndex int, key string) {
		step := sim.Step{Duration: time.Duration(1+len(script)%7) * time.Second, Values: valuesByProvider[taskIndex]}
		if taskIndex >= g.Len()/2 && len(script)%50 == 49 {
			step.Result = sim.Fail
		}
		script[key] = []sim.Step{step}
	}
	for i, task := range g.Job().Tasks {
		switch {
		case task.ForEach != nil:
			iterationCount := len(task.ForEach.Inputs) / 2 // Inputs is "[1,1,1]"
			for iteration := range iterationCount {
				addStep(i, fmt.Sprintf("%s[%d]", task.ForEach.Task.Key, iteration))
			}
		case task.Condition == nil && task.RunJob == nil:
			addStep(i, task.Key)
		}
	}
	return script
}
