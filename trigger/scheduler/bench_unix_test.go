//go:build unix

package scheduler_test

import (
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func BenchmarkIdle10000(b *testing.B) {
	getCPUTime := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	s, _ := startScheduler(b, scheduler.Config{Executor: dag.ExecutorFunc(executeNoop)})
	putScheduledJobs(b, s, 10_000, "0 0 0 1 1 ? 2099")
	time.Sleep(2 * time.Second)
	debug.FreeOSMemory()
	before := getCPUTime()
	for b.Loop() {
		time.Sleep(5 * time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(getCPUTime()-before)/float64(b.Elapsed()), "%cpu")
}
