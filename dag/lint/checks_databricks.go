package lint

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dagrun/dagrun/dag"
)

// The limits that Databricks documents.
const (
	maxDatabricksTaskCount    = 1000
	maxDatabricksConcurrency  = 100
	minDatabricksTriggerDelay = time.Minute
)

var databricksKeyPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,100}$`)

// checkDatabricksCompatibility applies the rule [Databricks].
func (c *checker) checkDatabricksCompatibility() {
	job := c.graph.Job()
	isContinuous := job.Continuous != nil
	jobScope := databricksScope{checker: c, subject: "the job"}
	jobScope.checkJob(&job)
	for taskIndex := range job.Tasks {
		task := &job.Tasks[taskIndex]
		taskScope := databricksScope{checker: c, taskKey: task.Key, subject: task.Key}
		taskScope.checkTask(task, isContinuous)
		for _, dependency := range task.DependsOn {
			taskScope.checkDependency(dependency)
		}
		if task.ForEach != nil {
			taskScope.checkForEach(task.ForEach, isContinuous)
		}
	}
}

// A databricksScope checks the settings of the job, of a task, or of a nested task.
type databricksScope struct {
	checker *checker
	// taskKey is the Task of each finding, and subject is the start of its Message.
	taskKey, subject string
}

func (s databricksScope) reportProblem(problem, fix string) {
	s.checker.addFinding(&Finding{
		Rule:     Databricks,
		Severity: Error,
		Task:     s.taskKey,
		Message:  fmt.Sprintf("%s %s, which Databricks rejects", s.subject, problem),
		Fix:      fix,
	})
}

func (s databricksScope) checkJob(job *dag.Job) {
	if len(job.Tasks) > maxDatabricksTaskCount {
		s.reportProblem(fmt.Sprintf("has more than %d tasks", maxDatabricksTaskCount),
			"move some to another job, and start that with a run_job_task")
	}
	if job.Continuous != nil && job.Continuous.Pause != nil {
		s.reportProblem("has continuous.pause_seconds", "remove it, or use a periodic trigger")
	}
	if job.Trigger == nil {
		return
	}
	if trigger := job.Trigger.FileArrival; trigger != nil {
		s.checkTriggerDelay("file_arrival.min_time_between_triggers_seconds", trigger.MinTimeBetween)
		s.checkTriggerDelay("file_arrival.wait_after_last_change_seconds", trigger.WaitAfterLastChange)
	}
	if trigger := job.Trigger.TableUpdate; trigger != nil {
		s.checkTriggerDelay("table_update.min_time_between_triggers_seconds", trigger.MinTimeBetween)
		s.checkTriggerDelay("table_update.wait_after_last_change_seconds", trigger.WaitAfterLastChange)
	}
}

func (s databricksScope) checkTriggerDelay(field string, delay time.Duration) {
	if delay > 0 && delay < minDatabricksTriggerDelay {
		s.reportProblem(fmt.Sprintf("has trigger.%s under a minute", field), "use 60 or more, or remove it")
	}
}

func (s databricksScope) checkTask(task *dag.Task, isContinuous bool) {
	if !databricksKeyPattern.MatchString(task.Key) {
		s.reportProblem(fmt.Sprintf("has the key %q", task.Key), "use 1 to 100 ASCII letters, digits, hyphens and underscores")
	}
	if task.Type() == "" {
		s.reportProblem("has no type", "give it one, such as notebook_task")
	}
	if task.PythonWheel != nil && task.PythonWheel.Package == "" {
		s.reportProblem("is a wheel with no package_name", "name the package")
	}
	if isContinuous && len(task.DependsOn) > 0 {
		s.reportProblem("has dependencies in a continuous job",
			"use a periodic trigger, or move the tasks to a job that one run_job_task starts")
	}
	if isContinuous && task.MaxRetries != 0 {
		s.reportProblem("has max_retries in a continuous job", "remove it, and set continuous.task_retry_mode to ON_FAILURE")
	}
}

func (s databricksScope) checkForEach(loop *dag.ForEachTask, isContinuous bool) {
	if loop.Concurrency > maxDatabricksConcurrency {
		s.reportProblem(fmt.Sprintf("has a concurrency of %d", loop.Concurrency),
			fmt.Sprintf("use %d or less", maxDatabricksConcurrency))
	}
	nestedScope := databricksScope{checker: s.checker, taskKey: s.taskKey, subject: "the nested task of " + s.taskKey}
	nestedScope.checkTask(&loop.Task, isContinuous)
}

func (s databricksScope) checkDependency(dependency dag.Dependency) {
	reportOutcome := func(fix string) {
		s.reportProblem(fmt.Sprintf("depends on the outcome %s of %s", dependency.Outcome, dependency.Key), fix)
	}
	parent := &s.checker.tasks[s.checker.getTaskIndex(dependency.Key)]
	switch {
	case dependency.Outcome == dag.OutcomeTrue || dependency.Outcome == dag.OutcomeFalse:
		// Databricks supports only these two outcomes.
	case dependency.Outcome == dag.OutcomeFailed:
		reportOutcome("remove the outcome and use run_if AT_LEAST_ONE_FAILED, which also fires for a failure further up")
	case dependency.Outcome == dag.OutcomeSkipped:
		reportOutcome("use an If/else with run_if ALL_DONE on that task's result_state")
	case parent.taskType == dag.TypeCondition:
		s.reportProblem(fmt.Sprintf("depends on the If/else %s without true or false", dependency.Key),
			"name the outcome, or list both under run_if AT_LEAST_ONE_SUCCESS")
	case dependency.Outcome != "":
		reportOutcome("remove the outcome, which is the default")
	}
}
