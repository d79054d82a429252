package local

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// findLibraries returns the files of the task's libraries of one kind ("whl" or "jar"),
// and the library paths that match no file.
func (r pathResolver) findLibraries(task dag.Task, kind string) (files, missingPaths []string) {
	var libraries []dag.Extra
	_ = json.Unmarshal(task.Extra["libraries"], &libraries) // a value of another type names no file
	for _, library := range libraries {
		path := getExtraString(library, kind)
		if path == "" {
			continue
		}
		matches := r.globFiles(path)
		if len(matches) == 0 {
			missingPaths = append(missingPaths, path)
		}
		files = append(files, matches...)
	}
	return files, missingPaths
}

// globFiles returns the files that match path, newest first. Only the last element of path
// is a glob pattern, because the local directories may contain any character.
func (r pathResolver) globFiles(path string) []string {
	localPath, err := r.resolvePath(path)
	if err != nil {
		return nil
	}
	dir, pattern := filepath.Split(localPath)
	entries, _ := os.ReadDir(dir) // an unreadable directory has no matches
	var files []string
	modificationTimes := map[string]time.Time{}
	for _, entry := range entries {
		isMatch, _ := filepath.Match(pattern, entry.Name()) // a malformed pattern can still match literally
		if !isMatch && entry.Name() != pattern {
			continue
		}
		file := dir + entry.Name()
		if info, err := os.Stat(file); err == nil {
			files = append(files, file)
			modificationTimes[file] = info.ModTime()
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { return modificationTimes[b].Compare(modificationTimes[a]) })
	return files
}
