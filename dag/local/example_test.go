package local_test

import (
	"context"
	"fmt"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/local"
)

// This example needs Python, so it is compiled but not run.
func ExampleExecutor() {
	graph, err := dag.Compile(dag.Job{Name: "etl", Tasks: []dag.Task{
		{Key: "extract", PythonScript: &dag.PythonScriptTask{File: "/Workspace/etl/extract.py"}},
		{Key: "refresh", DependsOn: dag.On("extract"), Pipeline: &dag.PipelineTask{ID: "orders"}},
	}})
	if err != nil {
		panic(err)
	}

	executor := &local.Executor{
		Paths: map[string]string{"/Workspace/etl": "./src"},
		Log:   local.LogFiles("./logs"),
	}
	runner := dag.Runner{Limit: 8, Executor: dag.Mux{
		Default: executor,
		ByType:  map[dag.TaskType]dag.Executor{dag.TypePipeline: executor.Command("./refresh-pipeline")},
	}}
	run, err := runner.Run(context.Background(), graph, dag.RunOptions{})
	if run == nil {
		panic(err)
	}
	fmt.Println(run.State())
}

// If the executor cannot run one of the tasks, the Runner rejects the run before any task starts.
func ExampleExecutor_Check() {
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "report", SQL: &dag.SQLTask{File: &dag.SQLFile{Path: "report.sql"}}},
	}})
	if err != nil {
		panic(err)
	}
	runner := dag.Runner{Executor: &local.Executor{}}
	_, err = runner.Run(context.Background(), graph, dag.RunOptions{})
	fmt.Println(err)
	// Output: task "report": no executor runs SQL: there is no database or command for it
}

func ExampleSplitCommand() {
	args, err := local.SplitCommand(`dbt run --vars '{day: 2030-01-31}' -s $MODEL`)
	fmt.Printf("%q %v\n", args, err)
	// Output: ["dbt" "run" "--vars" "{day: 2030-01-31}" "-s" "$MODEL"] <nil>
}

// A path in a bundle is relative to the file that declares its task. This example also
// needs Python.
func ExampleExecutor_bundle() {
	file, err := jobfile.Open("../../examples/etl", jobfile.Options{})
	if err != nil {
		panic(err)
	}
	job := file.Jobs[0]
	graph, err := job.Compile()
	if err != nil {
		panic(err)
	}
	executor := &local.Executor{Dir: func(_ dag.JobID, task string) string { return job.Dir(task) }}
	runner := dag.Runner{Executor: executor}
	_, err = runner.Run(context.Background(), graph, dag.RunOptions{})
	fmt.Println(err)
}
