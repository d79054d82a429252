package dag

import (
	"cmp"
	"slices"
	"sync"
)

// RootCauses returns the keys of the tasks that caused a task to be skipped or
// disabled, in the job's order: those that failed, were canceled or are disabled,
// or whose outcome selected another branch. It is nil for other tasks.
func (t TaskRun) RootCauses() []string {
	evaluated := newEvaluation(t.taskIndex, t.record)
	if t.isIteration() || !evaluated.isRunIfUnmet() {
		return nil
	}
	causes := t.run.findFirstRootCauses(evaluated)
	if len(causes) > maxListedItems {
		causes = t.run.findAllRootCauses(evaluated)
	}
	var keys []string
	for _, cause := range causes {
		if !t.run.findEvaluation(cause).record.hasFlag(flagSkippedByStop) {
			keys = append(keys, t.run.graph.keys[cause.taskIndex])
		}
	}
	return slices.Compact(keys)
}

// A rootCauseIndex memoizes the root causes of the tasks of one Run.
type rootCauseIndex struct {
	mu    sync.Mutex
	first map[taskVersion][]taskVersion // see findFirstRootCauses
	all   map[taskVersion][]taskVersion // see findAllRootCauses
}

// partitionCauses splits the decisive parents of a task whose Run if is unmet into
// those that only propagated the same status, and those that are root causes.
func (r *Run) partitionCauses(child evaluation) (propagating []evaluation, causes []taskVersion) {
	for _, edge := range r.evaluateEdges(child) {
		if !edge.isDecisive {
			continue
		}
		if edge.parent.status == child.status && edge.parent.isRunIfUnmet() {
			propagating = append(propagating, edge.parent)
		} else {
			causes = append(causes, edge.parent.taskVersion)
		}
	}
	return propagating, causes
}

// sortVersions sorts versions and removes duplicates.
func sortVersions(versions []taskVersion) []taskVersion {
	slices.SortFunc(versions, func(a, b taskVersion) int {
		return cmp.Or(cmp.Compare(a.taskIndex, b.taskIndex), cmp.Compare(a.repairIndex, b.repairIndex))
	})
	return slices.Compact(versions)
}

// findAllRootCauses reuses its earlier results, so querying every task in
// topological order costs no more than the total length of the results.
func (r *Run) findAllRootCauses(task evaluation) []taskVersion {
	index := &r.rootCauses
	index.mu.Lock()
	defer index.mu.Unlock()
	var result, largestReused []taskVersion
	isVisited := map[taskVersion]bool{}
	for stack := []evaluation{task}; len(stack) > 0; {
		top := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if known := index.all[top.taskVersion]; known != nil {
			result = append(result, known...)
			if len(known) > len(largestReused) {
				largestReused = known
			}
			continue
		}
		propagating, causes := r.partitionCauses(top)
		result = append(result, causes...)
		for _, parent := range propagating {
			if !isVisited[parent.taskVersion] {
				isVisited[parent.taskVersion] = true
				stack = append(stack, parent)
			}
		}
	}
	result = sortVersions(result)
	if len(result) == len(largestReused) {
		result = largestReused // they are equal, so a chain shares one slice
	}
	index.all = setMapEntry(index.all, task.taskVersion, result)
	return result
}

// findFirstRootCauses returns at most maxListedItems+1 root causes. With that limit
// the result for every ancestor can be memoized, which keeps a long chain linear.
func (r *Run) findFirstRootCauses(task evaluation) []taskVersion {
	index := &r.rootCauses
	index.mu.Lock()
	defer index.mu.Unlock()
	for stack := []evaluation{task}; len(stack) > 0; {
		depth := len(stack)
		top := stack[depth-1]
		if _, isKnown := index.first[top.taskVersion]; isKnown {
			stack = stack[:depth-1]
			continue
		}
		propagating, causes := r.partitionCauses(top)
		for _, parent := range propagating {
			parentCauses, isKnown := index.first[parent.taskVersion]
			causes = append(causes, parentCauses...)
			if !isKnown {
				stack = append(stack, parent)
			}
		}
		if len(stack) == depth {
			causes = sortVersions(causes)
			index.first = setMapEntry(index.first, top.taskVersion, causes[:min(len(causes), maxListedItems+1)])
			stack = stack[:depth-1]
		}
	}
	return index.first[task.taskVersion]
}
