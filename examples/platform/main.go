// Platform is a small job service: a scheduler behind an HTTP API.
//
//	go run ./examples/platform -data ./data
//
// Its executor only logs each task, its history is in memory, and it has no
// authentication. A production platform replaces those three.
package main

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path"
	"strings"
	"syscall"
	"time"
	_ "time/tzdata" // so that schedules work on a machine without a time zone database

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "the address to listen on")
	dataDir := flag.String("data", ".", "the `directory` that contains the watched directories and Delta tables")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal terminates the process
	listener, err := net.Listen("tcp", *addr)
	if err == nil {
		err = runService(ctx, listener, *dataDir, slog.Default())
	}
	if err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

// runService returns once ctx is done and the scheduler has shut down.
func runService(ctx context.Context, listener net.Listener, dataDir string, log *slog.Logger) error {
	// A Root keeps jobs from watching anything outside the data directory.
	root, err := os.OpenRoot(dataDir)
	if err != nil {
		return err
	}
	defer root.Close() //nolint:errcheck // it was only read
	openDirectory := func(_ context.Context, url string) (fs.FS, error) {
		return fs.Sub(root.FS(), path.Join(".", url))
	}
	openTable := func(ctx context.Context, name string) (fs.FS, error) {
		return openDirectory(ctx, strings.ReplaceAll(name, ".", "/"))
	}

	s, err := scheduler.New(scheduler.Config{
		Executor: newExecutor(log),
		Limit:    16,
		Triggers: trigger.Options{
			Files:        openDirectory,
			Tables:       trigger.DeltaTables{Open: openTable},
			PollInterval: time.Second,
		},
		Observer: dag.LogEvents(log),
		OnError:  func(err error) { log.Warn("scheduler", "error", err) },
	})
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{Handler: newAPIHandler(s), ReadHeaderTimeout: 10 * time.Second}
	serveErrs := make(chan error, 1)
	go func() {
		serveErrs <- server.Serve(listener)
		stop()
	}()
	log.Info("listening", "addr", listener.Addr().String())

	// The API stays up while runs drain, so that they can be watched or canceled.
	err = errors.Join(s.Run(ctx), server.Close())
	if serveErr := <-serveErrs; !errors.Is(serveErr, http.ErrServerClosed) {
		return errors.Join(err, serveErr)
	}
	return err
}

// newExecutor returns a stub of the platform's compute. To demonstrate repairs, it
// fails the task that the job parameter "fail" names.
func newExecutor(log *slog.Logger) dag.ExecutorFunc {
	return func(_ context.Context, a *dag.Attempt) error {
		info := a.Info()
		log.Info("executing", "job", info.JobName, "task", a.Key(), "type", a.Type(), "files", len(info.Trigger.Files))
		if info.Parameters["fail"] == a.Key() {
			return errors.New("failure injected by the parameter fail")
		}
		return nil
	}
}
