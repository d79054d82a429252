package temporal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/repair"
)

func TestPayload_LargeRecordIsQueriedInPages(t *testing.T) {
	env := newTestEnv(t)
	env.activitySlotCount = 1 // an attempt that is waiting for the record may occupy this slot
	const (
		valueCount = 3
		valueBytes = 500 << 10
	)
	env.startWorker(func(_ context.Context, attempt *dag.Attempt) error {
		switch attempt.Key() {
		case "make_item":
			return attempt.SetValue("v", newRandomString(byte(attempt.Info().Iteration), valueBytes))
		case "huge":
			return attempt.SetValue("v", newRandomString(0, maxResultBytes+1))
		}
		var values []string
		if err := attempt.Value("make", "v", &values); err != nil {
			return err
		}
		if len(values) != valueCount {
			return fmt.Errorf("received %d values, expected %d", len(values), valueCount)
		}
		if values[valueCount-1] != newRandomString(valueCount-1, valueBytes) {
			return errors.New("the last value differs from the one that was set")
		}
		return nil
	})
	graph := compileTasks(t,
		newForEachTask("make", formatRange(valueCount), valueCount),
		newForEachTask("read", formatRange(3), 1, "make"),
		dag.Task{Key: "huge", MaxRetries: 1},
	)
	handle := env.startRun(graph, dag.RunOptions{})
	run := env.waitForRun(handle, dag.Failed)
	require.Equal(t, dag.Success, getTask(t, run, "read").State())
	require.ErrorContains(t, getTask(t, run, "huge").Err(), "the limit is 1024 KiB")
	require.Equal(t, 1, getTask(t, run, "huge").Attempts())

	firstEvent, err := env.Client.GetWorkflowHistory(env.ctx, handle.WorkflowID(), "", false, 0).Next()
	require.NoError(t, err)
	encodedInput := firstEvent.GetWorkflowExecutionStartedEventAttributes().Input
	var lastInput runInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(encodedInput, &lastInput))
	require.Zero(t, lastInput.Spec.countBytes(), "the last execution must have queried its record")

	selection, err := repair.Select(graph, run, repair.Request{AllFailed: true})
	require.NoError(t, err)
	_, err = env.Start(env.ctx, graph, dag.RunOptions{Selection: selection})
	require.ErrorIs(t, err, ErrTooLarge)
}

func TestPayload_CompressesBase64ToItsEntropy(t *testing.T) {
	const randomByteCount = 900 << 10
	compressed := compressGzip([]byte(newRandomString(0, randomByteCount)))
	require.Less(t, len(compressed), randomByteCount+randomByteCount/50)
}

func TestPayload_OversizedRecordFailsWorkflowButStaysReadable(t *testing.T) {
	skipUnlessLong(t)
	env := newTestEnv(t)
	env.startWorker(func(_ context.Context, attempt *dag.Attempt) error {
		return attempt.SetValue("v", newRandomString(byte(attempt.Info().Iteration), 900<<10))
	})
	handle := env.startRun(compileTasks(t, newForEachTask("make", formatRange(60), 6)), dag.RunOptions{})
	_, err := handle.Wait(env.ctx)
	require.ErrorIs(t, err, ErrTooLarge)
	run, err := handle.Snapshot(env.ctx)
	require.NoError(t, err)
	require.Equal(t, dag.Success, run.At(0).Iterations()[17].State())
}

func TestPayload_CodecEncodesAllUserData(t *testing.T) {
	env := newTestEnv(t)
	// Compression substitutes for encryption: a repetitive string never appears verbatim
	// in its output.
	secret := strings.Repeat("secret", 20)
	codec := converter.NewZlibCodec(converter.ZlibCodecOptions{AlwaysEncode: true})
	codecClient, err := client.NewClientFromExisting(env.Client, client.Options{
		Logger:        newLogger(),
		DataConverter: converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), codec),
	})
	require.NoError(t, err)
	t.Cleanup(codecClient.Close)
	env.Client = codecClient
	env.startWorker(func(_ context.Context, attempt *dag.Attempt) error {
		return errors.Join(attempt.SaveCheckpoint([]byte(secret)), attempt.SetValue("v", secret), errors.New(secret))
	})
	opts := dag.RunOptions{Parameters: map[string]string{"p": secret}}

	failed := env.startRun(compileTasks(t, dag.Task{Key: "a", Timeout: time.Hour}, dag.Task{Key: "b"}), opts)
	require.EqualError(t, env.waitForRun(failed, dag.Failed).At(0).Err(), secret)
	canceled := env.startRun(compileTasks(t, dag.Task{Key: "a", MaxRetries: 1, MinRetryInterval: time.Hour}), opts)
	require.NoError(t, canceled.Cancel(env.ctx))
	env.waitForRun(canceled, dag.Canceled)

	for _, workflowID := range []string{
		canceled.WorkflowID(),
		failed.WorkflowID(),
		formatBatchWorkflowID(failed.WorkflowID(), 1),
		formatRecordWorkflowID(failed.WorkflowID()),
	} {
		for _, event := range env.loadHistory(workflowID, "") {
			data, err := proto.Marshal(event)
			require.NoError(t, err)
			require.NotContains(t, string(data), secret, event.EventType)
		}
	}
}
