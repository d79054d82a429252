package jobfile_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/dagrun/dagrun/dag/jobfile"
	"github.com/dagrun/dagrun/dag/sim"
)

func ExampleLoad() {
	fsys := fstest.MapFS{ // or os.DirFS(".")
		"shop/databricks.yml": {Data: []byte(`
bundle: {name: shop}
include: [resources/*.yml]
variables:
  catalog: {default: scratch}
targets:
  dev: {default: true}
  prod:
    resources:
      jobs:
        nightly:
          tasks: [{task_key: load, max_retries: 3}]
`)},
		"shop/resources/nightly.yml": {Data: []byte(`
resources:
  jobs:
    nightly:
      tasks:
        - task_key: load
          spark_python_task:
            python_file: ../src/load.py
            parameters: ["${var.catalog}.${bundle.target}"]
`)},
	}

	file, err := jobfile.Load(fsys, "shop", jobfile.Options{
		Target: "prod",
		Vars:   map[string]string{"catalog": "sales"},
	})
	if err != nil {
		log.Fatal(err)
	}
	job, err := file.Job("nightly")
	if err != nil {
		log.Fatal(err)
	}

	load := job.Settings.Tasks[0]
	fmt.Println(load.MaxRetries, load.PythonScript.Parameters, job.Dir("load"))
	// Output: 3 [sales.prod] shop/resources
}

func ExampleJob_Compile() {
	file, err := jobfile.Parse("etl.yml", []byte(`tasks:
  - task_key: load
  - task_key: clean
    depends_on:
      - task_key: laod
`), jobfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	_, err = file.Jobs[0].Compile()
	fmt.Println(err)
	// Output:
	// etl.yml:5:9: task "clean": depends_on[0].task_key: there is no task "laod"; did you mean "load"?
}

func ExampleFile_Resolver() {
	file, err := jobfile.Parse("jobs.yml", []byte(`
resources:
  jobs:
    nightly:
      tasks:
        - task_key: refresh
          run_job_task:
            job_id: ${resources.jobs.sales.id}
    sales:
      tasks: [{task_key: load_sales}]
`), jobfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	graph, err := file.Jobs[0].Compile()
	if err != nil {
		log.Fatal(err)
	}

	run, err := sim.Run(graph, sim.Options{
		Jobs:   file.Resolver(),
		Script: sim.Script{"load_sales": {{Result: sim.Fail}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.State())
	// Output: FAILED
}

func ExampleJob_YAML() {
	file, err := jobfile.Parse("etl.yml", []byte(`
tasks:
  - task_key: load
    libraries:
      - whl: etl.whl
    max_retries: 3.0
name: etl
`), jobfile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	job := file.Jobs[0]

	job.Settings.Tasks[0].Disabled = true
	text, err := job.YAML()
	if err != nil {
		log.Fatal(err)
	}

	fmt.Print(string(text))
	// Output:
	// tasks:
	//   - task_key: load
	//     libraries:
	//       - whl: etl.whl
	//     max_retries: 3.0
	//     disabled: true
	// name: etl
}
