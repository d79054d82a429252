package jobfile

import "github.com/dagrun/dagrun/dag/internal/jsontree"

// stringifyJobParameters replaces each list or mapping that is the value of a
// named parameter, often a complex variable, with its JSON as a string. A bundle
// with such a value can be deployed, but the Jobs API accepts only strings.
func stringifyJobParameters(job *jsontree.Node) *jsontree.Node {
	job = transformAtPath(job, stringifyCollection, "parameters", "*", "default")
	return transformAtPath(job, stringifyTaskParameters, "tasks", "*")
}

func stringifyTaskParameters(task *jsontree.Node) *jsontree.Node {
	task = transformAtPath(task, stringifyCollection, "notebook_task", "base_parameters", "*")
	task = transformAtPath(task, stringifyCollection, "python_wheel_task", "named_parameters", "*")
	task = transformAtPath(task, stringifyCollection, "run_job_task", "job_parameters", "*")
	task = transformAtPath(task, stringifyCollection, "sql_task", "parameters", "*")
	return transformAtPath(task, stringifyTaskParameters, "for_each_task", "task")
}

func stringifyCollection(node *jsontree.Node) *jsontree.Node {
	if !node.Kind.IsCollection() {
		return node
	}
	return &jsontree.Node{Kind: jsontree.String, Pos: node.Pos, Key: node.Key, Text: string(node.AppendJSON(nil))}
}
