package jobfile_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/runif"
)

func TestParse_DocumentFormats(t *testing.T) {
	// Each job is summarized as its key, its ID and its task keys, joined by "/".
	for text, expected := range map[string]string{
		`{name: etl, tasks: [{task_key: a}], environments: [], variables: {}}`:          "etl//a",
		`tasks: [{task_key: a}, {task_key: b}]`:                                         "//a/b",
		`[{task_key: a}, {task_key: b}]`:                                                "//a/b",
		`{task_key: a, notebook_task: {}}`:                                              "//a",
		`schedule: {quartz_cron_expression: "0 30 4 * * ?"}`:                            "/",
		`{run_name: once, tasks: [{task_key: a}]}`:                                      "once//a",
		`{"job_id": 9007199254740993, "settings": {"name": "etl"}, "has_more": false}`:  "etl/9007199254740993",
		`{"job_id": 7, "new_settings": {"tasks": [{"task_key": "a"}]}}`:                 "/7/a",
		`{"jobs": [{"job_id": 1, "settings": {}}, {"name": "b"}], "has_more": true}`:    "/1 b/",
		`[{"job_id": 1, "settings": {"name": "a"}}]`:                                    "a/1",
		`resources: {jobs: {x: {name: etl, tasks: [{task_key: a}]}, y: }}`:              "x/x/a y/y",
		`jobs: {x: {tasks: [{task_key: a}]}}`:                                           "x/x/a",
		"---\nname: a\n---\n# nothing\n---\nname: b\n...\n":                             "a/ b/",
		"resources: {jobs: {x: {}}}\n---\nresources: {jobs: {y: {}}, pipelines: {p: }}": "x/x y/y",
	} {
		var actual []string
		for _, job := range parseFile(t, text).Jobs {
			summary := job.Key + "/" + string(job.Settings.ID)
			for _, task := range job.Settings.Tasks {
				summary += "/" + task.Key
			}
			actual = append(actual, summary)
		}
		assert.Equal(t, expected, strings.Join(actual, " "), text)
	}
}

func TestParse_LegacySingleTaskJob(t *testing.T) {
	job := parseJob(t, `{"name": "old", "format": "SINGLE_TASK", "existing_cluster_id": "c", "timeout_seconds": 60,
		"max_retries": 2, "retry_on_timeout": true, "max_concurrent_runs": 3, "notebook_task": {"notebook_path": "/n"}}`)
	assert.Equal(t, dag.Job{
		Name: "old", MaxConcurrentRuns: new(3), Extra: dag.Extra{"format": []byte(`"MULTI_TASK"`)},
		Tasks: []dag.Task{{
			Key: "main", Timeout: time.Minute, MaxRetries: 2, RetryOnTimeout: true,
			Notebook: &dag.NotebookTask{Path: "/n"}, Extra: dag.Extra{"existing_cluster_id": []byte(`"c"`)},
		}},
	}, job.Settings)
}

const yamlSyntaxSample = `
x-retry: &retry {max_retries: 3.0, timeout_seconds: "30"}
x-slow: &slow {timeout_seconds: 1_000, min_retry_interval_millis: 0x10}
tasks:
  - task_key: &first 1
    <<: [*retry, *slow]
    condition_task: {left: 1.10, op: equal_to, right: 2024-01-31}
  - max_retries: !!int 1
    <<: *retry
    task_key: b
    run_if: None_Failed
    disabled: no
    depends_on: [{task_key: *first, outcome: True}]
    notebook_task:
      base_parameters: {v: 1.10, code: 007, on: yes, flag: TRUE, none: , id: 12345678901234567890, null: !!str 5}
  - task_key: c
    for_each_task:
      inputs: [1.10, a, {k: true}]
      task: {task_key: d, pipeline_task: {full_refresh: "{{job.parameters.all}}"}}
`

func TestParse_YAMLScalarsAndMergeKeys(t *testing.T) {
	assert.Equal(t, []dag.Task{{
		Key: "1", MaxRetries: 3, Timeout: 30 * time.Second, MinRetryInterval: 16 * time.Millisecond,
		Condition: &dag.ConditionTask{Left: "1.10", Op: dag.EqualTo, Right: "2024-01-31"},
	}, {
		Key: "b", MaxRetries: 1, Timeout: 30 * time.Second, RunIf: runif.NoneFailed, DependsOn: dag.When("1", dag.OutcomeTrue),
		Notebook: &dag.NotebookTask{Parameters: map[string]string{
			"v": "1.10", "code": "007", "on": "yes", "flag": "TRUE", "none": "", "id": "12345678901234567890", "null": "5",
		}},
		Extra: dag.Extra{"disabled": []byte(`"no"`)},
	}, {
		Key: "c",
		ForEach: &dag.ForEachTask{Inputs: `[1.10,"a",{"k":true}]`, Task: dag.Task{
			Key: "d", Pipeline: &dag.PipelineTask{Extra: dag.Extra{"full_refresh": []byte(`"{{job.parameters.all}}"`)}},
		}},
	}}, parseJob(t, yamlSyntaxSample).Settings.Tasks)
}

// Version 4 of the YAML library rejects or reinterprets each of these values.
func TestParse_LenientYAMLSyntax(t *testing.T) {
	const header = "resources:\n  jobs:\n    j:\n      tasks:\n        - task_key: a\n          value: "
	for text, expected := range map[string]string{
		"[--input, -]":        `["--input", "-"]`,
		"{\n  \"size\": 1\n}": `{"size": 1}`,
		"[a, b]# comment":     `["a", "b"]`,
		`"it\'s"`:             `"it's"`,
		"[C:]":                `["C:"]`,
	} {
		assert.JSONEq(t, expected, string(parseJob(t, header+text).Settings.Tasks[0].Extra["value"]), text)
	}
}

func TestParse_EncodingsAndLineEndings(t *testing.T) {
	encodeUTF16 := func(order binary.AppendByteOrder, text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for name, text := range map[string]string{
		"job.yml":  "name: |\n  é\n  😀\ntasks:\n  - task_key: a\n",
		"job.json": "{\n\t\"name\": \"é\\n\\ud83d\\ude00\\n\",\n\t\"tasks\": [{\"task_key\": \"a\"}]\n}\n",
	} {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		variants := []string{text, "\ufeff" + text, crlf, encodeUTF16(binary.LittleEndian, crlf), encodeUTF16(binary.BigEndian, text)}
		for _, saved := range variants {
			file, err := jobfile.Parse(name, []byte(saved), jobfile.Options{})
			require.NoError(t, err, "%q", saved)
			assert.Equal(t, dag.Job{Name: "é\n😀\n", Tasks: []dag.Task{{Key: "a"}}}, file.Jobs[0].Settings, "%q", saved)
		}
	}
}
