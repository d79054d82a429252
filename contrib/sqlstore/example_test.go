package sqlstore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// An application is started twice on one database file. The second start finds the
// run of the first by its idempotency token, and does not execute it again.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	path := filepath.Join(dir, "dagrun.db")
	if err := errors.Join(runApplication(path), runApplication(path), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// running ingest
	// SUCCESS
	// SUCCESS
}

func runApplication(path string) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	executor := dag.ExecutorFunc(func(_ context.Context, a *dag.Attempt) error {
		fmt.Println("running", a.Key())
		return nil
	})

	store, err := sqlstore.OpenSQLite(ctx, path, sqlstore.Options{})
	if err != nil {
		return err
	}
	s, err := scheduler.New(scheduler.Config{Store: store, Executor: executor})
	if err != nil {
		return errors.Join(err, store.Close())
	}
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()
	defer func() {
		cancel()
		err = errors.Join(err, <-stopped, store.Close())
	}()

	if err := s.PutJob(ctx, dag.Job{Name: "etl", Tasks: []dag.Task{{Key: "ingest"}}}); err != nil {
		return err
	}
	queued, err := s.RunNow(ctx, "etl", scheduler.RunRequest{IdempotencyToken: "monday"})
	if err != nil {
		return err
	}
	run, err := s.Wait(ctx, queued.ID)
	if err != nil {
		return err
	}
	fmt.Println(run.State)
	return nil
}

// Every replica opens the same database, and passes the Store to its scheduler.
func ExampleOpenPostgres() {
	ctx := context.Background()
	store, err := sqlstore.OpenPostgres(ctx, os.Getenv("DATABASE_URL"), sqlstore.Options{Retention: 365 * 24 * time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	if err := store.Close(); err != nil {
		log.Fatal(err)
	}
}
