package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/internal/rules"
	"github.com/dagrun/dagrun/runif"
)

func TestRule_EvaluatesEachMode(t *testing.T) {
	var (
		succeeded           = rules.NewEdgeSet(rules.Success, rules.OnSuccess)
		failed              = rules.NewEdgeSet(rules.Failed, rules.OnSuccess)
		disabled            = rules.NewEdgeSet(rules.Explicit, rules.OnSuccess)
		notSelected         = rules.NewEdgeSet(rules.NotSelected, rules.OnSuccess)
		notSelectedOnBranch = rules.NewEdgeSet(rules.NotSelected, rules.OnTrue)
	)
	for name, test := range map[string]struct {
		mode     rules.Mode
		runIf    runif.Condition
		edges    rules.EdgeSet
		expected rules.Status
	}{
		"normal, disabled parent":          {rules.ModeNormal, runif.AllSuccess, succeeded | disabled, rules.UpstreamDisabled},
		"selected, disabled parent":        {rules.ModeSelected, runif.AllSuccess, succeeded | disabled, rules.Queued},
		"selected, failed parent":          {rules.ModeSelected, runif.AllSuccess, failed | disabled, rules.UpstreamFailed},
		"traversed, parent not selected":   {rules.ModeTraversed, runif.AllSuccess, notSelected, rules.Queued},
		"traversed, branch not selected":   {rules.ModeTraversed, runif.AllSuccess, notSelectedOnBranch, rules.UpstreamDisabled},
		"traversed, failure handler":       {rules.ModeTraversed, runif.AtLeastOneFailed, notSelected, rules.UpstreamDisabled},
		"forced, disabled parent":          {rules.ModeForced, runif.AllSuccess, disabled, rules.Queued},
		"Run if ignored, failed parent":    {rules.ModeIgnoreRunIf, runif.AllSuccess, failed, rules.Queued},
		"Run if ignored, succeeded parent": {rules.ModeIgnoreRunIf, runif.AllFailed, succeeded, rules.Queued},
	} {
		condition, ok := rules.ParseCondition(test.runIf)
		require.True(t, ok)
		result, _ := rules.Rule{Mode: test.mode, Condition: condition}.Evaluate(test.edges)
		assert.Equal(t, test.expected, result.Status, name)
	}
}

func TestParseCondition_RoundTripsAndRejectsUnknown(t *testing.T) {
	for _, runIf := range runif.Conditions() {
		condition, ok := rules.ParseCondition(runIf)
		require.True(t, ok)
		assert.Equal(t, runIf, condition.RunIf())
	}
	condition, ok := rules.ParseCondition("")
	assert.True(t, ok)
	assert.Equal(t, runif.AllSuccess, condition.RunIf())
	assert.Zero(t, condition)
	_, ok = rules.ParseCondition("ALL")
	assert.False(t, ok)
}
