package local

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

// remotePathPattern matches a URL scheme. It requires two characters, so that it does
// not match a Windows drive letter.
var remotePathPattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]+:/`)

// A pathResolver converts the paths in the settings of one task to absolute local paths.
type pathResolver struct {
	baseDir      string            // for relative paths
	dirsByPrefix map[string]string // Executor.Paths
}

func (e *Executor) newPathResolver(job dag.JobID, taskKey string) pathResolver {
	resolver := pathResolver{baseDir: ".", dirsByPrefix: e.Paths}
	if e.Dir != nil {
		resolver.baseDir = e.Dir(job, taskKey)
	}
	return resolver
}

// withBaseDir returns a copy of r that resolves relative paths against dir.
func (r pathResolver) withBaseDir(dir string) pathResolver {
	r.baseDir = dir
	return r
}

// applySource returns the resolver for the source field of settings. If that is GIT and
// r.baseDir is inside a Git checkout, paths are relative to the root of the checkout.
func (r pathResolver) applySource(settings dag.Extra) pathResolver {
	if !strings.EqualFold(getExtraString(settings, "source"), "GIT") {
		return r
	}
	if root, ok := findGitRoot(r.baseDir); ok {
		return r.withBaseDir(root)
	}
	return r
}

// findGitRoot returns dir or its nearest ancestor that contains .git.
func findGitRoot(dir string) (string, bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", false
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

// getExtraString returns the untyped setting with the given name, or "" if it is absent or not a string.
func getExtraString(extra dag.Extra, name string) string {
	var value string
	_ = json.Unmarshal(extra[name], &value)
	return value
}

// resolvePath returns the absolute local path for path. The file does not have to exist.
func (r pathResolver) resolvePath(path string) (string, error) {
	if mappedPath, ok := r.mapPrefix(path); ok {
		return filepath.Abs(mappedPath)
	}
	filePath := strings.TrimPrefix(path, "file:")
	switch {
	case remotePathPattern.MatchString(filePath):
		return "", newPermanentError("%q is not on this machine; map its prefix to a local directory", path)
	case filepath.IsAbs(filePath) || strings.HasPrefix(filePath, "/"):
		return filepath.Abs(filePath)
	default:
		return filepath.Abs(filepath.Join(r.baseDir, filePath))
	}
}

// mapPrefix replaces the longest matching prefix of path with its directory. It returns
// false if no prefix in r.dirsByPrefix matches complete path elements.
func (r pathResolver) mapPrefix(path string) (mappedPath string, isMapped bool) {
	var longestPrefix string
	for prefix, dir := range r.dirsByPrefix {
		suffix, hasPrefix := strings.CutPrefix(path, strings.TrimSuffix(prefix, "/"))
		isMatch := hasPrefix && (suffix == "" || suffix[0] == '/')
		if isMatch && (!isMapped || len(prefix) > len(longestPrefix)) {
			longestPrefix = prefix
			mappedPath = filepath.Join(dir, suffix)
			isMapped = true
		}
	}
	return mappedPath, isMapped
}

// findFile resolves path to an existing file. If there is none, it tries appending each
// of extensions. field is the name of the setting, for error messages.
func (r pathResolver) findFile(field, path string, extensions ...string) (string, error) {
	if path == "" {
		return "", newPermanentError("the task has no %s", field)
	}
	localPath, err := r.resolvePath(path)
	if err != nil {
		return "", err
	}
	for _, extension := range append([]string{""}, extensions...) {
		info, err := os.Stat(localPath + extension)
		if err == nil && !info.IsDir() {
			return localPath + extension, nil
		}
		if os.IsPermission(err) {
			return "", newPermanentError("%s: %w", field, err)
		}
	}

	message := fmt.Sprintf("%s: there is no file %s", field, localPath)
	if len(extensions) > 0 {
		message += ", nor with " + strings.Join(extensions, " or ")
	}
	switch {
	case strings.Contains(path, "${"):
		message += "; give the substitution a value"
	case strings.HasPrefix(path, "/"):
		message += "; if it is a workspace path, map its prefix to a local directory"
	}
	return "", dag.Permanent(&missingFileError{message: message})
}

// findLocalFile is like pathResolver.findFile for a path that Executor.Dir and Executor.Paths do not apply to.
func findLocalFile(field, path string) (string, error) {
	return pathResolver{baseDir: "."}.findFile(field, path)
}

// findNotebook returns the file of a notebook_task, whose path may omit the extension.
func (r pathResolver) findNotebook(settings *dag.NotebookTask) (string, error) {
	return r.applySource(settings.Extra).findFile("notebook_path", settings.Path, ".py", ".ipynb")
}

// A missingFileError wraps os.ErrNotExist without including its message.
type missingFileError struct {
	message string
}

func (e *missingFileError) Error() string { return e.message }
func (e *missingFileError) Unwrap() error { return os.ErrNotExist }
