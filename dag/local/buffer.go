package local

import (
	"io"
	"regexp"
	"strings"
	"sync"
)

// maxTailBytes limits the output that an ExitError retains.
const maxTailBytes = 4 << 10

var ansiColorPattern = regexp.MustCompile("\x1b\\[[0-9;]*m")

// A tailBuffer forwards output to a log and retains the last maxTailBytes. Write never
// returns an error, because a process whose output is not read would block or be killed.
type tailBuffer struct {
	mu   sync.Mutex // guards tail, and serializes writes to log
	log  io.Writer
	tail []byte
}

func (b *tailBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, _ = b.log.Write(data)
	b.tail = append(b.tail, data[max(len(data)-maxTailBytes, 0):]...)
	if excessBytes := len(b.tail) - maxTailBytes; excessBytes > 0 {
		copy(b.tail, b.tail[excessBytes:])
		b.tail = b.tail[:maxTailBytes]
	}
	return len(data), nil
}

// String returns the retained output as valid UTF-8 with LF line endings, without ANSI
// color codes or surrounding whitespace.
func (b *tailBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	output := ansiColorPattern.ReplaceAllString(string(b.tail), "")
	output = strings.ToValidUTF8(output, "\ufffd")
	output = strings.ReplaceAll(output, "\r\n", "\n")
	return strings.TrimSpace(output)
}

// A limitedBuffer retains the first maxDataBytes+1 bytes and discards the rest. The
// extra byte shows that the limit was exceeded.
type limitedBuffer struct {
	data []byte
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	remainingBytes := maxDataBytes + 1 - len(b.data)
	b.data = append(b.data, data[:min(len(data), remainingBytes)]...)
	return len(data), nil
}

func (b *limitedBuffer) isOverLimit() bool { return len(b.data) > maxDataBytes }
