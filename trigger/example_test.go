package trigger_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"strconv"
	"testing/fstest"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

func Example() {
	bucket := fstest.MapFS{"monday.csv": {}}
	job := dag.Job{Trigger: &dag.Trigger{FileArrival: &dag.FileArrival{URL: "s3://landing/"}}}
	triggers, err := trigger.ForJob(job, trigger.Options{
		Files: func(context.Context, string) (fs.FS, error) { return bucket, nil },
	})
	if err != nil {
		log.Fatal(err)
	}

	position := trigger.Position{}
	for range 3 {
		step, err := triggers[0].Poll(context.Background(), position, trigger.JobState{})
		if err != nil {
			log.Fatal(err)
		}
		if step.Firing != nil {
			fmt.Println("run for", step.Firing.Info.Files)
		}
		position.Apply(step.Changes)
		bucket["tuesday.csv"] = &fstest.MapFile{}
	}
	// Output: run for [tuesday.csv]
}

func ExampleValidate() {
	err := trigger.Validate(dag.Job{Schedule: &dag.Schedule{Cron: "0 0 2 * * MON"}})
	fmt.Println(err)
	// Output: schedule.quartz_cron_expression: day of month: must be ? when a day of week is given
}

// A custom trigger that starts a run for each message in a log.
func ExampleWatcher() {
	messages := []string{"order-17", "order-18"}
	appended := make(chan struct{}, 1)

	orders := trigger.Func(func(_ context.Context, pos trigger.Position, _ trigger.JobState) (trigger.Step, error) {
		offset, _ := strconv.Atoi(pos["offset"])
		if offset == len(messages) {
			return trigger.Step{Wake: appended}, nil
		}
		return trigger.Step{
			Firing:  &trigger.Firing{Parameters: map[string]string{"order": messages[offset]}},
			Changes: trigger.Position{"offset": strconv.Itoa(offset + 1)},
			Next:    time.Now(),
		}, nil
	})

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	watcher := trigger.Watcher{
		Trigger: orders,
		Accept: func(_ context.Context, step trigger.Step) error {
			// Save step.Changes and the run in one transaction here.
			fmt.Println(step.Firing.Parameters, step.Changes)
			if step.Changes["offset"] == "2" {
				stop()
			}
			return nil
		},
	}
	if err := watcher.Run(ctx); err != nil {
		fmt.Println(err)
	}
	// Output:
	// map[order:order-17] map[offset:1]
	// map[order:order-18] map[offset:2]
}
