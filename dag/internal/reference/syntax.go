// Package reference is the grammar of {{references}}: their syntax in a string,
// and the meaning of each path. It also parses key[n], the name of an iteration.
package reference

import (
	"iter"
	"strings"
)

const (
	openingBraces = "{{"
	closingBraces = "}}"
)

// A Match is a well-formed reference: names joined by dots, in double braces.
// Spaces may pad it, and backticks quote a name.
type Match struct {
	// Text is the reference as written, braces included. Start and End are its
	// offsets in the string that was searched.
	Text       string
	Start, End int
	Path       []string
}

// FindAll yields the references in text, in order. Anything malformed is
// skipped as ordinary text.
func FindAll(text string) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		start := 0
		for {
			offset := strings.Index(text[start:], openingBraces)
			if offset < 0 {
				return
			}
			start += offset
			path, rest := scanPath(text[start+len(openingBraces):])
			if path == nil {
				start++ // the second brace may open a reference, as in {{{job.id}}}
				continue
			}
			end := len(text) - len(rest)
			if !yield(Match{Text: text[start:end], Start: start, End: end, Path: path}) {
				return
			}
			start = end
		}
	}
}

// HasMatch reports whether text contains a well-formed reference.
func HasMatch(text string) bool {
	for range FindAll(text) {
		return true
	}
	return false
}

// Replace substitutes each reference for which getValue returns true. The values
// are not scanned for references.
func Replace(text string, getValue func(Match) (string, bool)) string {
	var result strings.Builder
	copied := 0
	for match := range FindAll(text) {
		if value, ok := getValue(match); ok {
			result.WriteString(text[copied:match.Start])
			result.WriteString(value)
			copied = match.End
		}
	}
	if copied == 0 {
		return text
	}
	result.WriteString(text[copied:])
	return result.String()
}

// scanPath reads text from just after the opening braces to just after the
// closing ones. The path is nil if the reference is malformed.
func scanPath(text string) (path []string, rest string) {
	path = make([]string, 0, 4)
	rest = skipSpaces(text)
	for hasNext := true; hasNext; {
		var name string
		name, rest = scanName(rest)
		if name == "" {
			return nil, ""
		}
		path = append(path, name)
		rest, hasNext = strings.CutPrefix(rest, ".")
	}
	rest, isClosed := strings.CutPrefix(skipSpaces(rest), closingBraces)
	if !isClosed {
		return nil, ""
	}
	return path, rest
}

func scanName(text string) (name, rest string) {
	if quoted, ok := strings.CutPrefix(text, "`"); ok {
		name, rest, _ = strings.Cut(quoted, "`")
		return name, rest
	}
	if end := strings.IndexFunc(text, isDelimiter); end > 0 {
		return text[:end], text[end:]
	}
	return "", text
}

func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' }

func isDelimiter(r rune) bool { return r == '.' || r == '`' || r == '{' || r == '}' || isSpace(r) }

func skipSpaces(text string) string { return strings.TrimLeftFunc(text, isSpace) }
