package jobfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

func TestFileJob_SelectsByNameOrID(t *testing.T) {
	file := parseFile(t, `[{job_id: 1, name: load}, {job_id: 2, name: load}, {job_id: 3, name: clean}]`)
	for name, expected := range map[string]int{"2": 1, "clean": 2} {
		job, err := file.Job(name)
		require.NoError(t, err)
		assert.Same(t, file.Jobs[expected], job)
	}
	for name, expected := range map[string]string{
		"":      `several jobs; choose one of "load", "load", "clean"`,
		"load":  `choose one by its ID: "1", "2"`,
		"claen": `did you mean "clean"?`,
	} {
		_, err := file.Job(name)
		require.ErrorContains(t, err, expected)
	}
}

func TestFileResolver_ResolvesIDsAndLinks(t *testing.T) {
	file := parseFile(t, `
resources:
  jobs:
    parent: {tasks: [{task_key: a, run_job_task: {job_id: "${resources.jobs.child.id}"}}]}
    child: {id: "41", tasks: [{task_key: b}]}
    broken: {}
---
[{job_id: 7, tasks: [{task_key: c}]}, {job_id: 8}, {job_id: 8}, {name: nameless}]
`)
	resolve := file.Resolver()
	parent, err := file.Job("parent")
	require.NoError(t, err)
	child, err := resolve(parent.Settings.Tasks[0].RunJob.JobID)
	require.NoError(t, err)
	require.NotNil(t, child)
	cachedChild, err := resolve("child")
	require.NoError(t, err)
	assert.Same(t, child, cachedChild)

	for id, isResolvable := range map[dag.JobID]bool{"7": true, "9": false, "": false, "${resources.jobs.other.id}": false} {
		graph, err := resolve(id)
		require.NoError(t, err)
		assert.Equal(t, isResolvable, graph != nil, id)
	}
	_, err = resolve("broken")
	assert.Equal(t, []position{{line: 6, column: 5}}, getErrorPositions(t, err))
	_, err = resolve("8")
	require.ErrorContains(t, err, "several jobs have the ID")
}
