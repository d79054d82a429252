package scheduler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger"
)

// A compiledJob is one version of a stored job, with its graph. It is immutable.
type compiledJob struct {
	storedJob
	id         dag.JobID
	recordData []byte     // the JobRecord.Data that storedJob was decoded from
	graph      *dag.Graph // nil if the leader failed to load the job
}

func (j *compiledJob) isUsable() bool { return j.graph != nil }

// newRun returns a queued run of this version of the job, and its journal.
func (j *compiledJob) newRun(runID string, spec runSpec) (storedRun, runJournal, error) {
	now := time.Now().UTC()
	spec.Trigger.Type = cmp.Or(spec.Trigger.Type, dag.TriggerOneTime)
	spec.Trigger.Time = cmp.Or(spec.Trigger.Time, now)
	journal, err := newJournal(j.Settings, spec)
	if err != nil {
		return storedRun{}, runJournal{}, err
	}
	info := RunInfo{
		ID:       runID,
		JobID:    j.id,
		Trigger:  spec.Trigger.Type,
		Due:      spec.Trigger.Time,
		Backfill: !spec.Trigger.Backfill.IsZero(),
		State:    dag.Queued,
		Queued:   now,
	}
	return storedRun{RunInfo: info, Incarnation: j.Incarnation}, journal, nil
}

// loadCompiledJob reads the current version of a job from the Store, and compiles
// it unless the job cache has that version.
func (s *Scheduler) loadCompiledJob(ctx context.Context, id dag.JobID) (*compiledJob, error) {
	record, err := readJobRecord(ctx, s.store, id)
	if err != nil {
		return nil, err
	}
	cache := s.getJobCache()
	if cached := cache.getJob(id); cached != nil && bytes.Equal(cached.recordData, record.Data) {
		return cached, nil
	}
	stored, err := decodeStoredJob(record)
	if err != nil {
		return nil, err
	}
	graph, err := cache.getOrCompileGraph(id, stored.Settings)
	if err != nil {
		return nil, err
	}
	return &compiledJob{storedJob: stored, id: id, recordData: record.Data, graph: graph}, nil
}

// compileJob returns a job's graph, and its built-in and custom triggers by name.
// A *dag.InvalidJobError lists the problems of both the graph and the triggers.
func compileJob(config *Config, job dag.Job) (*dag.Graph, map[string]trigger.Named, error) {
	graph, graphErr := dag.Compile(job)
	triggers, triggerErr := trigger.ForJob(job, config.Triggers)
	if err := mergeJobErrors(graphErr, triggerErr); err != nil {
		return nil, nil, err
	}
	if config.HostTriggers != nil {
		customTriggers, err := config.HostTriggers(job)
		if err != nil {
			return nil, nil, err
		}
		triggers = append(triggers, customTriggers...)
	}
	triggersByName, err := indexTriggers(triggers)
	if err != nil {
		return nil, nil, err
	}
	return graph, triggersByName, nil
}

// mergeJobErrors concatenates the problems of two *dag.InvalidJobError. For any
// other pair it returns the first that is not nil.
func mergeJobErrors(graphErr, triggerErr error) error {
	invalidGraph, isGraphInvalid := errors.AsType[*dag.InvalidJobError](graphErr)
	invalidTriggers, areTriggersInvalid := errors.AsType[*dag.InvalidJobError](triggerErr)
	if isGraphInvalid && areTriggersInvalid {
		return &dag.InvalidJobError{Problems: slices.Concat(invalidGraph.Problems, invalidTriggers.Problems)}
	}
	return cmp.Or(graphErr, triggerErr)
}

func indexTriggers(triggers []trigger.Named) (map[string]trigger.Named, error) {
	byName := make(map[string]trigger.Named, len(triggers))
	for _, named := range triggers {
		if named.Trigger == nil {
			return nil, fmt.Errorf("trigger %q from Config.HostTriggers: Trigger must not be nil", named.Name)
		}
		if _, isDuplicate := byName[named.Name]; isDuplicate {
			return nil, fmt.Errorf("trigger %q from Config.HostTriggers: Name must be unique, and the job has %q",
				named.Name, slices.Sorted(maps.Keys(byName)))
		}
		byName[named.Name] = named
	}
	return byName, nil
}
