package local

import (
	"archive/zip"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

//go:embed wheel.py
var wheelLauncher []byte

// runScript runs a spark_python_task in the directory of its file.
func (s *session) runScript(ctx context.Context) error {
	settings := s.task.PythonScript
	path, err := s.resolver.applySource(settings.Extra).findFile("python_file", settings.File)
	if err != nil {
		return err
	}
	return s.runPython(ctx, processSpec{
		program: s.executor.getPythonProgram(),
		args:    append([]string{path}, settings.Parameters...),
		dir:     filepath.Dir(path),
	})
}

// runWheel calls the entry point of a python_wheel_task through wheel.py.
func (s *session) runWheel(ctx context.Context) error {
	settings := s.task.PythonWheel
	if settings.EntryPoint == "" {
		return newPermanentError("the task has no entry_point")
	}
	launcherPath, err := s.writeLauncher(wheelLauncher)
	if err != nil {
		return err
	}
	launcherArgs := []string{launcherPath, settings.Package, settings.EntryPoint}
	return s.runPython(ctx, processSpec{
		program: s.executor.getPythonProgram(),
		args:    slices.Concat(launcherArgs, settings.Parameters, formatFlags(settings.NamedParameters)),
		dir:     s.resolver.baseDir,
	})
}

// writeLauncher writes an embedded Python script to s.tempDir, and returns its path.
func (s *session) writeLauncher(source []byte) (string, error) {
	if err := s.exportFile(launcherVariable, ".py", source); err != nil {
		return "", err
	}
	return s.getEnv(launcherVariable), nil
}

// formatFlags returns parameters as --name=value arguments, sorted by name.
func formatFlags(parameters map[string]string) []string {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		args = append(args, "--"+name+"="+parameters[name])
	}
	return args
}

// runPython runs a process that can import the task's wheels. It unpacks them into
// s.tempDir and installs nothing. A missing wheel is only logged, because its package
// may already be installed.
func (s *session) runPython(ctx context.Context, spec processSpec) error {
	wheels, missingPaths := s.resolver.findLibraries(s.task, "whl")
	for _, path := range missingPaths {
		fmt.Fprintf(s.log, "dagrun: there is no wheel at %q; using the installed packages\n", path)
	}
	wheelDirs := make([]string, len(wheels))
	for i, wheel := range wheels {
		wheelDirs[i] = filepath.Join(s.tempDir, "wheel-"+strconv.Itoa(i))
		if err := extractZip(wheel, wheelDirs[i]); err != nil {
			return fmt.Errorf("unpacking %s: %w", wheel, err)
		}
	}
	s.prependSearchPath("PYTHONPATH", wheelDirs)
	s.setEnv("PYTHONUNBUFFERED", "1") // buffered output would delay the log, and be lost if the process is killed
	return s.runProcess(ctx, spec)
}

func extractZip(archivePath, outputDir string) error {
	archive, err := zip.OpenReader(archivePath)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	return os.CopyFS(outputDir, archive)
}
