package bench_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/dagrun/dagrun/contrib/sqlstore"
	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

// A syncMode is a value of SQLite's "synchronous" pragma.
type syncMode string

const (
	syncNormal syncMode = "NORMAL" // the default of DBOS
	syncFull   syncMode = "FULL"   // the default of dagrun
)

// A runFunc submits one run and waits for its result.
type runFunc func() error

// A chainLoad is chainCount concurrent runs, each of which is a chain of chainLength tasks.
type chainLoad struct{ chainCount, chainLength int }

// A chainEngine starts a system whose runs are chains of chainLength calls of task.
type chainEngine func(b *testing.B, mode syncMode, chainLength int, task func()) runFunc

// BenchmarkDurable measures tasks per second when each task is saved before the next in its chain starts.
// The time includes submitting each run and waiting for its result.
func BenchmarkDurable(b *testing.B) {
	loads := []chainLoad{
		{chainCount: 1, chainLength: 200},
		{chainCount: 16, chainLength: 200},
		{chainCount: 1, chainLength: 2},
		{chainCount: 16, chainLength: 2},
	}
	for _, mode := range []syncMode{syncNormal, syncFull} {
		for _, load := range loads {
			prefix := fmt.Sprintf("sync=%s/chains=%d/length=%d", mode, load.chainCount, load.chainLength)
			b.Run(prefix+"/impl=dbos", func(b *testing.B) { measureChains(b, startDBOS, mode, load) })
			b.Run(prefix+"/impl=dagrun", func(b *testing.B) { measureChains(b, startDagrunOnSQLite, mode, load) })
		}
	}
}

// BenchmarkDurableNoDisk measures the throughput of the engine and the scheduler with a Store of negligible cost.
func BenchmarkDurableNoDisk(b *testing.B) {
	for _, chainCount := range []int{1, 16} {
		b.Run(fmt.Sprintf("chains=%d", chainCount), func(b *testing.B) {
			measureChains(b, startDagrunInMemory, "", chainLoad{chainCount: chainCount, chainLength: 200})
		})
	}
}

func measureChains(b *testing.B, startEngine chainEngine, mode syncMode, load chainLoad) {
	var taskCount atomic.Int64
	runChain := startEngine(b, mode, load.chainLength, func() { taskCount.Add(1) })
	require.NoError(b, runChain()) // The warm-up run excludes one-time costs.
	taskCount.Store(0)
	errs := make([]error, load.chainCount)
	for b.Loop() {
		var chains sync.WaitGroup
		for i := range load.chainCount {
			chains.Go(func() { errs[i] = runChain() })
		}
		chains.Wait()
		require.NoError(b, errors.Join(errs...))
	}
	require.EqualValues(b, b.N*load.chainCount*load.chainLength, taskCount.Load())
	reportThroughput(b, int(taskCount.Load()))
}

func reportThroughput(b *testing.B, taskCount int) {
	b.ReportMetric(float64(taskCount)/b.Elapsed().Seconds(), "tasks/s")
}

// BenchmarkDurableShapes measures dagrun alone, with synchronous=FULL, on workloads other than uniform chains.
// Each caller submits its next run as soon as its previous run has ended.
func BenchmarkDurableShapes(b *testing.B) {
	noop := func(context.Context, *dag.Attempt) error { return nil }
	setValue := func(_ context.Context, attempt *dag.Attempt) error {
		return attempt.SetValue("files", []string{rand.Text(), rand.Text(), rand.Text(), rand.Text()})
	}
	sleepInEveryTenthTask := func(_ context.Context, attempt *dag.Attempt) error {
		if strings.HasSuffix(attempt.Key(), "7") {
			time.Sleep(time.Millisecond)
		}
		return nil
	}
	shapes := []struct {
		name          string
		taskCount     int // per run
		chainCount    int // per run
		callerCount   int
		endedRunCount int // in the store before the benchmark starts
		executor      dag.ExecutorFunc
	}{
		{name: "wide", taskCount: 2000, chainCount: 2000, callerCount: 1, executor: noop},
		{name: "long", taskCount: 5000, chainCount: 1, callerCount: 16, executor: noop},
		{name: "manyShort", taskCount: 2, chainCount: 1, callerCount: 64, executor: noop},
		{name: "values", taskCount: 100, chainCount: 1, callerCount: 16, executor: setValue},
		{name: "uneven", taskCount: 100, chainCount: 1, callerCount: 16, executor: sleepInEveryTenthTask},
		{name: "history", taskCount: 20, chainCount: 1, callerCount: 16, executor: noop, endedRunCount: 100_000},
	}
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			store := openStore(b, syncFull)
			insertEndedRuns(b, store, shape.endedRunCount)
			runJob := startScheduler(b, store, generateChains(shape.taskCount, shape.chainCount), shape.executor)
			require.NoError(b, runJob())
			b.ResetTimer()
			var callers errgroup.Group
			for range shape.callerCount {
				callers.Go(func() error {
					for range b.N {
						if err := runJob(); err != nil {
							return err
						}
					}
					return nil
				})
			}
			require.NoError(b, callers.Wait())
			reportThroughput(b, b.N*shape.callerCount*shape.taskCount)
		})
	}
}

func insertEndedRuns(b *testing.B, store scheduler.Store, runCount int) {
	var batch scheduler.Batch
	for range runCount {
		id := strings.ToLower(rand.Text())
		batch.Runs = append(batch.Runs, scheduler.RunRecord{ID: id, Job: "job", Version: 1, Ended: time.Now(), Data: make([]byte, 300)})
		batch.Entries = append(batch.Entries, scheduler.EntryRecord{Run: id, Data: []byte(id)})
	}
	require.NoError(b, store.Commit(b.Context(), &batch))
}

// BenchmarkDurableFloor measures the upper bound on the throughput of one chain: SQLite alone, updating one integer
// per commit, after its write-ahead log has stopped growing.
func BenchmarkDurableFloor(b *testing.B) {
	for _, mode := range []syncMode{syncNormal, syncFull} {
		b.Run("sync="+string(mode), func(b *testing.B) {
			db := openDatabase(b, mode, "")
			_, err := db.Exec("CREATE TABLE counter (n); INSERT INTO counter VALUES (0)")
			require.NoError(b, err)
			statement, err := db.Prepare("UPDATE counter SET n = n + 1")
			require.NoError(b, err)
			commitUpdate := func() {
				_, err := statement.Exec()
				require.NoError(b, err)
			}
			for range 1000 {
				commitUpdate()
			}
			for b.Loop() {
				commitUpdate()
			}
			reportThroughput(b, b.N)
		})
	}
}

// openDatabase opens a new SQLite file in WAL mode. Each URL parameter in queryPrefix must end in "&".
func openDatabase(b *testing.B, mode syncMode, queryPrefix string) *sql.DB {
	path := filepath.Join(b.TempDir(), "bench.db")
	db, err := sql.Open("sqlite", fmt.Sprintf("%s?%s_pragma=journal_mode(WAL)&_pragma=synchronous(%s)", path, queryPrefix, mode))
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, db.Close()) })
	return db
}

// openStore opens a Store on a new SQLite file.
func openStore(b *testing.B, mode syncMode) scheduler.Store {
	path := filepath.Join(b.TempDir(), "bench.db")
	store, err := sqlstore.OpenSQLite(b.Context(), path, sqlstore.Options{NoSync: mode == syncNormal})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, store.Close()) })
	return store
}

// generateChains returns taskCount tasks that form chainCount independent chains.
func generateChains(taskCount, chainCount int) []dag.Task {
	tasks := make([]dag.Task, taskCount)
	for i := range tasks {
		tasks[i].Key = "t" + strconv.Itoa(i)
		if i >= chainCount {
			tasks[i].DependsOn = dag.On(tasks[i-chainCount].Key)
		}
	}
	return tasks
}

func startDagrunOnSQLite(b *testing.B, mode syncMode, chainLength int, task func()) runFunc {
	return startScheduler(b, openStore(b, mode), generateChains(chainLength, 1), newExecutor(task))
}

func startDagrunInMemory(b *testing.B, _ syncMode, chainLength int, task func()) runFunc {
	return startScheduler(b, &scheduler.MemoryStore{}, generateChains(chainLength, 1), newExecutor(task))
}

func newExecutor(task func()) dag.ExecutorFunc {
	return func(context.Context, *dag.Attempt) error {
		task()
		return nil
	}
}

// startScheduler starts a Scheduler with one job that consists of tasks. It stops when the benchmark ends.
func startScheduler(b *testing.B, store scheduler.Store, tasks []dag.Task, executor dag.Executor) runFunc {
	ctx := b.Context()
	replica, err := scheduler.New(scheduler.Config{Store: store, Executor: executor})
	require.NoError(b, err)
	require.NoError(b, replica.PutJob(ctx, dag.Job{Name: "job", MaxConcurrentRuns: new(1000), Tasks: tasks}))
	stopped := make(chan error)
	go func() { stopped <- replica.Run(ctx) }()
	b.Cleanup(func() { require.NoError(b, <-stopped) })

	return func() error {
		run, err := replica.RunNow(ctx, "job", scheduler.RunRequest{})
		if err != nil {
			return err
		}
		_, err = replica.Wait(ctx, run.ID)
		return err
	}
}

func startDBOS(b *testing.B, mode syncMode, chainLength int, task func()) runFunc {
	// These settings match the connection pool that DBOS creates. That pool cannot be used here, because it sets
	// synchronous=NORMAL on one of its connections regardless of the URL.
	db := openDatabase(b, mode, "_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(ON)&")
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(4)
	ctx, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName:        "bench",
		SQLiteSystemDB: db,
		Logger:         slog.New(slog.DiscardHandler),
	})
	require.NoError(b, err)
	step := func(context.Context) (int, error) {
		task()
		return 0, nil
	}
	workflow := func(ctx dbos.Context, stepCount int) (int, error) {
		for range stepCount {
			if _, err := dbos.RunAsStep(ctx, step); err != nil {
				return 0, err
			}
		}
		return stepCount, nil
	}
	dbos.RegisterWorkflow(ctx, workflow)
	require.NoError(b, dbos.Launch(ctx))
	b.Cleanup(func() { _ = dbos.Shutdown(ctx, 10*time.Second) })

	return func() error {
		run, err := dbos.RunWorkflow(ctx, workflow, chainLength)
		if err != nil {
			return err
		}
		_, err = run.GetResult()
		return err
	}
}
