package reference

import (
	"slices"
	"strings"
)

// A Reference is the meaning of a path.
type Reference struct {
	Kind Kind
	// Name depends on Kind: see there.
	Name string
	// TimePart is the part of a time to format, for [FormatTime].
	TimePart string
	// InputPath is the path into a loop's item, for KindInput.
	InputPath []string
	// TaskKey is set if [Reference.ReadsOtherTask].
	TaskKey string
}

// A Kind classifies a [Reference].
type Kind uint8

// The kinds.
const (
	KindForeign      Kind = iota // another system's placeholder, which is not substituted
	KindJobProperty              // Name is one of the job properties
	KindTime                     // Name is one of the times
	KindTable                    // Name is a table; with TimePart its commit time, else its version
	KindParameter                // Name is a parameter of the run
	KindInput                    // the item of the iteration
	KindSelfProperty             // Name is a task property of the task that has the reference
	KindTaskProperty             // Name is a task property of another task
	KindValue                    // Name is the key of another task's value
	KindRows                     // all of another task's output rows
	KindFirstRow                 // another task's first output row; Name is a column, or "" for all
)

// The job properties.
const (
	JobID               = "job.id"
	JobName             = "job.name"
	JobRunID            = "job.run_id"
	JobRepairCount      = "job.repair_count"
	TriggerType         = "job.trigger.type"
	FileArrivalLocation = "job.trigger.file_arrival.location"
	UpdatedTables       = "job.trigger.table_update.updated_tables"
	WorkspaceID         = "workspace.id"
	WorkspaceURL        = "workspace.url"
)

// The times.
const (
	StartTime    = "job.start_time"
	TriggerTime  = "job.trigger.time"
	BackfillTime = "backfill"
)

// The task properties.
const (
	TaskName           = "name"
	TaskRunID          = "run_id"
	TaskExecutionCount = "execution_count"
	TaskRetryCount     = "retry_count"
	TaskNotebookPath   = "notebook_path"
	TaskResultState    = "result_state"
	TaskErrorCode      = "error_code"
)

var (
	jobProperties = []string{
		JobID, JobName, JobRunID, JobRepairCount, TriggerType, FileArrivalLocation, UpdatedTables, WorkspaceID, WorkspaceURL,
	}
	times          = []string{StartTime, TriggerTime, BackfillTime}
	selfProperties = []string{TaskName, TaskRunID, TaskExecutionCount, TaskNotebookPath}
	taskProperties = []string{TaskResultState, TaskErrorCode, TaskRunID, TaskExecutionCount, TaskNotebookPath}

	// deprecatedNames are the references of one name that the Jobs API still accepts.
	deprecatedNames = map[string]Reference{
		"job_id":           {Kind: KindJobProperty, Name: JobID},
		"parent_run_id":    {Kind: KindJobProperty, Name: JobRunID},
		"run_id":           {Kind: KindSelfProperty, Name: TaskRunID},
		"task_key":         {Kind: KindSelfProperty, Name: TaskName},
		"task_retry_count": {Kind: KindSelfProperty, Name: TaskRetryCount},
		"start_date":       {Kind: KindTime, Name: StartTime, TimePart: "iso_date"},
		"start_time":       {Kind: KindTime, Name: StartTime, TimePart: "timestamp_ms"},
	}
)

// ReadsOutput reports whether r reads a value or the rows that another task set.
func (r *Reference) ReadsOutput() bool {
	return r.Kind == KindValue || r.Kind == KindRows || r.Kind == KindFirstRow
}

// ReadsOtherTask reports whether r reads the task named by TaskKey.
func (r *Reference) ReadsOtherTask() bool { return r.Kind == KindTaskProperty || r.ReadsOutput() }

// Parse returns the meaning of the path of a [Match]. It returns false for an
// unknown name in one of dagrun's namespaces; a path in any other namespace is
// KindForeign.
func Parse(path []string) (Reference, bool) {
	if path[0] == "input" {
		return Reference{Kind: KindInput, InputPath: path[1:]}, true
	}
	if len(path) == 1 {
		return deprecatedNames[path[0]], true
	}
	switch path[0] {
	case "job", "workspace", "backfill":
		return parseJobPath(path)
	case "task":
		return Reference{Kind: KindSelfProperty, Name: path[1]}, len(path) == 2 && slices.Contains(selfProperties, path[1])
	case "tasks":
		parsed, ok := parseTaskField(strings.Join(path[2:], "."))
		parsed.TaskKey = path[1]
		return parsed, ok
	}
	return Reference{Kind: KindForeign}, true
}

func parseJobPath(path []string) (Reference, bool) {
	name := strings.Join(path, ".")
	if parameter, ok := strings.CutPrefix(name, "job.parameters."); ok {
		return Reference{Kind: KindParameter, Name: parameter}, true
	}
	if slices.Contains(jobProperties, name) {
		return Reference{Kind: KindJobProperty, Name: name}, true
	}
	last := path[len(path)-1]
	prefix := strings.TrimSuffix(name, "."+last)
	isTimePart := slices.Contains(timeParts, last)
	table, isTable := strings.CutPrefix(prefix, "job.trigger.table_update.")
	if !isTable {
		return Reference{Kind: KindTime, Name: prefix, TimePart: last}, isTimePart && slices.Contains(times, prefix)
	}
	if table, ok := strings.CutSuffix(table, ".commit_timestamp"); ok {
		return Reference{Kind: KindTable, Name: table, TimePart: last}, isTimePart
	}
	return Reference{Kind: KindTable, Name: table}, last == "version"
}

// parseTaskField parses what follows tasks.<key>.
func parseTaskField(field string) (Reference, bool) {
	if key, ok := strings.CutPrefix(field, "values."); ok {
		return Reference{Kind: KindValue, Name: key}, true
	}
	if column, ok := strings.CutPrefix(field, "output.first_row."); ok {
		return Reference{Kind: KindFirstRow, Name: column}, true
	}
	switch field {
	case "output.rows":
		return Reference{Kind: KindRows}, true
	case "output.first_row":
		return Reference{Kind: KindFirstRow}, true
	case "output.alert_state", "output.catalog_name", "output.schema_name", "output.response":
		// Only an application's executor can run these task types. It sets their outputs as values.
		return Reference{Kind: KindValue, Name: strings.TrimPrefix(field, "output.")}, true
	}
	return Reference{Kind: KindTaskProperty, Name: field}, slices.Contains(taskProperties, field)
}
