package storetest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

type (
	batch          = scheduler.Batch
	jobRecord      = scheduler.JobRecord
	runRecord      = scheduler.RunRecord
	entryRecord    = scheduler.EntryRecord
	positionRecord = scheduler.PositionRecord
	runQuery       = scheduler.RunQuery
)

// A storeTester wraps the Store under test in helpers that fail the test on an error.
type storeTester struct {
	t *testing.T
	scheduler.Store
}

func (s storeTester) requireErrorIs(err, expected error) {
	s.t.Helper()
	if !errors.Is(err, expected) {
		s.t.Fatalf("the error is %v, expected %v", err, expected)
	}
}

func (s storeTester) requireEqual[T any](description string, actual, expected T) {
	s.t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		s.t.Fatalf("%s:\n  actual: %.500s\nexpected: %.500s", description, fmt.Sprint(actual), fmt.Sprint(expected))
	}
}

func (s storeTester) commitBatch(b batch) {
	s.t.Helper()
	s.requireCommitError(b, nil)
}

func (s storeTester) requireCommitError(b batch, expected error) {
	s.t.Helper()
	s.requireErrorIs(s.Commit(s.t.Context(), &b), expected)
}

// formatItems formats each item that a call returned, and fails the test if err is
// set. Its result is never nil, so that nil and empty results compare equal.
func formatItems[T any](s storeTester, items []T, err error, format func(T) string) []string {
	s.t.Helper()
	s.requireErrorIs(err, nil)
	formatted := []string{}
	for _, item := range items {
		formatted = append(formatted, format(item))
	}
	return formatted
}

// newStrings returns items as a slice that is never nil.
func newStrings(items ...string) []string { return append([]string{}, items...) }

func (s storeTester) listJobs(after string, limit int) []string {
	s.t.Helper()
	jobs, err := s.Jobs(s.t.Context(), after, limit)
	return formatItems(s, jobs, err, func(j jobRecord) string { return fmt.Sprintf("%s v%d %s", j.ID, j.Version, j.Data) })
}

func (s storeTester) readRun(id string) (runRecord, []string) {
	s.t.Helper()
	r, journal, err := s.Run(s.t.Context(), id)
	return r, formatItems(s, journal, err, func(e []byte) string { return string(e) })
}

func (s storeTester) listRunIDs(q runQuery) []string {
	s.t.Helper()
	runs, err := s.Runs(s.t.Context(), q)
	return formatItems(s, runs, err, func(r runRecord) string { return r.ID })
}

func (s storeTester) listPositions() []string {
	s.t.Helper()
	records, err := s.Positions(s.t.Context())
	formatted := formatItems(s, records, err, func(p positionRecord) string {
		return fmt.Sprintf("%s %s %s", p.Trigger, p.Key, p.Data)
	})
	slices.Sort(formatted)
	return formatted
}

func (s storeTester) listRequests() (ids []int64, data []string) {
	s.t.Helper()
	records, err := s.Requests(s.t.Context())
	data = formatItems(s, records, err, func(r scheduler.RequestRecord) string {
		ids = append(ids, r.ID)
		return string(r.Data)
	})
	return ids, data
}

func newJob(id string, version int64, data string) jobRecord {
	return jobRecord{ID: id, Version: version, Data: []byte(data)}
}

func newRun(id, job string, version int64) runRecord {
	return runRecord{ID: id, Job: job, Version: version, Data: fmt.Append(nil, id, version)}
}

func markEnded(r runRecord) runRecord {
	r.Ended = time.Now().Truncate(time.Millisecond)
	return r
}

func newEntry(run, data string) entryRecord { return entryRecord{Run: run, Data: []byte(data)} }

func newPosition(trigger, key, data string) positionRecord {
	return positionRecord{Trigger: trigger, Key: key, Data: []byte(data)}
}

func newRequest(data string) [][]byte { return [][]byte{[]byte(data)} }
