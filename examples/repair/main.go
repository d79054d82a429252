// Repair shows a run that fails, the preview of a repair, and the repair itself.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

func main() {
	graph, err := dag.Compile(dag.Job{
		Name:       "orders",
		Parameters: []dag.Parameter{{Name: "table", Default: "ordrs"}},
		Tasks: []dag.Task{
			{Key: "extract"},
			{Key: "load", DependsOn: dag.On("extract")},
			{Key: "report", DependsOn: dag.On("load")},
			{Key: "alert", DependsOn: dag.On("load"), RunIf: runif.AtLeastOneFailed},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	runner := dag.Runner{Executor: dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		if a.Key() == "load" && a.Info().Parameters["table"] != "orders" {
			return errors.New("no such table")
		}
		return nil
	})}
	ctx := context.Background()
	run, err := runner.Run(ctx, graph, dag.RunOptions{})
	fmt.Println(err)

	selection, err := repair.Select(graph, run, repair.Request{
		AllFailed:  true,
		Parameters: map[string]string{"table": "orders"},
	})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := graph.Preview(selection)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("again:", selection.Tasks, "kept:", plan.Kept(), "stale:", plan.Stale())

	repaired, err := runner.Run(ctx, graph, dag.RunOptions{Selection: selection})
	if err != nil {
		log.Fatal(err)
	}
	for _, pass := range repaired.History() {
		fmt.Println("repair", pass.Repair, "evaluated", len(pass.Tasks), "tasks:", pass.State)
	}
}
