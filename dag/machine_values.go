package dag

import (
	"encoding/json"

	"github.com/dagrun/dagrun/dag/internal/reference"
)

// A valueCache holds what many attempts of one run may read, so that it is computed
// once. It is derived only from tasks that have ended. Unlike the rest of a
// runState, it is used from the goroutines of executors.
type valueCache struct {
	upstreamByLoop memo[int32, map[string]map[string]json.RawMessage]
	valuesByTask   memo[int32, map[string]json.RawMessage]
	loopArrays     memo[loopArrayKey, string]
}

type loopArrayKey struct {
	taskIndex int32
	selector  outputSelector
}

// getUpstreamValues returns the values of every ancestor of the task, by task key.
// The iterations of a loop share one map.
func (t taskRef) getUpstreamValues() map[string]map[string]json.RawMessage {
	if t.isIteration() {
		return t.values.upstreamByLoop.getOrCompute(t.taskIndex, t.collectUpstreamValues)
	}
	return t.collectUpstreamValues()
}

func (t taskRef) collectUpstreamValues() (upstream map[string]map[string]json.RawMessage) {
	for ancestor := range t.graph.Ancestors([]int{int(t.taskIndex)}, nil) {
		values := t.getTaskValues(int32(ancestor))
		if values == nil {
			continue
		}
		upstream = setMapEntry(upstream, t.graph.keys[ancestor], values)
		if location := t.graph.locateExecutedTask(int32(ancestor)); location.isNested {
			upstream[t.graph.getKey(location)] = values
		}
	}
	return upstream
}

// findUpstreamValues returns the values of the task with key, or nil if that is not
// an ancestor.
func (t taskRef) findUpstreamValues(key string) map[string]json.RawMessage {
	location, ok := t.graph.lookupKey(key)
	if !ok || !t.graph.isAncestor(location.index, t.taskIndex) {
		return nil
	}
	return t.getTaskValues(location.index)
}

// getTaskValues returns the values of a task that has ended, in a map that all
// readers share. It is nil if there are none, and empty for a loop without items.
func (s *runState) getTaskValues(taskIndex int32) map[string]json.RawMessage {
	detail := s.run.records[taskIndex].getDetail()
	switch {
	case detail.output != nil:
		return s.values.valuesByTask.getOrCompute(taskIndex, detail.output.copyValues)
	case detail.loop != nil:
		return s.values.valuesByTask.getOrCompute(taskIndex, func() map[string]json.RawMessage { return s.collectLoopValues(taskIndex) })
	}
	return nil
}

// collectLoopValues returns an array for each value that any iteration set.
func (s *runState) collectLoopValues(taskIndex int32) (values map[string]json.RawMessage) {
	iterations := s.run.records[taskIndex].detail.loop.iterations
	if len(iterations) == 0 {
		return map[string]json.RawMessage{}
	}
	for i := range iterations {
		output := iterations[i].getDetail().output
		if output == nil {
			continue
		}
		for key := range output.values {
			if values[key] == nil {
				array := s.getLoopArray(taskIndex, outputSelector{kind: reference.KindValue, name: key})
				values = setMapEntry(values, key, json.RawMessage(array))
			}
		}
	}
	return values
}

// getLoopArray returns a JSON array of what selector reads from each iteration of a
// loop that has ended, with null where that is not set.
func (s *runState) getLoopArray(taskIndex int32, selector outputSelector) string {
	return s.values.loopArrays.getOrCompute(loopArrayKey{taskIndex: taskIndex, selector: selector}, func() string {
		iterations := s.run.records[taskIndex].detail.loop.iterations
		elements := make([]string, len(iterations))
		for i := range iterations {
			elements[i] = "null"
			if value, ok := iterations[i].getDetail().output.selectValue(selector); ok {
				elements[i] = value.json
			}
		}
		return joinArray(elements)
	})
}
