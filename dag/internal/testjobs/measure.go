package testjobs

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/dagrun/dagrun/dag"
)

// A Work function does the setup for a job, and returns the workload to measure.
type Work func(testing.TB, *dag.Graph) func()

// Benchmark runs a sub-benchmark for every shape at each of sizes. It also reports the
// time and the allocated bytes per task.
func Benchmark(b *testing.B, sizes []int, prepare Work) {
	for _, shape := range All() {
		for _, size := range sizes {
			b.Run(fmt.Sprintf("%s/%d", shape.Name, size), func(b *testing.B) {
				workload := prepare(b, shape.Graph(b, size))
				allocatedBytes := MeasureAllocatedBytes(func() {
					for b.Loop() {
						workload()
					}
				})
				taskCount := float64(b.N * size)
				b.ReportMetric(float64(b.Elapsed())/taskCount, "ns/task")
				b.ReportMetric(allocatedBytes/taskCount, "B/task")
			})
		}
	}
}

// AssertLinearMemory fails the test if, for any shape, a job of 4*size tasks allocates
// more than twice as much per task as a job of size tasks. It measures allocations
// because, unlike time, they are reproducible.
func AssertLinearMemory(t *testing.T, size int, prepare Work) {
	t.Helper()
	for _, shape := range All() {
		smallJobBytes := MeasureAllocatedBytes(prepare(t, shape.Graph(t, size)))
		largeJobBytes := MeasureAllocatedBytes(prepare(t, shape.Graph(t, 4*size)))
		if maxBytes := 8 * smallJobBytes; largeJobBytes > maxBytes {
			t.Errorf("%s: %d tasks allocate %.0f bytes, expected at most %.0f, since %d tasks allocate %.0f",
				shape.Name, 4*size, largeJobBytes, maxBytes, size, smallJobBytes)
		}
	}
}

// MeasureAllocatedBytes returns the bytes that the whole process allocates while workload runs.
func MeasureAllocatedBytes(workload func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	workload()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}
