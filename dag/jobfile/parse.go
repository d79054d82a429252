package jobfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

const noBreakSpace = "\u00a0"

// parseDocuments parses the content of a JSON or YAML file, and returns its
// non-empty documents. It returns nil after an error.
func (l *loader) parseDocuments(file *string, data []byte) []jsontree.Node {
	if !l.checkInputLimits(file, len(data)) {
		return nil
	}
	data = convertToUTF8(data)
	if !utf8.Valid(data) {
		l.reportErrorf(computePosition(file, data, findInvalidUTF8(data)), "the text is not UTF-8; save the file in that encoding")
		return nil
	}
	// JSON is a subset of YAML, but the JSON parser is many times faster.
	document, err := jsontree.ParseJSON(data, file)
	if err == nil {
		return []jsontree.Node{document}
	}
	// A .json file with a syntax error may be valid YAML with an unintended meaning.
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok && strings.EqualFold(path.Ext(*file), ".json") {
		offset := max(int(syntaxErr.Offset)-1, 0)
		l.reportErrorf(computePosition(file, data, offset), "not valid JSON: %w%s", err, formatSyntaxHint(data, offset))
		return nil
	}
	return l.parseYAMLDocuments(file, data)
}

// computePosition converts a byte offset in data to a line and a column.
func computePosition(file *string, data []byte, offset int) jsontree.Pos {
	before := data[:offset]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return jsontree.Pos{
		File:   file,
		Line:   int32(1 + bytes.Count(before, []byte("\n"))),
		Column: int32(1 + utf8.RuneCount(before[lineStart:])),
	}
}

// formatSyntaxHint returns a suffix for the message of a syntax error at offset. It
// is the fix for a cause that is invisible or that the parser does not name, or "".
func formatSyntaxHint(data []byte, offset int) string {
	before := string(data[:offset])
	after := string(data[offset:])
	switch {
	case strings.HasPrefix(after, "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(after, "```"):
		return "; remove the Markdown fence"
	case strings.HasPrefix(after, "//"), strings.HasPrefix(after, "/*"):
		return "; remove the comment"
	case strings.IndexAny(after, "]}") == 0 && strings.HasSuffix(strings.TrimSpace(before), ","):
		return "; remove the comma before it"
	case hasNoBreakSpaceNearby(before, after):
		return "; replace the no-break space on this line or the one before with a plain one"
	}
	return ""
}

// hasNoBreakSpaceNearby reports whether a no-break space is at the start of after,
// or in the last two lines of before. The previous line matters because a key
// without a plain space after its colon causes an error only on the next line.
func hasNoBreakSpaceNearby(before, after string) bool {
	const maxSearchBytes = 1000
	nextBytes, _, _ := strings.Cut(after[:min(len(after), len(noBreakSpace))], "\n")
	lines := strings.Split(before[max(0, len(before)-maxSearchBytes):]+nextBytes, "\n")
	lastTwoLines := lines[max(0, len(lines)-2):]
	return strings.Contains(strings.Join(lastTwoLines, ""), noBreakSpace)
}
