package dag_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
	"github.com/dagrun/dagrun/runif"
)

// forEachSeed checks property with seedCount seeds. On failure it logs the seed and the job.
func forEachSeed(t *testing.T, seedCount int, property func(fixture *randomJobFixture)) {
	t.Helper()
	checkSeed := func(seed uint64) {
		fixture := &randomJobFixture{Rand: rand.New(rand.NewPCG(seed, 7)), t: t, seed: seed}
		defer func() {
			if t.Failed() {
				t.Logf("seed %d, job %s", seed, encodeJSON(t, fixture.job))
			}
		}()
		property(fixture)
	}
	for seed := range uint64(seedCount) {
		checkSeed(seed)
	}
}

// A randomJobFixture generates a random job, options for its runs, and the outcome of each of its attempts.
type randomJobFixture struct {
	*rand.Rand
	t    *testing.T
	seed uint64

	// hasTiming adds timeouts, retry intervals and a child job, which referenceModel does not implement.
	// It must be set before buildJob is called.
	hasTiming bool

	// Set by buildJob.
	job        dag.Job
	graph      *dag.Graph
	childGraph *dag.Graph
}

// drawBool returns true with a probability of truePercent percent.
func (f *randomJobFixture) drawBool(truePercent int) bool { return f.IntN(100) < truePercent }

func drawElement[T any](random *rand.Rand, elements ...T) T {
	return elements[random.IntN(len(elements))]
}

// drawSeconds returns a whole number of seconds in [0, limit).
func drawSeconds(random *rand.Rand, limit int) time.Duration {
	return time.Duration(random.IntN(limit)) * time.Second
}

// drawKeys returns one or two distinct task keys.
func (f *randomJobFixture) drawKeys() []string {
	indices := f.Perm(f.graph.Len())
	keyCount := min(1+f.IntN(2), len(indices))
	var keys []string
	for _, index := range indices[:keyCount] {
		keys = append(keys, f.graph.Key(index))
	}
	return keys
}

// buildJob generates and compiles a job of 1 to 9 tasks, listed in random order.
func (f *randomJobFixture) buildJob() {
	tasks := make([]dag.Task, 1+f.IntN(9))
	for i := range tasks {
		tasks[i] = f.drawTask(fmt.Sprint("t", i), tasks[:i])
	}
	f.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	f.job = dag.Job{Name: "random", Tasks: tasks}
	if f.hasTiming && f.drawBool(25) {
		f.job.Timeout = time.Second + drawSeconds(f.Rand, 20)
	}
	f.graph = compileJob(f.t, f.job)
	f.childGraph = compileTasks(f.t,
		dag.Task{Key: "c0", MaxRetries: 1},
		dag.Task{Key: "c1", DependsOn: dag.On("c0"), Timeout: 3 * time.Second},
	)
}

// drawTask returns a task whose parents are among candidates.
func (f *randomJobFixture) drawTask(key string, candidates []dag.Task) dag.Task {
	task := dag.Task{Key: key, Disabled: f.drawBool(12)}
	if f.drawBool(55) {
		task.RunIf = drawElement(f.Rand, runif.Conditions()...)
	}
	providerKey := "" // a parent that sets the value "v"
	for range f.IntN(4) * min(len(candidates), 1) {
		parent := drawElement(f.Rand, candidates...)
		task.DependsOn = append(task.DependsOn, dag.Dependency{Key: parent.Key, Outcome: f.drawEdgeOutcome(parent, task)})
		if parent.Type() == "" {
			providerKey = parent.Key
		}
	}
	switch percentile := f.IntN(100); {
	case percentile < 10 && providerKey != "":
		task.Condition = &dag.ConditionTask{Left: "{{tasks." + providerKey + ".values.v}}", Op: dag.EqualTo, Right: "1"}
	case percentile < 18:
		task.Condition = &dag.ConditionTask{Left: fmt.Sprint(f.IntN(2)), Op: dag.EqualTo, Right: "1"}
	case percentile < 30:
		task.ForEach = &dag.ForEachTask{
			Inputs:      drawElement(f.Rand, "[]", "[1]", "[1,2,3]"),
			Concurrency: f.IntN(3),
			Task:        dag.Task{Key: key + "_item"},
		}
		if f.hasTiming && f.drawBool(30) {
			task.Timeout = time.Second + drawSeconds(f.Rand, 8)
		}
		f.setAttemptSettings(&task.ForEach.Task)
	default:
		f.setAttemptSettings(&task)
	}
	return task
}

// drawEdgeOutcome returns an outcome that is valid on the edge from parent to child, or "".
func (f *randomJobFixture) drawEdgeOutcome(parent, child dag.Task) dag.Outcome {
	if parent.Condition != nil && f.drawBool(70) {
		return drawElement(f.Rand, dag.OutcomeTrue, dag.OutcomeFalse)
	}
	allowsStateOutcome := []runif.Condition{"", runif.AllSuccess, runif.AtLeastOneSuccess, runif.NoneFailed}
	if slices.Contains(allowsStateOutcome, child.RunIf) && f.drawBool(25) {
		return drawElement(f.Rand, dag.OutcomeSucceeded, dag.OutcomeFailed, dag.OutcomeSkipped)
	}
	return ""
}

// setAttemptSettings gives random retry settings to a task that has attempts of its own.
func (f *randomJobFixture) setAttemptSettings(task *dag.Task) {
	task.MaxRetries = f.IntN(3) * f.IntN(2)
	if !f.hasTiming {
		return
	}
	task.Timeout = drawSeconds(f.Rand, 4) * time.Duration(f.IntN(2))
	task.RetryOnTimeout = f.drawBool(50)
	task.MinRetryInterval = drawSeconds(f.Rand, 3)
	if f.drawBool(15) {
		task.RunJob = &dag.RunJobTask{JobID: "child"}
	}
}

// drawRunOptions returns the options of a normal or a partial run.
func (f *randomJobFixture) drawRunOptions() dag.RunOptions {
	options := dag.RunOptions{ID: "r", Jobs: newConstantResolver(f.childGraph)}
	switch {
	case f.drawBool(10):
		options.Selection, _ = repair.Default(f.graph) // nil if every task is disabled
	case f.drawBool(25):
		var patterns []string
		for _, key := range f.drawKeys() {
			patterns = append(patterns, drawElement(f.Rand, key, "+"+key, key+"+", "+"+key+"+"))
		}
		selection, err := repair.Only(f.graph, patterns...)
		require.NoError(f.t, err)
		selection.IgnoreRunIf = f.drawBool(15)
		options.Selection = selection
	}
	return options
}

// drawRepairOptions returns the options of a random repair of run.
func (f *randomJobFixture) drawRepairOptions(run *dag.Run) dag.RunOptions {
	request := repair.Request{AllFailed: true, Dependents: f.drawBool(50), IgnoreRunIf: f.drawBool(8)}
	selection, err := repair.Select(f.graph, run, request)
	if errors.Is(err, repair.ErrEmptySelection) || f.drawBool(50) {
		request.AllFailed = false
		request.Tasks = f.drawKeys()
		selection, err = repair.Select(f.graph, run, request)
	}
	require.NoError(f.t, err)
	options := f.drawRunOptions()
	options.Selection = selection
	return options
}

// An attemptOutcome is the behavior of one attempt: after duration, it sets the value "v" and returns err.
type attemptOutcome struct {
	err      error
	value    int
	duration time.Duration
}

// getOutcome depends only on the seed and its arguments, so the order in which attempts run does not affect it.
func (f *randomJobFixture) getOutcome(key string, iterationIndex, attemptNumber int) attemptOutcome {
	random := deriveRandom(f.seed, key, iterationIndex, attemptNumber)
	outcome := attemptOutcome{value: random.IntN(2), duration: drawSeconds(random, 5)}
	switch percentile := random.IntN(100); {
	case percentile < 28:
		outcome.err = errBoom
	case percentile < 33:
		outcome.err = dag.ErrCanceled
	}
	return outcome
}

func (o attemptOutcome) toResult() dag.Result {
	return dag.Result{Err: o.err, Values: map[string]json.RawMessage{"v": fmt.Append(nil, o.value)}}
}

// deriveRandom returns a generator that is determined by seed and the printed form of identity.
func deriveRandom(seed uint64, identity ...any) *rand.Rand {
	hash := fnv.New64()
	fmt.Fprint(hash, identity...)
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}
