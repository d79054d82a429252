name: daily_sales
parameters:
  - {name: day, default: "{{job.start_time.iso_date}}"}
tasks:
  - task_key: ingest
    notebook_task: {notebook_path: /etl/ingest}

  - task_key: enrich
    disabled: true
    depends_on: [{task_key: ingest}]
    notebook_task: {notebook_path: /etl/enrich}

  - task_key: score
    depends_on: [{task_key: enrich}]
    notebook_task: {notebook_path: /etl/score}

  - task_key: has_rows
    depends_on: [{task_key: ingest}]
    condition_task: {left: "{{tasks.ingest.values.rows}}", op: GREATER_THAN, right: 0}

  - task_key: regions
    depends_on: [{task_key: has_rows, outcome: true}]
    for_each_task:
      inputs: [emea, apac]
      task:
        task_key: aggregate
        spark_python_task: {python_file: aggregate.py, parameters: ["{{input}}"]}

  - task_key: publish
    depends_on: [{task_key: regions}, {task_key: score}]
    run_if: NONE_FAILED
    notebook_task: {notebook_path: /etl/publish}

  - task_key: alert
    depends_on: [{task_key: publish}]
    run_if: AT_LEAST_ONE_FAILED
    notebook_task: {notebook_path: /etl/alert}
