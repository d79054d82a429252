package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func Example() {
	executor := dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		if a.Key() == "load" && a.Info().Repair == 0 {
			return errors.New("the warehouse is unavailable")
		}
		return nil
	})

	s, err := scheduler.New(scheduler.Config{
		Executor: executor,
		OnError:  func(err error) { log.Print(err) },
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, shutDown := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()

	err = s.PutJob(ctx, dag.Job{
		Name:     "etl",
		Schedule: &dag.Schedule{Cron: "0 0 2 * * ?", TimeZone: "Europe/Berlin"},
		Tasks:    []dag.Task{{Key: "extract"}, {Key: "load", DependsOn: dag.On("extract")}},
	})
	if err != nil {
		log.Fatal(err)
	}

	info, err := s.RunNow(ctx, "etl", scheduler.RunRequest{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := s.Wait(ctx, info.ID); err != nil {
		fmt.Println(err)
		if _, err := s.Repair(ctx, info.ID, repair.Request{AllFailed: true}); err != nil {
			log.Fatal(err)
		}
	}

	run, err := s.Wait(ctx, info.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.State, "after repair", run.Repair)

	shutDown()
	if err := <-stopped; err != nil {
		log.Fatal(err)
	}
	// Output:
	// the run failed: load failed: the warehouse is unavailable
	// SUCCESS after repair 1
}
