package scheduler

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxIDBytes is the length of the longest string that a Store must accept.
const maxIDBytes = 255

// computeDigest returns a hash of parts as 24 hexadecimal digits. Stored run IDs
// and position keys derive from it, so neither it nor its inputs may change.
func computeDigest(parts ...string) string {
	var data []byte
	for _, part := range parts {
		data = binary.AppendUvarint(data, uint64(len(part)))
		data = append(data, part...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

func newRandomID() string { return computeDigest(rand.Text()) }

// isValidID reports whether id may be passed to a Store.
func isValidID[T ~string](id T) bool {
	if id == "" || len(id) > maxIDBytes {
		return false
	}
	return utf8.ValidString(string(id)) && !strings.ContainsFunc(string(id), unicode.IsControl)
}
