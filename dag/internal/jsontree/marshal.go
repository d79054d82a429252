package jsontree

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"strconv"
	"strings"
)

var marshalOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false))

// Marshal is [json.Marshal] without HTML escaping, which would be visible where
// the JSON is substituted into a task's settings.
func Marshal(value any) ([]byte, error) { return jsonv2.Marshal(value, marshalOptions) }

// AppendJSON appends n to dst as compact JSON. A Number that JSON cannot
// represent, such as .inf or 007, is written as a string.
func (n *Node) AppendJSON(dst []byte) []byte {
	switch n.Kind {
	case Bool:
		return strconv.AppendBool(dst, strings.EqualFold(n.Text, "true"))
	case Number:
		if number, ok := NormalizeNumber(n.Text); ok {
			return append(dst, number...)
		}
		return appendQuoted(dst, n.Text)
	case String:
		return appendQuoted(dst, n.Text)
	case List:
		return n.appendCollection(dst, '[', ']')
	case Map:
		return n.appendCollection(dst, '{', '}')
	default:
		return append(dst, "null"...)
	}
}

func (n *Node) appendCollection(dst []byte, openingBracket, closingBracket byte) []byte {
	dst = append(dst, openingBracket)
	for i := range n.Children {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.Kind == Map {
			dst = appendQuoted(dst, n.Children[i].Key)
			dst = append(dst, ':')
		}
		dst = n.Children[i].AppendJSON(dst)
	}
	return append(dst, closingBracket)
}

func appendQuoted(dst []byte, text string) []byte {
	if strings.ContainsFunc(text, canNeedEscape) {
		quoted, _ := Marshal(text) // every string can be marshaled
		return append(dst, quoted...)
	}
	dst = append(dst, '"')
	dst = append(dst, text...)
	return append(dst, '"')
}

func canNeedEscape(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }
