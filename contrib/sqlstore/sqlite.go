package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// busyTimeout is how long SQLite waits for another process's write.
	busyTimeout       = 10 * time.Second
	busyRetryInterval = 5 * time.Millisecond
)

var sqliteDialect = &dialect{
	beginSQL:             "BEGIN IMMEDIATE",
	countSchemaTablesSQL: "SELECT count(*) FROM sqlite_schema WHERE name = 'dagrun_schema'",
	nowSQL:               "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
	serialType:           "INTEGER PRIMARY KEY AUTOINCREMENT",
	rowIDType:            "INTEGER PRIMARY KEY",
	textType:             "TEXT",
	bytesType:            "BLOB",
	rewritePlaceholders:  func(query string) string { return query },
	isEmbedded:           true,
	maxRecentBytes:       512 << 10,
}

// OpenSQLite opens the database in the file at path, which is never interpreted
// as a URL. If the file does not exist, OpenSQLite creates it, readable only by
// its owner. The parent directory must exist and be on a local disk, because
// SQLite's locks do not work on a network file system.
func OpenSQLite(ctx context.Context, path string, opts Options) (*Store, error) {
	s, err := openSQLite(ctx, path, opts)
	return s, wrapError("open "+strconv.Quote(path), err)
}

func openSQLite(ctx context.Context, path string, opts Options) (*Store, error) {
	if path == "" {
		return nil, errors.New("path is empty, expected the path of a file")
	}
	if path == ":memory:" {
		return nil, errors.New("path must be the path of a file: for an in-memory Store, use scheduler.MemoryStore")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivateFile(path); err != nil {
		return nil, err
	}
	connector, err := sqlite.NewConnector(formatSQLiteURL(path, opts))
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	if err := enableWAL(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return openStore(ctx, db, sqliteDialect, opts)
}

// createPrivateFile creates path with mode 0600, unless it exists. It never opens
// an existing file, because closing that descriptor would release the locks that
// SQLite holds on the file elsewhere in this process.
func createPrivateFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return file.Close()
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("path is a directory, expected a file")
	}
	return nil
}

// formatSQLiteURL returns the driver's URL for the absolute path, with the pragmas
// that every connection needs.
func formatSQLiteURL(path string, opts Options) string {
	synchronous := "FULL"
	if opts.NoSync {
		synchronous = "NORMAL"
	}
	query := url.Values{"_pragma": {
		"busy_timeout(" + strconv.FormatInt(busyTimeout.Milliseconds(), 10) + ")",
		"synchronous(" + synchronous + ")",
		// Without fullfsync, macOS leaves writes in the drive's cache.
		"fullfsync(ON)",
		// Truncate the write-ahead log after one very large write.
		"journal_size_limit(67108864)",
		// Saving a task changes a few bytes in a few pages, and the log stores full pages.
		"page_size(2048)",
	}}
	// A Windows path needs a slash before its drive letter.
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	fileURL := url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}
	return fileURL.String()
}

// enableWAL turns on the write-ahead log. It retries for up to busyTimeout: when two
// connections do this concurrently, SQLite fails one of them without waiting.
func enableWAL(ctx context.Context, db *sql.DB) error {
	start := time.Now()
	for {
		_, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		if !isBusyError(err) || time.Since(start) > busyTimeout {
			return err
		}
		time.Sleep(busyRetryInterval)
	}
}

func isBusyError(err error) bool {
	const primaryCodeMask = 0xff // the other bits are the extended result code
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	return ok && sqliteErr.Code()&primaryCodeMask == sqlite3.SQLITE_BUSY
}
