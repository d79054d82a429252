// Quickstart loads a job file, shows its plan, and runs it on a Go executor that
// prints each task. It uses the first job of FILE, which is a job file or a bundle's
// directory, and defaults to the embedded job.yaml.
//
//	go run ./examples/quickstart [-disable TASK] [FILE]
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/render"
)

//go:embed job.yaml
var defaultJobFile []byte

func main() {
	disabledKey := flag.String("disable", "", "the key of a task to disable")
	flag.Parse()
	if err := runJob(os.Stdout, flag.Arg(0), *disabledKey); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runJob(out io.Writer, path, disabledKey string) error {
	graph, err := loadGraph(path, disabledKey)
	if err != nil {
		return err
	}
	if err := render.Text(out, graph.Plan()); err != nil {
		return err
	}
	fmt.Fprintln(out)

	// A limit of one keeps the output in order. Without it, tasks run concurrently.
	runner := dag.Runner{Limit: 1, Executor: dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		fmt.Fprintln(out, render.Printable("executing "+a.Key()+": "+describeWork(a)))
		return a.SetValue("rows", 1200)
	})}
	record, err := runner.Run(context.Background(), graph, dag.RunOptions{ID: "1"})
	if record == nil {
		return err
	}
	fmt.Fprintln(out)
	return errors.Join(err, render.Text(out, record))
}

func describeWork(a *dag.Attempt) string {
	switch task := a.Task(); {
	case task.Notebook != nil:
		return task.Notebook.Path
	case task.PythonScript != nil:
		return fmt.Sprint(task.PythonScript.File, " ", task.PythonScript.Parameters)
	default:
		return string(a.Type())
	}
}

func loadGraph(path, disabledKey string) (*dag.Graph, error) {
	file, err := jobfile.Parse("job.yaml", defaultJobFile, jobfile.Options{})
	if path != "" {
		file, err = jobfile.Open(path, jobfile.Options{})
	}
	if err != nil {
		return nil, err
	}
	job := file.Jobs[0]
	if disabledKey != "" {
		taskIndex := slices.IndexFunc(job.Settings.Tasks, func(t dag.Task) bool { return t.Key == disabledKey })
		if taskIndex < 0 {
			return nil, fmt.Errorf("the job has no task %q", disabledKey)
		}
		job.Settings.Tasks[taskIndex].Disabled = true
	}
	return job.Compile()
}
