package dag_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// runWithResult returns a run of one task with one retry, whose first attempt has finished with result.
// If isCanceled is true, the run is canceled before the attempt finishes.
func runWithResult(t *testing.T, result dag.Result, isCanceled bool) *dag.Run {
	machine, id := startFirstAttempt(t, compileTasks(t, dag.Task{Key: "a", MaxRetries: 1}))
	if isCanceled {
		machine.Step(dag.Input{Kind: dag.InputCancel})
	}
	require.NoError(t, machine.Step(dag.Input{Kind: dag.InputFinished, Attempt: id, Result: result}).Refused)
	return machine.Run()
}

func TestResultJSON_RoundTripProducesSameRecord(t *testing.T) {
	for name, original := range map[string]dag.Result{
		"empty":                    {},
		"values and rows":          {Values: map[string]json.RawMessage{"v": []byte(`["<&>",1.10]`)}, Rows: []byte(`[{"a":"<"}]`)},
		"error":                    {Err: errors.New("boom")},
		"same text as ErrCanceled": {Err: errors.New("canceled")},
		"permanent error":          {Err: fmt.Errorf("wrapped: %w", dag.Permanent(dag.ErrNoValue))},
		"wrapped ErrCanceled":      {Err: fmt.Errorf("remote: %w", dag.ErrCanceled)},
		"context.Canceled":         {Err: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			decoded := roundTripJSON(t, original)
			for _, isCanceled := range []bool{false, true} {
				expected := encodeJSON(t, runWithResult(t, original, isCanceled))
				actual := encodeJSON(t, runWithResult(t, decoded, isCanceled))
				require.Equal(t, expected, actual)
			}
		})
	}
}

func TestResultJSON_CancellationOfAnotherRunIsRetried(t *testing.T) {
	canceledRun := runWithResult(t, dag.Result{}, true)
	decoded := roundTripJSON(t, dag.Result{Err: canceledRun.Err()})
	require.Equal(t, dag.Queued, runWithResult(t, decoded, false).At(0).State())
}
