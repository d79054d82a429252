// Package runif decides whether a task runs, given the results of its parents.
//
// It implements the six Run if conditions of Lakeflow Jobs as one pure function,
// [Condition.Evaluate], and imports no other package of dagrun.
package runif

import "strings"

// A Condition is a task's run_if setting, by its name in the Jobs API.
// The empty Condition means [AllSuccess].
type Condition string

// The six conditions. [Condition.Evaluate] defines their exact meaning.
const (
	AllSuccess        Condition = "ALL_SUCCESS"
	AtLeastOneSuccess Condition = "AT_LEAST_ONE_SUCCESS"
	NoneFailed        Condition = "NONE_FAILED"
	AllDone           Condition = "ALL_DONE"
	AtLeastOneFailed  Condition = "AT_LEAST_ONE_FAILED"
	AllFailed         Condition = "ALL_FAILED"
)

// Conditions returns the six conditions, the default first.
func Conditions() []Condition {
	return []Condition{AllSuccess, AtLeastOneSuccess, NoneFailed, AllDone, AtLeastOneFailed, AllFailed}
}

// EdgeStates is a bit set of the states of a task's incoming edges. Combine the
// constants with |. No condition counts parents, so a set is sufficient.
type EdgeStates uint8

// The states of one edge from a parent to its child.
const (
	OK       EdgeStates = 1 << iota // the parent ended as the dependency requires
	Failed                          // the parent failed, or was skipped because of a failure
	Canceled                        // the parent was canceled, or skipped because of a cancellation
	Excluded                        // the parent is on a branch that was not taken
	Disabled                        // the parent is not part of the run
)

// String lists the members of the set, as in "ok|failed".
func (e EdgeStates) String() string {
	var names []string
	for i, name := range [...]string{"ok", "failed", "canceled", "excluded", "disabled"} {
		if e&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, "|")
}

// A Decision specifies whether a task runs, is skipped or is disabled. The zero
// Decision is invalid, so that an unknown condition cannot be mistaken for [Run].
type Decision uint8

// The decisions.
const (
	Run Decision = iota + 1
	SkipUpstreamFailed
	SkipUpstreamCanceled
	SkipExcluded
	Disable
)

// invalidDecision is the zero Decision.
const invalidDecision Decision = 0

// String returns "RUN", or the Jobs API's result state for a task that does
// not run.
func (d Decision) String() string {
	switch d {
	case Run:
		return "RUN"
	case SkipUpstreamFailed:
		return "UPSTREAM_FAILED"
	case SkipUpstreamCanceled:
		return "UPSTREAM_CANCELED"
	case SkipExcluded:
		return "EXCLUDED"
	case Disable:
		return "DISABLED"
	default:
		return "INVALID"
	}
}

// Evaluate returns the decision for a task whose parents have all ended, and the
// subset of edges that determined it.
//
// A task with no parents runs, and one whose edges are all [Excluded] is
// excluded. Otherwise the first match in the condition's row applies, where
// "bad" is [Failed] or [Canceled]:
//
//	AllSuccess         any disabled: disable   any bad: upstream   any excluded: exclude   else run
//	AtLeastOneSuccess  all disabled: disable   any ok: run         any bad: upstream       else exclude
//	NoneFailed         all disabled: disable   any bad: upstream                           else run
//	AllDone                                                                                run
//	AtLeastOneFailed   all disabled: disable   any bad: run                                else exclude
//	AllFailed          any disabled: disable   any ok: exclude                             else run
//
// "Upstream" is [SkipUpstreamFailed] if any edge is failed, else
// [SkipUpstreamCanceled]. For a condition that is not among [Conditions],
// Evaluate returns the zero Decision.
func (c Condition) Evaluate(edges EdgeStates) (decision Decision, decisive EdgeStates) {
	rules, fallback := c.getRules()
	switch {
	case fallback == invalidDecision:
		return invalidDecision, 0
	case edges == 0:
		return Run, 0
	case edges == Excluded:
		return SkipExcluded, Excluded
	}
	for _, rule := range rules {
		if rule.isMatch(edges) {
			return rule.decision, edges & rule.states
		}
	}
	return fallback, edges
}

// A rule is one cell of the table in [Condition.Evaluate]. The zero rule matches
// nothing.
type rule struct {
	states      EdgeStates
	requiresAll bool // every edge must be among states, instead of any edge
	decision    Decision
}

func (r rule) isMatch(edges EdgeStates) bool {
	matched := edges & r.states
	return matched != 0 && (!r.requiresAll || matched == edges)
}

// A ruleRow is one row of the table, in order of precedence. It is an array so
// that Evaluate does not allocate.
type ruleRow [4]rule

// getRules returns the rules of c and the decision that applies if none matches,
// which is invalidDecision if c is unknown.
func (c Condition) getRules() (rules ruleRow, fallback Decision) {
	var (
		anyDisabled = rule{states: Disabled, decision: Disable}
		allDisabled = rule{states: Disabled, decision: Disable, requiresAll: true}
		anyFailed   = rule{states: Failed, decision: SkipUpstreamFailed}
		anyCanceled = rule{states: Canceled, decision: SkipUpstreamCanceled}
	)
	switch c {
	case AllSuccess, "":
		return ruleRow{anyDisabled, anyFailed, anyCanceled, {states: Excluded, decision: SkipExcluded}}, Run
	case AtLeastOneSuccess:
		return ruleRow{allDisabled, {states: OK, decision: Run}, anyFailed, anyCanceled}, SkipExcluded
	case NoneFailed:
		return ruleRow{allDisabled, anyFailed, anyCanceled}, Run
	case AllDone:
		return ruleRow{}, Run
	case AtLeastOneFailed:
		return ruleRow{allDisabled, {states: Failed | Canceled, decision: Run}}, SkipExcluded
	case AllFailed:
		return ruleRow{anyDisabled, {states: OK, decision: SkipExcluded}}, Run
	}
	return ruleRow{}, invalidDecision
}
