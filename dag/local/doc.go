// Package local runs a job's tasks on this machine: Python scripts, wheels,
// notebooks, JARs and dbt as processes, and SQL on a database/sql connection.
//
// An [Executor] supports all of those types. For a pipeline or any other task, combine
// it in a [dag.Mux] with a function or an [Executor.Command].
//
// # Processes
//
// Parameters are passed as arguments, never through a shell. Each process leads a
// process group, which is killed when the attempt ends for any reason. These variables
// are added to its environment:
//
//	DAGRUN_VALUES           a file to append JSON objects to; their members become the task's values
//	DAGRUN_ATTEMPT          a JSON file of the dag.AttemptInfo, with the resolved settings under "task"
//	DAGRUN_RUN_ID           the run's ID
//	DAGRUN_TASK_KEY         the task's key
//	DAGRUN_IDEMPOTENCY_KEY  unchanged for a resumed attempt, and different for each retry
//
// The programs that a job file names run with the application's privileges. This
// package is not a sandbox.
package local
