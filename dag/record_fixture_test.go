package dag_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
)

// Each fixture in testdata/records has three files:
//
//	NAME.jsonl          the stored entries; never edited
//	NAME.expected.json  the data that they hold; never edited
//	NAME.txt            the explanation of each task; regenerated with -update
var (
	addFixtures  = flag.String("add-fixtures", "", "write records of the current format to testdata/records, with this prefix")
	updateGolden = flag.Bool("update", false, "regenerate the explanations in testdata/records")
)

// fixtureData is what a fixture restores to, and what resuming it does.
type fixtureData struct {
	Restored runSummary       `json:"restored"`
	Attempts []attemptSummary `json:"attempts_after_resume"`
	Resumed  runSummary       `json:"resumed"`
}

type runSummary struct {
	State dag.State     `json:"state"`
	End   time.Time     `json:"end,omitzero"`
	Tasks []taskSummary `json:"tasks"`
}

type taskSummary struct {
	Key          string                     `json:"key"`
	State        dag.State                  `json:"state"`
	Reason       dag.Reason                 `json:"reason,omitempty"`
	Outcome      dag.Outcome                `json:"outcome,omitempty"`
	AttemptCount int                        `json:"attempt_count"`
	Start        time.Time                  `json:"start,omitzero"`
	End          time.Time                  `json:"end,omitzero"`
	Stale        bool                       `json:"stale,omitempty"`
	Values       map[string]json.RawMessage `json:"values,omitempty"`
	RootCauses   []string                   `json:"root_causes,omitempty"`
	History      []historySummary           `json:"history,omitempty"`
	Iterations   []taskSummary              `json:"iterations,omitempty"`
	Child        *runSummary                `json:"child,omitempty"`
}

type historySummary struct {
	Number int       `json:"number"`
	Repair int       `json:"repair"`
	State  dag.State `json:"state"`
	Start  time.Time `json:"start,omitzero"`
	End    time.Time `json:"end,omitzero"`
	Error  string    `json:"error,omitempty"`
}

type attemptSummary struct {
	IdempotencyKey string            `json:"idempotency_key"`
	Checkpoint     []byte            `json:"checkpoint"`
	Parameters     map[string]string `json:"parameters"`
	Input          json.RawMessage   `json:"input"`
	Resumed        bool              `json:"resumed"`
}

func summarizeRun(run *dag.Run) runSummary {
	summary := runSummary{State: run.State(), End: run.End()}
	for task := range run.Tasks() {
		summary.Tasks = append(summary.Tasks, summarizeTask(task))
	}
	return summary
}

func summarizeTask(task dag.TaskRun) taskSummary {
	summary := taskSummary{
		Key:          task.Key(),
		State:        task.State(),
		Reason:       task.Reason(),
		Outcome:      task.Outcome(),
		AttemptCount: task.Attempts(),
		Start:        task.Start(),
		End:          task.End(),
		Stale:        task.Stale(),
		Values:       task.Values(),
		RootCauses:   task.RootCauses(),
	}
	for _, attempt := range task.History() {
		entry := historySummary{
			Number: attempt.Number,
			Repair: attempt.Repair,
			State:  attempt.State,
			Start:  attempt.Start,
			End:    attempt.End,
		}
		if attempt.Err != nil {
			entry.Error = attempt.Err.Error()
		}
		summary.History = append(summary.History, entry)
	}
	for _, iteration := range task.Iterations() {
		summary.Iterations = append(summary.Iterations, summarizeTask(iteration))
	}
	if child := task.Child(); child != nil {
		summary.Child = new(summarizeRun(child))
	}
	return summary
}

// formatExplanations returns one line for each task, iteration and task of a child run.
func formatExplanations(run *dag.Run) string {
	var builder strings.Builder
	for task := range run.Tasks() {
		for _, entry := range append([]dag.TaskRun{task}, task.Iterations()...) {
			builder.WriteString(entry.Explain().Text + "\n")
			if child := entry.Child(); child != nil {
				builder.WriteString(formatExplanations(child))
			}
		}
	}
	return builder.String()
}

// describeFixture restores entries and resumes the run. It returns the contents
// of the fixture's .expected.json and .txt files.
func describeFixture(t *testing.T, entries [][]byte) (data, explanations string) {
	run := restoreRun(t, entries...)
	resumed, specs := simulateRun(t, run.Graph(), sim.Options{Resume: run, Jobs: resolveNoJobs})
	fixture := fixtureData{Restored: summarizeRun(run), Resumed: summarizeRun(resumed)}
	recordAttempt := dag.ExecutorFunc(func(_ context.Context, attempt *dag.Attempt) error {
		info := attempt.Info()
		fixture.Attempts = append(fixture.Attempts, attemptSummary{
			IdempotencyKey: attempt.IdempotencyKey(),
			Checkpoint:     attempt.Checkpoint(),
			Parameters:     info.Parameters,
			Input:          info.Input,
			Resumed:        info.Resumed,
		})
		return nil
	})
	for _, spec := range slices.Concat(specs["item"], specs["inner"]) {
		dag.Call(t.Context(), recordAttempt, spec)
	}
	encoded, err := json.MarshalIndent(fixture, "", " ")
	require.NoError(t, err)
	return string(encoded) + "\n", "# restored\n" + formatExplanations(run) + "# resumed\n" + formatExplanations(resumed)
}

func writeFixtures(t *testing.T, prefix string) {
	run := restoreRun(t, buildSampleRecord(t))
	ended, _ := simulateRun(t, run.Graph(), sim.Options{Resume: run, Jobs: resolveNoJobs})
	for name, entries := range map[string][][]byte{"journal": buildSampleJournal(t), "ended": {[]byte(encodeJSON(t, ended))}} {
		path := filepath.Join("testdata", "records", prefix+"-"+name)
		require.NoFileExists(t, path+".jsonl", "a fixture is never rewritten")
		data, explanations := describeFixture(t, entries)
		require.NoError(t, os.WriteFile(path+".jsonl", append(bytes.Join(entries, []byte("\n")), '\n'), 0o644))
		require.NoError(t, os.WriteFile(path+".expected.json", []byte(data), 0o644))
		require.NoError(t, os.WriteFile(path+".txt", []byte(explanations), 0o644))
	}
}

// Every version must open these fixtures. A new format adds its own.
func TestRestore_OpensSavedRecords(t *testing.T) {
	if *addFixtures != "" {
		writeFixtures(t, *addFixtures)
	}
	paths, err := filepath.Glob("testdata/records/*.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		require.NoError(t, err)
		data, explanations := describeFixture(t, slices.Collect(bytes.Lines(stored)))

		name := strings.TrimSuffix(path, ".jsonl")
		expectedData, err := os.ReadFile(name + ".expected.json")
		require.NoError(t, err)
		assert.Equal(t, string(expectedData), data, path)

		if *updateGolden {
			require.NoError(t, os.WriteFile(name+".txt", []byte(explanations), 0o644))
		}
		expectedExplanations, err := os.ReadFile(name + ".txt")
		require.NoError(t, err)
		assert.Equal(t, string(expectedExplanations), explanations, path)
	}
}

// The writer must produce the bytes of format 1, not only something that its reader accepts.
func TestMarshal_WritesSavedRecordsByteForByte(t *testing.T) {
	journal, err := os.ReadFile("testdata/records/v1-journal.jsonl")
	require.NoError(t, err)
	assert.Equal(t, string(journal), string(bytes.Join(buildSampleJournal(t), []byte("\n")))+"\n")

	ended, err := os.ReadFile("testdata/records/v1-ended.jsonl")
	require.NoError(t, err)
	run, err := dag.Restore(ended)
	require.NoError(t, err)
	assert.Equal(t, string(ended), encodeJSON(t, run)+"\n")
}
