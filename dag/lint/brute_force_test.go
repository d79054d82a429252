package lint_test

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/lint"
)

// A bruteForceCase is a small random job with all of its runs, which are the reference
// for the linter's results.
type bruteForceCase struct {
	*randomJob
	graph  *dag.Graph
	linter *lint.Linter
	runs   []*dag.Run
}

// forEachSmallJob calls checkCase for jobCount random jobs, and logs the job that fails.
func forEachSmallJob(t *testing.T, jobCount uint64, checkCase func(bruteForceCase)) {
	t.Parallel()
	var generated *randomJob
	var seed uint64
	t.Cleanup(func() {
		if t.Failed() {
			document, _ := json.Marshal(generated.job)
			t.Logf("seed %d: %s", seed, document)
		}
	})
	for seed = range jobCount * *jobCountFactor {
		generated = newSmallJob(seed)
		g, linter := newLinter(t, generated.job, lint.Options{})
		checkCase(bruteForceCase{randomJob: generated, graph: g, linter: linter, runs: generated.enumerateRuns(t, g)})
	}
}

func hasRunWithFacts(runs []*dag.Run, facts ...lint.Fact) bool {
	return slices.ContainsFunc(runs, func(run *dag.Run) bool { return hasFacts(run, facts...) })
}

func filterRuns(runs []*dag.Run, fact lint.Fact) []*dag.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *dag.Run) bool { return !hasFacts(run, fact) })
}

// findUnsetProviders returns the keys of the tasks that a task reads and that did not run,
// if the task started.
func findUnsetProviders(run *dag.Run, taskIndex int) (keys []string) {
	if !hasStarted(run.At(taskIndex)) {
		return nil
	}
	g := run.Graph()
	for _, ref := range g.ValueReferences(taskIndex) {
		provider := run.At(ref.Provider)
		isResolved := !ref.Nested || g.Task(taskIndex).ForEach.Inputs != "[]"
		if isResolved && provider.Attempts() == 0 && provider.Iterations() == nil {
			keys = append(keys, provider.Key())
		}
	}
	return keys
}

func isMaskingFailure(run *dag.Run, taskIndex int) bool {
	task := run.At(taskIndex)
	return run.State() == dag.SuccessWithFailures && task.State() == dag.Success &&
		slices.ContainsFunc(task.Explain().Edges, isFailureEdge)
}

func isFailureEdge(edge dag.Edge) bool {
	return edge.State == dag.Failed || edge.State == dag.Canceled ||
		edge.Reason == dag.UpstreamFailed || edge.Reason == dag.UpstreamCanceled
}

// isAncestor is independent of Graph.Ancestors, which the linter uses.
func isAncestor(g *dag.Graph, ancestorIndex, taskIndex int) bool {
	for parentIndex := range g.Parents(taskIndex) {
		if parentIndex == ancestorIndex || isAncestor(g, ancestorIndex, parentIndex) {
			return true
		}
	}
	return false
}

func TestFindings_AgreeWithBruteForce(t *testing.T) {
	checkFindingsByBruteForce(t, 2000, (*lint.Linter).Findings)
}

func TestFindings_WithSharedWitnessesAgreeWithBruteForce(t *testing.T) {
	checkFindingsByBruteForce(t, 600, func(linter *lint.Linter) []lint.Finding {
		findings, _ := linter.CollectSharedFindings(0)
		return findings
	})
}

// A findingID identifies a finding. provider and severity are set only for lint.UnsetValue.
type findingID struct {
	rule          lint.Rule
	key, provider string
	severity      lint.Severity
}

func checkFindingsByBruteForce(t *testing.T, jobCount uint64, getFindings func(*lint.Linter) []lint.Finding) {
	countsByRule := map[lint.Rule]int{}
	forEachSmallJob(t, jobCount, func(c bruteForceCase) {
		actual := map[findingID]bool{}
		hasMaskedFailure := false
		for _, finding := range getFindings(c.linter) {
			require.False(t, finding.Undecided, "%v", finding)
			require.NotEmpty(t, finding.Fix)
			countsByRule[finding.Rule]++
			taskIndex, _ := c.graph.Index(finding.Task)
			id := findingID{rule: finding.Rule, key: finding.Task}
			switch finding.Rule {
			case lint.NeverRuns:
				for _, key := range finding.Related {
					actual[findingID{rule: lint.NeverRuns, key: key}] = true
				}
			case lint.MaskedFailure:
				hasMaskedFailure = true
				require.True(t, isMaskingFailure(replayWitness(t, c.graph, finding.Witness), taskIndex), "%v", finding)
			default:
				require.Contains(t, findUnsetProviders(replayWitness(t, c.graph, finding.Witness), taskIndex), finding.Related[0])
				if finding.Rule == lint.UnsetValue {
					id.provider = finding.Related[0]
					id.severity = finding.Severity
				}
			}
			actual[id] = true
		}
		require.Equal(t, computeExpectedFindings(c.graph, c.runs), actual)
		hasSuccessWithFailures := slices.ContainsFunc(c.runs, func(run *dag.Run) bool { return run.State() == dag.SuccessWithFailures })
		require.Equal(t, hasSuccessWithFailures, hasMaskedFailure)
	})
	t.Log(countsByRule)
	require.Len(t, countsByRule, 4, "the random jobs must trigger every rule but Databricks")
}

func computeExpectedFindings(g *dag.Graph, runs []*dag.Run) map[findingID]bool {
	expected := map[findingID]bool{}
	doomedKeys := g.Plan().Doomed()
	for taskIndex := range g.Len() {
		key := testjobs.Key(taskIndex)
		if slices.Contains(doomedKeys, key) {
			expected[findingID{rule: lint.Doomed, key: key}] = true
			continue
		}
		if runs[0].At(taskIndex).State() != dag.Disabled && !hasRunWithFacts(runs, lint.Runs(key)) {
			expected[findingID{rule: lint.NeverRuns, key: key}] = true
		}
		for _, run := range runs {
			for _, provider := range findUnsetProviders(run, taskIndex) {
				severity := computeUnsetValueSeverity(runs, taskIndex, provider)
				expected[findingID{rule: lint.UnsetValue, key: key, provider: provider, severity: severity}] = true
			}
			if isMaskingFailure(run, taskIndex) {
				expected[findingID{rule: lint.MaskedFailure, key: key}] = true
			}
		}
	}
	return expected
}

func computeUnsetValueSeverity(runs []*dag.Run, taskIndex int, provider string) lint.Severity {
	for _, run := range runs {
		if hasStarted(run.At(taskIndex)) && !slices.Contains(findUnsetProviders(run, taskIndex), provider) {
			return lint.Warning
		}
	}
	return lint.Error
}

func TestCan_AgreesWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	forEachSmallJob(t, 500, func(c bruteForceCase) {
		for range 4 {
			facts := newRandomQuery(random, &c.job, 3)
			answer, err := c.linter.Can(facts...)
			require.NoError(t, err)
			if !hasRunWithFacts(c.runs, facts...) {
				require.Equal(t, lint.Answer{Verdict: lint.Never}, answer, "%v", facts)
				continue
			}
			require.Equal(t, lint.Possible, answer.Verdict, "%v: %v", facts, answer)
			require.True(t, hasFacts(replayWitness(t, c.graph, answer.Witness), facts...), "%v: %v", facts, answer)
			if !slices.ContainsFunc(c.runs, func(run *dag.Run) bool { return run.Err() == nil && hasFacts(run, facts...) }) {
				continue
			}
			for _, fact := range answer.Witness.When {
				outcomeFacts := []lint.Fact{lint.Is(fact.Task, true), lint.Is(fact.Task, false)}
				require.Contains(t, outcomeFacts, fact, "%v needs no failure", facts)
			}
		}
	})
}

func TestCanEach_WithSharedWitnessesAgreesWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	forEachSmallJob(t, 300, func(c bruteForceCase) {
		queries := make([][]lint.Fact, 12)
		for index := range queries {
			queries[index] = newRandomQuery(random, &c.job, 2)
		}
		answers, _, err := c.linter.EvaluateSharedQueries(queries...)
		require.NoError(t, err)
		for index, facts := range queries {
			answer := answers[index]
			if !hasRunWithFacts(c.runs, facts...) {
				require.Equal(t, lint.Answer{Verdict: lint.Never}, answer, "%v", facts)
				continue
			}
			require.Equal(t, lint.Possible, answer.Verdict, "%v: %v", facts, answer)
			require.True(t, hasFacts(replayWitness(t, c.graph, answer.Witness), facts...), "%v: %v", facts, answer)
		}
	})
}

func TestNeeds_AgreesWithBruteForce(t *testing.T) {
	forEachSmallJob(t, 400, func(c bruteForceCase) {
		lastIndex := c.graph.Len() - 1
		lastKey := testjobs.Key(lastIndex)
		needs, err := c.linter.Needs(lastKey)
		require.NoError(t, err)
		runs := filterRuns(c.runs, lint.Runs(lastKey))
		if len(runs) == 0 {
			require.Equal(t, lint.Needs{Verdict: lint.Never, Complete: true}, needs)
			return
		}
		require.True(t, needs.Complete || len(needs.Witnesses) == 10)
		for _, fact := range needs.Required {
			require.False(t, hasRunWithFacts(runs, lint.Not(fact)), "%v", fact)
		}
		for taskIndex := range c.graph.Len() {
			key := testjobs.Key(taskIndex)
			state := runs[0].At(taskIndex).State()
			isConstant := !slices.ContainsFunc(runs, func(run *dag.Run) bool { return run.At(taskIndex).State() != state })
			expected := isConstant && state != dag.Disabled && isAncestor(c.graph, taskIndex, lastIndex)
			actual := slices.ContainsFunc(needs.Required, func(fact lint.Fact) bool { return fact.Task == key })
			require.Equal(t, expected, actual, key)
		}
		for _, witness := range needs.Witnesses {
			require.True(t, hasFacts(replayWitness(t, c.graph, witness), lint.Runs(lastKey)))
		}
		for _, run := range runs {
			isCovered := slices.ContainsFunc(needs.Witnesses, func(witness *lint.Witness) bool { return isCoveredBy(run, witness) })
			require.True(t, isCovered || !needs.Complete, "%v", needs)
		}
	})
}

// isCoveredBy reports whether run has the facts of witness, where a cancellation may
// replace a failure.
func isCoveredBy(run *dag.Run, witness *lint.Witness) bool {
	for _, fact := range witness.When {
		isCanceledInstead := fact == lint.Fails(fact.Task) && hasFacts(run, lint.Canceled(fact.Task))
		if !hasFacts(run, fact) && !isCanceledInstead {
			return false
		}
	}
	return true
}

func TestImpact_AgreesWithBruteForce(t *testing.T) {
	firstKey := testjobs.Key(0)
	forEachSmallJob(t, 400, func(c bruteForceCase) {
		failingRuns := filterRuns(c.runs, lint.Fails(firstKey))
		actual, err := c.linter.IfFails(firstKey)
		if len(failingRuns) == 0 {
			require.EqualError(t, err, `there is no run in which task "t0" fails`)
		} else {
			require.Equal(t, computeExpectedImpact(c.graph, c.runs, failingRuns), actual)
		}

		job := c.graph.Job()
		job.Tasks[0].Disabled = true
		disabledGraph, _ := newLinter(t, job, lint.Options{})
		actual, err = c.linter.IfDisabled(firstKey)
		require.NoError(t, err)
		require.Equal(t, computeExpectedImpact(c.graph, c.runs, c.enumerateRuns(t, disabledGraph)), actual)
	})
}

// computeExpectedImpact classifies the descendants of task 0.
func computeExpectedImpact(g *dag.Graph, runsBefore, runsAfter []*dag.Run) (expected lint.Impact) {
	for taskIndex := range g.Len() {
		if !isAncestor(g, 0, taskIndex) {
			continue
		}
		key := testjobs.Key(taskIndex)
		startsWithValues := func(run *dag.Run) bool {
			return hasStarted(run.At(taskIndex)) && findUnsetProviders(run, taskIndex) == nil
		}
		switch {
		case slices.ContainsFunc(runsAfter, startsWithValues):
			expected.Runnable = append(expected.Runnable, key)
		case hasRunWithFacts(runsAfter, lint.Runs(key)):
			expected.MissingValue = append(expected.MissingValue, key)
		case hasRunWithFacts(runsBefore, lint.Runs(key)):
			expected.Skipped = append(expected.Skipped, key)
		}
	}
	return expected
}
