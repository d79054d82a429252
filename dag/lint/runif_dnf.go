package lint

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/runif"
)

// edgeStates has each state that one edge can be in.
var edgeStates = [...]runif.EdgeStates{runif.OK, runif.Failed, runif.Canceled, runif.Excluded, runif.Disabled}

// edgeSetCount is the number of sets of edge states. Each value below it is one set.
const edgeSetCount runif.EdgeStates = 1 << len(edgeStates)

// A runIfTerm is one conjunction in the disjunctive normal form (DNF) of a Run if: a
// task whose edges have all the states in present and none in absent gets status.
// The status is Queued for a task that is to run.
type runIfTerm struct {
	present, absent runif.EdgeStates
	status          rules.Status
}

func (t runIfTerm) getLiteralCount() int { return bits.OnesCount8(uint8(t.present | t.absent)) }

// getRunIfTerms returns the DNF of each Run if.
var getRunIfTerms = sync.OnceValue(computeRunIfTerms)

// computeRunIfTerms derives each DNF from the truth table of [runif.Condition.Evaluate],
// by a greedy cover that prefers short terms. Short terms let unit propagation reason
// from a task back to its parents. The don't-care sets are those that an enabled task
// with parents cannot have: the empty set, and those that would disable it.
func computeRunIfTerms() map[runif.Condition][]runIfTerm {
	var candidates []runIfTerm
	for present := range edgeSetCount {
		for absent := range edgeSetCount {
			if present&absent == 0 {
				candidates = append(candidates, runIfTerm{present: present, absent: absent})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b runIfTerm) int { return cmp.Compare(a.getLiteralCount(), b.getLiteralCount()) })

	terms := map[runif.Condition][]runIfTerm{}
	for _, condition := range runif.Conditions() {
		var coveredSets uint32
		for _, term := range candidates {
			status, matchedSets, isImplicant := evaluateTerm(condition, term)
			if !isImplicant || matchedSets&^coveredSets == 0 {
				continue
			}
			term.status = status
			terms[condition] = append(terms[condition], term)
			coveredSets |= matchedSets
		}
	}
	return terms
}

// evaluateTerm reports whether condition gives the same status for every set of edge
// states that term matches. If so, it returns that status, and one bit for each set.
func evaluateTerm(condition runif.Condition, term runIfTerm) (status rules.Status, matchedSets uint32, isImplicant bool) {
	for edges := range edgeSetCount {
		decision, _ := condition.Evaluate(edges)
		isDontCare := edges == 0 || decision == runif.Disable
		isMatch := edges&term.present == term.present && edges&term.absent == 0
		if isDontCare || !isMatch {
			continue
		}
		if matchedSets != 0 && status != rules.FromDecision(decision) {
			return status, 0, false
		}
		status = rules.FromDecision(decision)
		matchedSets |= 1 << edges
	}
	return status, matchedSets, true
}
