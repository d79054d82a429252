package scheduler

import (
	"encoding/json"
	"fmt"

	"github.com/dagrun/dagrun/dag"
)

// A runSpec holds the inputs of a run or a repair that has not started.
type runSpec struct {
	Parameters map[string]string `json:"parameters,omitempty"`
	Trigger    dag.TriggerInfo   `json:"trigger,omitzero"`
	// Selection is stored without its BaseRun, which is the record in the same journal.
	Selection *dag.Selection `json:"selection,omitempty"`
}

// A runJournal holds the entries of a run's journal by kind. Until a run or a repair
// starts, it has settings and spec. The engine's first entry replaces those two,
// since the run's record includes them.
type runJournal struct {
	settings      []byte   // an encoded dag.Job
	spec          []byte   // an encoded runSpec
	recordEntries [][]byte // the engine's entries, which make up a dag.Run
	// corruptionErr is the reason why the Store could not return the entries.
	corruptionErr error
}

// These bytes prefix the scheduler's entries. An engine's entries are JSON objects,
// so none begins with either.
const (
	settingsMarker = 'S'
	specMarker     = 'O'
)

func newJournal(settings []byte, spec runSpec) (runJournal, error) {
	encodedSpec, err := json.Marshal(spec)
	return runJournal{settings: settings, spec: encodedSpec}, err
}

func decodeJournal(entries [][]byte) runJournal {
	var journal runJournal
	for _, entry := range entries {
		switch {
		case hasMarker(entry, settingsMarker):
			journal.settings = entry[1:]
		case hasMarker(entry, specMarker):
			journal.spec = entry[1:]
		default:
			journal.recordEntries = append(journal.recordEntries, entry)
		}
	}
	return journal
}

func hasMarker(entry []byte, marker byte) bool { return len(entry) > 0 && entry[0] == marker }

// encodeEntries returns the writes that replace the journal of a queued run with j.
func (j runJournal) encodeEntries(runID string) []EntryRecord {
	entries := []EntryRecord{
		{Run: runID, Reset: true, Data: append([]byte{settingsMarker}, j.settings...)},
		{Run: runID, Data: append([]byte{specMarker}, j.spec...)},
	}
	for _, data := range j.recordEntries {
		entries = append(entries, EntryRecord{Run: runID, Data: data})
	}
	return entries
}

// restoreRecord returns the run's record, or nil if the run has not started. It
// reuses cachedGraph, which may be nil, if the record has the same settings.
func (j runJournal) restoreRecord(cachedGraph *dag.Graph) (*dag.Run, error) {
	if len(j.recordEntries) == 0 {
		return nil, j.corruptionErr
	}
	return cachedGraph.Restore(j.recordEntries...)
}

// decodeRunOptions returns the graph and the options that start or resume the run
// with this journal. cache, which may be nil, avoids compiling the graph again.
func decodeRunOptions(cache *jobCache, jobID dag.JobID, journal runJournal) (*dag.Graph, dag.RunOptions, error) {
	record, err := journal.restoreRecord(cache.getGraph(jobID))
	if err != nil {
		return nil, dag.RunOptions{}, err
	}
	if record != nil && journal.spec == nil {
		return record.Graph(), dag.RunOptions{Resume: record}, nil
	}
	var spec runSpec
	if err := json.Unmarshal(journal.spec, &spec); err != nil {
		return nil, dag.RunOptions{}, fmt.Errorf("%w: %w", dag.ErrBadRecord, err)
	}
	if spec.Selection != nil {
		spec.Selection.BaseRun = record
	}
	graph, err := cache.getOrCompileGraph(jobID, journal.settings)
	return graph, dag.RunOptions{Parameters: spec.Parameters, Trigger: spec.Trigger, Selection: spec.Selection}, err
}
