package jobfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// JSON encodes the settings as indented job settings of the Jobs API. Values that
// are unchanged since loading keep their order and syntax, so disabling a task adds
// one field and changes nothing else.
//
// The result is a single job, with overrides and substitutions applied. Do not
// overwrite a file that contains anything else with it.
func (j *Job) JSON() ([]byte, error) {
	document, err := j.buildDocument(hasJSONSyntax)
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	err = json.Indent(&output, append(document.AppendJSON(nil), '\n'), "", "  ")
	return output.Bytes(), err
}

// YAML is [Job.JSON] in YAML. Comments are not preserved, and aliases are expanded.
func (j *Job) YAML() ([]byte, error) {
	document, err := j.buildDocument(func(*jsontree.Node) bool { return true })
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	encoder := yaml.NewEncoder(&output)
	encoder.SetIndent(2)
	if err := encoder.Encode(newYAMLNode(&document)); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return output.Bytes(), err
}

// buildDocument returns the tree of j.Settings, with the source's representation of
// each unchanged value for which canKeepSyntax returns true.
func (j *Job) buildDocument(canKeepSyntax func(*jsontree.Node) bool) (jsontree.Node, error) {
	current, err := jobjson.Encode(&j.Settings)
	if err != nil || j.source == nil {
		return current, err
	}
	var loadedSettings dag.Job
	j.decodeSource(&loadedSettings) // returned no problems when the job was loaded
	original, err := jobjson.Encode(&loadedSettings)
	p := patcher{canKeepSyntax: canKeepSyntax}
	return p.patchNode(j.source, &original, &current), err
}

// hasJSONSyntax reports whether the source text of node can be written as JSON.
func hasJSONSyntax(node *jsontree.Node) bool {
	switch node.Kind {
	case jsontree.Number:
		return jsontree.IsNumber(node.Text)
	case jsontree.Bool:
		return node.Text == "true" || node.Text == "false"
	}
	return true
}

func newYAMLNode(node *jsontree.Node) *yaml.Node {
	switch node.Kind {
	case jsontree.Bool, jsontree.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: node.Text}
	case jsontree.String:
		return newYAMLString(node.Text)
	case jsontree.List:
		sequence := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range node.Children {
			sequence.Content = append(sequence.Content, newYAMLNode(&node.Children[i]))
		}
		return sequence
	case jsontree.Map:
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for i := range node.Children {
			member := &node.Children[i]
			mapping.Content = append(mapping.Content, newYAMLString(member.Key), newYAMLNode(member))
		}
		return mapping
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
}

// needsQuotesPattern matches the strings that the YAML encoder does not quote,
// although they would not be read back unchanged by every parser.
var needsQuotesPattern = regexp.MustCompile(strings.Join([]string{
	`^(?i:y|n|yes|no|on|off|<<|=)$`,          // YAML 1.1 booleans and special keys
	`^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$`, // YAML 1.1 base 60 numbers
	`^[\s\x{a0}]`,                            // leading whitespace, which a block scalar can lose
	`[\x{85}\x{2028}\x{2029}]`,               // Unicode line breaks, which a block scalar can change
}, "|"))

func newYAMLString(text string) *yaml.Node {
	scalar := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\ufffd")}
	if needsQuotesPattern.MatchString(text) || jsontree.IsNumber(text) {
		scalar.Style = yaml.DoubleQuotedStyle
	}
	return scalar
}
