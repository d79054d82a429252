// Package dag evaluates and runs jobs whose tasks form a directed acyclic graph,
// by the rules of Lakeflow Jobs: Run if conditions, disabled tasks, retries,
// timeouts, branches, loops, child jobs, repairs and partial runs.
//
// A [Job] is plain data. [Compile] validates it and returns a [Graph], [Graph.Plan]
// shows the effect of disabled tasks, and a [Runner] runs it on the application's
// [Executor]. The resulting [Run] is the record, from which [TaskRun.Explain] gives
// the reason for each task's state. Every decision is made by a [Machine], a state
// machine with no goroutines or clock, which an application may also drive itself.
//
// # References
//
// Strings in a task's settings may contain references. They are substituted once,
// just before an attempt, and the substituted values are not scanned again.
// Backticks quote a name. A reference in any other namespace is left unchanged.
//
//	{{job.id}} .name .run_id .repair_count .parameters.<name>
//	{{job.start_time.<part>}} {{job.trigger.time.<part>}} {{backfill.<part>}}
//	{{job.trigger.type}} .file_arrival.location .table_update.updated_tables
//	{{job.trigger.table_update.<table>.version}} .commit_timestamp.<part>
//	{{task.name}} .run_id .execution_count .notebook_path
//	{{tasks.<key>.result_state}} .error_code .run_id .execution_count .notebook_path
//	{{tasks.<key>.values.<name>}} .output.rows .output.first_row .output.first_row.<column>
//	{{input}} {{input.<name>}}
//	{{workspace.id}} .url
//
// Times are in UTC, and a part is one of iso_date, iso_datetime, iso_weekday,
// is_weekday, year, month, day, hour, minute, second and timestamp_ms. The older
// job_id, run_id, parent_run_id, task_key, task_retry_count, start_date and
// start_time also work.
//
// dagrun is not affiliated with Databricks.
package dag
