package dag_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// buildSampleJournal returns the journal of a repair that is still in progress. Its job uses most features.
func buildSampleJournal(t testing.TB) [][]byte {
	graph := compileJob(t, dag.Job{
		ID:         "7",
		Name:       "sample",
		Timeout:    1500 * time.Hour,
		Parameters: []dag.Parameter{{Name: "day", Default: "{{start_date}}"}},
		Tasks: []dag.Task{
			{
				Key:              "load",
				MaxRetries:       1,
				MinRetryInterval: 1500 * time.Microsecond,
				Extra:            dag.Extra{"libraries": []byte(`[{"jar":"<é>"}]`)},
			},
			{Key: "undo", DependsOn: dag.When("load", dag.OutcomeFailed)},
			newTask("restore", "undo"),
			{Key: "off", Disabled: true},
			{
				Key:       "if",
				DependsOn: dag.On("off"),
				RunIf:     runif.AllDone,
				Condition: &dag.ConditionTask{Left: "1", Op: dag.LessThan, Right: "2"},
			},
			newForEachTask("each", `[1, {"a": "<"}, 3]`, dag.Task{Key: "item", MaxRetries: 1, MinRetryInterval: time.Minute}),
			newRunJobTask("child", "8"),
		},
	})
	child := compileTasks(t, dag.Task{Key: "inner", Timeout: 2500 * time.Millisecond})
	options := newChildJobOptions(map[dag.JobID]*dag.Graph{"8": child})
	options.Parameters = map[string]string{"p": "<&>"}
	options.Trigger = dag.TriggerInfo{Type: dag.TriggerFileArrival, Location: "in", Files: []string{"a.csv"}}
	values := map[string]any{"n": json.Number("1.10e2"), "s": "<é>"}
	run, err := sim.Run(graph, sim.Options{RunOptions: options, Start: baseTime, Script: sim.Script{
		"load":    {{Err: errBoom, Duration: time.Second}},
		"undo":    {{Values: values, Rows: []map[string]any{values}}},
		"restore": {{Result: sim.Cancel}},
		"item[1]": alwaysFail,
		"inner":   {{Result: sim.Hang}},
	}})
	require.NoError(t, err)

	options.Selection = selectRepair(t, graph, run, repair.Request{AllFailed: true, Parameters: map[string]string{"p": "<&>"}})
	machine, err := dag.NewMachine(graph, options, getRepairTime(run))
	require.NoError(t, err)
	var journal [][]byte
	applyInput := func(input dag.Input) (ready []dag.AttemptID) {
		output := machine.Step(input)
		require.NoError(t, output.Refused)
		entry, err := machine.Changes()
		require.NoError(t, err)
		journal = append(journal, entry.Data)
		return slices.Clone(output.Ready)
	}
	for _, id := range applyInput(dag.Input{}) {
		applyInput(dag.Input{Kind: dag.InputStarted, Attempt: id})
		switch machine.DescribeAttempt(id).Key {
		case "load":
			applyInput(dag.Input{Kind: dag.InputFinished, Attempt: id})
		case "item":
			applyInput(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: dag.Result{Err: errBoom}})
		default:
			applyInput(dag.Input{Kind: dag.InputCheckpointed, Attempt: id, Checkpoint: []byte{0, 255}})
		}
	}
	return journal
}

// buildSampleRecord returns the run of buildSampleJournal as a single record.
func buildSampleRecord(t testing.TB) []byte {
	return []byte(encodeJSON(t, restoreRun(t, buildSampleJournal(t)...)))
}

// Editors and databases sort keys, indent, escape characters, change line endings and add byte order marks.
func TestRestore_AcceptsReformattedRecord(t *testing.T) {
	record := string(buildSampleRecord(t))
	var document any
	require.NoError(t, json.Unmarshal([]byte(record), &document))
	sorted, err := json.MarshalIndent(document, "", "\t")
	require.NoError(t, err)
	reformatted := "\uFEFF" + strings.NewReplacer("\n", "\r\n", "é", `\u00e9`).Replace(string(sorted))

	run := restoreRun(t, []byte(reformatted))
	assert.JSONEq(t, record, encodeJSON(t, run))
	assert.Equal(t, map[string]json.RawMessage{"n": []byte("1.10e2"), "s": []byte(`"<é>"`)}, getTask(t, run, "undo").Values())
	assert.Equal(t, 1500*time.Microsecond, run.Graph().Task(0).MinRetryInterval)
	for _, member := range []string{
		`"task_key"`, `"result_state":"DISABLED"`, `"termination_code":"DISABLED"`, `"repair_history"`, `"format_version":1`,
	} {
		assert.Contains(t, record, member)
	}
}

func TestRestore_SortedKeysKeepIterationsReusable(t *testing.T) {
	nested := dag.Task{Key: "n", Extra: dag.Extra{"new_cluster": []byte(`{"spark_version":"15","num_workers":2}`)}}
	graph := compileTasks(t, newForEachTask("loop", "[1,2,3]", nested))
	run, _ := simulateRun(t, graph, sim.Options{Script: sim.Script{"n[2]": {{Result: sim.Fail}}}})
	var document any
	require.NoError(t, json.Unmarshal([]byte(encodeJSON(t, run)), &document))
	restored := restoreRun(t, []byte(encodeJSON(t, document)))

	selection := selectRepair(t, restored.Graph(), restored, repair.Request{AllFailed: true})
	var repeatedIterations []int
	_, err := sim.Run(restored.Graph(), sim.Options{
		Selection: selection,
		OnAttempt: func(spec dag.AttemptSpec) { repeatedIterations = append(repeatedIterations, spec.Iteration) },
	})
	require.NoError(t, err)
	assert.Equal(t, []int{2}, repeatedIterations)
}

func TestGraphRestore_SharesGraphOnlyIfSettingsMatch(t *testing.T) {
	journal := buildSampleJournal(t)
	expected := restoreRun(t, journal...)
	changedJob := expected.Graph().Job()
	changedJob.Tasks[0].MaxRetries++
	for graph, isShared := range map[*dag.Graph]bool{
		expected.Graph():          true,
		compileJob(t, changedJob): false,
		new(dag.Graph):            false,
	} {
		actual, err := graph.Restore(journal...)
		require.NoError(t, err)
		assert.Equal(t, isShared, actual.Graph() == graph)
		assert.Equal(t, encodeJSON(t, expected), encodeJSON(t, actual))
	}
}

func TestRecord_RejectedByChangedJob(t *testing.T) {
	newJob := func() dag.Job {
		return dag.Job{ID: "1", Name: "job", Tasks: []dag.Task{{Key: "a"}, {Key: "b"}, newTask("c", "a", "b")}}
	}
	run, _ := simulateRun(t, compileJob(t, newJob()), sim.Options{Script: sim.Script{"a": alwaysFail}})
	for expectedMessage, changeJob := range map[string]func(*dag.Job){
		"of job 1, not 2":          func(job *dag.Job) { job.ID = "2" },
		`not "other"`:              func(job *dag.Job) { *job = dag.Job{Name: "other", Tasks: job.Tasks} },
		`"c" has been removed`:     func(job *dag.Job) { job.Tasks = job.Tasks[:2] },
		`"d" has been added`:       func(job *dag.Job) { job.Tasks = append(job.Tasks, dag.Task{Key: "d"}) },
		`dependencies of task "c"`: func(job *dag.Job) { job.Tasks[2].DependsOn[0].Outcome = dag.OutcomeFailed },
		`"a" has become`:           func(job *dag.Job) { job.Tasks[0] = newForEachTask("a", "[]", dag.Task{}) },
	} {
		job := newJob()
		changeJob(&job)
		graph := compileJob(t, job)
		_, resumeErr := dag.NewMachine(graph, dag.RunOptions{Resume: run}, baseTime)
		_, repairErr := repair.Select(graph, run, repair.Request{AllFailed: true})
		for _, err := range []error{resumeErr, repairErr} {
			require.ErrorIs(t, err, dag.ErrJobChanged)
			require.ErrorContains(t, err, expectedMessage)
		}
	}

	// A job with the same ID may change its name and the order of its tasks.
	job := newJob()
	job.Name = "renamed"
	slices.Reverse(job.Tasks)
	graph := compileJob(t, job)
	selection := selectRepair(t, graph, run, repair.Request{AllFailed: true})
	run, _ = simulateRun(t, graph, sim.Options{Selection: selection})
	assert.Equal(t, []int{1, 1, 2}, getAttemptCounts(run))
}

func TestRecord_PreservesSettingsThatJobFilesReject(t *testing.T) {
	job := dag.Job{
		Schedule: &dag.Schedule{PauseStatus: "${var.x}"},
		Tasks:    []dag.Task{{Key: "a", Extra: dag.Extra{"retries": []byte("2"), "timeout": []byte(`"5m"`)}}},
	}
	run, _ := simulateRun(t, compileJob(t, job), sim.Options{})
	assert.Equal(t, job, roundTripRun(t, run).Graph().Job())
}

func TestRecord_NotWrittenIfJobCannotRoundTrip(t *testing.T) {
	for expectedMessage, task := range map[string]dag.Task{
		"has a typed field": {Key: "a", Extra: dag.Extra{"max_retries": []byte("3")}},
		"is not JSON":       {Key: "a", Extra: dag.Extra{"owner": []byte("nobody")}},
		"not valid UTF-8":   {Key: "a", Notebook: &dag.NotebookTask{Path: "caf\xe9"}},
	} {
		job := dag.Job{Tasks: []dag.Task{task}}
		run, _ := simulateRun(t, compileJob(t, job), sim.Options{})
		_, err := json.Marshal(run)
		require.ErrorContains(t, err, expectedMessage)

		runner := dag.Runner{Executor: newForbiddenExecutor(t), Save: discardEntry}
		_, err = runner.Run(t.Context(), compileJob(t, job), dag.RunOptions{})
		require.ErrorContains(t, err, expectedMessage)
	}
}

// The checkpoint is in a stored format. Every version must decode these bytes to the same result.
func TestCheckpoint_OpensSavedFormat(t *testing.T) {
	const saved = "\x00dagrun checkpoint 1\x00" + `{"data":"aWQ=","values":{"n":1.10},"rows":[{"a":"<"}]}`
	executor := executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
		assert.Equal(t, "id", string(attempt.Checkpoint()))
		return attempt.SaveCheckpoint(attempt.Checkpoint())
	})
	result := dag.Call(t.Context(), executor, dag.AttemptSpec{
		Checkpoint: []byte(saved),
		SaveCheckpoint: func(data []byte) error {
			assert.Equal(t, saved, string(data))
			return nil
		},
	})
	assert.Equal(t, dag.Result{Values: map[string]json.RawMessage{"n": []byte("1.10")}, Rows: []byte(`[{"a":"<"}]`)}, result)
}
