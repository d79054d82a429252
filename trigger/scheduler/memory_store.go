package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// A MemoryStore is a [Store] that lasts as long as the process. Schedulers in
// one process may share it. The zero value is ready to use.
type MemoryStore struct {
	// History is the number of ended runs retained for each job, and for all
	// deleted jobs together. The default is 100.
	History int

	mu sync.Mutex

	leaseHolder     string // "" if the lease is released
	leaseExpiry     time.Time
	leaseToken      int64
	lastBatchNumber int64 // the highest Batch.Number applied under leaseToken

	lastSeq      int64 // the last RunRecord.Seq or RequestRecord.ID; they share a counter
	jobs         map[string]JobRecord
	sortedJobIDs []string // nil if it must be rebuilt
	runs         memoryRunTable
	positions    map[string]map[string][]byte // by Trigger, then by Key
	requests     map[int64][]byte
}

const defaultHistory = 100

// Lease implements [Store].
func (m *MemoryStore) Lease(_ context.Context, holder string, ttl time.Duration) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	isHolder := m.leaseHolder == holder
	if ttl == 0 {
		if isHolder {
			m.leaseHolder = ""
			m.leaseExpiry = time.Time{}
		}
		return 0, nil
	}
	now := time.Now()
	if !isHolder {
		if now.Before(m.leaseExpiry) {
			return 0, nil
		}
		m.leaseHolder = holder
		m.leaseToken++
		m.lastBatchNumber = 0
	}
	m.leaseExpiry = now.Add(ttl)
	return m.leaseToken, nil
}

// Commit implements [Store].
func (m *MemoryStore) Commit(_ context.Context, b *Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	isFenced := b.Token != 0
	if isFenced && (b.Token != m.leaseToken || m.leaseHolder == "") {
		return ErrLeaseLost
	}
	isNumbered := isFenced && b.Number != 0
	if isNumbered && b.Number <= m.lastBatchNumber {
		return nil
	}
	if err := m.checkVersionsLocked(b); err != nil {
		return err
	}
	if isNumbered {
		m.lastBatchNumber = b.Number
	}
	m.ensureInitializedLocked()
	m.applyBatchLocked(b)
	m.enforceRetentionLocked(b)
	return nil
}

func (m *MemoryStore) ensureInitializedLocked() {
	if m.jobs != nil {
		return
	}
	m.jobs = map[string]JobRecord{}
	m.runs = newMemoryRunTable()
	m.positions = map[string]map[string][]byte{}
	m.requests = map[int64][]byte{}
}

// checkVersionsLocked returns ErrConflict unless each job and run in batch has the
// next version, counting the earlier writes of the same batch.
func (m *MemoryStore) checkVersionsLocked(batch *Batch) error {
	jobVersions := map[string]int64{}
	for _, job := range batch.Jobs {
		version, isInBatch := jobVersions[job.ID]
		if !isInBatch {
			version = m.jobs[job.ID].Version
		}
		if job.Version != version+1 {
			return fmt.Errorf("job %q: %w: Version is %d, expected %d", job.ID, ErrConflict, job.Version, version+1)
		}
		if len(job.Data) == 0 {
			jobVersions[job.ID] = 0
		} else {
			jobVersions[job.ID] = job.Version
		}
	}
	runVersions := map[string]int64{}
	for _, run := range batch.Runs {
		version, isInBatch := runVersions[run.ID]
		if stored := m.runs.getRun(run.ID); !isInBatch && stored != nil {
			version = stored.record.Version
		}
		if run.Version != version+1 {
			return fmt.Errorf("run %q: %w: Version is %d, expected %d", run.ID, ErrConflict, run.Version, version+1)
		}
		runVersions[run.ID] = run.Version
	}
	return nil
}

func (m *MemoryStore) applyBatchLocked(batch *Batch) {
	for _, job := range batch.Jobs {
		m.putJobLocked(job)
	}
	for _, run := range batch.Runs {
		m.putRunLocked(run)
	}
	for _, entry := range batch.Entries {
		m.runs.appendEntry(entry)
	}
	for _, position := range batch.Positions {
		m.putPositionLocked(position)
	}
	for _, data := range batch.Requests {
		m.lastSeq++
		m.requests[m.lastSeq] = data
	}
	for _, id := range batch.Done {
		delete(m.requests, id)
	}
}

// enforceRetentionLocked trims each history that batch may have extended.
func (m *MemoryStore) enforceRetentionLocked(batch *Batch) {
	limit := m.History
	if limit <= 0 {
		limit = defaultHistory
	}
	for _, run := range batch.Runs {
		m.runs.trimHistory(run.Job, limit)
	}
	m.runs.trimHistory(deletedJobsKey, limit)
}

func (m *MemoryStore) putJobLocked(job JobRecord) {
	if len(job.Data) == 0 {
		m.sortedJobIDs = nil
		delete(m.jobs, job.ID)
		m.runs.moveHistory(job.ID, deletedJobsKey)
		return
	}
	if job.Version == 1 {
		m.sortedJobIDs = nil
	}
	m.jobs[job.ID] = job
}

func (m *MemoryStore) putRunLocked(record RunRecord) {
	run := m.runs.getRun(record.ID)
	if run == nil {
		m.lastSeq++
		run = m.runs.insertRun(record.ID, record.Job, m.lastSeq)
	}
	historyKey := record.Job
	if _, hasJob := m.jobs[record.Job]; !hasJob {
		historyKey = deletedJobsKey
	}
	m.runs.updateRun(run, record, historyKey)
}

func (m *MemoryStore) putPositionLocked(position PositionRecord) {
	switch {
	case position.Key == "":
		delete(m.positions, position.Trigger)
	case len(position.Data) == 0:
		delete(m.positions[position.Trigger], position.Key)
	case m.positions[position.Trigger] == nil:
		m.positions[position.Trigger] = map[string][]byte{position.Key: position.Data}
	default:
		m.positions[position.Trigger][position.Key] = position.Data
	}
}

// Job implements [Store].
func (m *MemoryStore) Job(_ context.Context, id string) (JobRecord, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	job, ok := m.jobs[id]
	if !ok {
		return JobRecord{}, ErrNotFound
	}
	return job, nil
}

// Jobs implements [Store].
func (m *MemoryStore) Jobs(_ context.Context, after string, limit int) ([]JobRecord, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sortedJobIDs == nil {
		m.sortedJobIDs = slices.Sorted(maps.Keys(m.jobs))
	}
	startIndex, isFound := slices.BinarySearch(m.sortedJobIDs, after)
	if isFound {
		startIndex++
	}
	var jobs []JobRecord
	for _, id := range m.sortedJobIDs[startIndex:] {
		if len(jobs) >= limit {
			break
		}
		jobs = append(jobs, m.jobs[id])
	}
	return jobs, nil
}

// Run implements [Store].
func (m *MemoryStore) Run(_ context.Context, id string) (RunRecord, [][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	run := m.runs.getRun(id)
	if run == nil {
		return RunRecord{}, nil, ErrNotFound
	}
	return run.record, slices.Clone(run.journal), nil
}

// Runs implements [Store].
func (m *MemoryStore) Runs(_ context.Context, q RunQuery) ([]RunRecord, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.runs.queryRuns(q), nil
}

// Positions implements [Store].
func (m *MemoryStore) Positions(context.Context) ([]PositionRecord, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var records []PositionRecord
	for triggerID, position := range m.positions {
		for key, data := range position {
			records = append(records, PositionRecord{Trigger: triggerID, Key: key, Data: data})
		}
	}
	return records, nil
}

// Requests implements [Store].
func (m *MemoryStore) Requests(context.Context) ([]RequestRecord, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var records []RequestRecord
	for id, data := range m.requests {
		records = append(records, RequestRecord{ID: id, Data: data})
	}
	slices.SortFunc(records, func(a, b RequestRecord) int { return cmp.Compare(a.ID, b.ID) })
	return records, nil
}
