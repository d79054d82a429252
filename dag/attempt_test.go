package dag_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// The same executors run twice: under a Runner, and through Call with specs that were decoded from JSON.
func TestAttempt_BehavesSameUnderRunnerAndCall(t *testing.T) {
	type contextKey struct{}
	graph := compileTasks(t,
		newTask("a"),
		newTask("unrelated"),
		newTask("b", "a"),
		newForEachTask("each", `["x","y"]`, dag.Task{Key: "item", MaxRetries: 1}, "b"),
		newTask("last", "each"),
	)
	var attemptContext context.Context
	var mu sync.Mutex // guards idempotencyKeys
	idempotencyKeys := map[string]bool{}
	runner := newMuxRunner(map[string]executorFunc{
		"unrelated": func(_ context.Context, attempt *dag.Attempt) error { return attempt.SetValue("n", 2) },
		"a": func(ctx context.Context, attempt *dag.Attempt) error {
			attemptContext = ctx
			assert.Error(t, attempt.SetValue("", 1))
			assert.Error(t, attempt.SetValue("f", func() {}))
			assert.Error(t, attempt.SetRows([]int{1}))
			return errors.Join(attempt.SetValue("n", 1), attempt.SetRows([]map[string]int(nil)))
		},
		"item": func(ctx context.Context, attempt *dag.Attempt) error {
			assert.Equal(t, "v", ctx.Value(contextKey{}))
			mu.Lock()
			defer mu.Unlock()
			idempotencyKeys[attempt.IdempotencyKey()] = true
			info := attempt.Info()
			if info.Number != 2 {
				return errBoom
			}
			return attempt.SetValue("label", fmt.Sprint(info.Loop, info.Iteration, string(info.Input)))
		},
		"last": func(_ context.Context, attempt *dag.Attempt) error {
			var number int
			var labels []string
			assert.ErrorIs(t, attempt.Value("unrelated", "n", &number), dag.ErrNoValue, "the task is not an ancestor")
			assert.ErrorIs(t, attempt.Value("a", "other", &number), dag.ErrNoValue)
			assert.ErrorIs(t, attempt.Value("item", "other", &labels), dag.ErrNoValue)
			assert.Error(t, attempt.Value("a", "n", &labels))
			err := errors.Join(attempt.Value("a", "n", &number), attempt.Value("item", "label", &labels))
			assert.Equal(t, 1, number)
			assert.Equal(t, []string{`each0"x"`, `each1"y"`}, labels)
			return err
		},
	})
	ctx := context.WithValue(t.Context(), contextKey{}, "v")

	run, err := runner.Run(ctx, graph, dag.RunOptions{ID: "r"})
	require.NoError(t, err)
	assert.Len(t, idempotencyKeys, 4)
	assert.JSONEq(t, "[]", string(run.At(0).Rows()))
	require.ErrorIs(t, attemptContext.Err(), context.Canceled, "the context must be canceled when the attempt ends")

	machine, err := dag.NewMachine(graph, dag.RunOptions{ID: "r"}, baseTime)
	require.NoError(t, err)
	ready := slices.Clone(machine.Step(dag.Input{}).Ready)
	for len(ready) > 0 {
		id := ready[0]
		machine.Step(dag.Input{Kind: dag.InputStarted, Attempt: id})
		spec, err := machine.Attempt(id)
		require.NoError(t, err)
		result := dag.Call(ctx, runner.Executor, roundTripJSON(t, spec))
		output := machine.Step(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: result})
		ready = append(ready[1:], output.Ready...)
	}
	assert.Equal(t, dag.Success, machine.Run().State())
	assert.Len(t, idempotencyKeys, 4, "both drivers must produce the same idempotency keys")
}

func TestAttempt_ValueOfEmptyLoopIsEmptyArray(t *testing.T) {
	graph := compileTasks(t,
		newForEachTask("loop", "[]", newTask("n")),
		dag.Task{Key: "sum", DependsOn: dag.On("loop"), Notebook: &dag.NotebookTask{Path: "{{tasks.n.values.rows}}"}},
	)
	runner := dag.Runner{Executor: executorFunc(func(_ context.Context, attempt *dag.Attempt) error {
		assert.Equal(t, "[]", attempt.Task().Notebook.Path)
		var rows []int
		return attempt.Value("n", "rows", &rows)
	})}
	_, err := runner.Run(t.Context(), graph, dag.RunOptions{})
	assert.NoError(t, err)
}
