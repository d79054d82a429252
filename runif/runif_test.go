package runif_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dagrun/dagrun/runif"
)

// truthTable has a row for each set of edge states (ok, failed, canceled, excluded,
// disabled) and a column for each condition, in the order of runif.Conditions.
// decisionsByLetter defines the letters.
const truthTable = `
----- RRRRRR
o---- RRRRXX
-f--- FFFRRR
of--- FRFRRX
--c-- CCCRRR
o-c-- CRCRRX
-fc-- FFFRRR
ofc-- FRFRRX
---x- XXXXXX
o--x- XRRRXX
-f-x- FFFRRR
of-x- FRFRRX
--cx- CCCRRR
o-cx- CRCRRX
-fcx- FFFRRR
ofcx- FRFRRX
----d DDDRDD
o---d DRRRXD
-f--d DFFRRD
of--d DRFRRD
--c-d DCCRRD
o-c-d DRCRRD
-fc-d DFFRRD
ofc-d DRFRRD
---xd DXRRXD
o--xd DRRRXD
-f-xd DFFRRD
of-xd DRFRRD
--cxd DCCRRD
o-cxd DRCRRD
-fcxd DFFRRD
ofcxd DRFRRD`

var edgeStatesByLetter = map[rune]runif.EdgeStates{
	'o': runif.OK, 'f': runif.Failed, 'c': runif.Canceled, 'x': runif.Excluded, 'd': runif.Disabled,
}

var decisionsByLetter = map[byte]runif.Decision{
	'R': runif.Run, 'F': runif.SkipUpstreamFailed, 'C': runif.SkipUpstreamCanceled, 'X': runif.SkipExcluded, 'D': runif.Disable,
}

func TestEvaluate_MatchesTruthTable(t *testing.T) {
	covered := map[runif.EdgeStates]bool{}
	for line := range strings.Lines(strings.TrimSpace(truthTable)) {
		edgeLetters, expected, _ := strings.Cut(line, " ")
		var edges runif.EdgeStates
		for _, letter := range edgeLetters {
			edges |= edgeStatesByLetter[letter]
		}
		covered[edges] = true
		for column, condition := range runif.Conditions() {
			actual, decisive := condition.Evaluate(edges)
			assert.Equal(t, decisionsByLetter[expected[column]], actual, "%s with %s", condition, edges)
			assert.Zero(t, decisive&^edges, "the decisive states must be a subset of the input")
			fromDecisive, _ := condition.Evaluate(decisive)
			assert.Equal(t, actual, fromDecisive, "%s with %s: the decisive states must give the same decision", condition, edges)
		}
	}
	assert.Len(t, covered, 32)
}

func TestEvaluate_EmptyConditionIsAllSuccess(t *testing.T) {
	for edges := range runif.EdgeStates(32) {
		expected, _ := runif.AllSuccess.Evaluate(edges)
		actual, _ := runif.Condition("").Evaluate(edges)
		assert.Equal(t, expected, actual)
	}
}

func TestEvaluate_UnknownConditionIsInvalid(t *testing.T) {
	for edges := range runif.EdgeStates(32) {
		actual, _ := runif.Condition("SOME_FAILED").Evaluate(edges)
		assert.Equal(t, "INVALID", actual.String())
	}
}

func ExampleCondition_Evaluate() {
	fmt.Println(runif.AllSuccess.Evaluate(runif.OK | runif.Disabled))
	fmt.Println(runif.NoneFailed.Evaluate(runif.OK | runif.Disabled))
	fmt.Println(runif.NoneFailed.Evaluate(runif.OK | runif.Failed))
	// Output:
	// DISABLED disabled
	// RUN ok|disabled
	// UPSTREAM_FAILED failed
}
