package repair_test

import (
	"fmt"
	"log"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

func ExampleOnly() {
	graph, _ := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "ingest"},
		{Key: "clean", DependsOn: dag.On("ingest")},
		{Key: "publish", DependsOn: dag.On("clean")},
	}})
	selection, err := repair.Only(graph, "clean+")
	if err != nil {
		log.Fatal(err) // without a selection, the whole job would run
	}
	run, _ := sim.Run(graph, sim.Options{Selection: selection})
	for task := range run.Tasks() {
		fmt.Println(task.Explain().Text)
	}
	// Output:
	// ingest is not selected
	// clean succeeded
	// publish succeeded
}

func ExampleSelect() {
	graph, _ := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "ingest"},
		{Key: "clean", DependsOn: dag.On("ingest")},
		{Key: "publish", DependsOn: dag.On("clean")},
	}})
	run, _ := sim.Run(graph, sim.Options{Script: sim.Script{"clean": {{Result: sim.Fail}}}})

	selection, _ := repair.Select(graph, run, repair.Request{AllFailed: true})
	repaired, _ := sim.Run(graph, sim.Options{Selection: selection})
	fmt.Println(selection.Tasks, run.State(), repaired.State())
	// Output: [{clean FAILED} {publish FAILED}] FAILED SUCCESS
}
