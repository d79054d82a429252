package lint_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/lint"
)

type corpusJob struct {
	name  string // the file's path and the job's key
	graph *dag.Graph
}

// loadCorpus returns the real jobs in DAGRUN_CORPUS that compile.
func loadCorpus(t testing.TB) (jobs []corpusJob) {
	dir := os.Getenv("DAGRUN_CORPUS")
	if dir == "" {
		t.Skip("DAGRUN_CORPUS is not set")
	}
	corpus := os.DirFS(dir)
	manifest, err := fs.ReadFile(corpus, "expected.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(manifest) {
		var entry struct {
			Path             string
			Jobs             []struct{ Target string }
			AllowedRejection any `json:"may_refuse"`
		}
		require.NoError(t, json.Unmarshal(line, &entry))
		for jobIndex, expected := range entry.Jobs {
			var g *dag.Graph
			file, err := jobfile.Load(corpus, entry.Path, jobfile.Options{Target: expected.Target})
			if err == nil {
				g, err = file.Jobs[jobIndex].Compile()
			}
			if err != nil {
				require.NotNil(t, entry.AllowedRejection, "%v", err)
				continue
			}
			jobs = append(jobs, corpusJob{name: entry.Path + " " + file.Jobs[jobIndex].Key, graph: g})
		}
	}
	require.NotEmpty(t, jobs)
	return jobs
}

// With -v, this test lists the findings in real jobs.
func TestCorpus_EveryJobIsDecided(t *testing.T) {
	jobs := loadCorpus(t)
	findingCounts := map[lint.Rule]int{}
	jobCounts := map[lint.Rule]int{}
	for _, job := range jobs {
		linter, err := lint.New(job.graph, lint.Options{Databricks: true})
		require.NoError(t, err, job.name)
		triggeredRules := map[lint.Rule]bool{}
		for _, finding := range linter.Findings() {
			require.False(t, finding.Undecided, "%s: %v", job.name, finding)
			t.Logf("%s: %v", job.name, finding)
			findingCounts[finding.Rule]++
			triggeredRules[finding.Rule] = true
		}
		for rule := range triggeredRules {
			jobCounts[rule]++
		}
		// Replaying each task's success checks that the stub data suits real settings.
		for taskIndex := range job.graph.Len() {
			key := job.graph.Key(taskIndex)
			answer, err := linter.Can(lint.Succeeds(key))
			require.NoError(t, err)
			require.NotEqual(t, lint.Undecided, answer.Verdict, "%s: %s: %v", job.name, key, answer)
		}
	}
	for _, rule := range []lint.Rule{lint.Doomed, lint.NeverRuns, lint.UnsetValue, lint.MaskedFailure, lint.Databricks} {
		t.Logf("%s: %d findings in %d of %d jobs", rule, findingCounts[rule], jobCounts[rule], len(jobs))
	}
}
