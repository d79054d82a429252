package local

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dagrun/dagrun/dag"
)

// maxLeadingKeywords is enough to classify a statement, such as CREATE OR REPLACE TEMP.
const maxLeadingKeywords = 4

var (
	colonParameterPattern = regexp.MustCompile(`^:([\pL_][\pL\pN_]*)`)       // :name
	braceParameterPattern = regexp.MustCompile(`^\{\{\s*([^{}'"]+?)\s*\}\}`) // {{name}}
	dollarQuotePattern    = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)   // $$ or $tag$
)

// A statement is one SQL statement, split at its parameters.
type statement struct {
	line            int      // of the first token, starting at 1
	fragments       []string // the SQL around the parameters: len(values)+1 strings
	values          []string // of the parameters, in order
	leadingKeywords []string // the first keywords and identifiers, in upper case
}

// A sqlParser parses only as much SQL as is needed to find the end of each statement and its parameters.
type sqlParser struct {
	source     string
	dialect    Dialect
	parameters map[string]string

	statements []statement
	current    statementState
}

// A statementState is an incomplete statement, with the parser state that is reset after it.
type statementState struct {
	statement
	hasTokens     bool
	fragmentStart int    // offset of the source that is not yet in fragments
	lastTokenEnd  int    // offset after the last token that is not whitespace or a comment
	lastKeyword   string // that token in upper case, if it is a keyword or an identifier
	parenDepth    int
	isRoutine     bool // the statement creates a trigger, a procedure or a function
	blockDepth    int  // of BEGIN and CASE blocks in the routine's body
}

// parseSQL splits source into statements. The message of an error starts with its line number.
func parseSQL(source string, dialect Dialect, parameters map[string]string) ([]statement, error) {
	p := sqlParser{source: source, dialect: dialect, parameters: parameters}
	line := 1
	for offset := 0; offset < len(source); {
		length, err := p.scanToken(offset, line)
		if err != nil {
			return nil, fmt.Errorf("%d: %w", line, err)
		}
		line += strings.Count(source[offset:offset+length], "\n")
		offset += length
	}
	p.finishStatement()
	return p.statements, nil
}

// scanToken consumes the token, whitespace or comment at offset, and returns its length.
func (p *sqlParser) scanToken(offset, line int) (int, error) {
	remaining := p.source[offset:]
	switch c := remaining[0]; {
	case strings.IndexByte(" \t\r\n\f", c) >= 0:
		return 1, nil
	case strings.HasPrefix(remaining, "--"), c == '#' && p.dialect == MySQL:
		comment, _, _ := strings.Cut(remaining, "\n")
		return len(comment), nil
	case strings.HasPrefix(remaining, "/*") && !isExecutableComment(remaining):
		return p.scanBlockComment(remaining)
	case c == ';' && p.current.parenDepth <= 0 && p.current.blockDepth <= 0:
		p.finishStatement()
		return 1, nil
	}

	if !p.current.hasTokens {
		p.current.hasTokens = true
		p.current.line = line
		p.current.fragmentStart = offset
	}
	length, keyword, err := p.scanStatementToken(offset)
	p.current.lastTokenEnd = offset + length
	p.current.lastKeyword = keyword
	return length, err
}

// scanStatementToken consumes a token that is part of the current statement. If the token
// is a keyword or an identifier, it also returns the token in upper case.
func (p *sqlParser) scanStatementToken(offset int) (length int, keyword string, err error) {
	remaining := p.source[offset:]
	length = 1
	switch c := remaining[0]; {
	case c == '\'' || c == '"' || c == '`':
		length, err = p.scanQuotedToken(offset)
	case c == '[' && p.dialect == SQLite:
		length, err = scanDelimitedToken(remaining, "[", "]")
	case isExecutableComment(remaining):
		length, err = p.scanBlockComment(remaining)
	case c == '$' && p.dialect.hasDollarQuotes() && dollarQuotePattern.MatchString(remaining):
		tag := dollarQuotePattern.FindString(remaining)
		length, err = scanDelimitedToken(remaining, tag, tag)
	case c == ':' && !p.isAfterOperand(offset):
		length, err = p.scanParameter(offset, colonParameterPattern)
	case c == '{':
		length, err = p.scanParameter(offset, braceParameterPattern)
	case c == '(':
		p.current.parenDepth++
	case c == ')':
		p.current.parenDepth--
	case isIdentifierByte(c):
		for length < len(remaining) && (isIdentifierByte(remaining[length]) || remaining[length] == '$') {
			length++
		}
		keyword = strings.ToUpper(remaining[:length])
		p.trackKeyword(keyword, offset)
	}
	return length, keyword, err
}

// isExecutableComment reports whether source starts with a comment that MySQL executes as code.
func isExecutableComment(source string) bool { return strings.HasPrefix(source, "/*!") }

func isIdentifierByte(c byte) bool {
	return c == '_' || c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}

// isAfterOperand reports whether the colon at offset directly follows an operand, as in
// x::int, raw:field and a[i:j]. Such a colon does not start a parameter.
func (p *sqlParser) isAfterOperand(offset int) bool {
	if offset == 0 {
		return false
	}
	previous := p.source[offset-1]
	return isIdentifierByte(previous) || strings.IndexByte(":)]`\"", previous) >= 0
}

// trackKeyword records the statement's leading keywords, and tracks the block depth in a
// routine's body, where a semicolon does not end the statement.
func (p *sqlParser) trackKeyword(keyword string, offset int) {
	current := &p.current
	if len(current.leadingKeywords) < maxLeadingKeywords {
		current.leadingKeywords = append(current.leadingKeywords, keyword)
	}
	isQualifiedName := offset > 0 && p.source[offset-1] == '.' // as in new.end
	if current.leadingKeywords[0] != "CREATE" || current.parenDepth > 0 || isQualifiedName {
		return
	}
	isAfterEnd := current.lastKeyword == "END"
	switch keyword {
	case "TRIGGER", "PROCEDURE", "FUNCTION":
		current.isRoutine = true
	case "BEGIN", "CASE":
		if current.isRoutine && !isAfterEnd {
			current.blockDepth++
		}
	case "END":
		current.blockDepth--
	case "IF", "LOOP", "WHILE", "REPEAT":
		if isAfterEnd { // END IF and the like close no counted block, so undo the decrement
			current.blockDepth++
		}
	}
}

// finishStatement appends the current statement unless it is empty, and starts a new one.
func (p *sqlParser) finishStatement() {
	current := &p.current
	if current.hasTokens {
		current.fragments = append(current.fragments, p.source[current.fragmentStart:current.lastTokenEnd])
		p.statements = append(p.statements, current.statement)
	}
	p.current = statementState{}
}

// scanParameter consumes a parameter if pattern matches at offset, and otherwise one byte.
func (p *sqlParser) scanParameter(offset int, pattern *regexp.Regexp) (int, error) {
	match := pattern.FindStringSubmatch(p.source[offset:])
	if match == nil {
		return 1, nil
	}
	length := len(match[0])
	return length, p.addParameter(match[1], offset, length)
}

// addParameter replaces length bytes at offset with the parameter of the given name.
func (p *sqlParser) addParameter(name string, offset, length int) error {
	value, ok := p.parameters[name]
	if !ok {
		return fmt.Errorf("%w for the parameter %q; add it to the task's or the job's parameters", dag.ErrNoValue, name)
	}
	current := &p.current
	current.fragments = append(current.fragments, p.source[current.fragmentStart:offset])
	current.values = append(current.values, value)
	current.fragmentStart = offset + length
	return nil
}

// scanQuotedToken consumes a string literal or a quoted identifier.
func (p *sqlParser) scanQuotedToken(offset int) (int, error) {
	token, err := cutQuotedToken(p.source[offset:], p.hasBackslashEscapes(offset))
	if err != nil {
		return 0, err
	}
	quote := token[0]
	if p.dialect == standardDialect && len(p.parameters) > 0 && strings.Contains(token, `\`+string(quote)) {
		// If the database ended the literal elsewhere, a later parameter would be inside a literal.
		return 0, fmt.Errorf(`databases parse \%c differently; specify the SQL dialect`, quote)
	}
	return len(token), p.scanQuotedParameter(token, offset)
}

// hasBackslashEscapes reports whether a backslash is an escape character in the quoted token at offset.
func (p *sqlParser) hasBackslashEscapes(offset int) bool {
	quote := p.source[offset]
	switch p.dialect {
	case MySQL:
		return quote != '`'
	case SQLite:
		return false
	default: // only in an E'...' literal
		return quote == '\'' && p.current.lastKeyword == "E" && p.current.lastTokenEnd == offset
	}
}

// cutQuotedToken returns the quoted token at the start of source, including its quotes.
// A doubled quote does not end the token.
func cutQuotedToken(source string, hasBackslashEscapes bool) (string, error) {
	quote := source[0]
	for i := 1; i < len(source); i++ {
		switch {
		case source[i] == '\\' && hasBackslashEscapes:
			i++
		case source[i] != quote:
		case i+1 < len(source) && source[i+1] == quote:
			i++
		default:
			return source[:i+1], nil
		}
	}
	return "", fmt.Errorf("this %c is never closed; if a backslash escapes it, the dialect is mysql", quote)
}

// scanQuotedParameter adds a parameter if token is exactly '{{name}}', the legacy syntax for
// a string parameter. It returns an error for a known parameter anywhere else inside quotes.
func (p *sqlParser) scanQuotedParameter(token string, offset int) error {
	content := token[1 : len(token)-1]
	for i := range len(content) {
		if content[i] != '{' {
			continue
		}
		match := braceParameterPattern.FindStringSubmatch(content[i:])
		if match == nil {
			continue
		}
		marker := match[0]
		name := match[1]
		_, isKnown := p.parameters[name]
		isEntireLiteral := token[0] == '\'' && marker == content
		if isEntireLiteral && (isKnown || identifierPattern.MatchString(name)) {
			return p.addParameter(name, offset, len(token))
		}
		if isKnown {
			return fmt.Errorf("%s is inside quotes, where it cannot be bound; concatenate :%s with the rest of the string", marker, name)
		}
	}
	return nil
}

// scanBlockComment returns the length of the /* comment */ at the start of source. Comments
// nest only in Postgres.
func (p *sqlParser) scanBlockComment(source string) (int, error) {
	depth := 1
	for i := len("/*"); i < len(source); {
		switch {
		case strings.HasPrefix(source[i:], "*/"):
			depth--
			i += len("*/")
			if depth == 0 {
				return i, nil
			}
		case strings.HasPrefix(source[i:], "/*") && p.dialect == Postgres:
			depth++
			i += len("/*")
		default:
			i++
		}
	}
	return 0, newUnclosedError("/*")
}

// scanDelimitedToken returns the length of the token at the start of source, from opening through closing.
func scanDelimitedToken(source, opening, closing string) (int, error) {
	content, _, isClosed := strings.Cut(source[len(opening):], closing)
	if !isClosed {
		return 0, newUnclosedError(opening)
	}
	return len(opening) + len(content) + len(closing), nil
}

func newUnclosedError(opening string) error { return fmt.Errorf("this %s is never closed", opening) }
