package scheduler_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func executeNoop(context.Context, *dag.Attempt) error { return nil }

// startScheduler runs a scheduler until stop is called or the benchmark ends.
func startScheduler(b *testing.B, config scheduler.Config) (s *scheduler.Scheduler, stop func()) {
	s, err := scheduler.New(config)
	require.NoError(b, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(b, <-done)
	})
	b.Cleanup(stop)
	return s, stop
}

func putScheduledJobs(b *testing.B, s *scheduler.Scheduler, jobCount int, cronExpression string) {
	for i := range jobCount {
		job := newChainJob(strconv.Itoa(i), "extract", "transform", "load")
		job.Schedule = &dag.Schedule{Cron: cronExpression, TimeZone: "Europe/Berlin"}
		require.NoError(b, s.PutJob(b.Context(), job))
	}
}

// BenchmarkListTaskRuns reads one task from a page of 25 runs.
func BenchmarkListTaskRuns(b *testing.B) {
	for _, taskCount := range []int{10, 100, 1000} {
		b.Run(strconv.Itoa(taskCount), func(b *testing.B) {
			s, _ := startScheduler(b, scheduler.Config{Executor: dag.ExecutorFunc(executeNoop)})
			job := newNumberedJob("j", taskCount, strconv.Itoa)
			for i := range job.Tasks {
				job.Tasks[i].Notebook = &dag.NotebookTask{
					Path:       "/Workspace/etl/" + job.Tasks[i].Key,
					Parameters: map[string]string{"catalog": "main", "schema": "sales", "run": "{{job.run_id}}"},
				}
			}
			require.NoError(b, s.PutJob(b.Context(), job))
			for range 25 {
				run, err := s.RunNow(b.Context(), "j", scheduler.RunRequest{})
				require.NoError(b, err)
				_, err = s.Wait(b.Context(), run.ID)
				require.NoError(b, err)
			}
			b.ReportAllocs()
			for b.Loop() {
				tasks, _, err := s.ListTaskRuns(b.Context(), "j", "5", scheduler.Page{})
				require.NoError(b, err)
				require.Len(b, tasks, 25)
			}
		})
	}
}

func measureMemoryInUse() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// The delay is from when a schedule is due until its first task is executing,
// with every job due in the same second. Memory includes the MemoryStore's.
func BenchmarkFiring(b *testing.B) {
	for _, jobCount := range []int{1, 1000, 10_000} {
		b.Run(strconv.Itoa(jobCount), func(b *testing.B) {
			var delays syncList[time.Duration]
			var bytesPerJob float64
			for b.Loop() {
				var fired sync.WaitGroup
				fired.Add(jobCount)
				before := measureMemoryInUse()
				executor := dag.ExecutorFunc(func(_ context.Context, attempt *dag.Attempt) error {
					if attempt.Key() == "extract" {
						delays.appendItem(time.Since(attempt.Info().Trigger.Time))
						fired.Done()
					}
					return nil
				})
				s, stop := startScheduler(b, scheduler.Config{Executor: executor})
				due := time.Now().Add(2*time.Second + time.Duration(jobCount)*400*time.Microsecond)
				putScheduledJobs(b, s, jobCount, fmt.Sprintf("%d %d * * * ?", due.Second(), due.UTC().Minute()))
				time.Sleep(time.Until(due) - 1500*time.Millisecond)
				bytesPerJob = (measureMemoryInUse() - before) / float64(jobCount)
				fired.Wait()
				stop()
			}
			sorted := slices.Sorted(slices.Values(delays.getItems()))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(sorted[len(sorted)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(sorted[len(sorted)-1].Seconds()*1000, "worst-ms")
			b.ReportMetric(bytesPerJob, "B/job")
		})
	}
}

// A countingStore counts commits, each of which takes latency.
type countingStore struct {
	scheduler.MemoryStore
	latency     time.Duration
	commitCount atomic.Int64
}

func (s *countingStore) Commit(ctx context.Context, b *scheduler.Batch) error {
	s.commitCount.Add(1)
	time.Sleep(s.latency)
	return s.MemoryStore.Commit(ctx, b)
}

func BenchmarkChains(b *testing.B) {
	for _, workload := range []struct {
		runCount, taskCount int
		latency             time.Duration
	}{{1, 1, 0}, {1, 1000, 0}, {1, 10_000, 0}, {16, 1000, 0}, {16, 100, time.Millisecond}} {
		b.Run(fmt.Sprintf("%dx%d/%v", workload.runCount, workload.taskCount, workload.latency), func(b *testing.B) {
			store := &countingStore{latency: workload.latency}
			s, _ := startScheduler(b, scheduler.Config{Executor: dag.ExecutorFunc(executeNoop), Store: store})
			job := newNumberedJob("j", workload.taskCount, strconv.Itoa)
			job.MaxConcurrentRuns = &workload.runCount
			require.NoError(b, s.PutJob(b.Context(), job))
			for b.Loop() {
				var wg sync.WaitGroup
				for range workload.runCount {
					wg.Go(func() {
						info, err := s.RunNow(b.Context(), "j", scheduler.RunRequest{})
						if err == nil {
							_, err = s.Wait(b.Context(), info.ID)
						}
						if err != nil {
							b.Error(err)
						}
					})
				}
				wg.Wait()
			}
			totalTaskCount := float64(b.N * workload.runCount * workload.taskCount)
			b.ReportMetric(float64(b.Elapsed())/totalTaskCount, "ns/task")
			b.ReportMetric(totalTaskCount/float64(store.commitCount.Load()), "tasks/commit")
		})
	}
}

func BenchmarkHistoryPage(b *testing.B) {
	for _, runCount := range []int{100, 10_000} {
		b.Run(strconv.Itoa(runCount), func(b *testing.B) {
			s, err := scheduler.New(scheduler.Config{Executor: dag.ExecutorFunc(executeNoop)})
			require.NoError(b, err)
			require.NoError(b, s.PutJob(b.Context(), newChainJob("j", "x")))
			for range runCount {
				_, err := s.RunNow(b.Context(), "j", scheduler.RunRequest{})
				require.NoError(b, err)
			}
			for _, job := range []dag.JobID{"j", ""} {
				b.Run("job="+string(job), func(b *testing.B) {
					for b.Loop() {
						if _, _, err := s.ListRuns(b.Context(), job, scheduler.Page{}); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}
