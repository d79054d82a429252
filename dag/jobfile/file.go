package jobfile

import (
	"errors"
	"fmt"
	"sync"

	"github.com/dagrun/dagrun/dag"
)

// A File holds the jobs of a file or a bundle, with one target applied.
type File struct {
	// Jobs lists the jobs in definition order. It has at least one.
	Jobs []*Job

	// Target is the target that was applied, or "" if none was.
	Target string
	// Targets lists all of the bundle's targets.
	Targets []string

	// Dir is the directory of the loaded file. For a bundle, it is the local
	// equivalent of ${workspace.file_path}.
	Dir string
	// Sources lists every file that was read.
	Sources []string

	otherTargetByJob map[string]string // see bundle.otherTargetByJob
}

// Job returns the job whose key, or else name, or else ID equals name. An empty
// name selects the only job. If no job or several match, the error lists the
// choices.
func (f *File) Job(name string) (*Job, error) {
	if name == "" {
		if len(f.Jobs) == 1 {
			return f.Jobs[0], nil
		}
		return nil, errors.New("there are several jobs; choose one of " + formatQuotedList(mapJobs(f.Jobs, getJobKey)))
	}
	for _, getIdentifier := range []func(*Job) string{getJobKey, getJobName, getJobID} {
		var matches []*Job
		for _, job := range f.Jobs {
			if getIdentifier(job) == name {
				matches = append(matches, job)
			}
		}
		if len(matches) == 1 {
			return matches[0], nil
		}
		if len(matches) > 1 {
			ids := formatQuotedList(mapJobs(matches, getJobID))
			return nil, fmt.Errorf("%d jobs are named %q; rename them, or choose one by its ID: %s", len(matches), name, ids)
		}
	}
	if target, ok := f.otherTargetByJob[name]; ok {
		return nil, fmt.Errorf("the job %q is defined only under another target, such as %q", name, target)
	}
	return nil, fmt.Errorf("there is no job %q; %s", name, suggestChoice(name, mapJobs(f.Jobs, getJobKey)))
}

func getJobKey(job *Job) string  { return job.Key }
func getJobName(job *Job) string { return job.Settings.Name }
func getJobID(job *Job) string   { return string(job.Settings.ID) }

func mapJobs(jobs []*Job, getIdentifier func(*Job) string) []string {
	identifiers := make([]string, len(jobs))
	for i, job := range jobs {
		identifiers[i] = getIdentifier(job)
	}
	return identifiers
}

// Resolver returns a function for [dag.RunOptions.Jobs] that finds the file's
// jobs by ID and by ${resources.jobs.<key>.id}. For any other ID the function
// returns nil and no error, so the task runs on the executor.
//
// The function compiles each job once, on first use, and is safe for concurrent
// use.
func (f *File) Resolver() func(dag.JobID) (*dag.Graph, error) {
	compileByID := map[dag.JobID]func() (*dag.Graph, error){}
	for _, job := range f.Jobs {
		compile := sync.OnceValues(job.Compile)
		ids := []dag.JobID{job.Settings.ID}
		if job.resourceKey != "" {
			ids = append(ids, dag.JobID("${resources.jobs."+job.resourceKey+".id}"))
		}
		for _, id := range ids {
			if compileByID[id] != nil {
				compileByID[id] = func() (*dag.Graph, error) { return nil, fmt.Errorf("several jobs have the ID %q", id) }
			} else if id != "" {
				compileByID[id] = compile
			}
		}
	}
	return func(id dag.JobID) (*dag.Graph, error) {
		if compile := compileByID[id]; compile != nil {
			return compile()
		}
		return nil, nil
	}
}
