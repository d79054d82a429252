package local

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// LogFiles returns a function for [Executor.Log] that opens one file for each attempt,
// readable only by its owner: dir/RUN/TASK.ATTEMPT.log, or in a For each
// dir/RUN/TASK[ITERATION].ATTEMPT.log. A resumed attempt appends to its file.
func LogFiles(dir string) func(*dag.Attempt) (io.WriteCloser, error) {
	return func(a *dag.Attempt) (io.WriteCloser, error) {
		info := a.Info()
		runDir := filepath.Join(dir, escapeFileName(info.RunID))
		if err := os.MkdirAll(runDir, 0o700); err != nil {
			return nil, err
		}
		name := escapeFileName(a.Key())
		if info.Loop != "" {
			name += fmt.Sprintf("[%d]", info.Iteration)
		}
		path := filepath.Join(runDir, fmt.Sprintf("%s.%d.log", name, info.Number))
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
}

const (
	maxFileNameBytes       = 200
	truncatedFileNameBytes = 180 // with the digest, still within maxFileNameBytes
)

var unsafeCharacterPattern = regexp.MustCompile(`[^\pL\pN_-]`)

// escapeFileName encodes each character of key that a file system could interpret as %XX.
// It truncates a result longer than maxFileNameBytes, and appends a digest of key.
func escapeFileName(key string) string {
	name := unsafeCharacterPattern.ReplaceAllStringFunc(key, func(character string) string {
		return fmt.Sprintf("%%%X", character)
	})
	if len(name) <= maxFileNameBytes {
		return name
	}
	prefix := strings.ToValidUTF8(name[:truncatedFileNameBytes], "")
	return fmt.Sprintf("%s~%.8x", prefix, sha256.Sum256([]byte(key)))
}
