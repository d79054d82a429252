package local

import (
	"errors"
	"strconv"
	"strings"
)

// A Dialect specifies how a database quotes strings and marks parameters.
type Dialect string

// The supported dialects. The zero Dialect is standard SQL, with ? as the placeholder. Because
// the database is then unknown, it rejects strings that the dialects would parse differently.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres" // also for DuckDB
	MySQL    Dialect = "mysql"    // a backslash is an escape character, as in Databricks SQL
)

// standardDialect is the zero Dialect.
const standardDialect Dialect = ""

func (d Dialect) isValid() bool {
	return d == standardDialect || d == SQLite || d == Postgres || d == MySQL
}

// hasDollarQuotes reports whether $tag$ starts a string literal.
func (d Dialect) hasDollarQuotes() bool {
	return d != SQLite && d != MySQL
}

// formatPlaceholder returns the placeholder for the bound parameter at index.
func (d Dialect) formatPlaceholder(index int) string {
	if d == Postgres {
		return "$" + strconv.Itoa(index+1)
	}
	return "?"
}

// backslashEscaper also escapes carriage returns, because a client that reads lines removes
// one from the end of each line.
var backslashEscaper = strings.NewReplacer(`\`, `\\`, "\r", `\r`)

// quoteString returns value as a string literal. The value cannot terminate the literal,
// whether or not the server is configured to treat a backslash as an escape character.
func (d Dialect) quoteString(value string) (string, error) {
	if strings.ContainsRune(value, 0) {
		return "", errors.New("a parameter contains a NUL character")
	}
	literal := "'" + strings.ReplaceAll(value, "'", "''") + "'"
	if !strings.ContainsAny(value, "\\\r") {
		return literal, nil
	}
	switch d {
	case SQLite:
		// SQLite has no escapes, so split the literal to keep a carriage return from ending a line.
		return "(" + strings.ReplaceAll(literal, "\r\n", "\r' || '\n") + ")", nil
	case Postgres:
		return "E" + backslashEscaper.Replace(literal), nil
	case MySQL:
		return backslashEscaper.Replace(literal), nil
	default:
		return "", errors.New(
			"a parameter contains a backslash or a carriage return, which databases parse differently; specify the SQL dialect")
	}
}
