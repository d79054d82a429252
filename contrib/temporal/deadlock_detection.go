package temporal

import (
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"
)

// withoutDeadlockDetection calls callback, which must not block, with the SDK's deadlock
// detector paused. The detector's timeout is one second, which processing a large record
// can exceed on a busy machine.
//
// The SDK pauses the detector only for data converters, so callback is wrapped in one.
func withoutDeadlockDetection(ctx workflow.Context, callback func()) {
	wrapper := workflow.DataConverterWithoutDeadlockDetection(callbackConverter{callback: callback})
	_, _ = wrapper.(workflow.ContextAware).WithWorkflowContext(ctx).ToPayload(nil)
}

// A callbackConverter is a data converter whose ToPayload only calls callback.
type callbackConverter struct {
	converter.DataConverter // nil: the other methods are never called
	callback                func()
}

func (c callbackConverter) ToPayload(any) (*commonpb.Payload, error) {
	c.callback()
	return nil, nil
}
