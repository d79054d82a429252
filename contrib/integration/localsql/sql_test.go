package localsql_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

// A testDatabase is an executor for SQL tasks on a SQLite database.
type testDatabase struct {
	local.Executor
	t testing.TB
}

// openDatabase limits the pool to one connection, so that each task sees any state that
// the previous task leaked.
func openDatabase(t testing.TB, dataSourceName string) *testDatabase {
	db, err := sql.Open("sqlite", dataSourceName)
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return &testDatabase{SQL: local.SQL{DB: db, Dialect: local.SQLite}, t: t}
}

// newTask writes source to a file, and returns a task that runs it.
func (d *testDatabase) newTask(key, source string, parameters map[string]string) dag.Task {
	path := filepath.Join(d.t.TempDir(), key+".sql")
	require.NoError(d.t, os.WriteFile(path, []byte(source), 0o600))
	return dag.Task{Key: key, SQL: &dag.SQLTask{File: &dag.SQLFile{Path: path}, Parameters: parameters}}
}

func (d *testDatabase) runSQL(source string) dag.Result {
	return dag.Call(d.t.Context(), d, dag.AttemptSpec{Task: d.newTask("a", source, nil)})
}

// requireRows runs source, which must succeed, and returns its rows as JSON.
func (d *testDatabase) requireRows(source string) string {
	d.t.Helper()
	result := d.runSQL(source)
	require.NoError(d.t, result.Err)
	return string(result.Rows)
}

func TestRows_AreInputToConditionAndLoop(t *testing.T) {
	d := openDatabase(t, ":memory:")
	const region = `north'); DROP TABLE orders; -- \ :region`
	load := d.newTask("load", `
		CREATE TABLE orders (region TEXT, amount INTEGER);
		CREATE TABLE totals (region TEXT, total INTEGER);
		INSERT INTO orders VALUES (:region, 5), (:region, :amount), ('south', 1);
		SELECT region, count(*) AS n FROM orders GROUP BY 1 ORDER BY 1;`, map[string]string{"amount": "7"})
	total := d.newTask("total", "INSERT INTO totals SELECT region, sum(amount) FROM orders WHERE region = {{name}} GROUP BY 1",
		map[string]string{"name": "{{input.region}}"})
	condition := &dag.ConditionTask{Left: "{{tasks.load.output.first_row.n}}", Op: dag.GreaterThan, Right: "1"}
	loop := &dag.ForEachTask{Inputs: "{{tasks.load.output.rows}}", Task: total}
	graph, err := dag.Compile(dag.Job{Tasks: []dag.Task{
		load,
		{Key: "many", DependsOn: dag.On("load"), Condition: condition},
		{Key: "each", DependsOn: dag.When("many", dag.OutcomeTrue), ForEach: loop},
	}})
	require.NoError(t, err)
	runner := dag.Runner{Executor: d}
	_, err = runner.Run(t.Context(), graph, dag.RunOptions{Parameters: map[string]string{"region": region}})
	require.NoError(t, err)

	var totals []map[string]any
	require.NoError(t, json.Unmarshal([]byte(d.requireRows("SELECT * FROM totals")), &totals))
	assert.Equal(t, []map[string]any{{"region": region, "total": 12.0}, {"region": "south", "total": 1.0}}, totals)
}

func TestRows_AreEncodedAsJSON(t *testing.T) {
	d := openDatabase(t, ":memory:")
	actual := d.requireRows(`
		CREATE TABLE t (day DATE); INSERT INTO t VALUES ('2030-01-31');
		SELECT 9007199254740993 AS z, NULL AS a, '<b>' AS a, x'6869' AS text, x'ff' AS bytes, 9e999 AS inf, day FROM t`)
	//nolint:testifylint // JSONEq would not compare the order of the columns or the digits.
	assert.Equal(t, `[{"z":9007199254740993,"a":null,"a_2":"<b>","text":"hi","bytes":"/w==","inf":"+Inf","day":"2030-01-31"}]`, actual)
	assert.Equal(t, "[]", d.requireRows("SELECT 1; SELECT * FROM t WHERE 0"))
	assert.Equal(t, "[]", d.requireRows("-- nothing yet"))
	assert.JSONEq(t, `[{"n": 0}]`, d.requireRows(`
		CREATE TRIGGER wipe AFTER UPDATE ON t BEGIN DELETE FROM t; END;
		UPDATE t SET day = NULL; SELECT count(*) AS n FROM t`))
}

// infiniteSequence defines the table n (i), which has infinitely many rows.
const infiniteSequence = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

func TestQuery_InfiniteResultIsStopped(t *testing.T) {
	d := openDatabase(t, ":memory:")
	err := d.runSQL(infiniteSequence + "SELECT hex(zeroblob(10000)) AS v FROM n").Err
	require.ErrorContains(t, err, "limit of 8 MiB")
	assert.True(t, dag.IsPermanent(err))

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	task := d.newTask("a", infiniteSequence+"SELECT count(*) FROM n", nil)
	require.Error(t, dag.Call(ctx, d, dag.AttemptSpec{Task: task}).Err)
}

func TestConnection_TransactionDoesNotOutliveTask(t *testing.T) {
	d := openDatabase(t, ":memory:")
	d.requireRows("CREATE TABLE t (v); BEGIN; INSERT INTO t VALUES (1); SAVEPOINT s; ROLLBACK TO s; COMMIT")
	require.ErrorContains(t, d.runSQL("BEGIN;\nINSERT INTO t VALUES (2);\nSELECT * FROM absent;\nCOMMIT").Err, "a.sql:3: ")
	require.ErrorContains(t, d.runSQL("BEGIN; INSERT INTO t VALUES (3)").Err, "never commits")
	require.ErrorIs(t, d.runSQL("INSERT INTO t VALUES (4); SELECT :unset").Err, dag.ErrNoValue)
	assert.JSONEq(t, `[{"v": 1}]`, d.requireRows("SELECT v FROM t"))
}

func TestConnection_TemporaryTableDoesNotOutliveTask(t *testing.T) {
	d := openDatabase(t, filepath.Join(t.TempDir(), "db"))
	for range 2 {
		assert.JSONEq(t, `[{"v": 1}]`, d.requireRows("CREATE TEMP TABLE staging AS SELECT 1 AS v; SELECT v FROM staging"))
	}
}

func BenchmarkRows(b *testing.B) {
	for _, rowCount := range []int{1, 100_000} {
		b.Run(fmt.Sprint(rowCount), func(b *testing.B) {
			d := openDatabase(b, ":memory:")
			parameters := map[string]string{"n": fmt.Sprint(rowCount)}
			spec := dag.AttemptSpec{Task: d.newTask("a", infiniteSequence+"SELECT i, 'text' AS v FROM n LIMIT :n", parameters)}
			for b.Loop() {
				require.NoError(b, dag.Call(b.Context(), d, spec).Err)
			}
		})
	}
}
