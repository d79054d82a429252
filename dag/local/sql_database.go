package local

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dagrun/dagrun/dag"
)

const rollbackTimeout = 5 * time.Second

// runStatements runs statements on one connection of c.DB, and sets the rows of the last
// on a. path is their file, for error messages.
func (c *SQL) runStatements(ctx context.Context, a *dag.Attempt, path string, statements []statement) error {
	conn, err := c.DB.Conn(ctx)
	if err != nil {
		return err
	}
	var state connectionState
	defer state.releaseConnection(ctx, conn)

	rows := json.RawMessage("[]")
	for i, stmt := range statements {
		query, args := stmt.buildQuery(c.Dialect)
		if i < len(statements)-1 {
			_, err = conn.ExecContext(ctx, query, args...)
		} else {
			rows, err = queryRows(ctx, conn, query, args)
		}
		state.trackStatement(stmt.leadingKeywords, err == nil)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, stmt.line, err)
		}
	}
	if state.isInTransaction {
		return newPermanentError("%s never commits its transaction, which was rolled back", path)
	}
	return a.SetRows(rows)
}

// buildQuery returns the statement with the dialect's placeholders, and the arguments to bind to them.
func (s statement) buildQuery(dialect Dialect) (string, []any) {
	var query strings.Builder
	args := make([]any, len(s.values))
	for i, value := range s.values {
		query.WriteString(s.fragments[i] + dialect.formatPlaceholder(i))
		args[i] = value
	}
	return query.String() + s.fragments[len(s.values)], args
}

// A connectionState tracks the changes that a task makes to its connection, which must
// not leak to the next user of the pool.
type connectionState struct {
	isInTransaction bool
	hasSessionState bool // such as a changed setting or a temporary table
}

// trackStatement updates s for a statement that starts with keywords.
func (s *connectionState) trackStatement(keywords []string, hasSucceeded bool) {
	if len(keywords) == 0 {
		return
	}
	switch keywords[0] {
	case "BEGIN", "START":
		s.isInTransaction = true
	case "COMMIT", "END", "ROLLBACK", "ABORT":
		// ROLLBACK TO a savepoint and COMMIT AND CHAIN leave a transaction open.
		if hasSucceeded && !slices.Contains(keywords, "TO") && !slices.Contains(keywords, "CHAIN") {
			s.isInTransaction = false
		}
	case "SET", "USE", "ATTACH", "PREPARE", "DECLARE", "LOCK":
		s.hasSessionState = true
	case "CREATE":
		if slices.Contains(keywords, "TEMP") || slices.Contains(keywords, "TEMPORARY") {
			s.hasSessionState = true
		}
	}
}

// releaseConnection returns conn to the pool in its original state, or discards it if that is
// not possible. Discarding every connection would be simpler, but an in-memory database is
// lost with its connection.
func (s *connectionState) releaseConnection(ctx context.Context, conn *sql.Conn) {
	isReusable := !s.hasSessionState
	if isReusable && s.isInTransaction {
		isReusable = rollBackTransaction(ctx, conn) == nil
	}
	if !isReusable {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // makes the pool close the connection
	}
	_ = conn.Close()
}

// rollBackTransaction rolls back the open transaction of conn, even if ctx is canceled.
func rollBackTransaction(ctx context.Context, conn *sql.Conn) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	_, err := conn.ExecContext(ctx, "ROLLBACK")
	return err
}
