variables:
  region: {default: unset}

targets:
  dev: {default: true}
  prod: {}

resources:
  jobs:
    other:
      tasks: [{task_key: unused}]

    orders:
      name: orders
      parameters: [{name: load_mode, default: succeed}]
      tasks:
        - task_key: extract
          spark_python_task: {python_file: task.py, parameters: [succeed]}

        - task_key: load
          depends_on: [{task_key: extract}]
          max_retries: 1
          spark_python_task: {python_file: task.py, parameters: ["{{job.parameters.load_mode}}"]}

        # True only with the target, the variable and the task value of the saved run.
        - task_key: check
          depends_on: [{task_key: load}]
          condition_task:
            left: "${bundle.target} ${var.region} {{tasks.extract.values.row_count}}"
            op: EQUAL_TO
            right: prod emea 3

        - task_key: publish
          depends_on: [{task_key: check, outcome: "true"}]
          spark_python_task: {python_file: task.py, parameters: [succeed]}
