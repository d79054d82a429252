package temporal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/dagrun/dagrun/dag"
)

// A value that is too large for a Temporal payload, or too large to copy into every
// activityInput, stays in the run workflow as a resource. It is read with a paginated
// query, which adds nothing to the history.

const (
	// maxCachedResourceCount is the number of multi-page resources that can be read
	// concurrently before a reader may have to restart.
	maxCachedResourceCount = 4

	// The bounds of the exponential backoff in queryPage.
	minQueryRetryDelay = 20 * time.Millisecond
	maxQueryRetryDelay = time.Second
)

// handleReadQuery returns one page of a resource. It modifies only d.resourceCache, on
// which no workflow command depends.
func (d *workflowDriver) handleReadQuery(request pageRequest) (pageResponse, error) {
	data, digest, err := d.getEncodedResource(request)
	if err != nil {
		return pageResponse{}, err
	}
	// If the resource has changed since the previous page, restart at offset 0.
	start := 0
	if digest == request.Digest {
		start = min(max(request.Offset, 0), len(data))
	}
	end := min(start+maxPayloadBytes, len(data))
	return pageResponse{Digest: digest, TotalBytes: len(data), Data: data[start:end]}, nil
}

// getEncodedResource returns a resource as gzipped JSON: the version with
// request.Digest if that is cached, and otherwise the current version.
func (d *workflowDriver) getEncodedResource(request pageRequest) (data []byte, digest string, err error) {
	if cached, ok := d.resourceCache[request.Digest]; ok {
		return cached, request.Digest, nil
	}
	resource, err := d.getResource(request)
	if err != nil {
		return nil, "", err
	}
	data, err = encodeJSON(resource)
	if err != nil {
		return nil, "", err
	}
	data = compressGzip(data)
	digest = computeDigest(data)
	if len(d.resourceCache) >= maxCachedResourceCount {
		clear(d.resourceCache)
	}
	if len(data) > maxPayloadBytes {
		d.resourceCache[digest] = data
	}
	return data, digest, nil
}

// getResource returns the current value of a resource, for encoding as JSON.
func (d *workflowDriver) getResource(request pageRequest) (any, error) {
	switch {
	case d.rejectionErr != nil:
		return nil, d.rejectionErr
	case d.machine == nil:
		return nil, sdk.NewApplicationError("the run is being loaded", errorTypeNotReady)
	case request.Resource == resourceRecord:
		return d.machine.Run(), nil
	case request.Resource == resourceNextRunSpec:
		return d.nextRunSpec, nil
	}
	spec, err := d.machine.Attempt(request.Attempt)
	if err != nil {
		return nil, err
	}
	spec, shared := splitSpec(spec)
	if request.Resource == resourceAttemptSpec {
		return spec, nil
	}
	return shared, nil
}

// queryResource reads a resource from the latest execution of a run workflow, and
// decodes it into target.
func queryResource(ctx context.Context, c client.Client, workflowID string, request pageRequest, target any) error {
	resource, err := readAllPages(request, func(request pageRequest) (pageResponse, error) {
		return queryPage(ctx, c, workflowID, "", request)
	})
	if err != nil {
		return err
	}
	return resource.decodeInto(target)
}

// readAllPages concatenates the pages of a resource. It restarts if the resource
// changes between two pages.
func readAllPages(request pageRequest, fetchPage func(pageRequest) (pageResponse, error)) (payload, error) {
	var data []byte
	for {
		page, err := fetchPage(request)
		if err != nil {
			return payload{}, err
		}
		if page.Digest == request.Digest {
			data = append(data, page.Data...)
		} else {
			data = page.Data
		}
		if len(data) >= page.TotalBytes {
			return payload{Gzip: data}, nil
		}
		request.Digest = page.Digest
		request.Offset = len(data)
	}
}

// queryPage queries one execution of a workflow, or the latest if executionID is empty.
// It retries while the workflow is loading its record or is overloaded.
func queryPage(ctx context.Context, c client.Client, workflowID, executionID string, request pageRequest) (pageResponse, error) {
	var page pageResponse
	for delay := minQueryRetryDelay; ; delay = min(2*delay, maxQueryRetryDelay) {
		response, err := c.QueryWorkflow(ctx, workflowID, executionID, readQueryName, request)
		if err == nil {
			err = response.Get(&page)
		}
		if !isRetryableQueryError(err) {
			return page, err
		}
		if !sleepContext(ctx, delay) {
			return page, fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

func isRetryableQueryError(err error) bool {
	if queryErr, ok := errors.AsType[*serviceerror.QueryFailed](err); ok {
		return queryErr.Failure.GetApplicationFailureInfo().GetType() == errorTypeNotReady
	}
	return hasErrorType[*serviceerror.ResourceExhausted](err) || hasErrorType[*serviceerror.WorkflowNotReady](err)
}

// queryPreviousExecution is the local activity with which an execution reads a page
// from the execution that it continues.
func queryPreviousExecution(ctx context.Context, executionID string, request pageRequest) (pageResponse, error) {
	page, err := queryPage(ctx, activity.GetClient(ctx), activity.GetInfo(ctx).WorkflowExecution.ID, executionID, request)
	if isNotFound(err) {
		message := fmt.Sprintf("Temporal no longer retains execution %s, which held the record", executionID)
		return page, sdk.NewNonRetryableApplicationError(message, errorTypeRejected, dag.ErrBadRecord)
	}
	return page, err
}
