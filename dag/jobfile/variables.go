package jobfile

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
	"github.com/dagrun/dagrun/dag/internal/suggest"
)

// A variableDeclaration is a variable as the bundle's files define it.
type variableDeclaration struct {
	value     *jsontree.Node // nil if only a workspace or the caller can supply one
	isComplex bool           // declared with "type: complex"
}

// collectDeclarations fills s.declarations. A later value replaces an earlier one;
// complex values are not merged.
func (s *substituter) collectDeclarations() {
	for _, scope := range s.bundle.getScopes() {
		for _, entry := range getMembersAt(scope, "variables") {
			s.declarations[entry.Key] = s.applyVariableEntry(s.declarations[entry.Key], entry)
		}
	}
	for _, entry := range s.readVariableOverrides() {
		declaration := s.declarations[entry.Key]
		declaration.value = &entry
		s.declarations[entry.Key] = declaration
	}
}

// applyVariableEntry returns declaration updated by a member of "variables", which
// is either another declaration or a plain value.
func (s *substituter) applyVariableEntry(declaration variableDeclaration, entry *jsontree.Node) variableDeclaration {
	if !isDeclarationEntry(entry, declaration.isComplex) {
		if isSet(entry) {
			declaration.value = entry
		}
		return declaration
	}
	s.checkMapping(entry, "a variable", "default")
	if entry.Get("type").Scalar() == "complex" {
		declaration.isComplex = true
	}
	if isSet(entry.Get("lookup")) {
		declaration.value = nil
	}
	// The key "value" occurs in the output of "databricks bundle validate".
	for _, key := range []string{"default", "value"} {
		if value := entry.Get(key); isSet(value) {
			declaration.value = value
		}
	}
	return declaration
}

// isDeclarationEntry reports whether a member of "variables" is a declaration
// rather than a value. The value of a complex variable can be a mapping too, so the
// test is stricter if isComplex is true.
func isDeclarationEntry(entry *jsontree.Node, isComplex bool) bool {
	isOtherKey := func(member jsontree.Node) bool {
		return !slices.Contains([]string{"default", "description", "type", "lookup", "value", "sensitive"}, member.Key)
	}
	hasOnlyDeclarationKeys := entry.Kind == jsontree.Map && !slices.ContainsFunc(entry.Children, isOtherKey)
	hasDistinctiveKey := hasAnyKey(entry, "default", "lookup", "description")
	if isComplex {
		return hasOnlyDeclarationKeys && hasDistinctiveKey
	}
	return hasOnlyDeclarationKeys || hasDistinctiveKey
}

// readVariableOverrides returns the members of the selected target's
// variable-overrides.json, an optional file that the Databricks CLI also reads.
func (s *substituter) readVariableOverrides() []jsontree.Node {
	if s.fsys == nil || len(s.bundle.targetLayers) == 0 {
		return nil
	}
	name := path.Join(s.getBundleDir(), ".databricks/bundle", s.bundle.target, "variable-overrides.json")
	data, err := s.readFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		s.reportError(jsontree.Pos{File: &name}, err)
		return nil
	}
	documents := s.parseDocuments(&name, data)
	if len(documents) == 0 {
		return nil
	}
	return s.checkMapping(&documents[0], "the file")
}

func (s *substituter) getBundleDir() string { return path.Dir(*s.rootPos.File) }

// getVariableValue returns the unexpanded value of the named variable, or nil.
func (s *substituter) getVariableValue(name string) *jsontree.Node {
	externalValue, isCached := s.externalValues[name]
	if !isCached {
		externalValue = s.readExternalValue(name)
		s.externalValues[name] = externalValue
	}
	if externalValue != nil {
		return externalValue
	}
	return s.declarations[name].value
}

// readExternalValue returns the value of the named variable in Options.Vars or else
// in the environment, or nil.
func (s *substituter) readExternalValue(name string) *jsontree.Node {
	text, found := s.readOptionVar(name)
	if !found {
		text, found = s.opts.LookupEnv("BUNDLE_VAR_" + name)
	}
	if !found {
		return nil
	}
	declaration := s.declarations[name]
	if declaration.isComplex || declaration.value != nil && declaration.value.Kind.IsCollection() {
		// This file name makes paths in the value relative to the bundle directory.
		fileName := path.Join(s.getBundleDir(), "${var."+name+"}")
		if documents := s.parseDocuments(&fileName, []byte(text)); len(documents) > 0 {
			return &documents[0]
		}
	}
	return s.newStringNode(text)
}

// readOptionVar looks up name in Options.Vars, and marks it as used.
func (s *substituter) readOptionVar(name string) (text string, found bool) {
	text, found = s.opts.Vars[name]
	if found {
		s.usedVars[name] = true
	}
	return text, found
}

// checkUnusedVars rejects each key of Options.Vars that is neither declared nor
// used, which is probably a typo. The exception is workspace.file_path: it exists
// in every bundle, so an application may set it unconditionally.
func (s *substituter) checkUnusedVars() {
	knownNames := slices.Concat(slices.Sorted(maps.Keys(s.declarations)), slices.Sorted(maps.Keys(s.externalValues)))
	for _, name := range slices.Sorted(maps.Keys(s.opts.Vars)) {
		_, isDeclared := s.declarations[name]
		if isDeclared || s.usedVars[name] || name == "workspace.file_path" {
			continue
		}
		hint := suggest.Hint(name, slices.Values(knownNames), "remove it")
		s.reportErrorf(s.rootPos, "a value is given for %q, but no such variable is declared or used; %s", name, hint)
	}
}
