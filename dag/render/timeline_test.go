package render

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/sim"
	"github.com/dagrun/dagrun/repair"
)

// enableAllTasks returns a copy of graph in which no task is disabled.
func enableAllTasks(t *testing.T, graph *dag.Graph) *dag.Graph {
	job := graph.Job()
	for index := range job.Tasks {
		job.Tasks[index].Disabled = false
	}
	graph, err := dag.Compile(job)
	require.NoError(t, err)
	return graph
}

func TestTimeline_CriticalPathSumsToRunDuration(t *testing.T) {
	for seed := range uint64(1000) {
		run := generateRun(t, rand.New(rand.NewPCG(seed, 0)))
		chart := buildTimelines(newView(run), run.History())[0]
		var totalDuration time.Duration
		for position, taskIndex := range chart.CriticalPath {
			task := run.At(taskIndex)
			totalDuration += task.End().Sub(task.Start())
			if position == 0 {
				continue
			}
			predecessor := run.At(chart.CriticalPath[position-1])
			descendants, err := repair.Only(enableAllTasks(t, run.Graph()), predecessor.Key()+"+")
			require.NoError(t, err)
			expected := dag.Selected{Key: task.Key(), SelectionReason: dag.SelectedByTraversal}
			require.Contains(t, descendants.Tasks, expected, "seed %d", seed)
		}
		require.Equal(t, run.End().Sub(run.Start()), totalDuration, "seed %d", seed)
		require.InDelta(t, totalDuration.Seconds(), chart.Seconds, 1e-9, "seed %d", seed)
	}
}

func TestTimeline_AttemptInProgressHasNoEnd(t *testing.T) {
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		{Key: "hangs"},
		{Key: "ends"},
		{Key: "waits", DependsOn: dag.On("hangs")},
	}})
	require.NoError(t, err)
	run, err := sim.Run(graph, sim.Options{Script: sim.Script{"hangs": {{Result: sim.Hang}}, "ends": {{Duration: time.Minute}}}})
	require.ErrorIs(t, err, sim.ErrNonTerminating)

	runningBar := timelineBar{State: displayRunning, Start: 0, End: -1, Summary: "Attempt 1 · running"}
	endedBar := timelineBar{State: displaySucceeded, Start: 0, End: 60, Summary: "Attempt 1 · succeeded · 1m"}
	expected := []timeline{{
		Name:         "Original run",
		CriticalPath: []int{0},
		Seconds:      60,
		Rows: []timelineRow{
			{TaskIndex: 0, State: displayRunning, Duration: "", Bars: []timelineBar{runningBar}},
			{TaskIndex: 1, State: displaySucceeded, Duration: "1m", Bars: []timelineBar{endedBar}},
		},
	}}
	assert.Equal(t, expected, buildTimelines(newView(run), run.History()))
}
