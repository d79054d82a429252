package trigger_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/trigger"
)

// A fakeDriver returns a fixed column for each query and its arguments. This module
// depends on no real SQL driver.
type fakeDriver struct {
	driver.Connector
	driver.Conn
	results map[string]fakeRows
}

func (d fakeDriver) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (fakeDriver) Close() error                                   { return nil }

func (d fakeDriver) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	for _, arg := range args {
		query += fmt.Sprint(" with ", arg.Value)
	}
	rows, ok := d.results[query]
	if !ok {
		return nil, errors.New("no such table")
	}
	return &rows, nil
}

// fakeRows is a result set of one column.
type fakeRows []driver.Value

func (*fakeRows) Columns() []string { return []string{"version"} }
func (*fakeRows) Close() error      { return nil }

func (r *fakeRows) Next(row []driver.Value) error {
	if len(*r) == 0 {
		return io.EOF
	}
	row[0] = (*r)[0]
	*r = (*r)[1:]
	return nil
}

func TestSQLTables_ReturnsFirstRow(t *testing.T) {
	db := sql.OpenDB(fakeDriver{results: map[string]fakeRows{
		"specific":           {time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)},
		"default with o'dd":  {int64(7), int64(6)},
		"default with null":  {nil},
		"default with empty": {},
	}})
	defer func() { assert.NoError(t, db.Close()) }()
	tables := trigger.SQLTables{DB: db, Queries: map[string]string{"orders": "specific"}, Query: "default"}
	for table, expected := range map[string]string{
		"orders": "2027-01-02T03:04:05.000000006Z",
		"o'dd":   "7",
		"null":   "",
		"empty":  "",
	} {
		actual, err := tables.Version(t.Context(), table)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
	_, err := tables.Version(t.Context(), "other")
	require.ErrorContains(t, err, "no such table")
	_, err = trigger.SQLTables{DB: db}.Version(t.Context(), "other")
	require.ErrorContains(t, err, "no query")
}
