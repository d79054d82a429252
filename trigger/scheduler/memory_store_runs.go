package scheduler

import (
	"cmp"
	"slices"
)

// deletedJobsKey is the history key that the runs of all deleted jobs share. It
// cannot be a job ID, which never contains NUL.
const deletedJobsKey = "\x00"

// A memoryRunTable holds the runs of a MemoryStore, whose mutex guards it. The zero
// value can be read but not written.
type memoryRunTable struct {
	byID  map[string]*memoryRun
	bySeq []*memoryRun            // ascending; up to half of them are deleted
	byJob map[string][]*memoryRun // in ascending order of Seq
	// histories holds the ended runs in the order in which they ended, and so will be
	// deleted. The key is a job ID or deletedJobsKey.
	histories map[string][]*memoryRun
}

type memoryRun struct {
	record     RunRecord
	journal    [][]byte
	historyKey string // valid while the run has ended
	isDeleted  bool
}

func (r *memoryRun) hasEnded() bool { return !r.record.Ended.IsZero() }

func newMemoryRunTable() memoryRunTable {
	return memoryRunTable{
		byID:      map[string]*memoryRun{},
		byJob:     map[string][]*memoryRun{},
		histories: map[string][]*memoryRun{},
	}
}

// getRun returns a run, or nil.
func (t *memoryRunTable) getRun(id string) *memoryRun { return t.byID[id] }

// insertRun adds an empty run. seq must be greater than that of any other run.
func (t *memoryRunTable) insertRun(id, jobID string, seq int64) *memoryRun {
	run := &memoryRun{record: RunRecord{Seq: seq}}
	t.byID[id] = run
	t.bySeq = append(t.bySeq, run)
	t.byJob[jobID] = append(t.byJob[jobID], run)
	return run
}

// updateRun replaces the record of run, except for its Seq. If the new record has
// ended, run becomes the newest in the history historyKey.
func (t *memoryRunTable) updateRun(run *memoryRun, record RunRecord, historyKey string) {
	if run.hasEnded() {
		history := t.histories[run.historyKey]
		t.histories[run.historyKey] = slices.DeleteFunc(history, func(other *memoryRun) bool { return other == run })
	}
	record.Seq = run.record.Seq
	run.record = record
	if run.hasEnded() {
		t.appendToHistory(historyKey, run)
	}
}

func (t *memoryRunTable) appendEntry(entry EntryRecord) {
	run := t.byID[entry.Run]
	if run == nil {
		return
	}
	if entry.Reset {
		run.journal = nil
	}
	run.journal = append(run.journal, entry.Data)
}

func (t *memoryRunTable) appendToHistory(historyKey string, run *memoryRun) {
	run.historyKey = historyKey
	t.histories[historyKey] = append(t.histories[historyKey], run)
}

func (t *memoryRunTable) moveHistory(fromKey, toKey string) {
	for _, run := range t.histories[fromKey] {
		t.appendToHistory(toKey, run)
	}
	delete(t.histories, fromKey)
}

// trimHistory deletes the oldest runs of a history until at most limit remain.
func (t *memoryRunTable) trimHistory(historyKey string, limit int) {
	for len(t.histories[historyKey]) > limit {
		history := t.histories[historyKey]
		t.deleteRun(history[0])
		history[0] = nil
		t.histories[historyKey] = history[1:]
	}
	// Compacting only when half of the runs are deleted takes amortized constant time.
	if len(t.bySeq) > 2*len(t.byID) {
		t.bySeq = slices.DeleteFunc(t.bySeq, func(run *memoryRun) bool { return run.isDeleted })
	}
}

// deleteRun removes run from byID and byJob, and marks it as deleted in bySeq.
func (t *memoryRunTable) deleteRun(run *memoryRun) {
	delete(t.byID, run.record.ID)

	// Old runs are near the front, so shift the runs before this one.
	jobID := run.record.Job
	jobRuns := t.byJob[jobID]
	copy(jobRuns[1:], jobRuns[:searchSeq(jobRuns, run.record.Seq)])
	jobRuns[0] = nil
	if len(jobRuns) == 1 {
		delete(t.byJob, jobID)
	} else {
		t.byJob[jobID] = jobRuns[1:]
	}

	run.isDeleted = true
	run.record.Data = nil
	run.journal = nil
}

func (t *memoryRunTable) queryRuns(query RunQuery) []RunRecord {
	candidates := t.bySeq
	if query.Job != "" {
		candidates = t.byJob[query.Job]
	}
	if query.Before != 0 {
		candidates = candidates[:searchSeq(candidates, query.Before)]
	}
	var records []RunRecord
	for _, run := range slices.Backward(candidates) {
		if len(records) >= query.Limit {
			break
		}
		if run.isDeleted || query.Open && run.hasEnded() {
			continue
		}
		records = append(records, run.record)
	}
	return records
}

// searchSeq returns the index of the first of runs whose Seq is at least seq.
func searchSeq(runs []*memoryRun, seq int64) int {
	index, _ := slices.BinarySearchFunc(runs, seq, func(run *memoryRun, seq int64) int { return cmp.Compare(run.record.Seq, seq) })
	return index
}
