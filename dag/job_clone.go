package dag

import (
	"maps"
	"slices"
)

// clonePointer replaces *pointer with a pointer to a shallow copy of its target,
// and returns the new pointer. If *pointer is nil, it returns nil.
func clonePointer[T any](pointer **T) *T {
	if *pointer == nil {
		return nil
	}
	*pointer = new(**pointer)
	return *pointer
}

// clone returns a deep copy of e.
func (e Extra) clone() Extra {
	if e == nil {
		return nil
	}
	cloned := maps.Clone(e)
	for name, value := range e {
		cloned[name] = slices.Clone(value)
	}
	return cloned
}

// clone returns a deep copy of h, which may be nil.
func (h *Health) clone() *Health {
	if h == nil {
		return nil
	}
	cloned := *h
	cloned.Extra = h.Extra.clone()
	cloned.Rules = slices.Clone(h.Rules)
	for i := range cloned.Rules {
		cloned.Rules[i].Extra = cloned.Rules[i].Extra.clone()
	}
	return &cloned
}

// clone returns a deep copy of t, with rewrite applied as in copyAndRewrite.
func (t *Task) clone(rewrite rewriteFunc) Task {
	cloned := *t
	cloned.DependsOn = cloneDependencies(t.DependsOn)
	cloned.copyAndRewrite(rewrite)
	return cloned
}

func cloneDependencies(dependencies []Dependency) []Dependency {
	cloned := slices.Clone(dependencies)
	for i := range cloned {
		cloned[i].Extra = cloned[i].Extra.clone()
	}
	return cloned
}

// cloneWithoutTasks returns a deep copy of j in which Tasks is nil.
func (j *Job) cloneWithoutTasks() Job {
	cloned := *j
	cloned.Tasks = nil
	cloned.Parameters = slices.Clone(j.Parameters)
	for i := range cloned.Parameters {
		cloned.Parameters[i].Extra = cloned.Parameters[i].Extra.clone()
	}
	cloned.Health = j.Health.clone()
	cloned.Extra = j.Extra.clone()
	clonePointer(&cloned.MaxConcurrentRuns)
	if queue := clonePointer(&cloned.Queue); queue != nil {
		clonePointer(&queue.Enabled)
		queue.Extra = queue.Extra.clone()
	}
	if schedule := clonePointer(&cloned.Schedule); schedule != nil {
		schedule.Extra = schedule.Extra.clone()
	}
	if continuous := clonePointer(&cloned.Continuous); continuous != nil {
		clonePointer(&continuous.Pause)
		continuous.Extra = continuous.Extra.clone()
	}
	if trigger := clonePointer(&cloned.Trigger); trigger != nil {
		trigger.Extra = trigger.Extra.clone()
		if fileArrival := clonePointer(&trigger.FileArrival); fileArrival != nil {
			fileArrival.Extra = fileArrival.Extra.clone()
		}
		if tableUpdate := clonePointer(&trigger.TableUpdate); tableUpdate != nil {
			tableUpdate.Tables = slices.Clone(tableUpdate.Tables)
			tableUpdate.Extra = tableUpdate.Extra.clone()
		}
		if periodic := clonePointer(&trigger.Periodic); periodic != nil {
			periodic.Extra = periodic.Extra.clone()
		}
	}
	return cloned
}
