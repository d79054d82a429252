package render

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	zeroWidthNonJoiner = '\u200c'
	zeroWidthJoiner    = '\u200d'
)

// Printable escapes s so that a terminal displays it on one line and interprets
// none of it. Control characters, line breaks, bidirectional and other invisible
// formatting characters, and invalid UTF-8 are replaced by Go escape sequences such
// as \n, \x1b and \u202e. All other characters are unchanged, including the
// backslash, so Printable is idempotent.
func Printable(s string) string {
	var escaped strings.Builder
	copiedLength := 0 // s[:copiedLength] has been written to escaped
	for offset := 0; offset < len(s); {
		r, size := utf8.DecodeRuneInString(s[offset:])
		isInvalid := r == utf8.RuneError && size == 1
		if isInvalid || !isPrintable(r) {
			quoted := strconv.QuoteToASCII(s[offset : offset+size])
			escaped.WriteString(s[copiedLength:offset])
			escaped.WriteString(quoted[1 : len(quoted)-1])
			copiedLength = offset + size
		}
		offset += size
	}
	if copiedLength == 0 {
		return s
	}
	return escaped.String() + s[copiedLength:]
}

// isPrintable reports whether r needs no escaping. The two joiners are not graphic
// characters, but Persian, the Indic scripts and emoji sequences require them.
func isPrintable(r rune) bool {
	return unicode.IsGraphic(r) || r == zeroWidthNonJoiner || r == zeroWidthJoiner
}

// escapeLines is Printable for multiline output. It trims s, preserves its line
// breaks and expands its tabs.
func escapeLines(s string) string {
	lines := strings.Split(strings.TrimSpace(s), "\n")
	for index, line := range lines {
		line = strings.TrimSuffix(line, "\r")
		lines[index] = Printable(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}
