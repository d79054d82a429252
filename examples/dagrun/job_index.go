package main

import (
	"cmp"
	"slices"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
)

// A jobIndex indexes the jobs and tasks of a file: the selected job, and the others,
// which it may run as children. If two jobs have the same ID or task key, the selected
// job has precedence, and then the earlier job of the file.
type jobIndex struct {
	selectedJob *jobfile.Job
	jobsByID    map[dag.JobID]*jobfile.Job
	tasksByKey  map[string]taskEntry // a For each is also under its nested task's key
	hasTaskType map[dag.TaskType]bool
}

// A taskEntry is the task that an executor receives: for a For each, the nested task.
type taskEntry struct {
	key  string
	task *dag.Task
}

func newJobIndex(selected *loadedJob) *jobIndex {
	index := &jobIndex{
		selectedJob: selected.Job,
		jobsByID:    map[dag.JobID]*jobfile.Job{},
		tasksByKey:  map[string]taskEntry{},
		hasTaskType: map[dag.TaskType]bool{},
	}
	// addJob overwrites, so the jobs are added in ascending precedence.
	for _, job := range slices.Backward(selected.file.Jobs) {
		index.addJob(job)
	}
	index.addJob(selected.Job)
	return index
}

func (index *jobIndex) addJob(job *jobfile.Job) {
	index.jobsByID[job.Settings.ID] = job
	for i := range job.Settings.Tasks {
		task := &job.Settings.Tasks[i]
		entry := taskEntry{key: task.Key, task: task}
		if task.ForEach != nil {
			entry = taskEntry{key: cmp.Or(task.ForEach.Task.Key, task.Key), task: &task.ForEach.Task}
		}
		index.tasksByKey[task.Key] = entry
		index.tasksByKey[entry.key] = entry
		index.hasTaskType[entry.task.Type()] = true
	}
}

// getTaskDirectory implements the field Dir of local.Executor.
func (index *jobIndex) getTaskDirectory(jobID dag.JobID, taskKey string) string {
	return cmp.Or(index.jobsByID[jobID], index.selectedJob).Dir(taskKey)
}
