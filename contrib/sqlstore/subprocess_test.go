//go:build unix

package sqlstore_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// The crash tests run the test binary as a subprocess, configured by these environment
// variables. The subprocess is a replica: a scheduler under load that logs its events
// to standard output.
const (
	envDataSource  = "SQLSTORE_REPLICA_DATA_SOURCE"
	envWatchedDir  = "SQLSTORE_REPLICA_WATCHED_DIR"
	envClientCount = "SQLSTORE_REPLICA_CLIENT_COUNT"
)

type eventKind string

const (
	eventElected            eventKind = "elected"              // the Store granted the replica a new fencing token
	eventElectedStale       eventKind = "elected-stale"        // eventElected, logged after that of a later term
	eventRunAccepted        eventKind = "accepted"             // RunNow returned a run
	eventAcceptedByFollower eventKind = "accepted-by-follower" // follows eventRunAccepted on a replica that is not the leader
	eventTaskStarted        eventKind = "started"              // the executor was called
	eventTaskSaved          eventKind = "saved"                // the observer was notified that the task succeeded
	eventRunEnded           eventKind = "ended"                // the observer was notified that the run ended
)

// Each job is a chain of chainLength tasks, whose keys are their indices.
const chainLength = 6

func TestMain(m *testing.M) {
	if source := os.Getenv(envDataSource); source != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // returns when the parent process exits
			os.Exit(1)
		}()
		log.Fatal(runReplica(context.Background(), dataSource(source)))
	}
	os.Exit(m.Run())
}

// logEvent writes one line for testCluster.readEvent. The number is a task index, or
// the fencing token of an eventElected. It uses a single unbuffered write, so that the
// events of all replicas stay in order and survive a SIGKILL.
func logEvent(kind eventKind, runID, number string) {
	fmt.Printf(">%s,%d,%s,%s\n", kind, os.Getpid(), runID, number)
}

func newReplicaJobs(watchedDir string) []dag.Job {
	tasks := make([]dag.Task, chainLength)
	for i := range tasks {
		tasks[i].Key = strconv.Itoa(i)
		if i > 0 {
			tasks[i].DependsOn = dag.On(tasks[i-1].Key)
		}
	}
	return []dag.Job{
		{Name: "manual", Tasks: tasks, MaxConcurrentRuns: new(8)},
		{Name: "counter", Tasks: tasks, MaxConcurrentRuns: new(4)},
		{Name: "cron", Tasks: tasks, Schedule: &dag.Schedule{Cron: "* * * * * ?"}},
		{Name: "files", Tasks: tasks, Trigger: &dag.Trigger{FileArrival: &dag.FileArrival{URL: watchedDir}}},
	}
}

// pollCounterTrigger fires whenever the job has capacity, for Unix time 1, then 2, and
// so on. It exposes far more firings to a crash than a schedule can.
func pollCounterTrigger(_ context.Context, position trigger.Position, job trigger.JobState) (trigger.Step, error) {
	if job.AtCapacity || job.Paused {
		return trigger.Step{}, nil
	}
	last, _ := strconv.Atoi(position["last"])
	return trigger.Step{
		Firing:  &trigger.Firing{Info: dag.TriggerInfo{Time: time.Unix(int64(last+1), 0)}},
		Changes: trigger.Position{"last": strconv.Itoa(last + 1)},
		Next:    time.Now().Add(5 * time.Millisecond),
	}, nil
}

// An electionLoggingStore logs eventElected before the scheduler can act as the leader.
type electionLoggingStore struct {
	scheduler.Store
	lastToken int64
}

func (s *electionLoggingStore) Lease(ctx context.Context, holder string, ttl time.Duration) (int64, error) {
	token, err := s.Store.Lease(ctx, holder, ttl)
	if token > s.lastToken {
		s.lastToken = token
		logEvent(eventElected, "", strconv.FormatInt(token, 10))
	}
	return token, err
}

func newReplicaScheduler(store scheduler.Store) (*scheduler.Scheduler, error) {
	return scheduler.New(scheduler.Config{
		Store:        store,
		LeaseTTL:     500 * time.Millisecond,
		PollInterval: 20 * time.Millisecond,
		Executor: dag.ExecutorFunc(func(_ context.Context, attempt *dag.Attempt) error {
			logEvent(eventTaskStarted, attempt.Info().RunID, attempt.Key())
			time.Sleep(rand.N(3 * time.Millisecond))
			return nil
		}),
		Observer: func(event dag.Event) {
			switch {
			case event.Kind == dag.EventRunEnded:
				logEvent(eventRunEnded, event.RunID, "")
			case event.Kind == dag.EventTaskEnded && event.State == dag.Success:
				logEvent(eventTaskSaved, event.RunID, event.Task)
			}
		},
		Triggers: trigger.Options{
			Files:        func(_ context.Context, dir string) (fs.FS, error) { return os.DirFS(dir), nil },
			Missed:       trigger.MissedAll,
			PollInterval: 20 * time.Millisecond,
		},
		HostTriggers: func(job dag.Job) ([]trigger.Named, error) {
			if job.Name != "counter" {
				return nil, nil
			}
			return []trigger.Named{{Name: "counter", Trigger: trigger.Func(pollCounterTrigger)}}, nil
		},
		OnError: func(err error) { log.Print(err) },
	})
}

// runReplica is the main function of the subprocess.
func runReplica(ctx context.Context, source dataSource) error {
	store, err := source.tryOpenStore(ctx, sqlstore.Options{})
	if err != nil {
		return err
	}
	s, err := newReplicaScheduler(&electionLoggingStore{Store: store})
	if err != nil {
		return err
	}
	for _, job := range newReplicaJobs(os.Getenv(envWatchedDir)) {
		for s.PutJob(ctx, job) != nil { // the database server may be down
			time.Sleep(20 * time.Millisecond)
		}
	}
	clientCount, _ := strconv.Atoi(os.Getenv(envClientCount))
	for range clientCount {
		go runClient(ctx, s)
	}
	return s.Run(ctx)
}

// runClient starts runs of the job "manual", one after another, until the process exits.
func runClient(ctx context.Context, s *scheduler.Scheduler) {
	for {
		run, err := s.RunNow(ctx, "manual", scheduler.RunRequest{})
		if err != nil {
			log.Print(err)
			time.Sleep(20 * time.Millisecond)
			continue
		}
		logEvent(eventRunAccepted, run.ID, "")
		if !s.IsLeader() {
			logEvent(eventAcceptedByFollower, run.ID, "")
		}
		_, _ = s.Wait(ctx, run.ID) // auditHistory checks the result
	}
}
