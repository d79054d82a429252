package dag

import "strings"

// A TaskType is the name of the Jobs API field that holds a task's settings.
type TaskType string

// The built-in task types, each of which has a typed field in [Task].
const (
	TypeNotebook     TaskType = "notebook_task"
	TypePythonScript TaskType = "spark_python_task"
	TypePythonWheel  TaskType = "python_wheel_task"
	TypeSQL          TaskType = "sql_task"
	TypeDBT          TaskType = "dbt_task"
	TypePipeline     TaskType = "pipeline_task"
	TypeJAR          TaskType = "spark_jar_task"
	TypeRunJob       TaskType = "run_job_task"
	TypeCondition    TaskType = "condition_task"
	TypeForEach      TaskType = "for_each_task"
)

// Type returns the task's type, or "" if it has none.
func (t Task) Type() TaskType {
	first, _ := t.findTypes()
	return first
}

// findTypes returns the first two of the task's types in lexical order, so that the
// result does not depend on map iteration. A valid task has at most one type.
func (t *Task) findTypes() (first, second TaskType) {
	addType := func(isSet bool, taskType TaskType) {
		if !isSet {
			return
		}
		if first == "" || taskType < first {
			second = first
			first = taskType
		} else if second == "" || taskType < second {
			second = taskType
		}
	}
	addType(t.Notebook != nil, TypeNotebook)
	addType(t.PythonScript != nil, TypePythonScript)
	addType(t.PythonWheel != nil, TypePythonWheel)
	addType(t.SQL != nil, TypeSQL)
	addType(t.DBT != nil, TypeDBT)
	addType(t.Pipeline != nil, TypePipeline)
	addType(t.JAR != nil, TypeJAR)
	addType(t.RunJob != nil, TypeRunJob)
	addType(t.Condition != nil, TypeCondition)
	addType(t.ForEach != nil, TypeForEach)
	if len(t.Extra) > 0 {
		for name, value := range t.Extra {
			addType(isTaskTypeField(name, value), TaskType(name))
		}
	}
	return first, second
}

// isTaskTypeField reports whether a field of [Task.Extra] specifies a task type.
func isTaskTypeField(name string, value []byte) bool {
	return strings.HasSuffix(name, "_task") && string(value) != "null"
}

// NotebookTask runs a notebook. Job parameters are pushed down into Parameters.
type NotebookTask struct {
	Path       string            `json:"notebook_path"`
	Parameters map[string]string `json:"base_parameters"`
	Extra      Extra             `json:"-"`
}

// PythonScriptTask runs a Python file with a list of arguments.
type PythonScriptTask struct {
	File       string   `json:"python_file"`
	Parameters []string `json:"parameters"`
	Extra      Extra    `json:"-"`
}

// PythonWheelTask calls an entry point of a Python package. Job parameters are
// pushed down into NamedParameters, unless it has positional Parameters.
type PythonWheelTask struct {
	Package         string            `json:"package_name"`
	EntryPoint      string            `json:"entry_point"`
	Parameters      []string          `json:"parameters"`
	NamedParameters map[string]string `json:"named_parameters"`
	Extra           Extra             `json:"-"`
}

// SQLTask runs a SQL file or a saved query. Job parameters are pushed down
// into Parameters.
type SQLTask struct {
	WarehouseID string            `json:"warehouse_id"`
	File        *SQLFile          `json:"file"`
	Query       *SQLQuery         `json:"query"`
	Parameters  map[string]string `json:"parameters"`
	Extra       Extra             `json:"-"`
}

// SQLFile is a file of SQL statements.
type SQLFile struct {
	Path  string `json:"path"`
	Extra Extra  `json:"-"`
}

// SQLQuery is a saved query, which the executor looks up by ID.
type SQLQuery struct {
	ID    string `json:"query_id"`
	Extra Extra  `json:"-"`
}

// DBTTask runs dbt commands, in order.
type DBTTask struct {
	Commands          []string `json:"commands"`
	ProjectDirectory  string   `json:"project_directory"`
	ProfilesDirectory string   `json:"profiles_directory"`
	Extra             Extra    `json:"-"`
}

// PipelineTask updates a pipeline, which the executor looks up by ID.
type PipelineTask struct {
	ID          string `json:"pipeline_id"`
	FullRefresh bool   `json:"full_refresh"`
	Extra       Extra  `json:"-"`
}

// JARTask runs the main class of a JAR with a list of arguments.
type JARTask struct {
	MainClass  string   `json:"main_class_name"`
	Parameters []string `json:"parameters"`
	Extra      Extra    `json:"-"`
}

// RunJobTask runs another job: as a child run if [RunOptions.Jobs] resolves
// JobID, and otherwise on the executor. Job parameters are pushed down into
// Parameters.
type RunJobTask struct {
	JobID      JobID             `json:"job_id"`
	Parameters map[string]string `json:"job_parameters"`
	Extra      Extra             `json:"-"`
}

// ConditionTask is an If/else task. It calls no executor, and succeeds with
// [OutcomeTrue] or [OutcomeFalse].
type ConditionTask struct {
	Left  string   `json:"left"`
	Op    Operator `json:"op"`
	Right string   `json:"right"`
	Extra Extra    `json:"-"`
}

// An Operator compares the operands of an If/else task.
type Operator string

// EqualTo and NotEqual compare strings, so 12.0 differs from 12. The other
// operators compare decimal numbers exactly, and fail the task if an operand is
// not a number.
const (
	EqualTo            Operator = "EQUAL_TO"
	NotEqual           Operator = "NOT_EQUAL"
	GreaterThan        Operator = "GREATER_THAN"
	GreaterThanOrEqual Operator = "GREATER_THAN_OR_EQUAL"
	LessThan           Operator = "LESS_THAN"
	LessThanOrEqual    Operator = "LESS_THAN_OR_EQUAL"
)

// ForEachTask runs a nested task once for each item of an array.
type ForEachTask struct {
	// Inputs is a JSON array, or a string with references that resolves to one.
	Inputs string `json:"inputs"`
	// Concurrency is the maximum number of iterations in progress. Zero means 1.
	Concurrency int `json:"concurrency"`
	// Task reads its item as {{input}}. It has its own retries and timeout,
	// and no dependencies.
	Task  Task  `json:"task"`
	Extra Extra `json:"-"`
}
