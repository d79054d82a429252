package temporal

import (
	"context"
	"fmt"
	"testing"

	"github.com/dagrun/dagrun/dag"
)

// BenchmarkRun executes jobs of no-op tasks. The server accounts for nearly all the time.
func BenchmarkRun(b *testing.B) {
	server := startDedicatedServer(b)
	for _, shape := range []struct {
		name      string
		taskCount int
	}{{"chain", 10}, {"chain", 100}, {"wide", 10}, {"wide", 1000}} {
		b.Run(fmt.Sprint(shape.name, "/", shape.taskCount), func(b *testing.B) {
			tasks := make([]dag.Task, shape.taskCount)
			for i := range tasks {
				tasks[i].Key = fmt.Sprint(i)
				if shape.name == "chain" && i > 0 {
					tasks[i].DependsOn = dag.On(tasks[i-1].Key)
				}
			}
			graph := compileTasks(b, tasks...)
			env := &testEnv{Client: server.Client(), TaskQueue: b.Name(), t: b, ctx: b.Context()}
			env.startWorker(func(context.Context, *dag.Attempt) error { return nil })
			for b.Loop() {
				env.waitForRun(env.startRun(graph, dag.RunOptions{}), dag.Success)
			}
			b.ReportMetric(float64(b.Elapsed().Milliseconds())/float64(b.N*shape.taskCount), "ms/task")
		})
	}
}
