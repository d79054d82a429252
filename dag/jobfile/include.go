package jobfile

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// includeEntry reads the files that match an entry of an include list.
func (l *loader) includeEntry(entry *jsontree.Node) {
	if !l.checkKind(entry, jsontree.String, "an entry of include") {
		return
	}
	pattern := path.Clean(strings.ReplaceAll(entry.Text, `\`, "/"))
	names, err := l.resolveInclude(path.Dir(*entry.Pos.File), pattern)
	if err != nil {
		l.reportErrorf(entry.Pos, "include %q: %w", entry.Text, err)
		return
	}
	for _, name := range names {
		// A glob often matches the file that contains it, or a README.
		if isGlob(pattern) && (l.visitedFiles[name] || !isConfigFileName(name)) {
			continue
		}
		l.includeFile(entry, name)
	}
}

// resolveInclude returns the names that match pattern, a path or a glob relative
// to dir. Glob metacharacters in dir match only themselves.
func (l *loader) resolveInclude(dir, pattern string) ([]string, error) {
	name := path.Join(dir, pattern)
	switch {
	case l.fsys == nil:
		return nil, errors.New("there is no file system to read it from; use Load")
	case path.IsAbs(pattern) || !fs.ValidPath(name):
		return nil, errOutsideFileSystem
	case isGlob(pattern):
		return fs.Glob(l.fsys, path.Join(globEscaper.Replace(dir), pattern))
	default:
		return []string{name}, nil
	}
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[") }

func isConfigFileName(name string) bool {
	// On other file systems than its own, macOS stores the metadata of a file x in
	// the binary AppleDouble file "._x".
	if strings.HasPrefix(path.Base(name), "._") {
		return false
	}
	extension := strings.ToLower(path.Ext(name))
	return extension == ".yml" || extension == ".yaml" || extension == ".json"
}

// includeFile reads the named file, unless it has been read before. It reports
// errors at entry.
func (l *loader) includeFile(entry *jsontree.Node, name string) {
	if cycle, found := findCycle(l.includeStack, name); found {
		l.reportErrorf(entry.Pos, "the includes form a cycle: %s; remove one of them", cycle)
		return
	}
	if l.visitedFiles[name] || l.usage.isLimitExceeded {
		return
	}
	data, err := l.readFile(name)
	if err != nil {
		l.reportErrorf(entry.Pos, "include %q: %w", l.toDisplayPath(name), err)
		return
	}
	l.addFile(name, data)
}
