package sqlstore

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgresBeginSQL depends on none of the server's defaults. The idle timeout
// releases the lock on the lease row when a process pauses or is disconnected
// during a write.
const postgresBeginSQL = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL idle_in_transaction_session_timeout = '3s';
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`

var postgresDialect = &dialect{
	beginSQL:             postgresBeginSQL,
	lockSchemaSQL:        "SELECT pg_advisory_xact_lock(x'64616772756e'::bigint)", // "dagrun" in ASCII
	countSchemaTablesSQL: "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'dagrun_schema'",
	nowSQL:               "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
	serialType:           "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	rowIDType:            "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
	textType:             `TEXT COLLATE "C"`,
	bytesType:            "BYTEA",
	rewritePlaceholders:  numberPlaceholders,
}

// OpenPostgres connects to a PostgreSQL database. The url is a connection URL or
// a keyword/value connection string, as for psql. The tables are created in the
// first schema of the search path, which "?search_path=name" sets.
//
// The Store uses up to five connections, and reconnects after the server restarts.
func OpenPostgres(ctx context.Context, url string, opts Options) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, wrapError("open PostgreSQL", err)
	}
	s, err := openStore(ctx, stdlib.OpenDB(*config), postgresDialect, opts)
	return s, wrapError("open PostgreSQL", err)
}

// numberPlaceholders replaces the question marks in query with $1, $2 and so on.
func numberPlaceholders(query string) string {
	var numbered strings.Builder
	for i, fragment := range strings.Split(query, "?") {
		if i > 0 {
			numbered.WriteString("$" + strconv.Itoa(i))
		}
		numbered.WriteString(fragment)
	}
	return numbered.String()
}
