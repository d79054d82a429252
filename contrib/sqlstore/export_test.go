package sqlstore

import "context"

// SelectRunSQL is the query of Store.Run.
const SelectRunSQL = selectRunSQL

// BuildRunsQuery returns the query of Store.Runs.
var BuildRunsQuery = buildRunsQuery

// GetSchemaVersion returns the schema version that this package writes.
func GetSchemaVersion() int { return len(listMigrations()) }

// ApplyExtraMigrations migrates the schema as a future release with these additional
// migrations would.
func (s *Store) ApplyExtraMigrations(ctx context.Context, migrations ...string) error {
	return s.runWrite(ctx, func(tx transaction) error { return tx.migrateSchema(append(listMigrations(), migrations...)) })
}

// QueryInWrite executes a query that selects one value, inside a write transaction.
func (s *Store) QueryInWrite(ctx context.Context, query string) (value string, err error) {
	err = s.runWrite(ctx, func(tx transaction) error { return tx.conn.QueryRowContext(ctx, query).Scan(&value) })
	return value, err
}

// CallInWrite calls callback inside a write transaction that has locked the lease row.
func (s *Store) CallInWrite(ctx context.Context, callback func()) error {
	return s.runWrite(ctx, func(tx transaction) error {
		_, err := tx.execSQL(lockLeaseSQL)
		callback()
		return err
	})
}

// CountPendingCommits returns the number of batches that will share the next transaction.
func (s *Store) CountPendingCommits() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pendingCommits)
}

// ListPreparedStatements returns the SQL of the statements that the writer has prepared.
func (s *Store) ListPreparedStatements() (queries []string) {
	w := <-s.writerSemaphore
	defer s.releaseWriter(w)
	for prepared := range w.preparedStatements {
		queries = append(queries, prepared.String())
	}
	return queries
}
