// Resume shows an executor that submits remote work and polls it, across a
// restart of the process. The work is submitted once.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// remoteExecutor runs each attempt on a cluster.
type remoteExecutor struct{ cluster *cluster }

func (e remoteExecutor) Execute(ctx context.Context, a *dag.Attempt) error {
	id := string(a.Checkpoint())
	if id == "" {
		// The key covers a crash between submitting and saving the checkpoint.
		id = e.cluster.submitWork(a.IdempotencyKey(), a.Key())
		if err := a.SaveCheckpoint([]byte(id)); err != nil {
			return err
		}
	}
	for !e.cluster.isFinished(id) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			// On a graceful shutdown, leave the work running for the next process.
			if !errors.Is(context.Cause(ctx), dag.ErrSuspended) {
				e.cluster.cancelWork(id)
			}
			return ctx.Err()
		}
	}
	return nil
}

func main() {
	graph, err := dag.Compile(dag.Job{Name: "training", Tasks: []dag.Task{
		{Key: "train"},
		{Key: "deploy", DependsOn: dag.On("train")},
	}})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	remote := newCluster()

	var journal [][]byte // a real application appends to a file or a table
	save := func(_ context.Context, entry dag.Entry) error {
		journal = append(journal, entry.Data)
		return nil
	}

	first := dag.Runner{Executor: remoteExecutor{cluster: remote}, Save: save}
	handle, err := first.Start(ctx, graph, dag.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	<-remote.polled
	handle.Suspend()
	_, err = handle.Wait()
	fmt.Println("first process:", err)

	remote.finishAllWork()

	saved, err := dag.Restore(journal...)
	if err != nil {
		log.Fatal(err)
	}
	second := dag.Runner{Executor: remoteExecutor{cluster: remote}, Save: save}
	run, err := second.Run(ctx, saved.Graph(), dag.RunOptions{Resume: saved})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("second process:", run.State(), "with", run.At(0).Attempts(), "attempt of train")
}

// A cluster is a stub of a remote service that outlives the process.
type cluster struct {
	polled    chan struct{} // closed at the first poll
	closeOnce sync.Once

	mu       sync.Mutex
	idsByKey map[string]string // by idempotency key
	isDone   bool
}

func newCluster() *cluster {
	return &cluster{polled: make(chan struct{}), idsByKey: map[string]string{}}
}

func (c *cluster) submitWork(key, name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idsByKey[key] == "" {
		c.idsByKey[key] = fmt.Sprint("work-", len(c.idsByKey)+1)
		fmt.Println("cluster: started", name, "as", c.idsByKey[key])
	}
	return c.idsByKey[key]
}

func (c *cluster) isFinished(string) bool {
	c.closeOnce.Do(func() { close(c.polled) })
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isDone
}

func (c *cluster) finishAllWork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isDone = true
}

func (c *cluster) cancelWork(id string) { fmt.Println("cluster: canceled", id) }
