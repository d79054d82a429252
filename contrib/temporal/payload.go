package temporal

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
)

// maxUncompressedBytes is the size of the largest JSON that a payload stores as a string.
const maxUncompressedBytes = 4 << 10

// A payload is a JSON document inside a message. A small document is stored in JSON,
// where it is readable in Temporal's UI, and a large one in Gzip. The JSON names are
// stored in workflow histories and must not change.
type payload struct {
	JSON string `json:"json,omitempty"`
	Gzip []byte `json:"gzip,omitempty"`
}

// newPayload returns the payload for data, a JSON document.
func newPayload(data []byte) payload {
	if len(data) <= maxUncompressedBytes {
		return payload{JSON: string(data)}
	}
	return payload{Gzip: compressGzip(data)}
}

func encodePayload(value any) (payload, error) {
	data, err := encodeJSON(value)
	return newPayload(data), err
}

func (p payload) countBytes() int { return len(p.JSON) + len(p.Gzip) }

func (p payload) isEmpty() bool { return p.countBytes() == 0 }

func (p payload) decodeInto(target any) error {
	if p.Gzip == nil {
		return json.Unmarshal([]byte(p.JSON), target)
	}
	reader, err := gzip.NewReader(bytes.NewReader(p.Gzip))
	if err != nil {
		return err
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, target)
}

// encodeJSON is json.Marshal without HTML escaping, which would change the raw JSON
// values that an executor receives.
func encodeJSON(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(buffer.Bytes()), err
}

// gzipLevel is the lowest level that entropy-codes data without repetition. The default
// level stores base64 uncompressed, so a quarter less of it would fit the payload limits.
const gzipLevel = 7

func compressGzip(data []byte) []byte {
	var buffer bytes.Buffer
	// Neither a valid level nor a write to a bytes.Buffer can fail.
	writer, _ := gzip.NewWriterLevel(&buffer, gzipLevel)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return buffer.Bytes()
}

// computeDigest returns the first 128 bits of the SHA-256 hash of data, in hexadecimal.
func computeDigest(data []byte) string {
	hash := sha256.Sum256(data)
	return hex.EncodeToString(hash[:16])
}
