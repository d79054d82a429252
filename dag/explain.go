package dag

import (
	"fmt"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/runif"
)

// An Explanation gives the reason for a task's state. For a task that a repair
// kept, it describes the pass that evaluated the task.
type Explanation struct {
	// Text is one sentence, such as "publish was skipped: it needs all of clean,
	// enrich to succeed; clean was skipped because ingest failed: disk full".
	// It quotes the first line of errors, which may hold any character.
	Text string
	// RunIf is the condition that applies to the task.
	RunIf runif.Condition
	// Edges has an entry for each dependency.
	Edges []Edge
}

// An Edge is a dependency, as it was when the child was evaluated.
type Edge struct {
	Parent  string
	Outcome Outcome
	// State and Reason are those of the parent that applied to the child.
	State  State
	Reason Reason
	// EdgeState is what the dependency counts as. It is zero if the parent has not
	// ended, or if a partial run or a repair ignored the dependency.
	EdgeState runif.EdgeStates
	// IsDecisive marks the edges that determined the result of the Run if.
	IsDecisive bool
}

// Explain gives the reason for the task's state. Explaining every task of a run
// takes time in proportion to the size of the job.
func (t TaskRun) Explain() Explanation {
	evaluated := newEvaluation(t.taskIndex, t.record)
	if t.isIteration() {
		return Explanation{Text: formatStatus(fmt.Sprintf("%s[%d]", t.Key(), t.iteration), evaluated, "its loop")}
	}
	edges := t.run.evaluateEdges(evaluated)
	explanation := Explanation{RunIf: evaluated.rule.Condition.RunIf(), Text: t.run.formatExplanation(evaluated, edges)}
	for _, edge := range edges {
		parent := publicStates[edge.parent.status]
		explanation.Edges = append(explanation.Edges, Edge{
			Parent:     t.run.graph.keys[edge.parent.taskIndex],
			Outcome:    Outcome(edge.outcome.String()),
			State:      parent.state,
			Reason:     parent.reason,
			EdgeState:  edge.state,
			IsDecisive: edge.isDecisive,
		})
	}
	if t.Stale() {
		explanation.Text += " (stale: a later repair selected an upstream task)"
	}
	return explanation
}

// A taskVersion identifies a task as of one pass.
type taskVersion struct{ taskIndex, repairIndex int32 }

// An evaluation is the status of a taskVersion, with the rule that gave it.
// Explanations are not stored: they repeat the evaluation from the record.
type evaluation struct {
	taskVersion
	record *taskRecord
	status rules.Status
	rule   rules.Rule
}

func newEvaluation(taskIndex int32, record *taskRecord) evaluation {
	return evaluation{
		taskIndex:   taskIndex,
		repairIndex: record.repairIndex,
		record:      record,
		status:      record.status,
		rule:        record.rule,
	}
}

// findEvaluation returns the evaluation that applied to the task's children in the
// pass of version. It is that of an earlier pass, unless this pass evaluated the
// task again or overrode its status.
func (r *Run) findEvaluation(version taskVersion) evaluation {
	record := r.records[version.taskIndex].findVersion(version.repairIndex)
	overrides := record.getDetail().overrides
	index := slices.IndexFunc(overrides, func(override statusOverride) bool { return override.repairIndex == version.repairIndex })
	if index < 0 {
		return newEvaluation(version.taskIndex, record)
	}
	return evaluation{taskVersion: version, record: record, status: overrides[index].status, rule: newKeptTaskRule(overrides[index].condition)}
}

// isRunIfUnmet reports whether the task was skipped or disabled by its Run if, so
// that the cause is among its parents.
func (e evaluation) isRunIfUnmet() bool {
	isSkippedByStop := e.record.hasFlag(flagSkippedByStop) && e.record.repairIndex == e.repairIndex
	return e.status.IsSkipped() && !isSkippedByStop || e.status == rules.UpstreamDisabled
}

// An edgeEvaluation is the part of one edge in an evaluation.
type edgeEvaluation struct {
	parent     evaluation
	outcome    rules.Outcome
	state      runif.EdgeStates
	isDecisive bool
}

// evaluateEdges repeats the evaluation of child, and returns the part of each edge.
func (r *Run) evaluateEdges(child evaluation) []edgeEvaluation {
	edges := r.graph.topology.GetEdges(child.taskIndex)
	evaluations := make([]edgeEvaluation, len(edges))
	var allEdges rules.EdgeSet
	for i, edge := range edges {
		parent := r.findEvaluation(taskVersion{taskIndex: edge.Parent, repairIndex: child.repairIndex})
		evaluations[i] = edgeEvaluation{parent: parent, outcome: edge.Outcome}
		allEdges |= child.getEdgeSet(&evaluations[i])
	}
	result, isFallback := child.rule.Evaluate(allEdges)
	wasScheduled := result.Status == rules.Queued && (child.record.hasStarted() || child.status == rules.Queued)
	isDecided := child.isRunIfUnmet() || wasScheduled
	for i := range evaluations {
		edge := &evaluations[i]
		if !edge.parent.status.IsTerminal() {
			continue
		}
		first, fallback := child.rule.FilterEdges(child.getEdgeSet(edge))
		edge.state = first
		if isFallback {
			edge.state = fallback
		}
		edge.isDecisive = isDecided && edge.state&result.Decisive != 0
	}
	return evaluations
}

// getEdgeSet returns the empty set for an edge that the rule of e does not count.
func (e evaluation) getEdgeSet(edge *edgeEvaluation) rules.EdgeSet {
	if !e.rule.CountsParent(edge.parent.record.repairIndex, e.repairIndex) {
		return 0
	}
	return rules.NewEdgeSet(edge.parent.status, edge.outcome)
}
