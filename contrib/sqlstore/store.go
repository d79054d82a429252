package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dagrun/dagrun/trigger/scheduler"
)

// Options configures a [Store]. The zero value selects safe defaults.
type Options struct {
	// Retention is how long a run is retained after it ends. The default is 60
	// days, and a negative value retains runs indefinitely. Use the same value
	// for all Stores on one database, because each deletes runs by its own value.
	Retention time.Duration

	// NoSync lets SQLite acknowledge a write before it is flushed to disk. A
	// process crash still loses nothing, but a power failure can roll back the
	// most recent writes. It has no effect on PostgreSQL, where schedulers would
	// survive the data loss and continue from writes that had been rolled back.
	NoSync bool
}

const (
	defaultRetention = 60 * 24 * time.Hour
	// maxConnectionCount includes the writer's connection.
	maxConnectionCount = 5
)

// A Store is a [scheduler.Store] in a SQL database. It is safe for concurrent
// use.
type Store struct {
	db        *sql.DB
	dialect   *dialect
	retention time.Duration

	// readStatements maps the SQL of a read query to its *sql.Stmt.
	readStatements sync.Map

	// writerSemaphore holds the only writer while it is idle. Receiving the
	// writer grants exclusive use of it until releaseWriter.
	writerSemaphore chan *writer

	// mu guards pendingCommits, the calls that will share the next transaction.
	mu             sync.Mutex
	pendingCommits []*pendingCommit
}

var _ scheduler.Store = (*Store)(nil)

// openStore migrates the schema of db and returns a Store that owns db. It closes
// db if the migration fails.
func openStore(ctx context.Context, db *sql.DB, dialect *dialect, opts Options) (*Store, error) {
	db.SetMaxOpenConns(maxConnectionCount)
	db.SetMaxIdleConns(maxConnectionCount)
	s := &Store{
		db:              db,
		dialect:         dialect,
		retention:       cmp.Or(opts.Retention, defaultRetention),
		writerSemaphore: make(chan *writer, 1),
	}
	s.writerSemaphore <- &writer{db: db, dialect: dialect}
	err := s.runWrite(ctx, func(tx transaction) error { return tx.migrateSchema(listMigrations()) })
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close waits for the write in progress, and closes the database. Shut down the
// scheduler first.
func (s *Store) Close() error {
	w := <-s.writerSemaphore
	defer s.releaseWriter(w)
	w.closeConnection()
	return s.db.Close()
}

// runWrite waits until the writer is idle, and calls write in one transaction.
func (s *Store) runWrite(ctx context.Context, write func(transaction) error) error {
	select {
	case w := <-s.writerSemaphore:
		defer s.releaseWriter(w)
		return w.runTransaction(ctx, write)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) releaseWriter(w *writer) { s.writerSemaphore <- w }

// wrapError prefixes err with the package name and operation. It returns nil if
// err is nil.
func wrapError(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlstore: %s: %w", operation, err)
}
