package rules_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/internal/rules"
)

// Rule 2.1, in the columns: none, succeeded, failed, skipped, true, false.
func TestGetEdgeState_MatchesRuleTable(t *testing.T) {
	const disabled = "disabled disabled disabled disabled disabled disabled"
	for parent, expected := range map[rules.Status]string{
		rules.Success:          "ok ok excluded excluded excluded excluded",
		rules.SuccessTrue:      "ok ok excluded excluded ok excluded",
		rules.SuccessFalse:     "ok ok excluded excluded excluded ok",
		rules.Failed:           "failed failed ok failed failed failed",
		rules.TimedOut:         "failed failed ok failed failed failed",
		rules.Canceled:         "canceled canceled canceled canceled canceled canceled",
		rules.UpstreamFailed:   "failed failed failed ok failed failed",
		rules.UpstreamCanceled: "canceled canceled canceled ok canceled canceled",
		rules.Excluded:         "excluded excluded excluded ok excluded excluded",
		rules.Explicit:         disabled,
		rules.UpstreamDisabled: disabled,
		rules.NotSelected:      disabled,
	} {
		var actual []string
		for _, name := range []string{"", "succeeded", "failed", "skipped", "true", "false"} {
			outcome, ok := rules.ParseOutcome(name)
			require.True(t, ok)
			actual = append(actual, rules.GetEdgeState(parent, outcome).String())
		}
		require.Equal(t, expected, strings.Join(actual, " "), "status %d", parent)
	}
}
