package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// DeltaTables reads the versions of Delta Lake tables from their transaction logs.
type DeltaTables struct {
	// Open returns the directory of the named table, which contains _delta_log.
	Open Opener
}

// Version returns the number of the table's last commit. It reads only the file
// names of commits and checkpoints, so older log files may have been deleted.
func (d DeltaTables) Version(ctx context.Context, table string) (string, error) {
	if d.Open == nil {
		return "", errors.New("DeltaTables.Open is nil, must be set")
	}
	fsys, err := d.Open(ctx, table)
	if err != nil {
		return "", err
	}
	entries, err := fs.ReadDir(fsys, "_delta_log")
	if err != nil {
		return "", err
	}
	// ReadDir sorts by name, which is by version since the numbers have one width.
	for _, entry := range slices.Backward(entries) {
		if version, ok := parseDeltaVersion(entry.Name()); ok {
			return strconv.FormatUint(version, 10), nil
		}
	}
	return "", fmt.Errorf("_delta_log has no commit: %w", fs.ErrNotExist)
}

// deltaVersionWidth is the number of digits of the version in a log file's name.
const deltaVersionWidth = 20

// parseDeltaVersion returns the version in the name of a commit or checkpoint file.
// It reports false for any other file.
func parseDeltaVersion(fileName string) (uint64, bool) {
	digits, suffix, _ := strings.Cut(fileName, ".")
	isCommitOrCheckpoint := suffix == "json" || strings.HasPrefix(suffix, "checkpoint.")
	if len(digits) != deltaVersionWidth || !isCommitOrCheckpoint {
		return 0, false
	}
	version, err := strconv.ParseUint(digits, 10, 64)
	return version, err == nil
}
