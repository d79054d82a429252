package jobfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// maxSubstitutionLength, in bytes, bounds the time spent on a string that only
// resembles a substitution.
const maxSubstitutionLength = 512

var substitutionPattern = regexp.MustCompile(`\$\{((?:var|variables|bundle|workspace|resources)\.[\pL\pN_.\[\]-]+)\}`)

// findSubstitutions returns the name of each substitution ${name} in text.
func findSubstitutions(text string) []string {
	var names []string
	for _, match := range substitutionPattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// isJobLink reports whether name has the form resources.jobs.<key>.id.
func isJobLink(name string) bool {
	jobPath, isJob := strings.CutPrefix(name, "resources.jobs.")
	_, rest := cutFirstKey(jobPath)
	return isJob && rest == ".id"
}

// formatUnresolvedFix explains how to give a value to the substitution ${name}.
func formatUnresolvedFix(name string) string {
	if variablePath, ok := strings.CutPrefix(name, "var."); ok {
		variable, _ := cutFirstKey(variablePath)
		return fmt.Sprintf("the variable %q has no value: load the bundle and target that set it, give it a default, "+
			"set BUNDLE_VAR_%[1]s, or pass it in Options.Vars (--var %[1]s=...)", variable)
	}
	return fmt.Sprintf("only a workspace can resolve ${%s}: "+
		"replace it with its value, or pass it in Options.Vars (--var %[1]s=...)", name)
}

// A substituter expands the substitutions of one bundle.
type substituter struct {
	*loader
	bundle  *bundle
	rootPos jsontree.Pos // the root file, used for values that come from no file
	lookup  pathLookup

	declarations   map[string]variableDeclaration
	externalValues map[string]*jsontree.Node // caches readExternalValue, including nil results
	usedVars       map[string]bool           // the keys of Options.Vars that have been read

	resolvedValues map[string]*jsontree.Node // caches resolveSubstitution, including nil results
	resolveStack   []string                  // the substitutions being resolved, outermost first
}

func newSubstituter(l *loader, b *bundle, rootPos jsontree.Pos) *substituter {
	s := &substituter{
		loader:         l,
		bundle:         b,
		rootPos:        rootPos,
		lookup:         pathLookup{},
		declarations:   map[string]variableDeclaration{},
		externalValues: map[string]*jsontree.Node{},
		usedVars:       map[string]bool{},
		resolvedValues: map[string]*jsontree.Node{},
	}
	s.collectDeclarations()
	return s
}

// expandNode returns node with its substitutions expanded, or node itself if it has
// none. A substitution without a value is left unchanged.
func (s *substituter) expandNode(node *jsontree.Node) *jsontree.Node {
	if node.Kind == jsontree.String && strings.Contains(node.Text, "${") {
		return s.expandString(node)
	}
	return transformChildren(node, s.expandNode)
}

// expandString expands the innermost substitutions first, so that they can be
// nested, as in ${var.url_${bundle.target}}. If the entire string is one
// substitution, the result has the kind of its value.
func (s *substituter) expandString(node *jsontree.Node) *jsontree.Node {
	var output []byte
	var openOffsets []int // the offset in output of each unclosed "${"
	for i := range len(node.Text) {
		if strings.HasPrefix(node.Text[i:], "${") {
			openOffsets = append(openOffsets, len(output))
		}
		output = append(output, node.Text[i])
		if node.Text[i] != '}' || len(openOffsets) == 0 {
			continue
		}
		start := openOffsets[len(openOffsets)-1]
		openOffsets = openOffsets[:len(openOffsets)-1]
		if len(output)-start > maxSubstitutionLength {
			continue
		}

		name := string(output[start+len("${") : len(output)-len("}")])
		value := s.resolveSubstitution(name, node.Pos)
		if !isSet(value) {
			if s.isEscaped(output, start) {
				output = slices.Delete(output, start, start+1)
			}
			continue
		}
		if !s.checkCopyLimits(node.Pos, value) {
			continue
		}
		if isEntireString := start == 0 && i == len(node.Text)-1; isEntireString {
			return &jsontree.Node{Kind: value.Kind, Pos: node.Pos, Key: node.Key, Text: value.Text, Children: value.Children}
		}
		if value.Kind.IsCollection() {
			s.reportErrorf(node.Pos, "%q is %s, which cannot be embedded in a string; make it the entire value, "+
				"or select one of its elements", "${"+name+"}", value.Kind)
			continue
		}
		output = append(output[:start], value.Text...)
	}
	return &jsontree.Node{Kind: jsontree.String, Pos: node.Pos, Key: node.Key, Text: string(output)}
}

// isEscaped reports whether the ${name} at text[start:] is part of $${name}, which
// is a bundle's escape for a placeholder of another program.
func (s *substituter) isEscaped(text []byte, start int) bool {
	isBundle := len(s.bundle.parts) > 0
	return isBundle && start > 0 && text[start-1] == '$' && !substitutionPattern.Match(text[start:])
}

// resolveSubstitution returns the expanded value of ${name}, or nil if it has none.
// It reports errors at pos.
func (s *substituter) resolveSubstitution(name string, pos jsontree.Pos) *jsontree.Node {
	if value, isCached := s.resolvedValues[name]; isCached || s.usage.isLimitExceeded {
		return value
	}
	if cycle, found := findCycle(s.resolveStack, name); found {
		s.reportErrorf(pos, "the substitutions form a cycle: %s; give one of them a literal value", cycle)
		s.resolvedValues[name] = nil
		return nil
	}
	if len(s.resolveStack) >= maxDepth {
		s.reportLimitExceeded(pos, "a chain of substitutions is longer than the limit of %d", maxDepth)
		return nil
	}
	s.resolveStack = append(s.resolveStack, name)
	value := s.computeValue(name, pos)
	s.resolveStack = s.resolveStack[:len(s.resolveStack)-1]
	s.resolvedValues[name] = value
	return value
}

// computeValue is resolveSubstitution without the cache and the recursion checks.
// It expands only the selected part of a complex value, so that one field of the
// value can refer to another.
func (s *substituter) computeValue(name string, pos jsontree.Pos) *jsontree.Node {
	node, rest := s.lookup.followPath(s.findBaseValue(name))
	// A string may expand to a collection in which the rest of the path exists.
	if node == nil || rest != "" && node.Kind != jsontree.String {
		return nil
	}
	if !s.checkCopyLimits(pos, node) {
		return nil
	}
	node, rest = s.lookup.followPath(s.expandNode(node), rest)
	if rest != "" || s.usage.isLimitExceeded {
		return nil
	}
	return node
}

// findBaseValue returns the unexpanded node that contains the value of ${name}, or
// nil, and the path from that node to the value.
func (s *substituter) findBaseValue(name string) (base *jsontree.Node, path string) {
	namespace, rest := cutFirstKey(name)
	rest, hasNamespace := strings.CutPrefix(rest, ".")
	if !hasNamespace {
		return nil, "" // a shell variable, such as ${HOME}
	}
	if text, ok := s.readOptionVar(name); ok {
		return s.newStringNode(text), ""
	}
	switch {
	case namespace == "var":
		variable, path := cutFirstKey(rest)
		return s.getVariableValue(variable), path
	case namespace == "variables":
		variable, path := cutFirstKey(rest)
		return s.getVariableValue(variable), strings.TrimPrefix(path, ".value")
	case (name == "bundle.target" || name == "bundle.environment") && s.bundle.target != "":
		return s.newStringNode(s.bundle.target), ""
	case namespace == "bundle", namespace == "workspace", namespace == "resources" && !isJobLink(name):
		return &s.bundle.config, name
	}
	return nil, ""
}

// newStringNode returns a node for a value that comes from no file.
func (s *substituter) newStringNode(text string) *jsontree.Node {
	return &jsontree.Node{Kind: jsontree.String, Pos: s.rootPos, Text: text}
}
