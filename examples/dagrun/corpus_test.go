package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A corpusEntry is a line of expected.jsonl in the directory DAGRUN_CORPUS.
type corpusEntry struct {
	Path string    `json:"path"`
	Jobs []jobSize `json:"jobs"`
	// RejectionReasons is not empty if the file may be rejected.
	RejectionReasons []string `json:"may_refuse"`
}

type jobSize struct {
	Job       string `json:"job"`
	TaskCount int    `json:"tasks"`
	EdgeCount int    `json:"edges"`
}

func TestCorpus_ValidatesAndSimulates(t *testing.T) {
	dir := os.Getenv("DAGRUN_CORPUS")
	if dir == "" {
		t.Skip("DAGRUN_CORPUS is not set")
	}
	for line := range strings.Lines(readFile(t, filepath.Join(dir, "expected.jsonl"))) {
		var entry corpusEntry
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		t.Run(entry.Path, func(t *testing.T) { checkCorpusEntry(t, filepath.Join(dir, entry.Path), entry) })
	}
}

func checkCorpusEntry(t *testing.T, path string, entry corpusEntry) {
	validation := captureDagrun(t, "validate", path, "--json")
	if validation.exitStatus != 0 {
		require.NotEmpty(t, entry.RejectionReasons, validation.stderr)
		assert.Equal(t, 1, validation.exitStatus)
		assert.True(t, strings.HasPrefix(validation.stderr, path), validation.stderr)
		return
	}
	var jobs []jobSize
	require.NoError(t, json.Unmarshal([]byte(validation.stdout), &jobs))
	assert.ElementsMatch(t, entry.Jobs, jobs)
	for _, job := range jobs {
		args := []string{"simulate", path, "--json"}
		if len(jobs) > 1 {
			args = append(args, "--job", job.Job)
		}
		simulation := captureDagrun(t, args...)
		if simulation.exitStatus != 0 {
			assert.Contains(t, simulation.stderr, "--script", "without a script, only a missing value fails a run")
		}
		run := simulation.parseRun()
		assert.Len(t, run.Tasks, job.TaskCount)
		assert.NotEqual(t, "RUNNING", run.Result)
	}
}
