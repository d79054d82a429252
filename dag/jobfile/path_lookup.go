package jobfile

import (
	"strconv"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// A pathLookup follows paths such as tasks[2].depends_on. It caches an index of
// each mapping that it visits, so that many lookups in a large mapping do not take
// quadratic time.
type pathLookup map[*jsontree.Node]jsontree.Index

// followPath follows path from node, which may be nil. It returns the deepest node
// on the path that exists, and the rest of the path from that node.
func (p pathLookup) followPath(node *jsontree.Node, path string) (deepest *jsontree.Node, rest string) {
	for node != nil && path != "" {
		var child *jsontree.Node
		switch node.Kind {
		case jsontree.List:
			child, rest = findItem(node, path)
		case jsontree.Map:
			child, rest = p.findMember(node, path)
		}
		if child == nil {
			break
		}
		node = child
		path = rest
	}
	return node, path
}

// findItem returns the item of list that the first element of path selects, or nil.
func findItem(list *jsontree.Node, path string) (item *jsontree.Node, rest string) {
	digits, rest, hasClosingBracket := strings.Cut(path, "]")
	index, err := strconv.Atoi(strings.TrimPrefix(digits, "["))
	if err != nil || !hasClosingBracket {
		return nil, ""
	}
	return getChildAt(list, index), rest
}

// findMember returns the member of mapping that the first element of path selects,
// or nil.
func (p pathLookup) findMember(mapping *jsontree.Node, path string) (member *jsontree.Node, rest string) {
	index, isCached := p[mapping]
	if !isCached {
		index = jsontree.NewIndex(mapping.Children)
		p[mapping] = index
	}
	path = strings.TrimPrefix(path, ".")
	key, rest := cutFirstKey(path)
	if member := index.Get(key); member != nil {
		return member, rest
	}
	return index.Get(path), "" // the last key may contain dots
}

// cutFirstKey splits path before its first "." or "[".
func cutFirstKey(path string) (key, rest string) {
	if i := strings.IndexAny(path, ".["); i >= 0 {
		return path[:i], path[i:]
	}
	return path, ""
}
