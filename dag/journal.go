package dag

import (
	"slices"

	"github.com/dagrun/dagrun/dag/internal/recordjson"
)

// An Entry is one entry of a run's journal. Store the Data of each, in order,
// and pass them to [Restore].
type Entry struct {
	RunID string
	// Data is JSON: a snapshot of the record, or the changes since the previous entry.
	Data []byte
	// Whole reports that Data is a snapshot, so earlier entries may be deleted. The
	// first entry of each start, resume or repair is one.
	Whole bool
	// State is the run's, as of this entry.
	State State
}

// Changes returns the next entry of the run's journal. The first is a snapshot. Each
// later one has what has changed since, at a cost that does not grow with the job;
// its Data is nil if nothing has.
//
// A driver that saves must commit an entry before it calls the executor for an
// attempt that the entry shows as started.
func (m *Machine) Changes() (Entry, error) {
	run := m.root.run
	entry := Entry{RunID: run.id, State: run.State(), Whole: m.journal == nil}
	if !m.hasChanges() {
		return entry, nil
	}
	var record *recordjson.Record
	if entry.Whole {
		m.journal = new(journal)
		record = m.journal.encoder.encodeSnapshot(run)
	} else {
		record = m.journal.encodeDelta(&m.root)
	}
	data, err := m.journal.encoder.marshalRecord(record)
	if err != nil {
		m.journal = nil // the next entry must not depend on this one
		return entry, err
	}
	m.journal.lastChecksum = record.Checksum
	entry.Data = data
	return entry, nil
}

// A journal tracks what has changed since the last entry.
type journal struct {
	encoder      recordEncoder
	lastChecksum string
	dirty        []dirtyTask
	// lastWrittenAttempts has the number of the last retried attempt that was written,
	// for each task that may have more.
	lastWrittenAttempts map[taskRef]int32

	// delta and taskBuffer are reused by every entry.
	delta      recordjson.Record
	taskBuffer []recordjson.Task
}

// A dirtyTask is a run, a task or an iteration that the next entry must include.
type dirtyTask struct {
	task taskRef
	// isCreated marks a loop or a child run that no entry has included.
	isCreated bool
}

func (m *Machine) markDirty(task taskRef) {
	if m.journal != nil {
		m.journal.addDirty(dirtyTask{task: task})
	}
}

func (m *Machine) markCreated(task taskRef) {
	if m.journal != nil {
		m.journal.addDirty(dirtyTask{task: task, isCreated: true})
	}
}

func (j *journal) addDirty(dirty dirtyTask) {
	// The list must not grow with each retry of a run that is seldom saved.
	if len(j.dirty) == cap(j.dirty) {
		j.compactDirty()
		j.dirty = slices.Grow(j.dirty, len(j.dirty)+8)
	}
	j.dirty = append(j.dirty, dirty)
}

// compactDirty sorts j.dirty by compareTaskRefs, and merges duplicates.
func (j *journal) compactDirty() {
	slices.SortFunc(j.dirty, func(a, b dirtyTask) int { return compareTaskRefs(a.task, b.task) })
	compacted := j.dirty[:0]
	for _, dirty := range j.dirty {
		last := len(compacted) - 1
		if last >= 0 && compacted[last].task == dirty.task {
			compacted[last].isCreated = compacted[last].isCreated || dirty.isCreated
		} else {
			compacted = append(compacted, dirty)
		}
	}
	j.dirty = compacted
}

// encodeDelta empties j.dirty. The result is valid until the next call.
func (j *journal) encodeDelta(root *runState) *recordjson.Record {
	j.compactDirty()
	j.delta = recordjson.Record{PreviousChecksum: j.lastChecksum}
	j.taskBuffer = slices.Grow(j.taskBuffer[:0], len(j.dirty))
	for rest := j.dirty; len(rest) > 0; {
		first := rest[0]
		state := first.task.runState
		count := slices.IndexFunc(rest, func(dirty dirtyTask) bool { return dirty.task.runState != state })
		if count < 0 {
			count = len(rest)
		}
		switch {
		case state == root:
			j.delta.Run = j.encodeRunChanges(rest[:count])
		case first.task.isRun() && first.isCreated:
			j.delta.ChildRuns = append(j.delta.ChildRuns, j.encoder.encodeChildRun(state.run))
		default:
			j.delta.ChildRuns = append(j.delta.ChildRuns, j.encodeRunChanges(rest[:count]))
		}
		rest = rest[count:]
	}
	j.delta.ChildJobs = j.encoder.takeNewChildJobs()
	j.dirty = j.dirty[:0]
	return &j.delta
}

// encodeRunChanges takes the sorted changes of one run.
func (j *journal) encodeRunChanges(changes []dirtyTask) recordjson.Run {
	state := changes[0].task.runState
	encoded := recordjson.Run{ChildNumber: state.run.childNumber}
	if changes[0].task.isRun() {
		encoded.Passes = []recordjson.Pass{encodePass(state.run, state.repairIndex)}
		changes = changes[1:]
	}
	if len(changes) == 0 {
		return encoded
	}
	start := len(j.taskBuffer)
	j.taskBuffer = j.taskBuffer[:start+len(changes)]
	encoded.Tasks = j.taskBuffer[start:]
	for i, change := range changes {
		task := change.task
		record := task.getRecord()
		stored := &encoded.Tasks[i]
		encodeTaskState(stored, record, j.takeUnwrittenAttempts(task, record))
		stored.Key = task.graph.keys[task.taskIndex]
		if task.isIteration() {
			stored.Iteration = &changes[i].task.iteration
		}
		if change.isCreated {
			stored.ForEach = encodeLoop(record)
		}
	}
	return encoded
}

// takeUnwrittenAttempts returns the retried attempts of task that no delta has included.
func (j *journal) takeUnwrittenAttempts(task taskRef, record *taskRecord) []retriedAttempt {
	retried := record.getDetail().retried
	if retried == nil {
		return nil
	}
	lastWritten := j.lastWrittenAttempts[task]
	if record.status.IsTerminal() {
		delete(j.lastWrittenAttempts, task)
	} else {
		j.lastWrittenAttempts = setMapEntry(j.lastWrittenAttempts, task, retried[len(retried)-1].number)
	}
	for len(retried) > 0 && retried[0].number <= lastWritten {
		retried = retried[1:]
	}
	return retried
}
