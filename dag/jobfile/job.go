package jobfile

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/internal/jobjson"
	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// A Job holds a job's settings and their source: the position, order and syntax of
// each value in the files. A Job created as Job{Settings: s} has no source. It can
// still be saved, and its Compile returns the errors of [dag.Compile] unchanged.
type Job struct {
	// Key is the job's key under resources.jobs, or else its name.
	Key string
	// Settings has overrides and substitutions applied, and may be modified. The
	// ID of a job in a bundle is its key.
	Settings dag.Job

	resourceKey   string         // the key under resources.jobs, or ""
	source        *jsontree.Node // the tree that Settings was decoded from, or nil
	gitRoot       string         // the root of the enclosing Git checkout, if the job has a git_source
	toDisplayPath func(name string) string
	// getTasksByKey returns the result of indexTasks, computed on first use.
	getTasksByKey func() map[string]*jsontree.Node
}

// buildJob applies overrides, substitutions and presets to definition, and decodes
// the result. It returns nil if an error prevents decoding.
func (l *loader) buildJob(definition jobDefinition, s *substituter, presets targetPresets) *Job {
	errorCount := len(l.errs)
	isResource := definition.resourceKey != ""
	var source jsontree.Node
	if isResource {
		merger := overrideMerger{substituter: s}
		source = presets.applyToJob(convertToMultiTask(merger.mergeJob(definition.layers)))
	} else {
		source = convertToMultiTask(*s.expandNode(definition.layers[0]))
	}
	if len(l.errs) > errorCount || l.usage.isLimitExceeded || !l.checkDepthLimit(&source, 0) {
		return nil
	}
	if isResource {
		source = *stringifyJobParameters(&source)
	}

	job := &Job{resourceKey: definition.resourceKey, source: &source, toDisplayPath: l.toDisplayPath}
	job.getTasksByKey = sync.OnceValue(job.indexTasks)
	if gitSource := source.Get("git_source"); isSet(gitSource) {
		job.gitRoot = l.findGitRoot(*gitSource.Pos.File)
	}
	for _, p := range job.decodeSource(&job.Settings) {
		l.reportProblem(p.Node, dag.Problem{Kind: dag.ProblemKind(p.Kind), Task: p.Task, Field: p.Field, Message: p.Message, Fix: p.Fix})
	}
	job.Key = cmp.Or(definition.resourceKey, job.Settings.Name, source.Get("run_name").Scalar())
	return job
}

// findGitRoot returns the root of the Git checkout that contains the named file, or "".
func (l *loader) findGitRoot(name string) string {
	if l.fsys == nil {
		return ""
	}
	for name != "." {
		name = path.Dir(name)
		if _, err := fs.Stat(l.fsys, path.Join(name, ".git")); err == nil {
			return name
		}
	}
	return ""
}

// decodeSource decodes j.source into settings, which must be zero.
func (j *Job) decodeSource(settings *dag.Job) []jobjson.Problem {
	problems := jobjson.Decode(j.source, settings)
	settings.ID = cmp.Or(settings.ID, dag.JobID(j.resourceKey))
	return problems
}

// indexTasks maps each task key in j.source, including those of nested tasks, to
// the first task that has it.
func (j *Job) indexTasks() map[string]*jsontree.Node {
	tasks := j.source.Get("tasks")
	if tasks == nil {
		return nil
	}
	tasksByKey := map[string]*jsontree.Node{}
	for i := range tasks.Children {
		for task := &tasks.Children[i]; task != nil; task = getNestedTask(task) {
			if key := getTaskKey(task); tasksByKey[key] == nil {
				tasksByKey[key] = task
			}
		}
	}
	return tasksByKey
}

// Compile calls [dag.Compile] on the job's settings, and adds the position in the
// files to each problem.
func (j *Job) Compile() (*dag.Graph, error) {
	graph, err := dag.Compile(j.Settings)
	return graph, j.Locate(err)
}

// Dir returns the base directory of a task's relative paths. This is the directory
// of the file that sets the task's notebook, script, SQL file or dbt project, or
// else of the file that declares the task. For a For each task it is the directory
// of the nested task, and for an unknown taskKey that of the job.
//
// In a job with a git_source, the code of a task without a "source" field comes
// from Git. Its directory is then the root of the enclosing checkout, if there is one.
func (j *Job) Dir(taskKey string) string {
	if j.source == nil {
		return "."
	}
	task := j.getTasksByKey()[taskKey]
	task = cmp.Or(getNestedTask(task), task)
	codeSettings := cmp.Or(
		task.Get("notebook_task"),
		task.Get("spark_python_task"),
		task.Get("sql_task").Get("file"),
		task.Get("dbt_task"),
	)
	if j.gitRoot != "" && codeSettings != nil && codeSettings.Get("source").Scalar() == "" {
		return j.toDisplayPath(j.gitRoot)
	}
	origin := cmp.Or(
		codeSettings.Get("notebook_path"),
		codeSettings.Get("python_file"),
		codeSettings.Get("path"),
		codeSettings.Get("project_directory"),
		task,
		j.source,
	)
	return j.toDisplayPath(path.Dir(*origin.Pos.File))
}

// Unresolved returns the sorted names of the substitutions that had no value when
// the job was loaded, such as "var.catalog" or "workspace.file_path". It omits
// links to other jobs, which have the form resources.jobs.<key>.id.
func (j *Job) Unresolved() []string {
	if j.source == nil {
		return nil
	}
	names := map[string]bool{}
	collectUnresolved(j.source, names)
	return slices.Sorted(maps.Keys(names))
}

func collectUnresolved(node *jsontree.Node, names map[string]bool) {
	for _, name := range findSubstitutions(node.Text) {
		if !isJobLink(name) {
			names[name] = true
		}
	}
	for i := range node.Children {
		collectUnresolved(&node.Children[i], names)
	}
}
