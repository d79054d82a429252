package lint_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/lint"
)

// prepareFindings returns a workload that creates a Linter and collects its findings.
func prepareFindings(t testing.TB, g *dag.Graph) func() {
	return func() {
		linter, err := lint.New(g, lint.Options{})
		require.NoError(t, err)
		findings := linter.Findings()
		undecidedCount := 0
		for _, finding := range findings {
			if finding.Undecided {
				undecidedCount++
			}
		}
		if b, ok := t.(*testing.B); ok {
			b.ReportMetric(float64(len(findings)), "findings")
			b.ReportMetric(float64(undecidedCount), "undecided")
		}
	}
}

// prepareQueries returns a workload of one query of each kind, about the first and last task.
func prepareQueries(t testing.TB, g *dag.Graph) func() {
	linter, err := lint.New(g, lint.Options{})
	require.NoError(t, err)
	firstKey := g.Key(0)
	lastKey := g.Key(g.Len() - 1)
	return func() {
		_, err := linter.Can(lint.Runs(lastKey), lint.Fails(firstKey))
		require.NoError(t, err)
		_, err = linter.Needs(lastKey)
		require.NoError(t, err)
		_, _ = linter.IfFails(firstKey) // an error in the shapes whose first task cannot fail
		_, err = linter.IfDisabled(firstKey)
		require.NoError(t, err)
	}
}

func BenchmarkFindings(b *testing.B)  { testjobs.Benchmark(b, []int{1000, 10_000}, prepareFindings) }
func BenchmarkQuestions(b *testing.B) { testjobs.Benchmark(b, []int{1000, 10_000}, prepareQueries) }

func BenchmarkCorpus(b *testing.B) {
	jobs := loadCorpus(b)
	var maxDuration time.Duration
	for b.Loop() {
		for _, job := range jobs {
			start := time.Now()
			prepareFindings(b, job.graph)()
			maxDuration = max(maxDuration, time.Since(start))
		}
	}
	b.ReportMetric(float64(maxDuration), "ns/slowest-job")
}
