package jobfile

import (
	"os"
	"path/filepath"
)

// Open is [Load] for an operating system path. Because bundles include "../"
// paths, it can read any file on the volume; use Load for untrusted files. If path
// is relative, so are the paths in the result and in errors.
func Open(path string, opts Options) (*File, error) {
	absolutePath, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	volumeRoot := filepath.VolumeName(absolutePath) + string(filepath.Separator)
	nameInVolume, err := filepath.Rel(volumeRoot, absolutePath)
	if err != nil {
		return nil, err
	}
	l := newLoader(os.DirFS(volumeRoot), opts)
	l.toDisplayPath = func(name string) string {
		relativePath, _ := filepath.Rel(absolutePath, filepath.Join(volumeRoot, name)) // cannot fail on one volume
		return filepath.Join(path, relativePath)
	}
	return l.loadPath(filepath.ToSlash(nameInVolume))
}
