package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

func TestNew_RejectsInvalidConfig(t *testing.T) {
	for expected, config := range map[string]scheduler.Config{
		"set Config.Executor": {},
		"Config.Executor must be nil when Config.Engine is set":  {Engine: &remoteEngine{}, Executor: dag.Mux{}},
		"Config.Limit is 1, must be 0 when Config.Engine is set": {Engine: &remoteEngine{}, Limit: 1},
		"Config.Limit is -1, must not be negative":               {Executor: dag.Mux{}, Limit: -1},
		"Config.Grace is -1ns, must not be negative":             {Executor: dag.Mux{}, Grace: -1},
		"Config.PollInterval is -1ns, must not be negative":      {Executor: dag.Mux{}, PollInterval: -1},
		"Config.LeaseTTL is -1ns, must be at least 1ms":          {Executor: dag.Mux{}, LeaseTTL: -1},
		"Config.LeaseTTL is 15ns, must be at least 1ms":          {Executor: dag.Mux{}, LeaseTTL: 15},
	} {
		_, err := scheduler.New(config)
		require.ErrorContains(t, err, expected)
	}
}

func TestObserver_ReceivesEventsAndMayPanic(t *testing.T) {
	runWithCluster(t, scheduler.Config{}, func(t *testing.T, cluster *testCluster) {
		job := newChainJob("j", "sleep 1m", "fail")
		job.Health = &dag.Health{Rules: []dag.HealthRule{{Metric: dag.MetricRunDuration, Value: 30}}}
		job.Queue = &dag.Queue{Enabled: new(false)}
		cluster.putJobs(job)
		var actual syncList[string]
		cluster.config.Observer = func(event dag.Event) {
			if event.Task == "" {
				run, err := cluster.GetRun(cluster.ctx, event.RunID)
				if assert.NoError(t, err) {
					actual.appendItem(fmt.Sprint(event.JobName, " ", event.Kind, ": ", run.State, " ", event.Err != nil))
				}
				panic("a bug in the observer")
			}
		}
		cluster.startReplica()
		cluster.queueRun("j")
		advanceTime(5 * time.Second)
		cluster.queueRun("j")
		advanceTime(5 * time.Minute)
		assert.Equal(t, []string{
			"j run started: RUNNING false", "j run ended: SKIPPED true", "j running long: RUNNING false", "j run ended: FAILED true",
		}, actual.getItems())
		assert.Len(t, cluster.reportedErrors.getItems(), 4)
	})
}
