package lint_test

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/lint"
	"github.com/dagrun/dagrun/runif"
)

var jobCountFactor = flag.Uint64("jobs", 1, "multiply the number of random jobs")

func parseJob(t *testing.T, yaml string) dag.Job {
	t.Helper()
	file, err := jobfile.Parse("job.yml", []byte(yaml), jobfile.Options{})
	require.NoError(t, err)
	return file.Jobs[0].Settings
}

// newCleanupJob returns the smallest job that has a masked failure.
func newCleanupJob() dag.Job {
	return dag.Job{Tasks: []dag.Task{{Key: "load"}, {Key: "cleanup", DependsOn: dag.On("load"), RunIf: runif.AllDone}}}
}

func newLinter(t testing.TB, job dag.Job, opts lint.Options) (*dag.Graph, *lint.Linter) {
	t.Helper()
	g, err := dag.Compile(job)
	require.NoError(t, err)
	linter, err := lint.New(g, opts)
	require.NoError(t, err)
	return g, linter
}

// formatFindings returns the String of each finding of job.
func formatFindings(t *testing.T, job dag.Job, opts lint.Options) (texts []string) {
	t.Helper()
	_, linter := newLinter(t, job, opts)
	for _, finding := range linter.Findings() {
		texts = append(texts, finding.String())
	}
	return texts
}

func hasUndecidedFinding(findings []lint.Finding) bool {
	return slices.ContainsFunc(findings, func(finding lint.Finding) bool { return finding.Undecided })
}

// replayWitness replays witness after a round trip through JSON, and checks its facts.
func replayWitness(t *testing.T, g *dag.Graph, witness *lint.Witness) *dag.Run {
	t.Helper()
	document, err := json.Marshal(witness)
	require.NoError(t, err)
	var decoded lint.Witness
	require.NoError(t, json.Unmarshal(document, &decoded))
	run, err := decoded.Replay(g)
	require.NoError(t, err)
	require.True(t, hasFacts(run, decoded.When...), "%v", witness)
	return run
}

// hasFacts reports whether all facts are true of run. It is independent of Fact.In, which
// is under test.
func hasFacts(run *dag.Run, facts ...lint.Fact) bool {
	for _, fact := range facts {
		isTrue := run.State() != dag.Failed // for lint.Green, which has no task
		if task, err := run.Task(fact.Task); err == nil {
			isTrue = map[lint.Fact]bool{
				lint.Runs(fact.Task):      hasStarted(task),
				lint.Succeeds(fact.Task):  task.State() == dag.Success,
				lint.Fails(fact.Task):     task.State() == dag.Failed,
				lint.Canceled(fact.Task):  task.State() == dag.Canceled,
				lint.Skipped(fact.Task):   task.State() == dag.Skipped,
				lint.Is(fact.Task, true):  task.Outcome() == dag.OutcomeTrue,
				lint.Is(fact.Task, false): task.Outcome() == dag.OutcomeFalse,
			}[lint.Fact{Task: fact.Task, Kind: fact.Kind}]
		}
		if isTrue == fact.Not {
			return false
		}
	}
	return true
}

func hasStarted(task dag.TaskRun) bool {
	return task.State() != dag.Skipped && task.State() != dag.Disabled
}

// newRandomQuery returns from 1 to maxFactCount random facts about job.
func newRandomQuery(random *rand.Rand, job *dag.Job, maxFactCount int) []lint.Fact {
	facts := make([]lint.Fact, maxFactCount)
	for index := range facts {
		facts[index] = newRandomFact(random, job)
	}
	return facts[:1+random.IntN(maxFactCount)]
}

func newRandomFact(random *rand.Rand, job *dag.Job) lint.Fact {
	task := pickElement(random, job.Tasks)
	key := task.Key
	facts := []lint.Fact{lint.Runs(key), lint.Succeeds(key), lint.Fails(key), lint.Green(), lint.Canceled(key), lint.Skipped(key)}
	if task.Condition != nil {
		facts = append(facts, lint.Is(key, true), lint.Is(key, false))
	}
	fact := pickElement(random, facts)
	fact.Not = random.IntN(3) == 0
	return fact
}

func pickElement[T any](random *rand.Rand, elements []T) T {
	return elements[random.IntN(len(elements))]
}
