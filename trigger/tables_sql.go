package trigger

import (
	"context"
	"database/sql"
	"errors"
)

// SQLTables reads the versions of tables with SQL queries. A query returns one
// column, whose first row is the version. No row, or NULL, is the version "".
type SQLTables struct {
	// DB is required.
	DB *sql.DB
	// Queries maps a table's name to its query, such as
	// "SELECT max(updated_at) FROM orders".
	Queries map[string]string
	// Query is used for a table that is not in Queries. Its one argument is the
	// table's name, as in "SELECT version FROM loads WHERE name = $1".
	Query string
}

// Version runs the table's query.
func (s SQLTables) Version(ctx context.Context, table string) (string, error) {
	var args []any
	query, ok := s.Queries[table]
	if !ok {
		query = s.Query
		args = []any{table}
	}
	if query == "" {
		return "", errors.New("no query for the table: set it in SQLTables.Queries, or set SQLTables.Query")
	}
	if s.DB == nil {
		return "", errors.New("SQLTables.DB is nil, must be set")
	}
	var version sql.NullString
	err := s.DB.QueryRowContext(ctx, query, args...).Scan(&version)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return version.String, err
}
