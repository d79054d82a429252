package recordjson

import (
	"errors"
	"fmt"
)

// A Snapshot is a run with all the deltas of its journal applied.
type Snapshot struct {
	// Root has no ChildRuns: they are in Children, by their number.
	Root     *Record
	Children map[int32]*Run
}

// FoldJournal verifies and decodes the entries of a journal, and applies each delta
// to the snapshot before it. An entry that is repeated immediately counts once.
func FoldJournal(entries [][]byte) (Snapshot, error) {
	if len(entries) == 0 {
		return Snapshot{}, errors.New("the journal is empty")
	}
	var state foldState
	for index, data := range entries {
		err := state.applyEntry(data)
		if err != nil && len(entries) > 1 {
			err = fmt.Errorf("entry %d: %w", index+1, err)
		}
		if err != nil {
			return Snapshot{}, err
		}
	}
	state.Root.ChildRuns = nil
	return state.Snapshot, nil
}

type foldState struct {
	Snapshot
	lastChecksum string
	// tasksByKey has an index for each run that a delta has changed.
	tasksByKey map[*Run]map[string]*Task
}

func (s *foldState) applyEntry(data []byte) error {
	record, err := unmarshalRecord(data)
	if err != nil {
		return err
	}
	if record.Checksum == s.lastChecksum {
		return nil
	}
	if record.PreviousChecksum == "" {
		err = s.applySnapshot(record)
	} else {
		err = s.applyDelta(record)
	}
	if err != nil {
		return err
	}
	s.lastChecksum = record.Checksum
	return s.applyChildRuns(record.ChildRuns)
}

func (s *foldState) applySnapshot(record *Record) error {
	if s.Root != nil && record.ID != s.Root.ID {
		return fmt.Errorf("run_id is %q, expected %q", record.ID, s.Root.ID)
	}
	s.Snapshot = Snapshot{Root: record, Children: map[int32]*Run{}}
	s.tasksByKey = map[*Run]map[string]*Task{}
	return nil
}

func (s *foldState) applyDelta(delta *Record) error {
	if delta.PreviousChecksum != s.lastChecksum {
		return fmt.Errorf("the previous entry is missing: follows is %.32q, expected %q", delta.PreviousChecksum, s.lastChecksum)
	}
	s.Root.ChildJobs = append(s.Root.ChildJobs, delta.ChildJobs...)
	return s.updateRun(&s.Root.Run, &delta.Run)
}

// applyChildRuns adds the runs that have a job, and applies the others as changes.
func (s *foldState) applyChildRuns(children []Run) error {
	for index := range children {
		child := &children[index]
		if child.ChildJobNumber != 0 {
			s.Children[child.ChildNumber] = child
			continue
		}
		existing := s.Children[child.ChildNumber]
		if existing == nil {
			return fmt.Errorf("child_number is %d, but the run has no such child run", child.ChildNumber)
		}
		if err := s.updateRun(existing, child); err != nil {
			return err
		}
	}
	return nil
}

func (s *foldState) updateRun(run, changes *Run) error {
	for _, pass := range changes.Passes {
		if pass.RepairIndex < 0 || int(pass.RepairIndex) >= len(run.Passes) {
			return fmt.Errorf("repair_history has the id %d, expected 0 to %d", pass.RepairIndex, len(run.Passes)-1)
		}
		run.Passes[pass.RepairIndex] = pass
	}
	tasks := s.indexTasks(run)
	for index := range changes.Tasks {
		change := &changes.Tasks[index]
		task := tasks[change.Key]
		switch {
		case task == nil:
			return fmt.Errorf("task_key is %q, but the run has no such task", change.Key)
		case change.Iteration == nil:
			task.applyChange(change)
		case task.ForEach == nil:
			return fmt.Errorf("iteration is %d, but task %q has no for_each", *change.Iteration, change.Key)
		default:
			task.ForEach.Iterations = append(task.ForEach.Iterations, *change)
		}
	}
	return nil
}

func (s *foldState) indexTasks(run *Run) map[string]*Task {
	tasks := s.tasksByKey[run]
	if tasks == nil {
		tasks = make(map[string]*Task, len(run.Tasks))
		for index := range run.Tasks {
			tasks[run.Tasks[index].Key] = &run.Tasks[index]
		}
		s.tasksByKey[run] = tasks
	}
	return tasks
}

// applyChange replaces t with change, but keeps what a delta does not repeat.
func (t *Task) applyChange(change *Task) {
	retried := t.getRetried()
	for _, attempt := range change.getRetried() {
		if len(retried) == 0 || attempt.Number > retried[len(retried)-1].Number {
			retried = append(retried, attempt)
		}
	}
	if len(retried) > 0 {
		if change.TaskDetail == nil {
			change.TaskDetail = new(TaskDetail)
		}
		change.Retried = retried[max(0, len(retried)-MaxRetriedAttempts):]
	}
	if change.ForEach == nil {
		change.ForEach = t.ForEach
	}
	change.PreviousPasses = t.PreviousPasses
	*t = *change
}

func (t *Task) getRetried() []Attempt {
	if t.TaskDetail == nil {
		return nil
	}
	return t.Retried
}

// FoldIterations returns the latest state of each of the loop's inputCount
// iterations, or nil for one that is in its initial state. [FoldJournal] only
// appends the changes to Iterations, since it does not parse the inputs.
func (f *ForEach) FoldIterations(inputCount int) ([]*Task, error) {
	iterations := make([]*Task, inputCount)
	for index := range f.Iterations {
		change := &f.Iterations[index]
		if change.Iteration == nil {
			return nil, fmt.Errorf("iterations[%d] has no iteration number", index)
		}
		number := int(*change.Iteration)
		if number < 0 || number >= inputCount {
			return nil, fmt.Errorf("iteration is %d, but inputs has %d items", number, inputCount)
		}
		if iterations[number] == nil {
			iterations[number] = change
		} else {
			iterations[number].applyChange(change)
		}
	}
	return iterations, nil
}
