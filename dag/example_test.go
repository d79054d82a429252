package dag_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/runif"
)

func Example() {
	job := dag.Job{Name: "etl", Tasks: []dag.Task{
		{Key: "ingest"},
		{Key: "enrich", DependsOn: dag.On("ingest"), Disabled: true},
		{Key: "publish", DependsOn: dag.On("ingest", "enrich"), RunIf: runif.NoneFailed},
		{Key: "alert", DependsOn: dag.On("publish"), RunIf: runif.AtLeastOneFailed},
	}}
	graph, err := dag.Compile(job) // every problem at once, each naming its task and the fix
	if err != nil {
		panic(err)
	}
	fmt.Println("disabled:", graph.Plan().Disabled()) // before anything runs

	runner := dag.Runner{Executor: dag.ExecutorFunc(func(ctx context.Context, a *dag.Attempt) error {
		return work(ctx, a.Key()) // your compute
	})}
	run, err := runner.Run(context.Background(), graph, dag.RunOptions{})
	for task := range run.Tasks() {
		fmt.Println(task.Explain().Text)
	}
	fmt.Println(err)
	// Output:
	// disabled: [enrich]
	// ingest failed: connection refused
	// enrich is disabled in the job
	// publish was skipped: it needs none of ingest, enrich to fail; ingest failed: connection refused
	// alert succeeded
	// the run succeeded with failures: ingest failed: connection refused
}

func work(_ context.Context, key string) error {
	if key == "ingest" {
		return errors.New("connection refused")
	}
	return nil
}

func ExampleCompile() {
	_, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "load", MaxRetries: -2},
		{Key: "clean", DependsOn: dag.On("laod")},
	}})
	fmt.Println(err)
	// Output:
	// task "load": max_retries: -2 is out of range; use 0 or more, or -1 for no limit
	// task "clean": depends_on[0].task_key: there is no task "laod"; did you mean "load"?
}

// The first task lists tables. If there are any, a For each task copies each one.
func ExampleMux() {
	graph, _ := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "list"},
		{Key: "any", DependsOn: dag.On("list"), Condition: &dag.ConditionTask{
			Left: "{{tasks.list.values.count}}", Op: dag.GreaterThan, Right: "0",
		}},
		{Key: "copy", DependsOn: dag.When("any", dag.OutcomeTrue), ForEach: &dag.ForEachTask{
			Inputs: "{{tasks.list.values.tables}}",
			Task:   dag.Task{Key: "copy_table", Notebook: &dag.NotebookTask{Path: "/copy/{{input}}"}},
		}},
	}})
	runner := dag.Runner{Executor: dag.Mux{
		ByKey: map[string]dag.Executor{"list": dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
			return errors.Join(a.SetValue("count", 2), a.SetValue("tables", []string{"users", "orders"}))
		})},
		ByType: map[dag.TaskType]dag.Executor{dag.TypeNotebook: dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
			fmt.Println("running", a.Task().Notebook.Path)
			return nil
		})},
	}}
	run, _ := runner.Run(context.Background(), graph, dag.RunOptions{})
	fmt.Println(run.State())
	// Output:
	// running /copy/users
	// running /copy/orders
	// SUCCESS
}

// An executor can be tested without a job.
func ExampleCall() {
	executor := dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		return a.SetValue("path", a.Task().Notebook.Path)
	})
	result := dag.Call(context.Background(), executor, dag.AttemptSpec{
		Task: dag.Task{Key: "load", Notebook: &dag.NotebookTask{Path: "/etl/load"}},
	})
	fmt.Println(result.Err, string(result.Values["path"]))
	// Output: <nil> "/etl/load"
}

// A minimal driver. It runs one attempt at a time, in virtual time.
func ExampleMachine() {
	graph, _ := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "fetch", MaxRetries: 1, MinRetryInterval: time.Minute},
		{Key: "load", DependsOn: dag.On("fetch")},
	}})
	now := time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)
	machine, _ := dag.NewMachine(graph, dag.RunOptions{}, now)

	var ready []dag.AttemptID
	var output dag.Output
	applyInput := func(input dag.Input) {
		input.Time = now
		output = machine.Step(input)
		ready = append(ready, output.Ready...)
	}
	applyInput(dag.Input{Kind: dag.InputTick})
	for !output.Done {
		if len(ready) == 0 {
			now = output.Wake
			applyInput(dag.Input{Kind: dag.InputTick})
			continue
		}
		id := ready[0]
		ready = ready[1:]
		applyInput(dag.Input{Kind: dag.InputStarted, Attempt: id})
		if output.Refused != nil {
			continue
		}
		spec, _ := machine.Attempt(id)
		fmt.Println(now.Format(time.TimeOnly), spec.Task.Key, spec.Number)
		var result dag.Result
		if spec.Task.Key == "fetch" && spec.Number == 1 {
			result.Err = errors.New("503")
		}
		applyInput(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: result})
	}
	fmt.Println(machine.Run().State())
	// Output:
	// 09:00:00 fetch 1
	// 09:01:00 fetch 2
	// 09:01:00 load 1
	// SUCCESS
}
