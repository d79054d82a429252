package jobfile

import (
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/jsontree"
)

// isTaskType reports whether member specifies a task type, such as notebook_task.
func isTaskType(member jsontree.Node) bool {
	return strings.HasSuffix(member.Key, "_task") && isSet(&member)
}

func hasTaskType(node *jsontree.Node) bool {
	return node.Kind == jsontree.Map && slices.ContainsFunc(node.Children, isTaskType)
}

// isBundlePart reports whether document is all or part of a bundle.
func isBundlePart(document *jsontree.Node) bool {
	// Job resources or a bundle name identify a bundle even if other keys suggest a
	// job. Those keys, such as default_task, then only hold anchors.
	hasBundleName := document.Get("bundle").Get("name") != nil
	if len(getJobResources(document)) > 0 || hasBundleName && !hasAnyKey(document, "tasks") {
		return true
	}
	if hasAnyKey(document, "tasks", "settings", "new_settings") || hasTaskType(document) {
		return false
	}
	// A job also has a field named environments, but it is a list.
	if environments := document.Get("environments"); environments != nil && environments.Kind == jsontree.Map {
		return true
	}
	return hasAnyKey(document, "bundle", "resources", "targets", "include", "variables")
}

// addStandaloneJobs adds the jobs of a document that is not part of a bundle.
func (l *loader) addStandaloneJobs(document *jsontree.Node) {
	jobs := document.Get("jobs")
	switch {
	case isTaskList(document):
		job := withTasks(jsontree.Node{Kind: jsontree.Map, Pos: document.Pos}, document.Children...)
		l.addJobDefinition("", &job)
	case document.Kind == jsontree.List:
		l.addJobList(document)
	case jobs == nil || hasAnyKey(document, "tasks"):
		l.addJob(document)
	case jobs.Kind == jsontree.List: // a jobs/list response
		l.checkMapping(document, "the response")
		l.addJobList(jobs)
	default: // jobs by key, as under resources
		l.checkMapping(document, "the file")
		for i := range l.checkMapping(jobs, "jobs") {
			if job := &jobs.Children[i]; l.checkIsJob(job) {
				l.addJobDefinition(job.Key, job)
			}
		}
	}
}

func isTaskList(node *jsontree.Node) bool {
	isTask := func(item jsontree.Node) bool { return hasAnyKey(&item, "task_key") }
	return node.Kind == jsontree.List && slices.ContainsFunc(node.Children, isTask)
}

func (l *loader) addJobDefinition(resourceKey string, settings *jsontree.Node) {
	l.standaloneJobs = append(l.standaloneJobs, jobDefinition{resourceKey: resourceKey, layers: []*jsontree.Node{settings}})
}

func (l *loader) addJobList(list *jsontree.Node) {
	for i := range list.Children {
		l.addJob(&list.Children[i])
	}
}

// addJob adds a job's settings, which may be wrapped in a jobs/get response or a
// jobs/reset request.
func (l *loader) addJob(node *jsontree.Node) {
	settings := node
	for _, key := range []string{"settings", "new_settings"} {
		wrapped := node.Get(key)
		if !isSet(wrapped) || hasAnyKey(node, "tasks") {
			continue
		}
		l.checkMapping(node, "the response")
		if !l.checkKind(wrapped, jsontree.Map, key) {
			return
		}
		settings = new(*wrapped)
		if id := node.Get("job_id"); id != nil && !hasAnyKey(wrapped, "job_id") {
			settings.Children = slices.Concat([]jsontree.Node{*id}, wrapped.Children)
		}
	}
	if !l.checkNoMorePages(node) {
		return
	}
	if isWrapped := settings != node; isWrapped || l.checkIsJob(node) {
		l.addJobDefinition("", settings)
	}
}

// checkNoMorePages records an error and returns false if response is a page of a
// paginated jobs/get response that has further pages.
func (l *loader) checkNoMorePages(response *jsontree.Node) bool {
	for _, key := range []string{"has_more", "next_page_token"} {
		field := response.Get(key)
		if value := field.Scalar(); value != "" && !strings.EqualFold(value, "false") {
			l.reportErrorf(field.Pos, "the job is incomplete: %s indicates that the response has more pages of tasks; "+
				"fetch them all with jobs/get, and concatenate them", key)
			return false
		}
	}
	return true
}

// checkIsJob records an error and returns false if node has no typical field of a
// job, so that an unrelated file does not load as an empty job.
func (l *loader) checkIsJob(node *jsontree.Node) bool {
	hasJobField := hasAnyKey(node, "tasks", "task_key", "name", "run_name", "job_id", "parameters", "schedule", "trigger",
		"continuous", "queue", "health", "timeout_seconds", "max_concurrent_runs")
	if hasJobField || hasTaskType(node) {
		return true
	}
	// Prefer a more specific error, such as a likely typo of a key.
	errorCount := len(l.errs)
	if node.Kind == jsontree.Map {
		l.checkMapping(node, "the file", "tasks", "resources", "settings", "jobs")
	}
	if len(l.errs) == errorCount {
		l.reportErrorf(node.Pos, `this is not a job: expected a mapping with "tasks", "settings", "jobs" or "resources"`)
	}
	return false
}

// singleTaskFields lists the fields of a single-task job, other than the task type,
// that belong to its task. The timeout is one of them, because retry_on_timeout
// applies it to each attempt.
var singleTaskFields = []string{
	"task_key", "new_cluster", "existing_cluster_id", "libraries",
	"timeout_seconds", "max_retries", "min_retry_interval_millis", "retry_on_timeout",
}

// convertToMultiTask converts a single task, or a job in the legacy single-task
// format of the Jobs API, to a job with a list of tasks. It returns any other node
// unchanged.
func convertToMultiTask(node jsontree.Node) jsontree.Node {
	if tasks := node.Get("tasks"); isSet(tasks) && (tasks.Kind != jsontree.List || len(tasks.Children) > 0) {
		return node
	}
	job := jsontree.Node{Kind: jsontree.Map, Pos: node.Pos}
	hasTaskKey := hasAnyKey(&node, "task_key")
	if hasTaskKey && !hasAnyKey(&node, "name", "run_name", "job_id") {
		return withTasks(job, node)
	}
	if !hasTaskType(&node) {
		return node
	}
	task := jsontree.Node{Kind: jsontree.Map, Pos: node.Pos}
	if !hasTaskKey {
		task.Children = []jsontree.Node{{Kind: jsontree.String, Pos: node.Pos, Key: "task_key", Text: "main"}}
	}
	for _, member := range node.Children {
		if member.Key == "format" && member.Text == "SINGLE_TASK" {
			member.Text = "MULTI_TASK"
		}
		if isTaskType(member) || slices.Contains(singleTaskFields, member.Key) {
			task.Children = append(task.Children, member)
		} else if member.Key != "tasks" {
			job.Children = append(job.Children, member)
		}
	}
	return withTasks(job, task)
}

// withTasks returns job with the member "tasks" appended.
func withTasks(job jsontree.Node, tasks ...jsontree.Node) jsontree.Node {
	job.Children = append(job.Children, jsontree.Node{Kind: jsontree.List, Pos: job.Pos, Key: "tasks", Children: tasks})
	return job
}
