package jobfile_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/sim"
)

// A corpusRow is a line of expected.jsonl in the directory $DAGRUN_CORPUS.
type corpusRow struct {
	Path string
	Jobs []struct {
		Job, Target  string
		Tasks, Edges int
	}
	AllowedErrorCauses []string `json:"may_refuse"`
}

// requireAllowedError requires err to match one of row.AllowedErrorCauses.
func (row *corpusRow) requireAllowedError(t *testing.T, err error) {
	t.Helper()
	// The keys are values of may_refuse in the corpus.
	substringByCause := map[string]string{
		"a repeated task key": "task_key",
		"a variable with no value in a field that steers the run": "BUNDLE_VAR_",
		"five-field cron":               "quartz_cron_expression",
		"an unknown kind of trigger":    "trigger",
		"its included files are absent": "include",
	}
	var errs jobfile.Errors
	require.ErrorAs(t, err, &errs)
	require.True(t, slices.ContainsFunc(row.AllowedErrorCauses, func(cause string) bool {
		return strings.Contains(errs[0].Err.Error(), substringByCause[cause])
	}), "expected an error for one of %q, actual: %v", row.AllowedErrorCauses, err)
	t.Log("rejected:", errs[0])
}

func TestCorpus_LoadsCompilesAndSimulates(t *testing.T) {
	dir := os.Getenv("DAGRUN_CORPUS")
	if dir == "" {
		t.Skip("DAGRUN_CORPUS is not set")
	}
	corpus := os.DirFS(dir)
	rows, err := fs.ReadFile(corpus, "expected.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, rows)
	for line := range bytes.Lines(rows) {
		var row corpusRow
		require.NoError(t, json.Unmarshal(line, &row))
		t.Run(row.Path, func(t *testing.T) { row.checkJobs(t, corpus) })
	}
}

func (row *corpusRow) checkJobs(t *testing.T, corpus fs.FS) {
	for i, expected := range row.Jobs {
		file, err := jobfile.Load(corpus, row.Path, jobfile.Options{Target: expected.Target})
		if err != nil {
			row.requireAllowedError(t, err)
			return
		}
		require.Len(t, file.Jobs, len(row.Jobs))
		job := file.Jobs[i]
		if job.Key != expected.Job {
			job, err = file.Job(expected.Job)
			require.NoError(t, err)
		}
		edgeCount := 0
		for _, task := range job.Settings.Tasks {
			edgeCount += len(task.DependsOn)
		}
		assert.Len(t, job.Settings.Tasks, expected.Tasks, expected.Job)
		assert.Equal(t, expected.Edges, edgeCount, expected.Job)
		requireRoundTrip(t, job)

		graph, err := job.Compile()
		if err != nil {
			row.requireAllowedError(t, err)
			continue
		}
		run, err := sim.Run(graph, sim.Options{Jobs: file.Resolver()})
		require.NoError(t, err, expected.Job)
		assert.True(t, run.State().Ended(), expected.Job)
		if err := run.Err(); err != nil {
			t.Log("simulated:", err) // for example, a task reads a value that no stub sets
		}
	}
}
