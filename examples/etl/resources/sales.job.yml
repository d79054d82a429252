resources:
  jobs:
    sales:
      name: sales
      schedule:
        quartz_cron_expression: 0 30 5 * * ?
        timezone_id: Europe/London
      parameters:
        - name: out # the output directory, relative to src
          default: ../out
      tasks:
        # A retry: the first attempt fails on purpose.
        - task_key: extract
          max_retries: 2
          min_retry_interval_millis: 200
          timeout_seconds: 60
          spark_python_task:
            python_file: ../src/extract.py
            parameters: [../data/orders.csv, "{{job.parameters.out}}", "{{task.execution_count}}"]

        # A disabled task. total_regions still runs, because of its run_if.
        - task_key: convert_currency
          depends_on: [{task_key: extract}]
          disabled: true
          spark_python_task:
            python_file: ../src/convert_currency.py
            parameters: ["{{job.parameters.out}}", "1.25"]

        # A loop, over a value that extract set.
        - task_key: total_regions
          depends_on: [{task_key: extract}, {task_key: convert_currency}]
          run_if: NONE_FAILED
          for_each_task:
            inputs: "{{tasks.extract.values.regions}}"
            concurrency: 2
            task:
              task_key: total
              spark_python_task:
                python_file: ../src/total.py
                parameters: ["{{job.parameters.out}}", "{{input}}"]

        # A branch.
        - task_key: clean_enough
          depends_on: [{task_key: extract}]
          condition_task:
            left: "{{tasks.extract.values.rejects}}"
            op: LESS_THAN_OR_EQUAL
            right: ${var.max_rejects}

        - task_key: publish
          depends_on:
            - task_key: total_regions
            - {task_key: clean_enough, outcome: "true"}
          notebook_task:
            notebook_path: ../src/publish.py

        - task_key: quarantine
          depends_on: [{task_key: clean_enough, outcome: "false"}]
          spark_python_task:
            python_file: ../src/quarantine.py
            parameters: ["{{job.parameters.out}}"]
