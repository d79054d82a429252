package sqlstore

// A dialect holds everything that differs between SQLite and PostgreSQL.
type dialect struct {
	// beginSQL starts a write transaction.
	beginSQL string
	// lockSchemaSQL keeps other processes from migrating until the transaction
	// ends. It is empty if beginSQL already does.
	lockSchemaSQL string
	// countSchemaTablesSQL selects 1 if the table dagrun_schema exists, otherwise 0.
	countSchemaTablesSQL string
	// nowSQL is an expression for the database's clock, in Unix milliseconds.
	nowSQL string

	// The column types that replace {serial}, {rowid}, {text} and {bytes} in a
	// migration.
	serialType string // an increasing primary key whose values are never reused
	rowIDType  string // a primary key that is only greater than those in the table
	textType   string // a string that sorts in byte order
	bytesType  string // arbitrary bytes

	// rewritePlaceholders converts each "?" in a statement to the database's syntax.
	rewritePlaceholders func(query string) string

	// isEmbedded is true if the database runs in this process. A write then does no
	// network I/O and waits for locks with a timeout, so it can avoid the overhead
	// of a cancelable context.
	isEmbedded bool

	// maxRecentBytes is the approximate capacity of dagrun_recent. Zero disables
	// the table, as on PostgreSQL: there the cost of a write is in round trips, and
	// readers would scan the deleted rows until they were vacuumed.
	maxRecentBytes int
}
