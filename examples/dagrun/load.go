package main

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
)

// A jobSource has the flags that select and configure a job of a file. Its exported
// fields are stored in a saved run.
type jobSource struct {
	Job    string  `json:"job,omitempty"`
	Target string  `json:"target,omitempty"`
	Vars   mapFlag `json:"vars,omitempty"`

	tasksToDisable listFlag
	tasksToEnable  listFlag
	isLocal        bool // the job will run on this machine
}

func newJobSource(flags *flag.FlagSet) *jobSource {
	s := new(jobSource)
	flags.StringVar(&s.Job, "job", "", "the job's `key`, name or ID, if the file has several")
	flags.StringVar(&s.Target, "target", "", "the bundle's `target`, instead of its default")
	flags.Var(&s.Vars, "var", "set a bundle's variable, as `name=value`")
	return s
}

// newJobSourceWithOverrides is newJobSource with the flags --disable and --enable.
func newJobSourceWithOverrides(flags *flag.FlagSet) *jobSource {
	s := newJobSource(flags)
	flags.Var(&s.tasksToDisable, "disable", "disable these `tasks`, without modifying the file")
	flags.Var(&s.tasksToEnable, "enable", "enable these `tasks`, without modifying the file")
	return s
}

// filePathVariable is the substitution for the location of a bundle's files in a
// workspace. For a local run, its value is the bundle's directory.
const filePathVariable = "workspace.file_path"

func (s *jobSource) openFile(path string) (*jobfile.File, error) {
	vars := map[string]string{}
	if s.isLocal {
		bundleDir, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if !isDirectory(bundleDir) {
			bundleDir = filepath.Dir(bundleDir)
		}
		vars[filePathVariable] = bundleDir
	}
	maps.Copy(vars, s.Vars)
	return jobfile.Open(path, jobfile.Options{Target: s.Target, Vars: vars, LookupEnv: os.LookupEnv})
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// selectJob returns the job that --job names, or else the only job of file.
func (s *jobSource) selectJob(file *jobfile.File) (*jobfile.Job, error) {
	job, err := file.Job(s.Job)
	if err != nil {
		return nil, newUsageError("--job: %w", err)
	}
	return job, nil
}

// openJobs returns the file at path, and the job that --job names or else all its jobs.
func (s *jobSource) openJobs(path string) (*jobfile.File, []*jobfile.Job, error) {
	file, err := s.openFile(path)
	if err != nil {
		return nil, nil, err
	}
	if s.Job == "" {
		return file, file.Jobs, nil
	}
	job, err := s.selectJob(file)
	if err != nil {
		return nil, nil, err
	}
	return file, []*jobfile.Job{job}, nil
}

// A loadedJob is one compiled job, with the file that contains it.
type loadedJob struct {
	*jobfile.Job
	file     *jobfile.File
	graph    *dag.Graph
	taskKeys map[string]bool
}

// loadJob opens the file at path, and compiles the selected job.
func (s *jobSource) loadJob(path string) (*loadedJob, error) {
	file, err := s.openFile(path)
	if err != nil {
		return nil, err
	}
	selected, err := s.selectJob(file)
	if err != nil {
		return nil, err
	}
	graph, err := selected.Compile()
	if err != nil {
		return nil, err
	}
	job := &loadedJob{Job: selected, file: file, graph: graph, taskKeys: collectTaskKeys(selected)}
	if err := s.applyOverrides(job); err != nil {
		return nil, err
	}
	return job, nil
}

// applyOverrides applies --disable and --enable to job, and recompiles it.
func (s *jobSource) applyOverrides(job *loadedJob) (err error) {
	if len(s.tasksToDisable) == 0 && len(s.tasksToEnable) == 0 {
		return nil
	}
	disabledKeys := s.tasksToDisable.splitItems(job.hasTask)
	for _, key := range disabledKeys {
		if err := job.setDisabled(key, true); err != nil {
			return err
		}
	}
	for _, key := range s.tasksToEnable.splitItems(job.hasTask) {
		if slices.Contains(disabledKeys, key) {
			return newUsageError("%q is in both --disable and --enable; remove one", key)
		}
		if err := job.setDisabled(key, false); err != nil {
			return err
		}
	}
	job.graph, err = job.Compile()
	return err
}

// setDisabled changes j.Settings, but not j.graph.
func (j *loadedJob) setDisabled(key string, isDisabled bool) error {
	taskIndex, err := j.graph.Index(key)
	if err != nil {
		return err
	}
	j.Settings.Tasks[taskIndex].Disabled = isDisabled
	return nil
}

func (j *loadedJob) hasTask(key string) bool { return j.taskKeys[key] }

func collectTaskKeys(job *jobfile.Job) map[string]bool {
	keys := make(map[string]bool, len(job.Settings.Tasks))
	for _, task := range job.Settings.Tasks {
		keys[task.Key] = true
	}
	return keys
}
