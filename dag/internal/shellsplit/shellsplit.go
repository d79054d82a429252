// Package shellsplit splits a command line into arguments without running a shell.
package shellsplit

import (
	"errors"
	"fmt"
	"strings"
)

// unquoted is the value of openQuote outside a quoted string.
const unquoted byte = 0

// Split splits line at whitespace, following the POSIX shell's rules for quotes
// and backslashes. It performs no expansion, and no other character is special.
// It returns an error if line has an unclosed quote or no arguments.
func Split(line string) ([]string, error) {
	var (
		args      []string
		arg       strings.Builder
		isInArg   bool // true even if arg is empty, after ""
		openQuote = unquoted
	)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line) && canEscape(line[i+1], openQuote):
			i++
			if line[i] != '\n' { // an escaped newline is a line continuation
				arg.WriteByte(line[i])
				isInArg = true
			}
		case openQuote != unquoted && c == openQuote:
			openQuote = unquoted
		case openQuote == unquoted && (c == '"' || c == '\''):
			openQuote = c
			isInArg = true
		case openQuote == unquoted && strings.IndexByte(" \t\r\n", c) >= 0:
			if isInArg {
				args = append(args, arg.String())
			}
			arg.Reset()
			isInArg = false
		default:
			arg.WriteByte(c)
			isInArg = true
		}
	}
	if openQuote != unquoted {
		return nil, fmt.Errorf("the command %q lacks a closing %c", line, openQuote)
	}
	if isInArg {
		args = append(args, arg.String())
	}
	if len(args) == 0 {
		return nil, errors.New("the command is empty")
	}
	return args, nil
}

// canEscape reports whether a backslash escapes c inside openQuote.
func canEscape(c, openQuote byte) bool {
	switch openQuote {
	case '\'':
		return false
	case '"':
		return strings.IndexByte("\"\\$`\n", c) >= 0
	default:
		return true
	}
}
