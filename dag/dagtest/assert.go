package dagtest

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dagrun/dagrun/dag"
)

// States maps task keys to their expected final states. Each is a [dag.State], or one
// of the qualified states of this package.
type States map[string]dag.State

// Qualified states combine a [dag.State] with a reason or an outcome. The unqualified
// state matches any of them: [dag.Skipped] matches UpstreamFailed, for example.
const (
	UpstreamFailed   = dag.Skipped + "/" + dag.State(dag.UpstreamFailed)
	UpstreamCanceled = dag.Skipped + "/" + dag.State(dag.UpstreamCanceled)
	Excluded         = dag.Skipped + "/" + dag.State(dag.Excluded)
	Explicit         = dag.Disabled + "/" + dag.State(dag.Explicit)
	UpstreamDisabled = dag.Disabled + "/" + dag.State(dag.UpstreamDisabled)
	NotSelected      = dag.Disabled + "/" + dag.State(dag.NotSelected)
	True             = dag.Success + "/" + dag.State(dag.OutcomeTrue)
	False            = dag.Success + "/" + dag.State(dag.OutcomeFalse)
)

// getQualifiedState returns the task's state, with its reason or outcome if it has one.
func getQualifiedState(task dag.TaskRun) dag.State {
	qualifier := string(task.Reason()) + string(task.Outcome())
	if qualifier == "" {
		return task.State()
	}
	return task.State() + "/" + dag.State(qualifier)
}

// assertNoDiff fails the test with a diff and the explanations of tasks, if actual differs from expected.
func assertNoDiff[T any](t testing.TB, label string, expected, actual T, tasks ...dag.TaskRun) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s%s", label, diff, explainTasks(tasks...))
	}
}

// assertEqual is like assertNoDiff for scalar values, which are more readable without a diff.
func assertEqual[T comparable](t testing.TB, label string, expected, actual T, tasks ...dag.TaskRun) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: expected %v, actual %v\n%s", label, expected, actual, explainTasks(tasks...))
	}
}

// WantResult asserts the final state of the run.
func (r *Run) WantResult(expected dag.State) *Run {
	r.t.Helper()
	var failedTasks []dag.TaskRun
	for task := range r.Record.Tasks() {
		if task.Err() != nil {
			failedTasks = append(failedTasks, task)
		}
	}
	assertEqual(r.t, "the run's result", expected, r.Record.State(), failedTasks...)
	return r
}

// WantStates asserts the final states of the tasks in expected. It ignores the other tasks.
func (r *Run) WantStates(expected States) *Run {
	r.t.Helper()
	if len(expected) == 0 {
		r.t.Fatalf("dagtest: WantStates needs at least one task")
	}
	actual := maps.Clone(expected)
	var mismatchedTasks []dag.TaskRun
	for _, key := range slices.Sorted(maps.Keys(expected)) {
		task := r.Task(key)
		if expected[key] != task.State() && expected[key] != getQualifiedState(task) {
			actual[key] = getQualifiedState(task)
			mismatchedTasks = append(mismatchedTasks, task)
		}
	}
	assertNoDiff(r.t, "task states", expected, actual, mismatchedTasks...)
	return r
}

// WantAttempts asserts the number of attempts of a task, including those of repairs. For
// a For each that is the sum over its iterations.
func (r *Run) WantAttempts(key string, expected int) *Run {
	r.t.Helper()
	task := r.Task(key)
	assertEqual(r.t, "attempts of "+key, expected, task.Attempts(), task)
	return r
}

// WantElapsed asserts the duration, in virtual time, of the run or of its latest repair.
func (r *Run) WantElapsed(expected time.Duration) *Run {
	r.t.Helper()
	pass := r.Record.History()[r.Record.Repairs()]
	var lastTasks []dag.TaskRun
	for _, task := range pass.Tasks {
		hasDuration := hasStarted(task) && task.End().After(task.Start())
		if hasDuration && task.End().Equal(pass.End) {
			lastTasks = append(lastTasks, task)
		}
	}
	assertEqual(r.t, "elapsed time", expected, pass.End.Sub(pass.Start), lastTasks...)
	return r
}

func hasStarted(task dag.TaskRun) bool { return !task.Start().IsZero() }

// WantOrder asserts that all the tasks run, and that each starts only after the previous
// one has ended. An order that is incidental to the simulation does not count: the later
// task must depend on the earlier one, or virtual time must pass between them.
func (r *Run) WantOrder(first, second string, more ...string) *Run {
	r.t.Helper()
	earlierKey := first
	for _, laterKey := range append([]string{second}, more...) {
		r.assertOrder(earlierKey, laterKey)
		earlierKey = laterKey
	}
	return r
}

// assertOrder is WantOrder for two tasks.
func (r *Run) assertOrder(earlierKey, laterKey string) {
	r.t.Helper()
	earlier := r.Task(earlierKey)
	later := r.Task(laterKey)
	interval := later.Start().Sub(earlier.End())
	var violation string
	switch {
	case !hasStarted(earlier) || !hasStarted(later):
		violation = "they did not both run"
	case interval < 0:
		violation = fmt.Sprintf("%s started %v before %s ended", laterKey, -interval, earlierKey)
	case interval == 0 && !r.isOrderGuaranteed(earlierKey, laterKey):
		violation = fmt.Sprintf("nothing makes %s wait for %s", laterKey, earlierKey)
	default:
		return
	}
	r.t.Errorf("expected %s before %s, but %s\n%s", earlierKey, laterKey, violation, explainTasks(earlier, later))
}

// isOrderGuaranteed reports whether earlierKey identifies an ancestor of laterKey, or an
// earlier iteration of the same sequential loop. Both keys must be valid.
func (r *Run) isOrderGuaranteed(earlierKey, laterKey string) bool {
	g := r.Record.Graph()
	earlier, earlierIteration, _ := r.findTask(earlierKey)
	later, laterIteration, _ := r.findTask(laterKey)
	if earlier.Index() == later.Index() {
		areIterations := earlierIteration != noIteration && laterIteration != noIteration
		return areIterations && earlierIteration < laterIteration && g.Task(earlier.Index()).ForEach.Concurrency <= 1
	}
	for ancestor := range g.Ancestors([]int{later.Index()}, nil) {
		if ancestor == earlier.Index() {
			return true
		}
	}
	return false
}

// WantParams asserts named parameters of a task's last attempt, after references are
// resolved and the run's parameters are pushed down. It ignores parameters that are not
// in expected. A task with no type, or whose type has no parameters, receives the run's.
func (r *Run) WantParams(key string, expected map[string]string) *Run {
	r.t.Helper()
	if len(expected) == 0 {
		r.t.Fatalf("dagtest: WantParams needs at least one parameter")
	}
	received, ok := r.getReceivedParameters(key)
	if !ok {
		return r
	}
	actual := map[string]string{}
	for name := range expected {
		value, ok := received[name]
		if !ok {
			actual = received // the name may be misspelled, so show every parameter
			break
		}
		actual[name] = value
	}
	assertNoDiff(r.t, "parameters of "+key, expected, actual, r.Task(key))
	return r
}

// getReceivedParameters returns the named parameters of a task's child run or last attempt.
// If it has neither, it fails the test and returns false.
func (r *Run) getReceivedParameters(key string) (map[string]string, bool) {
	r.t.Helper()
	if child := r.Task(key).Child(); child != nil {
		return child.History()[0].Parameters, true
	}
	call, ok := r.getLastCall(key)
	if !ok {
		return nil, false
	}
	named, _ := getCallParameters(&call)
	return named, true
}

// WantArgs asserts all positional arguments of a task's last attempt: the parameters of
// a script, a wheel or a JAR, or the commands of a dbt task.
func (r *Run) WantArgs(key string, expected ...string) *Run {
	r.t.Helper()
	call, ok := r.getLastCall(key)
	if !ok {
		return r
	}
	_, actual := getCallParameters(&call)
	// The copies are never nil, so a nil slice equals an empty one.
	assertNoDiff(r.t, "arguments of "+key, append([]string{}, expected...), append([]string{}, actual...), r.Task(key))
	return r
}

// getLastCall returns the spec of a task's last attempt. If there is none, it fails the
// test and returns false.
func (r *Run) getLastCall(key string) (dag.AttemptSpec, bool) {
	r.t.Helper()
	calls := r.Calls(key)
	if len(calls) == 0 {
		r.t.Errorf("%s received nothing, since no executor was called for it\n%s", key, explainTask(r.Task(key)))
		return dag.AttemptSpec{}, false
	}
	return calls[len(calls)-1], true
}

// getCallParameters returns the named and positional parameters of call, according to its task type.
func getCallParameters(call *dag.AttemptSpec) (named map[string]string, positional []string) {
	task := &call.Task
	switch {
	case task.Notebook != nil:
		return task.Notebook.Parameters, nil
	case task.SQL != nil:
		return task.SQL.Parameters, nil
	case task.RunJob != nil:
		return task.RunJob.Parameters, nil
	case task.PythonWheel != nil:
		return task.PythonWheel.NamedParameters, task.PythonWheel.Parameters
	case task.PythonScript != nil:
		return nil, task.PythonScript.Parameters
	case task.JAR != nil:
		return nil, task.JAR.Parameters
	case task.DBT != nil:
		return nil, task.DBT.Commands
	default:
		return call.Parameters, nil
	}
}
