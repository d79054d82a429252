package scheduler

import (
	"context"
	"errors"
	"time"
)

// A Store holds all state that replicas share or that outlives them: jobs, runs,
// trigger positions, requests for the leader, and the lease that elects the
// leader. Package storetest is the conformance suite for implementations.
//
// Each call is one transaction, and sees the effect of every call that returned
// before it began. Calls may be concurrent. Each has a context deadline of at
// most two minutes, by which it should return. A Store makes no scheduling
// decisions and treats each Data field as opaque bytes. Every string passed to it
// is valid UTF-8 without NUL, of at most 255 bytes. Neither the Store nor its
// caller modifies a byte slice after passing it to the other.
//
// To bound its history, a Store may delete a run that has ended, with its
// journal. It deletes nothing else on its own.
type Store interface {
	// Lease grants holder the lease for ttl from now, by the Store's clock,
	// unless another holder has it and it has not expired. It returns the lease's
	// fencing token, or 0 if the lease was denied. The token is positive, and
	// increases whenever the lease goes to a holder other than the current one; a
	// renewal keeps it.
	//
	// With a ttl of zero it returns 0, and releases the lease if holder has it.
	// The token is then invalid, and any holder may acquire the lease at once.
	Lease(ctx context.Context, holder string, ttl time.Duration) (token int64, err error)

	// Commit applies b atomically, and returns nil once it is durable. After
	// [ErrLeaseLost] or [ErrConflict] nothing was applied; after any other error
	// b may have been. Commit does not retain b.
	Commit(ctx context.Context, b *Batch) error

	// Job returns a job, or [ErrNotFound].
	Job(ctx context.Context, id string) (JobRecord, error)

	// Jobs returns up to limit jobs whose ID is greater than after, sorted by ID
	// in byte order. The limit is positive.
	Jobs(ctx context.Context, after string, limit int) ([]JobRecord, error)

	// Run returns a run and its journal, oldest entry first, or [ErrNotFound].
	// If the journal is corrupt, it returns the run and [dag.ErrBadRecord]. That
	// error fails the run if it is open, whereas any other error is retried.
	Run(ctx context.Context, id string) (RunRecord, [][]byte, error)

	// Runs returns the runs that match q, in descending order of Seq.
	Runs(ctx context.Context, q RunQuery) ([]RunRecord, error)

	// Positions returns every key of every trigger's position, in any order.
	Positions(ctx context.Context) ([]PositionRecord, error)

	// Requests returns every request that is not done, in ascending order of ID.
	Requests(ctx context.Context) ([]RequestRecord, error)
}

// The errors that a [Store] returns, directly or wrapped.
var (
	// ErrNotFound means that there is no such job, run or task.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that a job or run was not at the expected version.
	ErrConflict = errors.New("version conflict")
	// ErrLeaseLost means that a batch's token is not that of the current lease.
	ErrLeaseLost = errors.New("the lease is lost")
)

// A Batch is a set of writes. Each slice is applied in order, and may refer to the
// same record several times. The leader implements group commit: it collects the
// writes of all its runs and triggers into one batch while the previous batch is
// being committed, so a Store need not group writes itself.
type Batch struct {
	// Token is the fencing token. Unless it is zero, Commit fails with
	// [ErrLeaseLost] if the lease has been released or granted to another holder,
	// and the holder must not change while the batch is being applied. Expiry
	// alone does not invalidate a token.
	Token int64
	// Number is a sequence number that makes a fenced batch idempotent. Unless it
	// is zero, the Store saves it with the lease, and a batch whose Number is not
	// greater than the saved one succeeds without being applied. A new token
	// starts with no saved Number.
	Number int64

	Jobs      []JobRecord
	Runs      []RunRecord
	Entries   []EntryRecord // applied after Runs
	Positions []PositionRecord

	// Requests holds the Data of requests to add.
	Requests [][]byte
	// Done holds the IDs of requests to remove. Unknown IDs are ignored.
	Done []int64
}

// A JobRecord is the stored form of a job.
type JobRecord struct {
	ID string
	// Version is one more than that of the record which it replaces or
	// deletes, and 1 if there is none. Otherwise Commit fails with
	// [ErrConflict].
	Version int64
	// Data is empty to delete the job. Its runs and positions remain.
	Data []byte
}

// A RunRecord is the stored summary of a run. The rest of the run is in its
// journal.
type RunRecord struct {
	ID string
	// Job is the job's ID, and the same in every version. That job need not exist.
	Job string
	// Version works as in [JobRecord].
	Version int64
	// Seq is assigned by the Store to version 1, and ignored in a batch. It is
	// positive, and greater than that of any run stored before.
	Seq int64
	// Ended is zero while the run is open, which it is again during a repair. It
	// is used for retention, and millisecond precision is enough.
	Ended time.Time
	Data  []byte
}

// A RunQuery selects the runs that meet all of its conditions.
type RunQuery struct {
	Job    string // only runs of this job, unless it is ""
	Open   bool   // only runs that have not ended
	Before int64  // only runs whose Seq is less than this, unless it is zero
	Limit  int    // the maximum number of runs; always positive
}

// An EntryRecord is appended to the journal of a run that is open, or that the
// same batch ends.
type EntryRecord struct {
	Run string
	// Reset truncates the journal before the entry is appended.
	Reset bool
	Data  []byte
}

// A PositionRecord is one key of a trigger's position, such as one file seen.
type PositionRecord struct {
	Trigger string
	// Key is "" to delete every key of the trigger's position.
	Key string
	// Data is empty to delete this key.
	Data []byte
}

// A RequestRecord is a message from any replica to the leader.
type RequestRecord struct {
	// ID is assigned by the Store. It is positive, and greater than that of any
	// request stored before, even one that is done.
	ID   int64
	Data []byte
}
