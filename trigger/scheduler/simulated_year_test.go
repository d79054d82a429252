package scheduler_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
	"github.com/dagrun/dagrun/trigger/scheduler"
)

const day = 24 * time.Hour

// The test simulates a year on a Store that fails calls and loses responses at
// random. At random intervals the leader is restarted or crashes, the Store has an
// outage, or the jobs are paused. The expected times are computed without package cron.
func TestSchedule_SimulatedYearWithFaults(t *testing.T) {
	for name, missed := range map[string]trigger.Missed{"one": trigger.MissedOne, "all": trigger.MissedAll} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := scheduler.Config{
				LeaseTTL:     2 * time.Hour,
				PollInterval: 20 * time.Minute,
				Triggers:     trigger.Options{Missed: missed},
			}
			runWithCluster(t, config, func(t *testing.T, cluster *testCluster) { simulateYear(t, cluster, missed) })
		})
	}
}

// A timeRange excludes from and includes to.
type timeRange struct{ from, to time.Time }

func (r timeRange) containsTime(t time.Time) bool { return t.After(r.from) && !t.After(r.to) }

// A yearSimulation injects faults, and records when no trigger could fire.
type yearSimulation struct {
	t       *testing.T
	cluster *testCluster
	random  *rand.Rand
	leader  *replica
	outages []timeRange
	pauses  []timeRange // of the jobs with a cron schedule
}

func simulateYear(t *testing.T, cluster *testCluster, missed trigger.Missed) {
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	start := time.Now()
	for id, expression := range map[string]string{"gap": "0 30 2 * * ?", "twice": "0 30 1 * * ?", "sundays": "0 0 * ? * SUN"} {
		job := newChainJob(id, "sleep 7m", "x")
		job.Schedule = &dag.Schedule{Cron: expression, TimeZone: newYork.String()}
		cluster.putJobs(job)
	}
	periodic := newChainJob("periodic", "sleep 7m", "x")
	periodic.Trigger = &dag.Trigger{Periodic: &dag.Periodic{Interval: 17, Unit: dag.Hours}}
	cluster.putJobs(periodic)

	simulation := &yearSimulation{t: t, cluster: cluster, random: rand.New(rand.NewPCG(7, uint64(missed)))}
	simulation.startLeader()
	advanceTime(5 * time.Minute)
	for time.Since(start) < 355*day {
		simulation.injectNextFault()
	}
	advanceTime(time.Until(start.Add(366*day + 20*time.Minute)))
	require.Greater(t, len(simulation.outages), 40)
	require.Greater(t, len(simulation.pauses), 10)

	for id, dueTimes := range computeDueTimes(start, newYork) {
		var actual []string
		for _, run := range cluster.getHistory(id) {
			actual = append(actual, run.Due.Format(time.DateTime)+" "+string(run.State))
		}
		assert.Equal(t, simulation.listExpectedRuns(id, dueTimes, missed), actual, id)
	}
}

// computeDueTimes returns when each job is due in the year 2000, which begins at start.
func computeDueTimes(start time.Time, newYork *time.Location) map[dag.JobID][]time.Time {
	dueTimes := map[dag.JobID][]time.Time{}
	for dayIndex := range 366 {
		gap := time.Date(2000, 1, 1+dayIndex, 2, 30, 0, 0, newYork)
		twice := time.Date(2000, 1, 1+dayIndex, 1, 30, 0, 0, newYork)
		switch gap.Format("01-02") {
		case "04-02": // 02:30 does not exist
			gap = time.Date(2000, 4, 2, 7, 0, 0, 0, time.UTC)
		case "10-29": // 01:30 occurs twice
			twice = time.Date(2000, 10, 29, 5, 30, 0, 0, time.UTC)
		}
		dueTimes["gap"] = append(dueTimes["gap"], gap)
		dueTimes["twice"] = append(dueTimes["twice"], twice)
	}
	for hourCount := 1; hourCount <= 366*24; hourCount++ {
		due := start.Add(time.Duration(hourCount) * time.Hour)
		if due.In(newYork).Weekday() == time.Sunday {
			dueTimes["sundays"] = append(dueTimes["sundays"], due)
		}
		if hourCount%17 == 0 {
			dueTimes["periodic"] = append(dueTimes["periodic"], due)
		}
	}
	return dueTimes
}

func (s *yearSimulation) listExpectedRuns(id dag.JobID, dueTimes []time.Time, missed trigger.Missed) []string {
	var expected []string
	for i, due := range dueTimes {
		isPaused := id != "periodic" && slices.ContainsFunc(s.pauses, func(pause timeRange) bool { return pause.containsTime(due) })
		isNextInSameOutage := i+1 < len(dueTimes) && slices.ContainsFunc(s.outages, func(outage timeRange) bool {
			return outage.containsTime(due) && outage.containsTime(dueTimes[i+1])
		})
		isCoalesced := missed == trigger.MissedOne && isNextInSameOutage
		if !isPaused && !isCoalesced {
			expected = append(expected, due.UTC().Format(time.DateTime)+" SUCCESS")
		}
	}
	return expected
}

func (s *yearSimulation) startLeader() {
	s.leader = s.cluster.startReplica()
	s.enableRandomStoreErrors()
}

// enableRandomStoreErrors makes one in ten of the leader's calls fail, except for Lease.
func (s *yearSimulation) enableRandomStoreErrors() {
	random := rand.New(rand.NewPCG(s.random.Uint64(), 0))
	s.leader.connection.setFaultInjector(func(method string) (fails, isApplied bool) {
		return method != "Lease" && random.IntN(10) == 0, random.IntN(2) == 0
	})
}

// injectNextFault waits for a random time, and then injects a fault until it is over.
// A fault begins at five past an hour, when nothing is due and some runs are active.
func (s *yearSimulation) injectNextFault() {
	delay := time.Duration(4+s.random.IntN(100))*time.Hour + 5*time.Minute
	advanceTime(time.Until(time.Now().Truncate(time.Hour).Add(delay)))
	duration := time.Duration(3+s.random.IntN(60)) * time.Hour
	fault := timeRange{from: time.Now(), to: time.Now().Add(duration)}
	if isNearClockChange(fault) {
		return
	}
	switch s.random.IntN(4) {
	case 0:
		require.NoError(s.t, s.leader.shutDown())
		advanceTime(time.Until(fault.to))
		s.startLeader()
	case 1:
		s.leader.simulateCrash()
		advanceTime(duration)
		s.startLeader()
	case 2:
		s.leader.connection.failAllCalls()
		advanceTime(duration)
		s.enableRandomStoreErrors()
		for !s.leader.IsLeader() {
			advanceTime(time.Second)
		}
		fault.to = time.Now()
	case 3:
		s.updateCronJobs(s.leader.Pause)
		advanceTime(time.Until(fault.to))
		s.updateCronJobs(s.leader.Resume)
		advanceTime(0)
		s.pauses = append(s.pauses, fault)
		return
	}
	s.outages = append(s.outages, fault)
}

// updateCronJobs calls update for each job with a cron schedule, until it succeeds.
func (s *yearSimulation) updateCronJobs(update func(context.Context, dag.JobID) error) {
	for _, id := range []dag.JobID{"gap", "twice", "sundays"} {
		for update(s.cluster.ctx, id) != nil {
			continue
		}
	}
}

// isNearClockChange reports whether daylight saving time begins or ends within a day of fault.
func isNearClockChange(fault timeRange) bool {
	widened := timeRange{from: fault.from.Add(-day), to: fault.to.Add(day)}
	return widened.containsTime(time.Date(2000, 4, 2, 0, 0, 0, 0, time.UTC)) ||
		widened.containsTime(time.Date(2000, 10, 29, 0, 0, 0, 0, time.UTC))
}
