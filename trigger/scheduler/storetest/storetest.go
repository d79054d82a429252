// Package storetest is the conformance suite for implementations of [scheduler.Store].
package storetest

import (
	"testing"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

// Run runs the suite as subtests of t. Each subtest calls open for an empty
// Store, which must retain at least 50 ended runs for the duration of the subtest.
//
// Leases expire by the Store's own clock, so the suite waits in real time for a
// few leases with a TTL of 50 milliseconds.
func Run(t *testing.T, open func(t *testing.T) scheduler.Store) {
	for _, test := range []struct {
		name string
		run  func(storeTester)
	}{
		{"Empty", testEmpty},
		{"Jobs", testJobs},
		{"JobOrder", testJobOrder},
		{"Runs", testRuns},
		{"RunQueries", testRunQueries},
		{"Journal", testJournal},
		{"LongJournals", testLongJournals},
		{"Positions", testPositions},
		{"Requests", testRequests},
		{"AnyBytes", testAnyBytes},
		{"LargeBatch", testLargeBatch},
		{"AllOrNothing", testAllOrNothing},
		{"Lease", testLease},
		{"LeaseExpiry", testLeaseExpiry},
		{"RepeatedBatch", testRepeatedBatch},
		{"OneLeader", testOneLeader},
		{"OneWriterWins", testOneWriterWins},
		{"NoWriteAfterTakeover", testNoWriteAfterTakeover},
		{"RunMatchesJournal", testRunMatchesJournal},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(storeTester{t: t, Store: open(t)}) })
	}
}
