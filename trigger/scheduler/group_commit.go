package scheduler

import (
	"context"
	"errors"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/trigger/scheduler/internal/groupcommit"
)

type (
	// A batchWriter commits all writes of a term, in order.
	batchWriter = groupcommit.Writer[Batch]
	// A commitGroup identifies the commit that includes a write.
	commitGroup = groupcommit.Group[Batch]
)

// newBatchWriter returns a writer that fences each batch with token, and retries it
// until ctx is done. If a batch can never be committed it calls abortTerm, which
// must cancel ctx.
func newBatchWriter(ctx context.Context, store Store, token int64, reporter *reporter, abortTerm func(error)) *batchWriter {
	commitBatch := func(ctx context.Context, batch *Batch, sequenceNumber int64) error {
		batch.Token = token
		batch.Number = sequenceNumber // makes a retry idempotent
		return reporter.retryWithBackoff(ctx, "commit", func(ctx context.Context) error {
			err := store.Commit(ctx, batch)
			if errors.Is(err, ErrLeaseLost) || errors.Is(err, ErrConflict) {
				abortTerm(err)
			}
			return err
		})
	}
	return groupcommit.NewWriter(ctx, groupcommit.Config[Batch]{
		NewBatch:     func(entryCount int) Batch { return Batch{Entries: make([]EntryRecord, 0, entryCount)} },
		CountEntries: func(batch *Batch) int { return len(batch.Entries) },
		Commit:       commitBatch,
		OnFailure:    abortTerm,
	})
}

// newJournalSaver returns the Launch.Save function of a run.
func newJournalSaver(writer *batchWriter, runID string) func(context.Context, dag.Entry) error {
	stream := writer.NewStream()
	return func(_ context.Context, entry dag.Entry) error {
		appendEntry := func(batch *Batch) {
			batch.Entries = append(batch.Entries, EntryRecord{Run: runID, Reset: entry.Whole, Data: entry.Data})
		}
		return stream.Write(appendEntry, entry.State.Ended())
	}
}
