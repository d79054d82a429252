//go:build unix

package sqlstore_test

import (
	"flag"
	"testing"
	"time"
)

var longFlag = flag.Bool("long", false, "run all rounds of the crash tests, which takes several minutes")

func getRoundCount(defaultCount, longCount int) int {
	if *longFlag {
		return longCount
	}
	return defaultCount
}

func TestCrash_KillReplicaOnSQLite(t *testing.T) {
	t.Parallel()
	cluster := newTestCluster(t, newSQLiteSource(t))
	for round := range getRoundCount(5, 200) {
		cluster.runKillRound(round, func() {})
	}
	cluster.auditHistory()
}

func TestCrash_KillReplicaAndRestartPostgres(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	cluster := newTestCluster(t, server.createSchema())
	for round := range getRoundCount(3, 200) {
		cluster.runKillRound(round, func() {
			if round%5 != 1 {
				return
			}
			server.crashProcess()
			cluster.faultCounts["server crashes"]++
			cluster.sleepUpTo(600 * time.Millisecond) // sometimes longer than LeaseTTL
			server.startProcess()
			cluster.waitForSavedTask()
			cluster.sleepAndAddFile()
		})
	}
	cluster.auditHistory()
}

func TestCrash_FailoverBetweenTwoReplicas(t *testing.T) {
	t.Parallel()
	cluster := newTestCluster(t, newPostgresSource(t))
	cluster.startReplica(loadClientCount)
	for round := range getRoundCount(3, 60) {
		if len(cluster.replicas) < 2 {
			cluster.startReplica(loadClientCount)
		}
		// Inject the fault only when both replicas are active.
		cluster.waitForEvent("the follower to accept a run", func(event replicaEvent) bool {
			return event.kind == eventAcceptedByFollower && event.pid != cluster.leaderPID
		})
		cluster.waitForSavedTask()
		cluster.sleepAndAddFile()
		cluster.readAllEvents()
		leaderPID := cluster.leaderPID
		switch round % 3 {
		case 0:
			cluster.injectKill("kills", leaderPID)
			cluster.waitForSavedTask()
		case 1:
			cluster.injectPause("paused leaders", leaderPID)
		case 2:
			for pid := range cluster.replicas {
				if pid != leaderPID {
					cluster.injectPause("paused followers", pid)
				}
			}
		}
	}
	cluster.auditHistory()
}

// runKillRound starts a replica, calls beforeKill, and kills the replica under load.
// Every fifth round first kills another replica during its startup, which in round 0
// includes the schema migration.
func (c *testCluster) runKillRound(round int, beforeKill func()) {
	if round%5 == 0 {
		pid := c.startReplica(loadClientCount)
		c.sleepUpTo(30 * time.Millisecond)
		c.injectKill("kills at startup", pid)
	}
	pid := c.startReplica(loadClientCount)
	c.waitForEvent("the replica to be elected", func(event replicaEvent) bool {
		return event.kind == eventElected && event.pid == pid
	})
	// Some rounds do not wait, so that the kill can occur while runs are being resumed.
	if round%5 != 4 {
		c.waitForSavedTask()
	}
	c.sleepAndAddFile()
	beforeKill()
	c.injectKill("kills", pid)
}
