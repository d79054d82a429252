package storetest

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

const (
	shortTTL        = 50 * time.Millisecond
	competitorCount = 8
)

func (s storeTester) callLease(holder string, ttl time.Duration) int64 {
	s.t.Helper()
	token, err := s.Lease(s.t.Context(), holder, ttl)
	s.requireErrorIs(err, nil)
	return token
}

// waitForLease polls until holder has acquired the lease, and returns its token.
func (s storeTester) waitForLease(holder string) int64 {
	s.t.Helper()
	for range 1000 {
		if token := s.callLease(holder, time.Hour); token != 0 {
			return token
		}
		time.Sleep(shortTTL / 5)
	}
	s.t.Fatal("the lease has not expired after 1000 polls")
	return 0
}

func testLease(s storeTester) {
	s.requireCommitError(batch{Token: 1, Requests: newRequest("x")}, scheduler.ErrLeaseLost)
	token := s.callLease("a", time.Hour)
	s.requireEqual("the first token is positive", token > 0, true)
	s.requireEqual("another holder's token", s.callLease("b", time.Hour), int64(0))
	s.requireEqual("another holder's release", s.callLease("b", 0), int64(0))
	s.requireEqual("another holder's token after its release", s.callLease("b", time.Hour), int64(0))
	s.requireEqual("the token on renewal", s.callLease("a", time.Hour), token)
	s.commitBatch(batch{Token: token, Requests: newRequest("a")})
	s.commitBatch(batch{Requests: newRequest("unfenced")})

	s.requireEqual("a release", s.callLease("a", 0), int64(0))
	s.requireCommitError(batch{Token: token, Requests: newRequest("x")}, scheduler.ErrLeaseLost)
	secondToken := s.callLease("a", time.Hour)
	s.requireEqual("a released token is not reused", secondToken > token, true)
	s.callLease("a", 0)
	s.requireEqual("the token increases", s.callLease("b", time.Hour) > secondToken, true)
	_, data := s.listRequests()
	s.requireEqual("requests", data, newStrings("a", "unfenced"))
}

func testLeaseExpiry(s storeTester) {
	token := s.callLease("a", shortTTL)
	time.Sleep(2 * shortTTL)
	s.commitBatch(batch{Token: token, Requests: newRequest("expired, but not taken")})
	s.requireEqual("the token on a late renewal", s.callLease("a", time.Hour), token)
	s.requireEqual("another holder's token after a renewal", s.callLease("b", time.Hour), int64(0))

	s.callLease("a", shortTTL)
	s.requireEqual("the token increases", s.waitForLease("b") > token, true)
	s.requireEqual("the old holder's token", s.callLease("a", time.Hour), int64(0))
	s.requireCommitError(batch{Token: token, Requests: newRequest("x")}, scheduler.ErrLeaseLost)
}

func testRepeatedBatch(s storeTester) {
	token := s.callLease("a", time.Hour)
	b := batch{Token: token, Number: 5, Runs: []runRecord{newRun("r", "j", 1)}, Entries: []entryRecord{newEntry("r", "once")}}
	s.commitBatch(b)
	s.callLease("a", time.Hour)
	s.commitBatch(batch{Token: token, Entries: []entryRecord{newEntry("r", "unnumbered")}})
	s.commitBatch(b)
	s.commitBatch(batch{Token: token, Number: 4, Entries: []entryRecord{newEntry("r", "x")}})
	s.commitBatch(batch{Token: token, Number: 6, Entries: []entryRecord{newEntry("r", "next")}})

	s.callLease("a", 0)
	s.commitBatch(batch{Token: s.callLease("b", time.Hour), Number: 1, Entries: []entryRecord{newEntry("r", "new token")}})
	b.Number = 1
	s.requireCommitError(b, scheduler.ErrLeaseLost)
	_, journal := s.readRun("r")
	s.requireEqual("journal", journal, newStrings("once", "unnumbered", "next", "new token"))
}

// countSuccesses calls attempt concurrently for each competitor, and counts the successes.
func (s storeTester) countSuccesses(attempt func(competitor string) (bool, error)) int {
	s.t.Helper()
	var wg sync.WaitGroup
	var successCount atomic.Int64
	errs := make([]error, competitorCount)
	for i := range competitorCount {
		wg.Go(func() {
			succeeded, err := attempt(strconv.Itoa(i))
			errs[i] = err
			if succeeded {
				successCount.Add(1)
			}
		})
	}
	wg.Wait()
	s.requireErrorIs(errors.Join(errs...), nil)
	return int(successCount.Load())
}

func testOneLeader(s storeTester) {
	s.requireEqual("leaders", s.countSuccesses(func(competitor string) (bool, error) {
		token, err := s.Lease(s.t.Context(), competitor, time.Hour)
		return token != 0, err
	}), 1)
}

func testOneWriterWins(s storeTester) {
	for version := int64(1); version <= 3; version++ {
		jobBatch := batch{Jobs: []jobRecord{newJob("j", version, "x")}}
		runBatch := batch{Runs: []runRecord{newRun("r", "j", version)}}
		for _, b := range []batch{jobBatch, runBatch} {
			s.requireEqual("writers of one version", s.countSuccesses(func(string) (bool, error) {
				err := s.Commit(s.t.Context(), &b)
				if errors.Is(err, scheduler.ErrConflict) {
					return false, nil
				}
				return err == nil, err
			}), 1)
		}
	}
}

// commitInBackground commits up to batchCount batches from another goroutine. It stops
// at the first error, and sends that error or nil.
func (s storeTester) commitInBackground(batchCount int64, newBatch func(number int64) batch) <-chan error {
	done := make(chan error, 1)
	go func() {
		var err error
		for number := int64(1); number <= batchCount && err == nil; number++ {
			b := newBatch(number)
			err = s.Commit(s.t.Context(), &b)
			time.Sleep(100 * time.Microsecond)
		}
		done <- err
	}()
	return done
}

// No write of the previous leader may be applied after a new leader has acquired the lease.
func testNoWriteAfterTakeover(s storeTester) {
	s.commitBatch(batch{Runs: []runRecord{newRun("r", "j", 1)}})
	oldToken := s.callLease("old", shortTTL)
	done := s.commitInBackground(1e5, func(number int64) batch {
		return batch{Token: oldToken, Number: number, Entries: []entryRecord{newEntry("r", "x")}}
	})
	s.waitForLease("new")
	_, before := s.readRun("r")
	s.requireErrorIs(<-done, scheduler.ErrLeaseLost)
	_, after := s.readRun("r")
	s.requireEqual("entries", len(after), len(before))
}

func testRunMatchesJournal(s storeTester) {
	newBatch := func(number int64) batch {
		return batch{Runs: []runRecord{newRun("r", "j", number+1)}, Entries: []entryRecord{newEntry("r", "x")}}
	}
	s.commitBatch(newBatch(0))
	done := s.commitInBackground(100, newBatch)
	for len(done) == 0 {
		run, journal := s.readRun("r")
		s.requireEqual("entries read with a version", int64(len(journal)), run.Version)
		time.Sleep(30 * time.Microsecond)
	}
	s.requireErrorIs(<-done, nil)
}
