package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// A writer is the only connection on which a Store writes, with the statements that
// are prepared on it. Store.writerSemaphore guards it.
//
// It executes BEGIN and COMMIT as statements, because a sql.Tx would start a
// goroutine and parse both of them for each task that is saved.
type writer struct {
	db      *sql.DB
	dialect *dialect

	// conn is nil before the first write and after a connection failure.
	conn               *sql.Conn
	preparedStatements map[statement]*sql.Stmt

	// recentByteCount is the number of bytes that this writer has added to
	// dagrun_recent since it last flushed that table. It only determines the time
	// of the next flush, so it need not be exact.
	recentByteCount int
	encoder         rowEncoder
}

// A transaction is a write transaction in progress on the writer's connection.
type transaction struct {
	*writer
	ctx context.Context
}

// runTransaction calls write in a transaction, which it commits if write returns
// nil and rolls back otherwise.
func (w *writer) runTransaction(ctx context.Context, write func(transaction) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if w.dialect.isEmbedded {
		ctx = context.Background()
	}
	tx := transaction{writer: w, ctx: ctx}
	wasConnected := w.conn != nil
	err := tx.connectAndBegin()
	if err != nil && wasConnected && !w.dialect.isEmbedded {
		// The server may have restarted since the last write.
		err = tx.connectAndBegin()
	}
	if err != nil {
		return err
	}
	err = write(tx)
	if err == nil {
		_, err = tx.execSQL("COMMIT")
	}
	if err != nil {
		tx.rollBackOrDisconnect()
	}
	return err
}

// connectAndBegin starts the transaction, on a new connection if the writer has
// none. After an error the writer has no connection.
func (tx transaction) connectAndBegin() (err error) {
	if tx.conn == nil {
		tx.conn, err = tx.db.Conn(tx.ctx)
		if err != nil {
			return err
		}
		tx.preparedStatements = map[statement]*sql.Stmt{}
	}
	if tx.dialect.isEmbedded {
		_, err = tx.execSQL(tx.dialect.beginSQL)
	} else {
		// postgresBeginSQL has several statements, so it cannot be prepared.
		err = tx.execScript(tx.dialect.beginSQL)
	}
	if err != nil {
		tx.closeConnection()
	}
	return err
}

func (tx transaction) rollBackOrDisconnect() {
	if _, err := tx.execSQL("ROLLBACK"); err != nil {
		tx.closeConnection()
	}
}

// closeConnection closes w.conn, which rolls back any transaction on it. The
// connection must not return to the pool, where a reader could get it.
func (w *writer) closeConnection() {
	if w.conn == nil {
		return
	}
	// ErrBadConn makes database/sql discard the connection. Raw returns that error.
	_ = w.conn.Raw(func(any) error { return driver.ErrBadConn })
	w.conn = nil
	w.preparedStatements = nil
}

// prepareStatement prepares s once for each connection.
func (tx transaction) prepareStatement(s statement) (*sql.Stmt, error) {
	if prepared := tx.preparedStatements[s]; prepared != nil {
		return prepared, nil
	}
	prepared, err := tx.conn.PrepareContext(tx.ctx, tx.dialect.rewritePlaceholders(s.String()))
	if err != nil {
		return nil, err
	}
	tx.preparedStatements[s] = prepared
	return prepared, nil
}

// execScript executes any number of SQL statements without preparing them.
func (tx transaction) execScript(script string) error {
	if script == "" {
		return nil
	}
	_, err := tx.conn.ExecContext(tx.ctx, script)
	return err
}

// execSQL is execStatement for fixed SQL.
func (tx transaction) execSQL(query string, args ...any) (affectedRowCount int64, err error) {
	return tx.execStatement(statement{prefix: query}, args)
}

func (tx transaction) execStatement(s statement, args []any) (affectedRowCount int64, err error) {
	prepared, err := tx.prepareStatement(s)
	if err != nil {
		return 0, err
	}
	result, err := prepared.ExecContext(tx.ctx, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// execChunked executes s for all rows in args, which holds the values of consecutive
// rows. It does nothing if args is empty.
func (tx transaction) execChunked(s statement, args []any) error {
	return s.forEachChunk(args, func(chunk statement, chunkArgs []any) error {
		_, err := tx.execStatement(chunk, chunkArgs)
		return err
	})
}

// queryRows executes s and calls scan for each row of the result.
func (tx transaction) queryRows(s statement, args []any, scan func(*sql.Rows) error) error {
	prepared, err := tx.prepareStatement(s)
	if err != nil {
		return err
	}
	rows, err := prepared.QueryContext(tx.ctx, args...)
	if err != nil {
		return err
	}
	return forEachRow(rows, scan)
}
