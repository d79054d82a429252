package lint

import (
	"maps"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/dag/lint/internal/sat"
	"github.com/dagrun/dagrun/dag/sim"
)

// A Witness is the smallest run found that demonstrates a finding or satisfies a query.
// In a very large job, several findings may share one Witness. It is then the smallest
// run found that demonstrates all of them.
type Witness struct {
	// When has the conditions of the run: the tasks that fail or are canceled, each of
	// which is necessary, and the outcomes of the If/else tasks that affect the result.
	When []Fact `json:"when"`
	// Script produces those conditions. It also sets stubs for the values that tasks read.
	Script sim.Script `json:"script"`
	// Parameters has stubs for the parameters that tasks read and the job does not
	// declare, or whose default would leave a For each without items.
	Parameters map[string]string `json:"parameters,omitempty"`
	// Trigger is a stub table update, if a For each iterates over the updated tables.
	Trigger dag.TriggerInfo `json:"trigger,omitzero"`
}

// Replay simulates the run.
func (w *Witness) Replay(g *dag.Graph) (*dag.Run, error) {
	return sim.Run(g, sim.Options{Script: w.Script, Parameters: w.Parameters, Trigger: w.Trigger})
}

// String describes When, as in "is_prod is true and load fails".
func (w *Witness) String() string {
	if len(w.When) == 0 {
		return "nothing else goes wrong"
	}
	return formatFacts(w.When)
}

// findRelevantConditions returns, by task index, whether inverting the outcome of an
// If/else would make goal false in the run that inputs describe.
func (m *model) findRelevantConditions(inputs []sat.Lit, goal sat.Lit) map[int]bool {
	var conditionIndices []int
	for taskIndex := range m.tasks {
		if m.taskLits[taskIndex].invertsOutcome != sat.False {
			conditionIndices = append(conditionIndices, taskIndex)
		}
	}
	isRelevant := map[int]bool{}
	for batch := range slices.Chunk(conditionIndices, sat.PatternCount) {
		if m.circuit.IsExhausted() {
			break
		}
		// Each pattern inverts one If/else of batch.
		vectors := m.circuit.Simulate(func(vectors sat.BitVectors) {
			vectors.SetTrueInputs(inputs)
			for pattern, taskIndex := range batch {
				input := m.taskLits[taskIndex].invertsOutcome
				vectors.SetInput(input, vectors.GetBits(input)^(1<<pattern))
			}
		})
		goalBits := vectors.GetBits(goal)
		for pattern, taskIndex := range batch {
			isRelevant[taskIndex] = goalBits>>pattern&1 == 0
		}
	}
	return isRelevant
}

// buildWitness converts the run in pattern 0 of vectors to a Witness. Its script has the
// tasks that fail or are canceled, those whose values are read, and the If/else tasks that
// are relevant or need a script. With scriptsAllConditions, it has the other If/else tasks too.
func (m *model) buildWitness(vectors sat.BitVectors, isRelevantCondition map[int]bool, scriptsAllConditions bool) *Witness {
	witness := &Witness{
		When:       []Fact{},
		Script:     sim.Script{},
		Parameters: maps.Clone(m.stubs.parameters),
		Trigger:    m.stubs.trigger,
	}
	witness.Trigger.Tables = slices.Clone(m.stubs.trigger.Tables)
	isRead := m.findReadProviders(vectors)
	for taskIndex := range m.graph.Order() {
		task := &m.tasks[taskIndex]
		lits := &m.taskLits[taskIndex]
		// A task that lacks a value fails regardless of its inputs. It gets no scripted
		// result, which for an If/else would override that failure.
		isExecuted := vectors.IsTrue(lits.starts) && !vectors.IsTrue(lits.lacksValue)
		fails := isExecuted && vectors.IsTrue(lits.fails)
		choosesOutcome := isExecuted && task.canInvertOutcome
		isListed := fails || (choosesOutcome && isRelevantCondition[taskIndex])
		forcesOutcome := choosesOutcome && (task.needsScript || scriptsAllConditions)
		if !isListed && !forcesOutcome && !isRead[taskIndex] {
			continue
		}
		step := m.stubs.buildStep(taskIndex)
		if fails || choosesOutcome {
			kind, result := convertStatus(m.decodeStatus(vectors, taskIndex))
			step.Result = result
			if result == sim.Fail && task.hasRetries {
				// Retries could continue indefinitely, or exceed the job's timeout.
				step.Err = dag.Permanent(sim.ErrScripted)
			}
			if isListed {
				witness.When = append(witness.When, Fact{Task: task.key, Kind: kind})
			}
		}
		witness.Script[task.key] = []sim.Step{step}
	}
	return witness
}

// findReadProviders returns, by task index, whether a task provides a value to a task that
// starts, in pattern 0 of vectors.
func (m *model) findReadProviders(vectors sat.BitVectors) []bool {
	isRead := make([]bool, len(m.tasks))
	for taskIndex := range m.tasks {
		for _, ref := range m.tasks[taskIndex].valueRefs {
			if vectors.IsTrue(m.taskLits[taskIndex].starts) && vectors.IsTrue(m.taskLits[ref.Provider].providesValues) {
				isRead[ref.Provider] = true
			}
		}
	}
	return isRead
}

// convertStatus returns the Fact.Kind that describes a scripted status, and the script
// result that produces it.
func convertStatus(status rules.Status) (kind string, result sim.Result) {
	switch status {
	case rules.SuccessTrue:
		return kindTrue, sim.True
	case rules.SuccessFalse:
		return kindFalse, sim.False
	case rules.Canceled:
		return kindCanceled, sim.Cancel
	default:
		return kindFails, sim.Fail
	}
}
