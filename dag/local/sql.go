package local

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// SQL configures the database of SQL tasks: set either DB or Command. A task's file contains
// statements that end in semicolons, and refers to parameters as :name or {{name}}. The rows
// of its last statement are the task's output, up to 8 MiB of JSON.
type SQL struct {
	// DB runs a task's statements in order on one connection, with the parameters
	// bound as strings.
	DB *sql.DB

	// Command is a client program and its arguments, for an application without a driver.
	// It receives the statements on standard input, with each parameter as a quoted literal.
	// If it prints JSON arrays, as "sqlite3 -bail -json" does, the last array is the task's rows.
	Command []string

	// Dialect is the dialect of the database that DB or Command connects to.
	Dialect Dialect

	// Queries maps the query_id of each saved query to the path of its file.
	Queries map[string]string
}

// validateTask returns an error if c is invalid or cannot run a task with these settings.
func (c *SQL) validateTask(settings *dag.SQLTask) error {
	if !c.Dialect.isValid() {
		return fmt.Errorf("the SQL dialect %q is not one of sqlite, postgres and mysql", c.Dialect)
	}
	if c.DB == nil && len(c.Command) == 0 {
		return fmt.Errorf("%w runs SQL: there is no database or command for it", dag.ErrNoExecutor)
	}
	if settings.File == nil {
		if err := c.validateSavedQuery(settings.Query); err != nil {
			return err
		}
	}
	if c.DB != nil {
		return nil
	}
	_, err := findProgram(c.Command[0])
	return err
}

// validateSavedQuery returns an error if query is nil or is not in c.Queries.
func (c *SQL) validateSavedQuery(query *dag.SQLQuery) error {
	if query == nil {
		return fmt.Errorf("%w runs a sql_task that has no file or query", dag.ErrNoExecutor)
	}
	hasUnresolvedReference := strings.Contains(query.ID, "{{")
	if c.Queries[query.ID] == "" && !hasUnresolvedReference {
		return fmt.Errorf("%w has the saved query %q; specify a file for it", dag.ErrNoExecutor, query.ID)
	}
	return nil
}

// runSQL parses the file of a sql_task, and runs its statements on e.SQL.DB or with e.SQL.Command.
func (e *Executor) runSQL(ctx context.Context, a *dag.Attempt) error {
	settings := a.Task().SQL
	if err := e.SQL.validateTask(settings); err != nil {
		return dag.Permanent(err)
	}
	path, err := e.findSQLFile(a, settings)
	if err != nil {
		return err
	}
	source, err := readTextFile(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	statements, err := parseSQL(string(source), e.SQL.Dialect, settings.Parameters)
	if err != nil {
		return newPermanentError("%s:%w", path, err)
	}
	if e.SQL.DB != nil {
		return e.SQL.runStatements(ctx, a, path, statements)
	}
	return e.runInSession(ctx, a, func(s *session, ctx context.Context) error {
		return s.runSQLCommand(ctx, statements)
	})
}

// findSQLFile returns the path of the task's file or saved query.
func (e *Executor) findSQLFile(a *dag.Attempt, settings *dag.SQLTask) (string, error) {
	if settings.File == nil {
		return findLocalFile("query_id", e.SQL.Queries[settings.Query.ID])
	}
	resolver := e.newPathResolver(a.Info().JobID, a.Key()).applySource(settings.File.Extra)
	return resolver.findFile("file.path", settings.File.Path)
}

func newRowsTooLargeError() error {
	return newPermanentError("the rows exceed the limit of %d MiB; make the last statement return less data", maxDataMiB)
}
