// Package jsontree is the syntax tree of a JSON or YAML document. It preserves
// the order of members, duplicate keys, the source text of each scalar, and the
// position of each value.
package jsontree

import (
	"iter"
	"slices"
)

// A Kind is one of the JSON types.
type Kind uint8

// The kinds of [Node].
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

var kindNames = [...]string{
	Null:   "null",
	Bool:   "a boolean",
	Number: "a number",
	String: "a string",
	List:   "a list",
	Map:    "a mapping",
}

// String returns the kind as a noun phrase for an error message.
func (k Kind) String() string { return kindNames[k] }

// IsCollection reports whether k is [List] or [Map].
func (k Kind) IsCollection() bool { return k == List || k == Map }

// A Pos is a position in a file. Line and Column start at 1.
type Pos struct {
	File         *string // a pointer, to keep nodes small
	Line, Column int32
}

// A Node is a value in a document. Nodes may share their Children, so modify
// only a copy of that slice.
type Node struct {
	Kind Kind
	// Pos is the start of the value or, for a member of a Map, of its key.
	Pos Pos
	// Key is the node's key in the parent Map.
	Key string
	// Text is the source text of a scalar, without quotes and escapes. A Bool or
	// a Number may use syntax that is valid only in YAML.
	Text string
	// Children holds the items of a List or the members of a Map.
	Children []Node
}

// Get returns the first member with the given key. It returns nil if there is
// none, or if n is nil or not a Map, so calls can be chained.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Map {
		return nil
	}
	return findMember(n.Children, key)
}

// Scalar returns the text of a Bool, Number or String. It returns "" for any
// other kind, and if n is nil.
func (n *Node) Scalar() string {
	if n == nil {
		return ""
	}
	return n.Text
}

func findMember(members []Node, key string) *Node {
	for i := range members {
		if members[i].Key == key {
			return &members[i]
		}
	}
	return nil
}

// FindDuplicates yields a pair for each member whose key is also that of an
// earlier member: the first member with that key, and the duplicate.
func FindDuplicates(members []Node) iter.Seq2[*Node, *Node] {
	return func(yield func(first, duplicate *Node) bool) {
		index := NewIndex(members)
		for i := range members {
			member := &members[i]
			if first := index.Get(member.Key); first != member && !yield(first, member) {
				return
			}
		}
	}
}

// maxLinearSearchCount is the largest member count for which a linear search is
// faster than building a hash table.
const maxLinearSearchCount = 24

// An Index looks up the members of a Map of any size in constant time.
type Index struct {
	members []Node
	byKey   map[string]*Node // nil for up to maxLinearSearchCount members
}

// NewIndex indexes members by key.
func NewIndex(members []Node) Index {
	index := Index{members: members}
	if len(members) > maxLinearSearchCount {
		index.byKey = make(map[string]*Node, len(members))
		for i := range slices.Backward(members) {
			index.byKey[members[i].Key] = &members[i]
		}
	}
	return index
}

// Get returns the first member with the given key, or nil.
func (x Index) Get(key string) *Node {
	if x.byKey == nil {
		return findMember(x.members, key)
	}
	return x.byKey[key]
}
