package lint_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/testjobs"
	"github.com/dagrun/dagrun/dag/lint"
)

// requireSameVerdicts evaluates random queries one at a time, and also in a batch, where
// each search starts from the solver state that the earlier ones left.
func requireSameVerdicts(t *testing.T, random *rand.Rand, job dag.Job, queryCount int) {
	t.Helper()
	g, linter := newLinter(t, job, lint.Options{})
	queries := make([][]lint.Fact, queryCount)
	for index := range queries {
		queries[index] = newRandomQuery(random, &job, 3)
	}
	batchAnswers, err := linter.CanEach(queries...)
	require.NoError(t, err)
	sharedAnswers, _, err := linter.EvaluateSharedQueries(queries...)
	require.NoError(t, err)
	for index, facts := range queries {
		expected, err := linter.Can(facts...)
		require.NoError(t, err)
		for _, actual := range []lint.Answer{batchAnswers[index], sharedAnswers[index]} {
			require.Equal(t, expected.Verdict, actual.Verdict, "%v\nalone: %v\nin a batch: %v", facts, expected, actual)
			if actual.Verdict == lint.Possible {
				require.True(t, hasFacts(replayWitness(t, g, actual.Witness), facts...), "%v: %v", facts, actual)
			}
		}
	}
}

// These jobs are too large for brute force, and span many simulation blocks of the circuit.
func TestCanEach_VerdictsAreIndependentOfEarlierQueries(t *testing.T) {
	t.Parallel()
	for seed := range 8 * *jobCountFactor {
		random := rand.New(rand.NewPCG(seed, 1))
		requireSameVerdicts(t, random, newRandomJob(random, 40+random.IntN(100)).job, 20)
		requireSameVerdicts(t, random, testjobs.Layers(100+random.IntN(100), 1+random.IntN(3)), 20)
	}
}

// A For each whose inputs are never an array fails in every replay, so only some of the
// runs that satisfy a query can be confirmed.
func TestCanEach_VerdictsAreIndependentOfFirstRunFound(t *testing.T) {
	t.Parallel()
	for seed := range 150 * *jobCountFactor {
		random := rand.New(rand.NewPCG(seed, 2))
		job := newRandomJob(random, 4+random.IntN(6)).job
		for range 2 {
			if task := &job.Tasks[random.IntN(len(job.Tasks))]; task.Condition == nil {
				task.Notebook = nil
				task.MaxRetries = 0
				task.ForEach = &dag.ForEachTask{Inputs: "{{job.name}}"}
			}
		}
		requireSameVerdicts(t, random, job, 12)
	}
}

func TestLinter_ConcurrentUse(t *testing.T) {
	_, linter := newLinter(t, testjobs.Handlers(40), lint.Options{})
	encodeAllResults := func() string {
		answer, canErr := linter.Can(lint.Runs(testjobs.Key(30)), lint.Fails(testjobs.Key(3)))
		needs, needsErr := linter.Needs(testjobs.Key(19))
		failureImpact, failureErr := linter.IfFails(testjobs.Key(3))
		disabledImpact, disabledErr := linter.IfDisabled(testjobs.Key(3))
		document, err := json.Marshal([]any{linter.Findings(), answer, needs, failureImpact, disabledImpact})
		assert.NoError(t, errors.Join(err, canErr, needsErr, failureErr, disabledErr))
		return string(document)
	}
	results := make([]string, 4)
	var wg sync.WaitGroup
	for index := range results {
		wg.Go(func() { results[index] = encodeAllResults() })
	}
	wg.Wait()
	require.Equal(t, slices.Repeat([]string{encodeAllResults()}, len(results)), results)
}
