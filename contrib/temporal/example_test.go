package temporal_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/dagrun/dagrun/contrib/temporal"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// These examples need a server, such as the one that "temporal server start-dev" starts.

func ExampleWorker() {
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	executor := dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		fmt.Println("running", a.Key())
		return nil
	})

	w := worker.New(c, "jobs", worker.Options{WorkerStopTimeout: 30 * time.Second})
	temporal.Worker{Executor: executor}.Register(w)
	if err := w.Run(worker.InterruptCh()); err != nil {
		log.Fatal(err)
	}
}

func ExampleRunner() {
	ctx := context.Background()
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	graph, err := dag.Compile(dag.Job{Name: "etl", Tasks: []dag.Task{
		{Key: "ingest"},
		{Key: "publish", DependsOn: dag.On("ingest")},
	}})
	if err != nil {
		log.Fatal(err)
	}

	runner := temporal.Runner{Client: c, TaskQueue: "jobs"}
	handle, err := runner.Start(ctx, graph, dag.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	run, err := handle.Wait(ctx)

	if run == nil {
		log.Fatal(err)
	}
	fmt.Println(run.State())
}

func ExampleRunner_Engine() {
	c, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}

	runner := temporal.Runner{Client: c, TaskQueue: "jobs"}
	s, err := scheduler.New(scheduler.Config{Engine: runner.Engine()})

	if err != nil {
		log.Fatal(err)
	}
	if err := s.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
