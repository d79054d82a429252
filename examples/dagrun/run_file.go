package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/dagrun/dagrun/dag"
)

// A runMode identifies the driver that executed a run, which its repair also uses.
type runMode string

const (
	modeSimulated runMode = "simulated"
	modeLocal     runMode = "local"
)

// A savedRun is the content of a RUN file, which is a stored format. It names no
// program, so a repair executes only what the job file and the command line specify.
type savedRun struct {
	Mode   runMode   `json:"mode"`
	Source jobSource `json:"source"`
	Run    *dag.Run  `json:"record"`
}

// readRunFile reads a RUN file, or a bare run record of another application, which
// has no Mode. It also returns the file's content.
func readRunFile(path string) (saved savedRun, content []byte, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return savedRun{}, nil, fmt.Errorf("%s is not a regular file", path)
	}
	content, err = os.ReadFile(path)
	if err != nil {
		return savedRun{}, nil, err
	}
	document := trimByteOrderMark(content)
	err = json.Unmarshal(document, &saved)
	if err == nil && saved.Run == nil {
		saved.Run, err = dag.Restore(document)
	}
	if err != nil {
		return savedRun{}, nil, fmt.Errorf("%s is not a valid saved run: %w", path, err)
	}
	return saved, content, nil
}

func trimByteOrderMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

// reloadJob merges overrides into r.Source, and loads the current settings of the
// run's job from path. Without r.Source, the repair of a run on one target would
// use the default target.
func (r *savedRun) reloadJob(path string, overrides *jobSource) (*loadedJob, error) {
	vars := mapFlag{}
	maps.Copy(vars, r.Source.Vars)
	maps.Copy(vars, overrides.Vars)
	r.Source = jobSource{
		Job:     cmp.Or(overrides.Job, r.Source.Job),
		Target:  cmp.Or(overrides.Target, r.Source.Target),
		Vars:    vars,
		isLocal: r.Mode == modeLocal,
	}
	job, err := r.Source.loadJob(path)
	// The only possible usage error is an unknown job. If the saved run named that
	// job, the command line is not the cause.
	if isUsageError(err) && overrides.Job == "" && r.Source.Job != "" {
		return nil, fmt.Errorf("%w: %s has no job %q", dag.ErrJobChanged, path, r.Source.Job)
	}
	return job, err
}

// A runFile is the destination of a saved run.
type runFile struct {
	path string
	// expectedContent, if not nil, is the content that saveRun may replace. It
	// detects a concurrent repair.
	expectedContent []byte
}

// prepareRunFile checks, before any task runs, that a run can be saved at path and
// that this overwrites none of inputPaths.
func prepareRunFile(path string, inputPaths ...string) (*runFile, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path, inputPaths); err != nil {
		return nil, err
	}
	file := &runFile{path: path}
	probePath, err := file.writeTempFile(nil)
	if err != nil {
		return nil, err
	}
	return file, os.Remove(probePath)
}

// checkReplaceable rejects a path that is not a regular file, or is one of inputPaths.
func checkReplaceable(path string, inputPaths []string) error {
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return newUsageError("%s is not a regular file; specify a file for the saved run", path)
		}
		for _, inputPath := range inputPaths {
			if inputInfo, err := os.Stat(inputPath); err == nil && os.SameFile(info, inputInfo) {
				return newUsageError("saving the run would overwrite %s; specify another file", inputPath)
			}
		}
	}
	return nil
}

// writeTempFile writes data to a new file in the directory of f.path, which only
// its owner can read.
func (f *runFile) writeTempFile(data []byte) (tempPath string, err error) {
	temp, err := os.CreateTemp(filepath.Dir(f.path), filepath.Base(f.path)+".*.new")
	if err != nil {
		return "", fmt.Errorf("cannot save the run in %s: %w", f.path, errors.Unwrap(err))
	}
	_, writeErr := temp.Write(data)
	if err := errors.Join(writeErr, temp.Sync(), temp.Close()); err != nil {
		return "", errors.Join(err, os.Remove(temp.Name()))
	}
	return temp.Name(), nil
}

// saveRun replaces the file atomically, so that it always contains a complete run.
func (f *runFile) saveRun(saved savedRun) error {
	var content bytes.Buffer
	if err := encodeJSON(&content, saved, ""); err != nil {
		return err
	}
	tempPath, err := f.writeTempFile(content.Bytes())
	if err != nil {
		return err
	}
	if f.expectedContent != nil {
		if current, err := os.ReadFile(f.path); err == nil && !bytes.Equal(current, f.expectedContent) {
			return fmt.Errorf("%s changed during the repair, and was not replaced; this repair is in %s", f.path, tempPath)
		}
	}
	return os.Rename(tempPath, f.path)
}
