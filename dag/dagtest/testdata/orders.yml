name: orders
parameters:
  - {name: region, default: eu}
tasks:
  - task_key: extract
    max_retries: 2
    min_retry_interval_millis: 60000
    timeout_seconds: 3600
  - task_key: has_rows
    depends_on: [{task_key: extract}]
    condition_task: {left: "{{tasks.extract.values.rows}}", op: GREATER_THAN, right: "0"}
  - task_key: load
    depends_on: [{task_key: has_rows, outcome: "true"}]
    notebook_task:
      notebook_path: load.py
      base_parameters: {rows: "{{tasks.extract.values.rows}}"}
  - task_key: publish
    depends_on: [{task_key: load}]
  - task_key: rollback
    depends_on: [{task_key: load, outcome: failed}]
