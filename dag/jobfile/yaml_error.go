package jobfile

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// maxErrorSearchBytes is the size of the largest file for which findYAMLErrorOffset
// is used. It parses the file about twenty times.
const maxErrorSearchBytes = 256 << 10

var yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// reportYAMLSyntaxError records err, the result of decodeYAMLStream(data), with the
// most precise position available.
func (l *loader) reportYAMLSyntaxError(file *string, data []byte, err error) {
	message := err.Error()
	pos := jsontree.Pos{File: file}
	if match := yamlErrorPrefix.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1]) // zero if the message has no line number
		pos.Line = int32(line)
		message = message[len(match[0]):]
	}
	var hint string
	if len(data) <= maxErrorSearchBytes {
		offset := findYAMLErrorOffset(data, err)
		pos = computePosition(file, data, offset)
		hint = formatSyntaxHint(data, offset)
	}
	l.reportErrorf(pos, "not valid YAML: %s%s", jobjson.QuoteIfUnprintable(message), hint)
}

// findYAMLErrorOffset returns the offset of the last byte of the shortest prefix of
// data that fails with the same message as err. The parser itself reports no
// column, and its line is often the start of the enclosing block.
func findYAMLErrorOffset(data []byte, err error) int {
	// Every prefix that ends inside brackets fails for lack of a comma. Appending one
	// distinguishes such a prefix from one that contains the real error.
	var suffix []byte
	if strings.Contains(err.Error(), "','") {
		suffix = []byte("\n,")
	}
	hasSameError := func(prefixLength int) bool {
		_, prefixErr := decodeYAMLStream(slices.Concat(data[:prefixLength], suffix))
		return prefixErr != nil && prefixErr.Error() == err.Error()
	}

	// Search by line first, because truncating a line can cause an error of its own.
	lineOffsets := []int{0} // the start of each line, followed by len(data)
	for line := range bytes.Lines(data) {
		lineOffsets = append(lineOffsets, lineOffsets[len(lineOffsets)-1]+len(line))
	}
	lineCount := len(lineOffsets) - 1
	lineIndex := sort.Search(lineCount-1, func(i int) bool { return hasSameError(lineOffsets[i+1]) })
	lineStart := lineOffsets[lineIndex]
	lineLength := lineOffsets[lineIndex+1] - lineStart
	return lineStart + sort.Search(lineLength-1, func(i int) bool { return hasSameError(lineStart + i + 1) })
}
