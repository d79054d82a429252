package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// separatorStatement is sent before the last statement. A client may print nothing for an
// empty result, and the rows of an earlier statement would then be mistaken for the last one's.
const (
	separatorColumn    = "dagrun_separator"
	separatorStatement = "SELECT '[]' AS " + separatorColumn + ";\n"
)

// runSQLCommand pipes statements to SQL.Command, and sets the task's rows from its output.
func (s *session) runSQLCommand(ctx context.Context, statements []statement) error {
	config := &s.executor.SQL
	script, err := formatSQLScript(statements, config.Dialect)
	if err != nil {
		return err
	}
	var stdout limitedBuffer
	spec := processSpec{program: config.Command[0], args: config.Command[1:], stdin: strings.NewReader(script), stdout: &stdout}
	if err := s.runProcess(ctx, spec); err != nil {
		return err
	}
	if stdout.isOverLimit() && stdout.data[0] == '[' {
		return newRowsTooLargeError()
	}
	rows, isJSON := parseLastResult(stdout.data)
	if !isJSON {
		return nil // the task succeeds, and has no rows
	}
	return s.attempt.SetRows(rows)
}

// formatSQLScript returns statements as one script, with each parameter as a string literal.
func formatSQLScript(statements []statement, dialect Dialect) (string, error) {
	var script strings.Builder
	for statementIndex, stmt := range statements {
		if statementIndex > 0 && statementIndex == len(statements)-1 {
			script.WriteString(separatorStatement)
		}
		for i, value := range stmt.values {
			literal, err := dialect.quoteString(value)
			if err != nil {
				return "", newPermanentError("the statement on line %d: %w", stmt.line, err)
			}
			// Without the spaces, two adjacent literals would be parsed as one.
			script.WriteString(stmt.fragments[i] + " " + literal + " ")
		}
		script.WriteString(stmt.fragments[len(stmt.values)] + ";\n")
	}
	return script.String(), nil
}

// parseLastResult returns the rows of the last statement from the client's output. It
// returns false if output is not a sequence of JSON arrays.
func parseLastResult(output []byte) (rows []json.RawMessage, isJSON bool) {
	rows = []json.RawMessage{}
	decoder := json.NewDecoder(bytes.NewReader(output))
	for {
		err := decoder.Decode(&rows)
		if errors.Is(err, io.EOF) {
			return rows, true
		}
		if err != nil {
			return nil, false
		}
		if isSeparatorResult(rows) {
			rows = rows[:0]
		}
	}
}

func isSeparatorResult(rows []json.RawMessage) bool {
	return len(rows) == 1 && bytes.Contains(rows[0], []byte(`"`+separatorColumn+`"`))
}
