package local_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

// The tests of SQL.DB need a database driver, so they are in contrib/integration/localsql.

// newSQLiteProject returns a project whose SQL tasks run with sqlite3, on a database with the table t (v).
func newSQLiteProject(t *testing.T) *testProject {
	t.Helper()
	requirePrograms(t, "sqlite3")
	p := newProject(t, nil)
	p.SQL = local.SQL{Command: []string{"sqlite3", "-bail", "-json", p.getPath("db")}, Dialect: local.SQLite}
	require.NoError(t, p.runSQL("\ufeffCREATE TABLE t (v);\r\n-- the end", "").Err)
	return p
}

// runSQL runs source as the file a.sql, with value as the parameter v.
func (p *testProject) runSQL(source, value string) dag.Result {
	p.writeFile("a.sql", source)
	return p.runTask(newSQLFileTask("a.sql", map[string]string{"v": value}))
}

func TestSQLCommand_QuotesParameters(t *testing.T) {
	p := newSQLiteProject(t)
	const source = "SELECT 0 AS earlier; DELETE FROM t; INSERT INTO t VALUES (:v); SELECT v FROM t -- no semicolon"
	values := []string{specialCharacters, "", "'); DROP TABLE t; --", `\'`, "a;\n.quit\n/\ngo\n", "a\r\nb\r", ":v {{v}}"}
	for _, value := range values {
		result := p.runSQL(source, value)
		require.NoError(t, result.Err)
		assert.JSONEq(t, encodeJSON(t, []map[string]string{{"v": value}}), string(result.Rows))
	}
}

func TestSQLCommand_EmptyLastResultHasNoRows(t *testing.T) {
	p := newSQLiteProject(t)
	assert.Equal(t, "[]", string(p.runSQL("SELECT 0 AS earlier; SELECT v FROM t WHERE 0", "").Rows))
}

func TestSQLCommand_RunsSavedQuery(t *testing.T) {
	p := newSQLiteProject(t)
	p.SQL.Queries = map[string]string{"q": p.getPath("saved.sql")}
	p.writeFile("saved.sql", "SELECT '{{ v }}' AS v")
	task := dag.Task{SQL: &dag.SQLTask{Query: &dag.SQLQuery{ID: "q"}, Parameters: map[string]string{"v": "it's"}}}
	assert.JSONEq(t, `[{"v": "it's"}]`, string(p.runTask(task).Rows))
}

func TestSQLCommand_IgnoresOutputThatIsNotJSON(t *testing.T) {
	p := newSQLiteProject(t)
	p.SQL = local.SQL{Command: []string{"sqlite3", "-list", p.getPath("db")}}
	result := p.runSQL("SELECT 1, 2", "")
	require.NoError(t, result.Err)
	assert.Nil(t, result.Rows, "plain text output is not an empty result")
}

func TestSQLCommand_ReportsErrors(t *testing.T) {
	p := newSQLiteProject(t)
	p.Log = nil
	require.ErrorContains(t, p.runSQL("SELECT * FROM absent", "").Err, "no such table")
	requirePermanentError(t, p.runSQL("SELECT 1;\nSELECT :w", "").Err, `a.sql:2: no value for the parameter "w"`)
	requirePermanentError(t, p.runSQL("SELECT :v", "\x00").Err, "NUL")
	requirePermanentError(t, p.runSQL("SELECT hex(zeroblob(5000000)) AS big", "").Err, "limit of 8 MiB")

	p.SQL.Dialect = ""
	requirePermanentError(t, p.runSQL("SELECT :v", `a\`).Err, "specify the SQL dialect")
	p.SQL.Dialect = "oracle"
	requirePermanentError(t, p.runSQL("SELECT 1", "").Err, "not one of sqlite")
}
