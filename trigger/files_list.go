package trigger

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"
)

// maxClockSkew is how far in the future a file's modification time may be. A later
// time is no evidence of when the file arrived.
const maxClockSkew = time.Minute

// A fileListing is the result of one recursive scan of a directory.
type fileListing struct {
	paths []string
	// isPartial indicates that a subdirectory was removed during the scan, or
	// could not be read for lack of permission. permissionErr is the last error
	// of the second kind.
	isPartial     bool
	permissionErr error

	// If recentAfter is set, recentPaths receives the files modified after it. The
	// first scan has no other way to distinguish an arrival from an existing file.
	recentAfter time.Time
	recentPaths map[string]bool
}

func (l *fileListing) scanURL(ctx context.Context, open Opener, url string) error {
	fsys, err := open(ctx, url)
	if err != nil {
		return err
	}
	l.recentPaths = map[string]bool{}
	return l.scanDirectory(ctx, fsys, ".", "")
}

// scanDirectory adds the files under dir. pathPrefix is dir with a trailing slash,
// or "" for the root.
func (l *fileListing) scanDirectory(ctx context.Context, fsys fs.FS, dir, pathPrefix string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isDirectoryMarker(dir, entry) {
			continue
		}
		// An fs.FS cannot open a directory whose name is not UTF-8. Treating it as
		// a file keeps it from failing every scan.
		entryPath := pathPrefix + entry.Name()
		if !entry.IsDir() || !fs.ValidPath(entryPath) {
			l.addFile(entryPath, entry)
			continue
		}
		err := l.scanDirectory(ctx, fsys, entryPath, entryPath+"/")
		switch {
		case errors.Is(err, fs.ErrNotExist):
			l.isPartial = true
		case errors.Is(err, fs.ErrPermission):
			l.isPartial = true
			l.permissionErr = err
		case err != nil:
			return err
		}
	}
	return nil
}

func (l *fileListing) addFile(filePath string, entry fs.DirEntry) {
	l.paths = append(l.paths, filePath)
	if l.recentAfter.IsZero() {
		return
	}
	info, err := entry.Info()
	if err == nil && info.ModTime().After(l.recentAfter) && time.Until(info.ModTime()) < maxClockSkew {
		l.recentPaths[filePath] = true
	}
}

// isDirectoryMarker reports whether entry is the empty object, with a key that ends
// in a slash, that web consoles and Hadoop create for a directory in a bucket. The
// fs.FS of gocloud.dev lists it inside dir, under dir's own name, and like every
// object as an irregular file.
func isDirectoryMarker(dir string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeIrregular || entry.Name() != path.Base(dir) {
		return false
	}
	info, err := entry.Info()
	return err == nil && info.Size() == 0
}
