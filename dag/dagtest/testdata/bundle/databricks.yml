bundle: {name: family}
variables:
  catalog: {default: main}
resources:
  jobs:
    parent:
      name: parent
      tasks:
        - task_key: work
        - task_key: start
          run_job_task:
            job_id: ${resources.jobs.child.id}
            job_parameters: {catalog: "${var.catalog}"}
    child:
      name: child
      tasks:
        - task_key: work
        - task_key: page
          depends_on: [{task_key: work}]
          run_if: ALL_FAILED
