package otel

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// noIteration is the iterationIndex of a span that is not an iteration. It is an
// input of the span ID.
const noIteration = -1

// A spanKey identifies the span of a pass of a run, of a task in that pass, or of an
// iteration of that task. Every process and every release must derive the same IDs
// from it, so the hash inputs in this file must not change.
type spanKey struct {
	traceID        trace.TraceID
	runID          string
	repairID       int    // 0 for the original pass
	taskKey        string // "" for a pass; for an iteration, the key of its For each task
	iterationIndex int
}

// newPassKey returns the key of a pass. A child run is in the trace of its outermost
// run, rootRunID. A child run that a scheduler started has no rootRunID, and so has
// its own trace.
func newPassKey(runID, rootRunID string, repairID int) spanKey {
	hash := sha256.Sum256([]byte("dagrun " + cmp.Or(rootRunID, runID)))
	return spanKey{traceID: trace.TraceID(hash[:16]), runID: runID, repairID: repairID, iterationIndex: noIteration}
}

// withTask returns the spanKey of the task taskKey in the pass k. If loopKey is not
// empty, it returns that of iteration iterationIndex of that For each task instead.
func (k spanKey) withTask(taskKey, loopKey string, iterationIndex int) spanKey {
	if loopKey == "" {
		k.taskKey = taskKey
		return k
	}
	k.taskKey = loopKey
	k.iterationIndex = iterationIndex
	return k
}

// deriveSpanContext returns the IDs and the sampling decision for key. The decision
// depends only on the trace ID, so it is the same for all spans of a run.
func (t *Telemetry) deriveSpanContext(key spanKey) trace.SpanContext {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %d", key.runID, key.repairID, key.taskKey, key.iterationIndex))
	sampling := t.sampler.ShouldSample(sdktrace.SamplingParameters{ParentContext: context.Background(), TraceID: key.traceID})
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID:    key.traceID,
		SpanID:     trace.SpanID(hash[:8]),
		TraceFlags: trace.TraceFlags(0).WithSampled(sampling.Decision == sdktrace.RecordAndSample),
	})
}

// derivedIDsKey is the context key of the trace.SpanContext whose IDs the next span gets.
type derivedIDsKey struct{}

// An idGenerator returns the IDs that a context has under derivedIDsKey, or else
// random IDs.
type idGenerator struct{}

func (idGenerator) NewIDs(ctx context.Context) (traceID trace.TraceID, spanID trace.SpanID) {
	if derived, ok := ctx.Value(derivedIDsKey{}).(trace.SpanContext); ok {
		return derived.TraceID(), derived.SpanID()
	}
	rand.Read(traceID[:])
	rand.Read(spanID[:])
	return traceID, spanID
}

func (g idGenerator) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, spanID := g.NewIDs(ctx)
	return spanID
}
