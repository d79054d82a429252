package jobfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// Options configures how a bundle is loaded. The zero value selects the default
// target, and the variable values in the bundle's own files.
type Options struct {
	// Target is the name of the target whose overrides apply. The default is the
	// target marked "default: true", or else the only target, or else none.
	Target string

	// Vars sets variables, and takes precedence over every other source. The value
	// of a complex variable is JSON or YAML. A name with a dot sets any other
	// substitution, such as "workspace.current_user.userName". A name that is
	// neither declared nor used is an error, except "workspace.file_path".
	Vars map[string]string

	// LookupEnv looks up the environment variables BUNDLE_VAR_<name>. Pass
	// [os.LookupEnv] for the environment of the process. If it is nil, the
	// environment is empty.
	LookupEnv func(key string) (string, bool)
}

// Load reads the named file, or the databricks.yml in the named directory, and
// the files that it includes. If a bundle includes "../" paths, the root of fsys
// must be an ancestor directory that contains them.
func Load(fsys fs.FS, name string, opts Options) (*File, error) {
	return newLoader(fsys, opts).loadPath(name)
}

// Parse is [Load] for the content of a file that includes no other files. The
// name appears in errors.
func Parse(name string, data []byte, opts Options) (*File, error) {
	return newLoader(nil, opts).loadData(name, data)
}

var errOutsideFileSystem = fmt.Errorf("%w: the path leads outside the file system that was given", fs.ErrInvalid)

// A loader is the state of one call of Open, Load or Parse. After an error it
// continues, unless further errors would only be consequences of the first.
type loader struct {
	reporter
	fsys  fs.FS // nil for Parse
	opts  Options
	usage resourceUsage

	visitedFiles map[string]bool
	sources      []string // the value of File.Sources
	includeStack []string // the files being read, outermost first

	bundleParts    []*jsontree.Node // the documents of the bundle, in merge order
	standaloneJobs []jobDefinition  // the jobs in all other documents
}

// A jobDefinition is a job before overrides and substitutions are applied.
type jobDefinition struct {
	resourceKey string           // the key under resources.jobs, or ""
	layers      []*jsontree.Node // the settings, followed by their overrides
}

func newLoader(fsys fs.FS, opts Options) *loader {
	if opts.LookupEnv == nil {
		opts.LookupEnv = func(string) (string, bool) { return "", false }
	}
	return &loader{
		toDisplayPath: func(name string) string { return name },
		fsys:          fsys,
		opts:          opts,
		visitedFiles:  map[string]bool{},
	}
}

// loadPath loads the file or the bundle directory with the given name in l.fsys.
func (l *loader) loadPath(name string) (*File, error) {
	name = path.Clean(name)
	if info, err := fs.Stat(l.fsys, name); err == nil && info.IsDir() {
		bundleFile, found := findBundleFile(l.fsys, name)
		if !found {
			l.reportErrorf(jsontree.Pos{File: &name}, "the directory has no databricks.yml; specify a bundle directory or a job file")
			return nil, l.errs
		}
		name = bundleFile
	}
	data, err := l.readFile(name)
	if err != nil {
		l.reportError(jsontree.Pos{File: &name}, err)
		return nil, l.errs
	}
	return l.loadData(name, data)
}

func findBundleFile(fsys fs.FS, dir string) (name string, found bool) {
	for _, baseName := range []string{"databricks.yml", "databricks.yaml", "bundle.yml", "bundle.yaml"} {
		name := path.Join(dir, baseName)
		if _, err := fs.Stat(fsys, name); !errors.Is(err, fs.ErrNotExist) {
			return name, true
		}
	}
	return "", false
}

// readFile returns the content of a file, truncated to maxInputBytes+1 bytes,
// which is enough to detect that it exceeds the limit.
func (l *loader) readFile(name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, errOutsideFileSystem
	}
	file, err := l.fsys.Open(name)
	if err != nil {
		return nil, unwrapPathError(err)
	}
	defer file.Close() //nolint:errcheck // the file is read-only
	l.sources = append(l.sources, l.toDisplayPath(name))
	data, err := io.ReadAll(io.LimitReader(file, maxInputBytes+1))
	return data, unwrapPathError(err)
}

// unwrapPathError removes the path from err, because messages show the display
// path instead.
func unwrapPathError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// loadData loads the root file, which has the given name and content.
func (l *loader) loadData(name string, data []byte) (*File, error) {
	l.addFile(name, data)
	if l.errs != nil {
		return nil, l.errs
	}
	rootPos := jsontree.Pos{File: &name}
	bundle := l.buildBundle(rootPos)
	if l.errs != nil {
		return nil, l.errs
	}

	substituter := newSubstituter(l, bundle, rootPos)
	presets := bundle.resolvePresets(substituter)
	var jobs []*Job
	for _, definition := range append(l.standaloneJobs, bundle.jobs...) {
		if job := l.buildJob(definition, substituter, presets); job != nil {
			jobs = append(jobs, job)
		}
	}
	if l.errs == nil {
		substituter.checkUnusedVars()
	}
	if l.errs == nil && len(jobs) == 0 {
		l.reportError(rootPos, bundle.newNoJobsError())
	}
	if l.errs != nil {
		return nil, l.errs
	}
	return &File{
		Jobs:             jobs,
		Target:           bundle.target,
		Targets:          bundle.targetNames,
		Dir:              l.toDisplayPath(path.Dir(name)),
		Sources:          l.sources,
		otherTargetByJob: bundle.otherTargetByJob,
	}, nil
}

// addFile adds the documents of a file, and of the files that it includes, to
// l.bundleParts or l.standaloneJobs.
func (l *loader) addFile(name string, data []byte) {
	isIncluded := len(l.includeStack) > 0
	l.visitedFiles[name] = true
	l.includeStack = append(l.includeStack, name)
	documents := l.parseDocuments(&name, data)
	for i := range documents {
		// An included file is part of the bundle, regardless of its keys.
		if document := &documents[i]; isIncluded || isBundlePart(document) {
			l.addBundlePart(document)
		} else {
			l.addStandaloneJobs(document)
		}
	}
	l.includeStack = l.includeStack[:len(l.includeStack)-1]
}
