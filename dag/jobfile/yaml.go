package jobfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// decodeYAMLStream returns the root node of each document in data.
//
// It uses version 3 of the YAML library because version 4 rejects syntax that job
// files may contain, such as [--input, -] or pasted JSON that is indented less than
// its key, and has no option to accept it. See TestParse_LenientYAMLSyntax.
func decodeYAMLStream(data []byte) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var roots []*yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// parseYAMLDocuments returns the non-empty documents in data, or nil after an error.
func (l *loader) parseYAMLDocuments(file *string, data []byte) []jsontree.Node {
	roots, err := decodeYAMLStream(data)
	if err != nil {
		l.reportYAMLSyntaxError(file, data, err)
		return nil
	}
	converter := yamlConverter{loader: l, file: file, anchoredNodes: map[*yaml.Node]jsontree.Node{}}
	errorCount := len(l.errs)
	var documents []jsontree.Node
	for _, root := range roots {
		if document := converter.convertNode(root); isSet(&document) {
			documents = append(documents, document)
		}
	}
	if len(l.errs) > errorCount {
		return nil
	}
	return documents
}

// A yamlConverter converts the YAML nodes of one file to jsontree nodes, and
// expands aliases and merge keys.
type yamlConverter struct {
	*loader
	file *string
	// anchoredNodes holds the result for each node with an anchor, once its
	// conversion is complete.
	anchoredNodes map[*yaml.Node]jsontree.Node
}

func (c *yamlConverter) getPosition(source *yaml.Node) jsontree.Pos {
	return jsontree.Pos{File: c.file, Line: int32(source.Line), Column: int32(source.Column)}
}

func (c *yamlConverter) convertNode(source *yaml.Node) jsontree.Node {
	node := jsontree.Node{Pos: c.getPosition(source)}
	if hasExplicitTag(source) && !strings.HasPrefix(source.Tag, "!!") {
		c.reportErrorf(node.Pos, "the tag %q is not supported in a job file; if the value is a string, put it in quotes", source.Tag)
	}
	switch source.Kind {
	case yaml.AliasNode:
		node = c.expandAlias(source)
	case yaml.SequenceNode:
		node.Kind = jsontree.List
		node.Children = make([]jsontree.Node, len(source.Content))
		for i, item := range source.Content {
			node.Children[i] = c.convertNode(item)
		}
	case yaml.MappingNode:
		node.Kind = jsontree.Map
		node.Children = c.convertMembers(source)
	default:
		node.Kind = getScalarKind(source)
		if node.Kind != jsontree.Null {
			node.Text = source.Value
		}
	}
	if source.Anchor != "" {
		c.anchoredNodes[source] = node
	}
	return node
}

// expandAlias returns the anchored node with the position of alias, or a null node
// after an error.
func (c *yamlConverter) expandAlias(alias *yaml.Node) jsontree.Node {
	pos := c.getPosition(alias)
	node, isComplete := c.anchoredNodes[alias.Alias]
	if !isComplete {
		c.reportErrorf(pos, "the alias %q is used inside its own anchor", alias.Value)
		return jsontree.Node{Pos: pos}
	}
	if !c.checkCopyLimits(pos, &node) {
		return jsontree.Node{Pos: pos}
	}
	node.Pos = pos
	return node
}

func hasExplicitTag(node *yaml.Node) bool { return node.Style&yaml.TaggedStyle != 0 }

// isPlain reports whether a scalar has no quotes, block indicator or explicit tag.
func isPlain(scalar *yaml.Node) bool { return scalar.Style == 0 }

func getScalarKind(scalar *yaml.Node) jsontree.Kind {
	if hasExplicitTag(scalar) && scalar.Tag != "!!str" {
		// The tag need not match the text, as in "!!int abc", so infer it from the text.
		scalar = &yaml.Node{Kind: yaml.ScalarNode, Value: scalar.Value}
		scalar.Tag = scalar.ShortTag()
	}
	switch scalar.Tag {
	case "!!null":
		return jsontree.Null
	case "!!bool":
		return jsontree.Bool
	case "!!int", "!!float":
		return jsontree.Number
	}
	// The library tags a number that overflows a float64 as a string.
	if isPlain(scalar) && jsontree.IsNumber(scalar.Value) {
		return jsontree.Number
	}
	return jsontree.String
}

// convertMembers returns the members of mapping, including those of its merge keys.
func (c *yamlConverter) convertMembers(mapping *yaml.Node) []jsontree.Node {
	members := make([]jsontree.Node, 0, len(mapping.Content)/2)
	var mergeSources []jsontree.Node
	isFlowMapping := mapping.Style&yaml.FlowStyle != 0
	for pair := range slices.Chunk(mapping.Content, 2) {
		sourceKey := pair[0]
		key := c.convertNode(sourceKey)
		value := c.convertNode(pair[1])
		switch {
		case sourceKey.Tag == "!!merge" && value.Kind == jsontree.List:
			mergeSources = append(mergeSources, value.Children...)
		case sourceKey.Tag == "!!merge":
			mergeSources = append(mergeSources, value)
		case key.Kind.IsCollection():
			c.reportErrorf(c.getPosition(mapping), "a key must be a string; if this is a {{reference}}, put the value in quotes")
		case isPlain(sourceKey) && strings.HasPrefix(key.Text, noBreakSpace):
			// The key appears to be indented, but belongs to an outer mapping.
			c.reportErrorf(key.Pos, "the line is indented with no-break spaces; replace them with plain ones")
		case isFlowMapping && isPlain(sourceKey) && value.Kind == jsontree.Null && strings.Contains(key.Text, ":"):
			// YAML parses {disabled:true} as one key without a value.
			c.reportErrorf(key.Pos, "%.200q has no value; put a plain space after its colon", key.Text)
		default:
			value.Pos = key.Pos
			value.Key = key.Text
			if key.Kind == jsontree.Null {
				value.Key = sourceKey.Value
			}
			members = append(members, value)
		}
	}
	return c.appendMergedMembers(removeDuplicateKeys(members), mergeSources)
}

// appendMergedMembers appends the members of mergeSources, the values of a
// mapping's merge keys, to its own members. For each key, the first member is kept.
func (c *yamlConverter) appendMergedMembers(members, mergeSources []jsontree.Node) []jsontree.Node {
	if len(mergeSources) == 0 {
		return members
	}
	hasKey := make(map[string]bool, len(members))
	for i := range members {
		hasKey[members[i].Key] = true
	}
	for i := range mergeSources {
		for _, member := range c.checkMapping(&mergeSources[i], "the value of <<") {
			// Count one node, because nested merge keys copy a member at each level
			// even without an alias.
			if !hasKey[member.Key] && c.checkCopyLimits(member.Pos, &jsontree.Node{}) {
				hasKey[member.Key] = true
				members = append(members, member)
			}
		}
	}
	return members
}
