package dag

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// A fieldPath identifies one string in a task's settings. It is formatted only
// when a problem is reported.
type fieldPath struct {
	name       string
	key        string // set if the string is a value in a map
	index      int    // valid if isListItem
	isListItem bool
}

// String returns the path in the form of [Problem.Field], relative to the task.
func (p fieldPath) String() string {
	switch {
	case p.isListItem:
		return fmt.Sprintf("%s[%d]", p.name, p.index)
	case p.name != "" && p.key != "":
		return p.name + "." + p.key
	default:
		return p.name + p.key
	}
}

// A rewriteFunc returns the replacement for a string that may contain references.
// A nil rewriteFunc leaves every string unchanged.
type rewriteFunc func(field fieldPath, text string) string

// copyAndRewrite turns t from a shallow copy of a task into a deep copy, except
// for DependsOn, and applies rewrite to each string that may contain references.
// It is the only definition of which fields those are. The nested task of a For
// each is a separate task, which is copied but not rewritten.
func (t *Task) copyAndRewrite(rewrite rewriteFunc) {
	t.Health = t.Health.clone()
	if notebook := clonePointer(&t.Notebook); notebook != nil {
		notebook.Path = rewrite.applyToString("notebook_task.notebook_path", notebook.Path)
		notebook.Parameters = rewrite.applyToMap("notebook_task.base_parameters", notebook.Parameters)
		notebook.Extra = rewrite.applyToExtra("notebook_task", notebook.Extra)
	}
	if script := clonePointer(&t.PythonScript); script != nil {
		script.File = rewrite.applyToString("spark_python_task.python_file", script.File)
		script.Parameters = rewrite.applyToSlice("spark_python_task.parameters", script.Parameters)
		script.Extra = rewrite.applyToExtra("spark_python_task", script.Extra)
	}
	if wheel := clonePointer(&t.PythonWheel); wheel != nil {
		wheel.Package = rewrite.applyToString("python_wheel_task.package_name", wheel.Package)
		wheel.EntryPoint = rewrite.applyToString("python_wheel_task.entry_point", wheel.EntryPoint)
		wheel.Parameters = rewrite.applyToSlice("python_wheel_task.parameters", wheel.Parameters)
		wheel.NamedParameters = rewrite.applyToMap("python_wheel_task.named_parameters", wheel.NamedParameters)
		wheel.Extra = rewrite.applyToExtra("python_wheel_task", wheel.Extra)
	}
	if sql := clonePointer(&t.SQL); sql != nil {
		sql.WarehouseID = rewrite.applyToString("sql_task.warehouse_id", sql.WarehouseID)
		if file := clonePointer(&sql.File); file != nil {
			file.Path = rewrite.applyToString("sql_task.file.path", file.Path)
			file.Extra = rewrite.applyToExtra("sql_task.file", file.Extra)
		}
		if query := clonePointer(&sql.Query); query != nil {
			query.ID = rewrite.applyToString("sql_task.query.query_id", query.ID)
			query.Extra = rewrite.applyToExtra("sql_task.query", query.Extra)
		}
		sql.Parameters = rewrite.applyToMap("sql_task.parameters", sql.Parameters)
		sql.Extra = rewrite.applyToExtra("sql_task", sql.Extra)
	}
	if dbt := clonePointer(&t.DBT); dbt != nil {
		dbt.Commands = rewrite.applyToSlice("dbt_task.commands", dbt.Commands)
		dbt.ProjectDirectory = rewrite.applyToString("dbt_task.project_directory", dbt.ProjectDirectory)
		dbt.ProfilesDirectory = rewrite.applyToString("dbt_task.profiles_directory", dbt.ProfilesDirectory)
		dbt.Extra = rewrite.applyToExtra("dbt_task", dbt.Extra)
	}
	if pipeline := clonePointer(&t.Pipeline); pipeline != nil {
		pipeline.ID = rewrite.applyToString("pipeline_task.pipeline_id", pipeline.ID)
		pipeline.Extra = rewrite.applyToExtra("pipeline_task", pipeline.Extra)
	}
	if jar := clonePointer(&t.JAR); jar != nil {
		jar.MainClass = rewrite.applyToString("spark_jar_task.main_class_name", jar.MainClass)
		jar.Parameters = rewrite.applyToSlice("spark_jar_task.parameters", jar.Parameters)
		jar.Extra = rewrite.applyToExtra("spark_jar_task", jar.Extra)
	}
	if runJob := clonePointer(&t.RunJob); runJob != nil {
		runJob.JobID = JobID(rewrite.applyToString("run_job_task.job_id", string(runJob.JobID)))
		runJob.Parameters = rewrite.applyToMap("run_job_task.job_parameters", runJob.Parameters)
		runJob.Extra = rewrite.applyToExtra("run_job_task", runJob.Extra)
	}
	if condition := clonePointer(&t.Condition); condition != nil {
		condition.Left = rewrite.applyToString("condition_task.left", condition.Left)
		condition.Right = rewrite.applyToString("condition_task.right", condition.Right)
		condition.Extra = condition.Extra.clone()
	}
	if forEach := clonePointer(&t.ForEach); forEach != nil {
		forEach.Inputs = rewrite.applyToString("for_each_task.inputs", forEach.Inputs)
		forEach.Extra = forEach.Extra.clone()
		// Compile rejects a For each inside a For each. It is not cloned, because the
		// pointers could form a cycle.
		if forEach.Task.ForEach == nil {
			forEach.Task = forEach.Task.clone(nil)
		}
	}
	if t.Extra != nil {
		t.Extra = t.Extra.clone()
		for name, value := range t.Extra {
			if isTaskTypeField(name, value) {
				t.Extra[name] = rewrite.applyToJSON(fieldPath{name: name}, value)
			}
		}
	}
}

func (f rewriteFunc) applyToString(fieldName, text string) string {
	if f == nil {
		return text
	}
	return f(fieldPath{name: fieldName}, text)
}

// applyToSlice returns a rewritten copy of items.
func (f rewriteFunc) applyToSlice(fieldName string, items []string) []string {
	cloned := slices.Clone(items)
	if f == nil {
		return cloned
	}
	for i, text := range items {
		cloned[i] = f(fieldPath{name: fieldName, index: i, isListItem: true}, text)
	}
	return cloned
}

// applyToMap returns a copy of entries with rewritten values.
func (f rewriteFunc) applyToMap(fieldName string, entries map[string]string) map[string]string {
	cloned := maps.Clone(entries)
	if f == nil {
		return cloned
	}
	for key, text := range entries {
		if rewritten := f(fieldPath{name: fieldName, key: key}, text); rewritten != text {
			cloned[key] = rewritten
		}
	}
	return cloned
}

// applyToExtra returns a deep copy of extra with rewritten string values.
func (f rewriteFunc) applyToExtra(fieldName string, extra Extra) Extra {
	cloned := extra.clone()
	for key, value := range cloned {
		cloned[key] = f.applyToJSON(fieldPath{name: fieldName, key: key}, value)
	}
	return cloned
}

// applyToJSON rewrites the string values in document and preserves all other
// bytes. Each replacement is quoted, so it cannot change the document's structure.
func (f rewriteFunc) applyToJSON(field fieldPath, document json.RawMessage) json.RawMessage {
	if f == nil || !bytes.Contains(document, []byte("{{")) {
		return document
	}
	output := make([]byte, 0, len(document))
	for {
		before, literal, after := cutStringLiteral(document)
		output = append(output, before...)
		if len(literal) == 0 {
			return output
		}
		isObjectKey := bytes.HasPrefix(bytes.TrimSpace(after), []byte(":"))
		if !isObjectKey {
			literal = f.applyToStringLiteral(field, literal)
		}
		output = append(output, literal...)
		document = after
	}
}

// applyToStringLiteral rewrites a quoted JSON string. It returns literal itself if
// that is invalid or its value is unchanged.
func (f rewriteFunc) applyToStringLiteral(field fieldPath, literal []byte) []byte {
	var text string
	if err := json.Unmarshal(literal, &text); err != nil {
		return literal
	}
	rewritten := f(field, text)
	if rewritten == text {
		return literal
	}
	quoted, _ := json.Marshal(rewritten) // every string can be marshaled
	return quoted
}

// cutStringLiteral splits document around its first JSON string literal, which
// includes the quotes and is empty if there is none. The document may be invalid:
// an unterminated literal extends to its end.
func cutStringLiteral(document []byte) (before, literal, after []byte) {
	start := bytes.IndexByte(document, '"')
	if start < 0 {
		return document, nil, nil
	}
	for i := start + 1; i < len(document); i++ {
		switch document[i] {
		case '\\':
			i++
		case '"':
			return document[:start], document[start : i+1], document[i+1:]
		}
	}
	return document[:start], document[start:], nil
}
