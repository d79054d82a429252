package lint_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/runif"
)

func TestFindings_LargeJobsAreDecided(t *testing.T) {
	newLayersWithCleanup := func(runIfInterval int) func(int) dag.Job {
		return func(taskCount int) dag.Job { return testjobs.WithCleanup(testjobs.Layers(taskCount, runIfInterval)) }
	}
	shapes := append(testjobs.All(),
		testjobs.Shape{Name: "some_run_if_and_cleanup", Job: newLayersWithCleanup(10)},
		testjobs.Shape{Name: "all_run_if_and_cleanup", Job: newLayersWithCleanup(1)},
	)
	for _, shape := range shapes {
		t.Run(shape.Name, func(t *testing.T) {
			t.Parallel()
			_, linter := newLinter(t, shape.Job(1000), lint.Options{})
			for _, finding := range linter.Findings() {
				require.False(t, finding.Undecided, "%v", finding)
			}
		})
	}
}

func TestFindings_StepsAreLinearWhenOneFailureIsShared(t *testing.T) {
	countSteps := func(taskCount int) int64 {
		_, linter := newLinter(t, testjobs.Handlers(taskCount), lint.Options{})
		findings, stepCount := linter.CollectSharedFindings(0)
		require.Len(t, findings, taskCount/2-2)
		require.False(t, hasUndecidedFinding(findings))
		return stepCount
	}
	require.Less(t, countSteps(2000), 15*countSteps(200))
}

func TestNeeds_StepsAreLinearInChainLength(t *testing.T) {
	countSteps := func(taskCount int) int64 {
		_, linter := newLinter(t, testjobs.Chain(taskCount), lint.Options{})
		stepCount, err := linter.CountNeedsSteps(testjobs.Key(taskCount - 1))
		require.NoError(t, err)
		return stepCount
	}
	require.Less(t, countSteps(2000), 15*countSteps(200))
}

func TestCanEach_QueriesInChainShareWork(t *testing.T) {
	const taskCount = 2000
	_, linter := newLinter(t, testjobs.BranchesInARow(taskCount), lint.Options{})
	var queries [][]lint.Fact
	for taskIndex := 0; taskIndex < taskCount; taskIndex += 4 {
		queries = append(queries, []lint.Fact{lint.Is(testjobs.Key(taskIndex), false)})
	}
	_, lastQueryStepCount, err := linter.EvaluateSharedQueries(queries[len(queries)-1])
	require.NoError(t, err)
	answers, totalStepCount, err := linter.EvaluateSharedQueries(queries...)
	require.NoError(t, err)
	require.False(t, slices.ContainsFunc(answers, func(answer lint.Answer) bool { return answer.Verdict != lint.Possible }))
	require.Less(t, totalStepCount, 20*lastQueryStepCount)
}

func TestFindings_SharedWitnessesHaveBoundedLength(t *testing.T) {
	for _, job := range []dag.Job{testjobs.Pairs(2000), testjobs.Branches(4000)} {
		_, linter := newLinter(t, job, lint.Options{})
		findings, _ := linter.CollectSharedFindings(0)
		require.Len(t, findings, 1000)
		witnesses := map[*lint.Witness]bool{}
		for _, finding := range findings {
			require.LessOrEqual(t, len(finding.Witness.When), 512)
			witnesses[finding.Witness] = true
		}
		require.Less(t, len(witnesses), 10)
	}
}

func TestBudget_SearchStopsAtStepLimit(t *testing.T) {
	_, linter := newLinter(t, testjobs.WithCleanup(testjobs.Layers(500, 1)), lint.Options{})
	_, totalStepCount := linter.CollectSharedFindings(0)
	findings, stepCount := linter.CollectSharedFindings(totalStepCount / 4)
	require.Less(t, stepCount, totalStepCount/3)
	require.True(t, hasUndecidedFinding(findings))
}

// At any step limit, each true finding is reported, possibly as undecided, and each
// decided finding is true.
func TestBudget_StepLimitLeavesRemainderUndecided(t *testing.T) {
	getFindingIDs := func(finding lint.Finding) (ids []findingID) {
		if finding.Rule == lint.NeverRuns {
			for _, key := range finding.Related {
				ids = append(ids, findingID{rule: finding.Rule, key: key})
			}
		}
		return append(ids, findingID{rule: finding.Rule, key: finding.Task})
	}
	for seed := range uint64(300) {
		_, linter := newLinter(t, newSmallJob(seed).job, lint.Options{})
		allFindings, totalStepCount := linter.CollectSharedFindings(0)
		var expected []findingID
		for _, finding := range allFindings {
			expected = append(expected, getFindingIDs(finding)...)
		}
		for eighths := range int64(8) {
			findings, _ := linter.CollectSharedFindings(1 + totalStepCount*eighths/8)
			var actual []findingID
			for _, finding := range findings {
				actual = append(actual, getFindingIDs(finding)...)
				if finding.Undecided {
					require.Contains(t, finding.Fix, "raise the budget", "seed %d: %v", seed, finding)
				} else {
					require.Subset(t, expected, getFindingIDs(finding), "seed %d", seed)
				}
			}
			require.Subset(t, actual, expected, "seed %d", seed)
		}
	}
}

// newPigeonholeJob encodes the pigeonhole problem: the task "last" runs only if holeCount+1
// pigeons are in holeCount holes, at most one in each. Refuting that takes many conflicts.
func newPigeonholeJob(holeCount int) dag.Job {
	var job dag.Job
	last := dag.Task{Key: "last"}
	addClause := func(dependencies []dag.Dependency) {
		key := testjobs.Key(len(job.Tasks))
		job.Tasks = append(job.Tasks, dag.Task{Key: key, DependsOn: dependencies, RunIf: runif.AtLeastOneSuccess})
		last.DependsOn = append(last.DependsOn, dag.Dependency{Key: key})
	}
	formatKey := func(pigeon, hole int) string { return fmt.Sprintf("p%dh%d", pigeon, hole) }
	for pigeon := range holeCount + 1 {
		var isInSomeHole []dag.Dependency
		for hole := range holeCount {
			key := formatKey(pigeon, hole)
			job.Tasks = append(job.Tasks, dag.Task{Key: key, Condition: &dag.ConditionTask{Left: "{{job.run_id}}", Op: dag.EqualTo}})
			isInSomeHole = append(isInSomeHole, dag.When(key, dag.OutcomeTrue)...)
			for otherPigeon := range pigeon {
				addClause(slices.Concat(dag.When(key, dag.OutcomeFalse), dag.When(formatKey(otherPigeon, hole), dag.OutcomeFalse)))
			}
		}
		addClause(isInSomeHole)
	}
	job.Tasks = append(job.Tasks, last)
	return job
}

func TestBudget_ConflictLimitGivesUndecided(t *testing.T) {
	for budget, expected := range map[int]lint.Verdict{5: lint.Undecided, 0: lint.Never} {
		_, linter := newLinter(t, newPigeonholeJob(5), lint.Options{Budget: budget, Waive: []lint.Waiver{{Rule: lint.MaskedFailure}}})
		findings := linter.Findings()
		require.Len(t, findings, 1)
		assert.Equal(t, "last", findings[0].Task)
		assert.Equal(t, expected == lint.Undecided, findings[0].Undecided)
		assert.Equal(t, expected == lint.Undecided, strings.Contains(findings[0].Fix, "raise the budget"))

		answer, err := linter.Can(lint.Runs("last"))
		require.NoError(t, err)
		assert.Equal(t, expected, answer.Verdict)
		needs, err := linter.Needs("last")
		require.NoError(t, err)
		assert.Equal(t, string(expected), needs.String())
	}
}
