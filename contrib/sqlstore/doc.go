// Package sqlstore stores a scheduler's jobs, runs and trigger positions in
// SQLite or PostgreSQL, so that they survive a restart of the process.
//
// [OpenSQLite] needs only the path of a file. [OpenPostgres] lets replicas on
// several machines share one database: all of them accept API calls, one is
// elected leader, and another takes over when the leader fails. Both functions
// create or migrate the tables, whose names start with dagrun_.
//
// By default a write is flushed to disk before it is acknowledged, and a run is
// retained for 60 days after it ends.
//
// The package is a module of its own, so only its importers depend on the
// database drivers.
package sqlstore
