package jobfile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
)

func TestSave_PreservesUnchangedValues(t *testing.T) {
	const text = `tags:
  z: 1.10
  a: "on"
tasks:
  - run_if: all_done
    task_key: a
    max_retries: "3"
    health: null
    notebook_task:
      base_parameters:
        z: 10
        a: True
  - task_key: b
    depends_on:
      - task_key: a
        outcome: true
    for_each_task:
      inputs:
        - 1
`
	job := parseJob(t, text)
	saveYAML := func() string {
		out, err := job.YAML()
		require.NoError(t, err)
		return string(out)
	}
	assert.Equal(t, text, saveYAML())

	job.Settings.Tasks[1].Disabled = true
	assert.Equal(t, text+"    disabled: true\n", saveYAML())
	job.Settings.Tasks[1].Disabled = false
	assert.Equal(t, text, saveYAML())

	job.Settings.Tasks[0].MaxRetries = 4
	delete(job.Settings.Tasks[0].Notebook.Parameters, "z")
	assert.Equal(t, strings.NewReplacer(`"3"`, "4", "        z: 10\n", "").Replace(text), saveYAML())

	job.Settings.Tasks = slices.Delete(job.Settings.Tasks, 0, 1)
	prefix, _, _ := strings.Cut(text, "  - run_if")
	_, suffix, _ := strings.Cut(text, "a: True\n")
	assert.Equal(t, prefix+suffix, saveYAML())
}

func TestSave_YAMLSyntaxRoundTrips(t *testing.T) {
	requireRoundTrip(t, parseJob(t, yamlSyntaxSample))
}

func TestSave_AnyStringRoundTrips(t *testing.T) {
	fragments := strings.Split("\n|\r|\t| |#|: |- |'|\"|\\|<<|~|null|true|no|1|e999|.|0x|_|:|"+
		"\u0085|\u00a0|\u2028|\ufeff|\x00|é|---|{|&|*|!|%", "|")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 5).Draw(t, "text"), "")
		requireRoundTrip(t, &jobfile.Job{Settings: dag.Job{Name: text, Tasks: []dag.Task{{
			Key:      "a",
			Notebook: &dag.NotebookTask{Parameters: map[string]string{text: text}},
			JAR:      &dag.JARTask{Parameters: []string{text}},
		}}}})
	})
}
