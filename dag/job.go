package dag

import (
	"encoding/json"
	"time"

	"github.com/dagrun/dagrun/runif"
)

// A Job is a set of tasks and the dependencies among them. It is plain data:
// [Compile] validates it and returns a [Graph] that can run.
//
// Its JSON encoding is the job settings object of the Jobs API, and is lossless.
type Job struct {
	// ID is the application's optional identifier for the job, and the value of {{job.id}}.
	ID   JobID  `json:"job_id"`
	Name string `json:"name"`

	// Tasks need not be in topological order. Results are listed in the same order.
	Tasks []Task `json:"tasks"`

	// Parameters holds the defaults for [RunOptions.Parameters].
	Parameters []Parameter `json:"parameters"`

	// Timeout limits the duration of a run, and restarts for each repair. Zero means no limit.
	Timeout time.Duration `json:"timeout_seconds"`
	Health  *Health       `json:"health"`

	// MaxConcurrentRuns defaults to 1 if nil. Zero allows no runs. This field and the
	// next four configure a scheduler; only Continuous.TaskRetryMode affects a run.
	MaxConcurrentRuns *int        `json:"max_concurrent_runs"`
	Queue             *Queue      `json:"queue"`
	Schedule          *Schedule   `json:"schedule"`
	Trigger           *Trigger    `json:"trigger"`
	Continuous        *Continuous `json:"continuous"`

	Extra Extra `json:"-"`
}

// A JobID identifies a job within an application. It may be any string. The Jobs
// API uses numeric IDs, so an ID that consists of digits is encoded as a JSON number.
type JobID string

// Extra holds the JSON fields that no typed field represents: unknown fields, such
// as clusters and libraries, and known fields that were explicitly null or zero.
// They are encoded unchanged, unless the typed field of the same name is set.
type Extra map[string]json.RawMessage

// A Parameter is a named input of a job.
type Parameter struct {
	Name string `json:"name"`
	// Default may contain references, such as {{job.start_time.iso_date}}.
	Default string `json:"default"`
	Extra   Extra  `json:"-"`
}

// A Task is one step of a job.
//
// At most one of the fields from Notebook to ForEach may be set. None is required
// if the executor identifies the task by its key. A custom task type is a field of
// Extra whose name ends in "_task". Strings in any of these settings may contain
// {{references}}.
type Task struct {
	// Key identifies the task. It is any printable string that is unique in the job.
	Key       string       `json:"task_key"`
	DependsOn []Dependency `json:"depends_on"`

	// RunIf determines whether the task runs, after all its parents have ended.
	// The default is [runif.AllSuccess].
	RunIf runif.Condition `json:"run_if"`

	// Disabled removes the task from runs, along with the downstream tasks whose
	// RunIf cannot be met without it. [Graph.Plan] lists those tasks.
	Disabled bool `json:"disabled"`

	// RetryOnTimeout makes an attempt that times out eligible for a retry.
	RetryOnTimeout bool `json:"retry_on_timeout"`
	// MaxRetries is the maximum number of attempts after the first; -1 means no limit.
	MaxRetries int `json:"max_retries"`
	// MinRetryInterval is the delay between the end of an attempt and the next attempt.
	MinRetryInterval time.Duration `json:"min_retry_interval_millis"`
	// Timeout limits the duration of each attempt or, for a For each task, of the
	// entire loop. Zero means no limit.
	Timeout time.Duration `json:"timeout_seconds"`
	Health  *Health       `json:"health"`

	Notebook     *NotebookTask     `json:"notebook_task"`
	PythonScript *PythonScriptTask `json:"spark_python_task"`
	PythonWheel  *PythonWheelTask  `json:"python_wheel_task"`
	SQL          *SQLTask          `json:"sql_task"`
	DBT          *DBTTask          `json:"dbt_task"`
	Pipeline     *PipelineTask     `json:"pipeline_task"`
	JAR          *JARTask          `json:"spark_jar_task"`
	RunJob       *RunJobTask       `json:"run_job_task"`
	Condition    *ConditionTask    `json:"condition_task"`
	ForEach      *ForEachTask      `json:"for_each_task"`

	Extra Extra `json:"-"`
}

// A Dependency is an edge from a parent task.
type Dependency struct {
	// Key is the parent's task key.
	Key string `json:"task_key"`
	// Outcome is the required outcome of the parent. The default is success.
	Outcome Outcome `json:"outcome"`
	Extra   Extra   `json:"-"`
}

// An Outcome makes a dependency conditional on how the parent ended.
type Outcome string

// The outcomes. The last three require a RunIf of AllSuccess, AtLeastOneSuccess
// or NoneFailed.
const (
	OutcomeTrue      Outcome = "true"      // the parent is an If/else task that evaluated to true
	OutcomeFalse     Outcome = "false"     // the parent is an If/else task that evaluated to false
	OutcomeSucceeded Outcome = "succeeded" // the same as no outcome
	OutcomeFailed    Outcome = "failed"    // the parent itself ran, and failed or timed out
	OutcomeSkipped   Outcome = "skipped"   // the parent was skipped, for any reason
)

// On returns a dependency, with the default outcome, on each of the given task keys.
func On(keys ...string) []Dependency {
	dependencies := make([]Dependency, len(keys))
	for i, key := range keys {
		dependencies[i].Key = key
	}
	return dependencies
}

// When returns a dependency on one outcome of a task. Use append to combine it
// with others.
func When(key string, outcome Outcome) []Dependency {
	return []Dependency{{Key: key, Outcome: outcome}}
}

// Health holds the rules that classify a run or a task as unhealthy.
type Health struct {
	Rules []HealthRule `json:"rules"`
	Extra Extra        `json:"-"`
}

// A HealthRule is a threshold on a metric. With [MetricRunDuration], exceeding it
// emits an [EventRunningLong] but stops nothing. Other metrics are preserved but
// not evaluated.
type HealthRule struct {
	Metric string `json:"metric"`
	// Op must be [GreaterThan], which is the default.
	Op    Operator `json:"op"`
	Value int64    `json:"value"`
	Extra Extra    `json:"-"`
}

// MetricRunDuration is the time since a run or task started, in seconds.
const MetricRunDuration = "RUN_DURATION_SECONDS"
