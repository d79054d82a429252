package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// convertYAMLToJSON returns a JSON document for each top-level entry of each YAML
// document in data.
func convertYAMLToJSON(data []byte) (documents [][]byte, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		entries, err := decodeEntries(root.Content[0])
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			document, err := json.Marshal(entry.getValue())
			if err != nil {
				return nil, err
			}
			documents = append(documents, document)
		}
	}
}

// decodeEntries decodes each entry of a mapping as a mapping with one key.
func decodeEntries(mapping *yaml.Node) (entries []*losslessValue, err error) {
	sequence := splitMapping(mapping)
	// The library rejects cyclic and exponentially expanding aliases only when it
	// decodes without a custom unmarshaler.
	var discarded any
	if err := sequence.Decode(&discarded); err != nil {
		return nil, err
	}
	err = sequence.Decode(&entries)
	return entries, err
}

// splitMapping returns a sequence of mappings with one key each, since the library's
// check for duplicate keys is quadratic. Any other node becomes the only element.
func splitMapping(node *yaml.Node) *yaml.Node {
	sequence := &yaml.Node{Kind: yaml.SequenceNode}
	if node.Kind != yaml.MappingNode {
		sequence.Content = []*yaml.Node{node}
		return sequence
	}
	for keyAndValue := range slices.Chunk(node.Content, 2) {
		sequence.Content = append(sequence.Content, &yaml.Node{Kind: yaml.MappingNode, Content: keyAndValue})
	}
	return sequence
}

// A losslessValue is a YAML value in JSON's data model that preserves the source text
// of numbers and dates: 1.10 stays 1.10. A nil pointer represents null.
type losslessValue struct{ value any }

func (v *losslessValue) getValue() any {
	if v == nil {
		return nil
	}
	return v.value
}

func (v *losslessValue) UnmarshalYAML(node *yaml.Node) (err error) {
	switch node.Kind {
	case yaml.MappingNode:
		v.value, err = decodeObject(node)
	case yaml.SequenceNode:
		v.value, err = decodeArray(node)
	default:
		v.value, err = decodeScalar(node)
	}
	return err
}

func decodeObject(node *yaml.Node) (map[string]any, error) {
	var members map[string]*losslessValue
	err := node.Decode(&members)
	object := make(map[string]any, len(members))
	for name, member := range members {
		object[name] = member.getValue()
	}
	return object, err
}

func decodeArray(node *yaml.Node) ([]any, error) {
	var elements []*losslessValue
	err := node.Decode(&elements)
	array := make([]any, len(elements))
	for i, element := range elements {
		array[i] = element.getValue()
	}
	return array, err
}

func decodeScalar(node *yaml.Node) (value any, err error) {
	tag := node.ShortTag()
	isNumber := tag == "!!int" || tag == "!!float"
	hasLeadingZero := strings.HasPrefix(node.Value, "0")
	switch {
	case isNumber && json.Valid([]byte(node.Value)):
		return json.Number(node.Value), nil
	case tag == "!!bool", isNumber && !hasLeadingZero: // 007 is an identifier, and stays a string
		err = node.Decode(&value)
		return value, err
	default:
		return node.Value, nil
	}
}
