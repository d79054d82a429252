package jsontree

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// ParseJSON parses one JSON value, and sets Pos.File of every node to file. A
// non-nil error is a [*json.SyntaxError].
func ParseJSON(data []byte, file *string) (Node, error) {
	if !json.Valid(data) {
		return Node{}, json.Unmarshal(data, new(json.RawMessage))
	}
	p := parser{text: string(data), file: file, line: 1}
	return p.parseValue(), nil
}

// A parser builds the tree of text that json.Valid has accepted, so it checks no
// syntax. It is faster than a jsontext.Decoder, and most strings in the tree are
// substrings of text, which need no allocation.
type parser struct {
	text   string
	offset int
	file   *string
	line   int32
	// columnOrigin is the offset of the current line, plus one for each UTF-8
	// continuation byte read on it, so that columns count characters, not bytes.
	columnOrigin int
	// pendingChildren is a stack of the children of all unclosed collections.
	pendingChildren []Node
}

// peekToken skips whitespace and separators, and returns the next byte without
// consuming it.
func (p *parser) peekToken() byte {
	for ; ; p.offset++ {
		switch c := p.text[p.offset]; c {
		case '\n':
			p.line++
			p.columnOrigin = p.offset + 1
		case ' ', '\t', '\r', ',', ':':
		default:
			return c
		}
	}
}

func (p *parser) getPosition() Pos {
	return Pos{File: p.file, Line: p.line, Column: int32(p.offset - p.columnOrigin + 1)}
}

func (p *parser) parseValue() Node {
	firstByte := p.peekToken()
	node := Node{Pos: p.getPosition()}
	switch firstByte {
	case '{':
		node.Kind = Map
		node.Children = p.parseChildren('}')
	case '[':
		node.Kind = List
		node.Children = p.parseChildren(']')
	case '"':
		node.Kind = String
		node.Text = p.parseString()
	case 'n':
		node.Kind = Null
		p.parseLiteral()
	case 't', 'f':
		node.Kind = Bool
		node.Text = p.parseLiteral()
	default:
		node.Kind = Number
		node.Text = p.parseLiteral()
	}
	return node
}

// parseChildren consumes a collection, from its opening bracket through
// closingBracket.
func (p *parser) parseChildren(closingBracket byte) []Node {
	firstIndex := len(p.pendingChildren)
	p.offset++
	for p.peekToken() != closingBracket {
		pos := p.getPosition()
		var key string
		if closingBracket == '}' {
			key = p.parseString()
		}
		child := p.parseValue()
		child.Pos = pos
		child.Key = key
		p.pendingChildren = append(p.pendingChildren, child)
	}
	p.offset++
	children := slices.Clone(p.pendingChildren[firstIndex:])
	p.pendingChildren = p.pendingChildren[:firstIndex]
	return children
}

// parseLiteral consumes a number, true, false or null.
func (p *parser) parseLiteral() string {
	start := p.offset
	for p.offset < len(p.text) && strings.IndexByte(",}] \t\r\n", p.text[p.offset]) < 0 {
		p.offset++
	}
	return p.text[start:p.offset]
}

// parseString consumes a quoted string and returns its value.
func (p *parser) parseString() string {
	start := p.offset
	end := start + 1
	hasEscape := false
	for ; p.text[end] != '"'; end++ {
		if c := p.text[end]; c == '\\' {
			end++
			hasEscape = true
		} else if !utf8.RuneStart(c) {
			p.columnOrigin++
		}
	}
	p.offset = end + 1
	if content := p.text[start+1 : end]; !hasEscape && utf8.ValidString(content) {
		return content
	}
	var value string
	_ = json.Unmarshal([]byte(p.text[start:p.offset]), &value) // json.Valid has accepted the string
	return value
}
