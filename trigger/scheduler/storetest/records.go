package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

func testEmpty(s storeTester) {
	_, err := s.Job(s.t.Context(), "a")
	s.requireErrorIs(err, scheduler.ErrNotFound)
	_, _, err = s.Run(s.t.Context(), "a")
	s.requireErrorIs(err, scheduler.ErrNotFound)
	s.requireEqual("jobs", s.listJobs("", 1), newStrings())
	s.requireEqual("runs", s.listRunIDs(runQuery{Limit: 1}), newStrings())
	s.requireEqual("positions", s.listPositions(), newStrings())
	_, data := s.listRequests()
	s.requireEqual("requests", data, newStrings())
}

func testJobs(s storeTester) {
	s.requireCommitError(batch{Jobs: []jobRecord{newJob("a", 2, "x")}}, scheduler.ErrConflict)
	s.commitBatch(batch{Jobs: []jobRecord{newJob("a", 1, "one"), newJob("a", 2, "two")}})
	for _, stale := range []jobRecord{newJob("a", 1, "x"), newJob("a", 2, "x"), newJob("a", 4, "x"), newJob("a", 2, "")} {
		s.requireCommitError(batch{Jobs: []jobRecord{stale}}, scheduler.ErrConflict)
	}
	actual, err := s.Job(s.t.Context(), "a")
	s.requireErrorIs(err, nil)
	s.requireEqual("job", actual, newJob("a", 2, "two"))

	s.commitBatch(batch{Runs: []runRecord{newRun("r", "a", 1)}, Positions: []positionRecord{newPosition("a", "k", "v")}})
	s.commitBatch(batch{Jobs: []jobRecord{{ID: "a", Version: 3}}})
	_, err = s.Job(s.t.Context(), "a")
	s.requireErrorIs(err, scheduler.ErrNotFound)
	s.requireEqual("jobs after a delete", s.listJobs("", 9), newStrings())
	s.requireEqual("runs of a deleted job", s.listRunIDs(runQuery{Job: "a", Limit: 9}), newStrings("r"))
	s.requireEqual("positions of a deleted job", s.listPositions(), newStrings("a k v"))

	s.commitBatch(batch{Jobs: []jobRecord{newJob("a", 1, "again")}})
	s.requireEqual("jobs", s.listJobs("", 9), newStrings("a v1 again"))
}

func testJobOrder(s storeTester) {
	for _, id := range []string{"a", "é", "B", "9", "a b", "10", "A", "_"} {
		s.commitBatch(batch{Jobs: []jobRecord{newJob(id, 1, "x")}})
	}
	s.requireEqual("first page", s.listJobs("", 4), newStrings("10 v1 x", "9 v1 x", "A v1 x", "B v1 x"))
	s.requireEqual("second page", s.listJobs("B", 9), newStrings("_ v1 x", "a v1 x", "a b v1 x", "é v1 x"))
	s.requireEqual("after no job", s.listJobs("b", 9), newStrings("é v1 x"))
}

func testRuns(s storeTester) {
	s.requireCommitError(batch{Runs: []runRecord{newRun("r", "j", 2)}}, scheduler.ErrConflict)
	s.commitBatch(batch{Runs: []runRecord{newRun("r", "j", 1), newRun("r", "j", 2)}})
	s.requireCommitError(batch{Runs: []runRecord{newRun("r", "j", 1)}}, scheduler.ErrConflict)
	s.requireCommitError(batch{Runs: []runRecord{newRun("r", "j", 2)}}, scheduler.ErrConflict)
	first, _ := s.readRun("r")
	s.requireEqual("Seq is positive", first.Seq > 0, true)

	// The run ends, and a repair opens it again.
	for _, expected := range []runRecord{markEnded(newRun("r", "j", 3)), newRun("r", "j", 4)} {
		expected.Seq = 999
		s.commitBatch(batch{Runs: []runRecord{expected}})
		expected.Seq = first.Seq
		single, _ := s.readRun("r")
		listed, err := s.Runs(s.t.Context(), runQuery{Limit: 9})
		s.requireErrorIs(err, nil)
		s.requireEqual("runs listed", len(listed), 1)
		for _, actual := range []runRecord{single, listed[0]} {
			s.requireEqual("Ended is kept", actual.Ended.Equal(expected.Ended), true)
			actual.Ended = expected.Ended
			s.requireEqual("run", actual, expected)
		}
		s.requireEqual("listed as open", len(s.listRunIDs(runQuery{Open: true, Limit: 9})) == 1, expected.Ended.IsZero())
	}
}

func testRunQueries(s storeTester) {
	s.commitBatch(batch{Runs: []runRecord{newRun("e", "a", 1), markEnded(newRun("d", "b", 1)), newRun("c", "a", 1)}})
	s.commitBatch(batch{Runs: []runRecord{newRun("b", "b", 1), newRun("a", "a", 1), markEnded(newRun("c", "a", 2))}})
	c, _ := s.readRun("c")
	for q, expected := range map[runQuery]string{
		{Limit: 9}:                       "abcde",
		{Limit: 2}:                       "ab",
		{Limit: 9, Before: c.Seq}:        "de",
		{Limit: 9, Job: "a"}:             "ace",
		{Limit: 9, Job: "x"}:             "",
		{Limit: 9, Open: true}:           "abe",
		{Limit: 2, Open: true, Job: "a"}: "ae",
		{Limit: 9, Open: true, Job: "a", Before: c.Seq}: "e",
	} {
		s.requireEqual(fmt.Sprintf("%+v", q), strings.Join(s.listRunIDs(q), ""), expected)
	}
}

func testJournal(s storeTester) {
	requireJournal := func(id string, expected ...string) {
		s.t.Helper()
		_, actual := s.readRun(id)
		s.requireEqual("journal of "+id, actual, newStrings(expected...))
	}
	s.commitBatch(batch{Runs: []runRecord{newRun("a", "j", 1), newRun("b", "j", 1)}, Entries: []entryRecord{newEntry("a", "3")}})
	requireJournal("b")
	s.commitBatch(batch{Entries: []entryRecord{newEntry("a", "1"), newEntry("b", "x"), newEntry("a", "1")}})
	s.commitBatch(batch{Runs: []runRecord{markEnded(newRun("a", "j", 2))}})
	requireJournal("a", "3", "1", "1")
	s.commitBatch(batch{Entries: []entryRecord{
		newEntry("a", "4"), {Run: "a", Reset: true, Data: []byte("5")}, newEntry("a", "6"),
	}})
	requireJournal("a", "5", "6")
	requireJournal("b", "x")
}

// The entries of several runs are interleaved at random, over more commits than a
// Store might buffer before it sorts them by run. Two of the runs end meanwhile.
func testLongJournals(s storeTester) {
	const commitCount = 200
	ids := newStrings("a", "ab", "b", "c")
	expected := map[string][]string{}
	for _, id := range ids {
		s.commitBatch(batch{Runs: []runRecord{newRun(id, "j", 1)}})
	}
	random := rand.New(rand.NewPCG(1, 2))
	openIDs := ids
	for i := range commitCount {
		var b batch
		for range 1 + random.IntN(6) {
			id := openIDs[random.IntN(len(openIDs))]
			data := strings.Repeat(strconv.Itoa(random.Int()), random.IntN(200))
			b.Entries = append(b.Entries, newEntry(id, data))
			expected[id] = append(expected[id], data)
		}
		if i == commitCount-30 || i == commitCount-20 {
			b.Runs = []runRecord{markEnded(newRun(openIDs[0], "j", 2))}
			openIDs = openIDs[1:]
		}
		s.commitBatch(b)
		if i%25 != 24 {
			continue
		}
		for _, id := range ids {
			_, actual := s.readRun(id)
			s.requireEqual("journal of "+id, actual, expected[id])
		}
	}
}

func testPositions(s storeTester) {
	s.commitBatch(batch{Positions: []positionRecord{
		newPosition("t", "a", "1"), newPosition("t", "b", "2"), newPosition("u", "a", "3"), newPosition("t", "a", "4"),
	}})
	s.requireEqual("positions", s.listPositions(), newStrings("t a 4", "t b 2", "u a 3"))
	s.commitBatch(batch{Positions: []positionRecord{
		{Trigger: "t", Key: "a"}, {Trigger: "t", Key: "absent"}, {Trigger: "absent"},
	}})
	s.requireEqual("after deleting a key", s.listPositions(), newStrings("t b 2", "u a 3"))
	s.commitBatch(batch{Positions: []positionRecord{
		newPosition("t", "c", "5"), {Trigger: "t"}, newPosition("t", "d", "6"),
	}})
	s.requireEqual("after deleting a position", s.listPositions(), newStrings("t d 6", "u a 3"))
}

func testRequests(s storeTester) {
	s.commitBatch(batch{Requests: slices.Concat(newRequest("b"), newRequest("a"))})
	s.commitBatch(batch{Requests: newRequest("a")})
	ids, data := s.listRequests()
	s.requireEqual("requests", data, newStrings("b", "a", "a"))
	s.requireEqual("IDs increase", 0 < ids[0] && ids[0] < ids[1] && ids[1] < ids[2], true)

	s.commitBatch(batch{Done: []int64{ids[2], ids[1], ids[1], ids[2] + 99}})
	s.commitBatch(batch{Requests: newRequest("c")})
	later, data := s.listRequests()
	s.requireEqual("requests", data, newStrings("b", "c"))
	s.requireEqual("an ID is not reused", later[1] > ids[2], true)
}

func testAnyBytes(s storeTester) {
	const prefix = `'"; -- %_\ ü `
	id := prefix + strings.Repeat("x", 255-len(prefix))
	data := strings.Repeat("\x00\xff'", 1<<20)
	s.commitBatch(batch{
		Jobs:      []jobRecord{newJob(id, 1, data)},
		Runs:      []runRecord{{ID: id, Job: id, Version: 1, Data: []byte(data)}},
		Entries:   []entryRecord{newEntry(id, data)},
		Positions: []positionRecord{newPosition(id, id, data)},
		Requests:  newRequest(data),
	})
	s.requireEqual("jobs", s.listJobs("", 1), newStrings(id+" v1 "+data))
	s.requireEqual("runs", s.listRunIDs(runQuery{Job: id, Limit: 1}), newStrings(id))
	r, journal := s.readRun(id)
	s.requireEqual("run", string(r.Data), data)
	s.requireEqual("journal", journal, newStrings(data))
	s.requireEqual("positions", s.listPositions(), newStrings(id+" "+id+" "+data))
	_, requests := s.listRequests()
	s.requireEqual("requests", requests, newStrings(data))
}

// The batch has more values than one SQL statement can bind.
func testLargeBatch(s storeTester) {
	const recordCount = 25000
	b := batch{Runs: []runRecord{newRun("r", "j", 1)}}
	var expected []string
	for i := range recordCount {
		value := strconv.Itoa(i)
		expected = append(expected, value)
		b.Positions = append(b.Positions, newPosition("t", value, value))
		b.Entries = append(b.Entries, newEntry("r", value))
	}
	s.commitBatch(b)
	s.requireEqual("positions", len(s.listPositions()), recordCount)
	_, journal := s.readRun("r")
	s.requireEqual("journal", journal, expected)
}

func testAllOrNothing(s storeTester) {
	releasedToken := s.callLease("old", time.Hour)
	s.callLease("old", 0)
	token := s.callLease("new", time.Hour)
	s.commitBatch(batch{Runs: []runRecord{newRun("r", "j", 1)}, Requests: newRequest("kept")})
	ids, _ := s.listRequests()
	b := batch{
		Token:     token,
		Number:    1,
		Jobs:      []jobRecord{newJob("j", 1, "x")},
		Runs:      []runRecord{newRun("new", "j", 1), newRun("r", "j", 7)},
		Entries:   []entryRecord{newEntry("r", "x")},
		Positions: []positionRecord{newPosition("t", "k", "x")},
		Requests:  newRequest("x"),
		Done:      ids,
	}
	s.requireCommitError(b, scheduler.ErrConflict)
	b.Token = releasedToken
	b.Runs = b.Runs[:1]
	s.requireCommitError(b, scheduler.ErrLeaseLost)

	s.requireEqual("jobs", s.listJobs("", 9), newStrings())
	s.requireEqual("runs", s.listRunIDs(runQuery{Limit: 9}), newStrings("r"))
	_, journal := s.readRun("r")
	s.requireEqual("journal", journal, newStrings())
	s.requireEqual("positions", s.listPositions(), newStrings())
	_, data := s.listRequests()
	s.requireEqual("requests", data, newStrings("kept"))

	b.Token = token
	s.commitBatch(b)
	s.requireEqual("a rejected batch does not consume its Number", s.listPositions(), newStrings("t k x"))
}
