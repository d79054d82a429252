package rules

import "github.com/dagrun/dagrun/runif"

// An Outcome is what a dependency requires of the parent.
type Outcome uint8

// The outcomes. OnSuccess is also that of a dependency that specifies none.
const (
	OnSuccess Outcome = iota
	OnFailed
	OnSkipped
	OnTrue
	OnFalse

	outcomeCount
)

// outcomeColumns is outcomeCount rounded up to a power of two. Indexing a table
// row modulo this size is a mask, and needs no bounds check.
const outcomeColumns = 8

var outcomeNames = [outcomeCount]string{OnSuccess: "", OnFailed: "failed", OnSkipped: "skipped", OnTrue: "true", OnFalse: "false"}

// ParseOutcome returns the outcome that has the Jobs API's name.
func ParseOutcome(name string) (Outcome, bool) {
	if name == "succeeded" {
		return OnSuccess, true
	}
	for outcome, outcomeName := range outcomeNames {
		if name == outcomeName {
			return Outcome(outcome), true
		}
	}
	return OnSuccess, false
}

// String returns the Jobs API's name, which is "" for OnSuccess.
func (o Outcome) String() string { return outcomeNames[o] }

// GetEdgeState returns the state of a dependency that requires outcome of a
// parent. The edge from a parent that has not ended is OK. A plan relies on
// that, since disabling depends only on which edges are disabled.
func GetEdgeState(parent Status, outcome Outcome) runif.EdgeStates {
	return edgeStates[parent%StatusCount][outcome%outcomeColumns]
}

const (
	ok       = runif.OK
	failed   = runif.Failed
	canceled = runif.Canceled
	excluded = runif.Excluded
	disabled = runif.Disabled
)

// edgeStates has the columns OnSuccess, OnFailed, OnSkipped, OnTrue and OnFalse.
var edgeStates = [StatusCount][outcomeColumns]runif.EdgeStates{
	Blocked:          {ok, ok, ok, ok, ok},
	Queued:           {ok, ok, ok, ok, ok},
	Running:          {ok, ok, ok, ok, ok},
	WaitingForRetry:  {ok, ok, ok, ok, ok},
	Success:          {ok, excluded, excluded, excluded, excluded},
	SuccessTrue:      {ok, excluded, excluded, ok, excluded},
	SuccessFalse:     {ok, excluded, excluded, excluded, ok},
	Failed:           {failed, ok, failed, failed, failed},
	TimedOut:         {failed, ok, failed, failed, failed},
	Canceled:         {canceled, canceled, canceled, canceled, canceled},
	UpstreamFailed:   {failed, failed, ok, failed, failed},
	UpstreamCanceled: {canceled, canceled, ok, canceled, canceled},
	Excluded:         {excluded, excluded, ok, excluded, excluded},
	Explicit:         {disabled, disabled, disabled, disabled, disabled},
	UpstreamDisabled: {disabled, disabled, disabled, disabled, disabled},
	NotSelected:      {disabled, disabled, disabled, disabled, disabled},
}

// An EdgeSet is the union of the states of a task's edges. It has the bits of
// [runif.EdgeStates], except that an OnSuccess edge from a task outside a partial
// run is notSelectedEdge, not Disabled. Combine sets with |.
type EdgeSet uint8

const notSelectedEdge EdgeSet = 1 << 7

var edgeSets = buildEdgeSets()

func buildEdgeSets() (table [StatusCount][outcomeColumns]EdgeSet) {
	for parent := range StatusCount {
		for outcome := range outcomeCount {
			table[parent][outcome] = EdgeSet(GetEdgeState(parent, outcome))
		}
	}
	table[NotSelected][OnSuccess] = notSelectedEdge
	return table
}

// NewEdgeSet returns the set of the one edge that requires outcome of parent.
func NewEdgeSet(parent Status, outcome Outcome) EdgeSet {
	return edgeSets[parent%StatusCount][outcome%outcomeColumns]
}
