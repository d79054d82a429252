package sim_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

func ExampleRun() {
	graph, _ := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "fetch", MaxRetries: 24, MinRetryInterval: time.Hour},
		{Key: "load", DependsOn: dag.On("fetch")},
	}})
	run, _ := sim.Run(graph, sim.Options{Script: sim.Script{
		"fetch": {{Err: errors.New("503")}},
	}})
	fmt.Println(run.End().Sub(run.Start()))
	fmt.Println(run.At(1).Explain().Text)
	// Output:
	// 24h0m0s
	// load was skipped: it needs fetch to succeed; fetch failed after 25 attempts: 503
}
