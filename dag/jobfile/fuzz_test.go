package jobfile_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/jobfile"
)

// FuzzLoad checks that any input is either rejected with jobfile.Errors, or yields
// jobs that compile or fail with jobfile.Errors, and that survive a round trip.
func FuzzLoad(f *testing.F) {
	f.Add(yamlSyntaxSample, "")
	f.Add(`{"job_id": 1, "settings": {"name": "a", "max_retries": 1, "spark_jar_task": {"parameters": [1.0, null]}}}`, "")
	f.Add(`{"jobs": [{"settings": {"tasks": [{"task_key": "a", "depends_on": [{"task_key": "a"}]}]}}]}`, "")
	f.Add(`include: ["*.yml"]
variables: {n: {default: 2}, c: {type: complex, default: {k: ["${var.n}"]}}}
targets: {t: {mode: development, variables: {n: 3}, resources: {jobs: {j: {tasks: [{task_key: a, x: {y: 1}}]}}}}}`,
		`resources: {jobs: {j: {name: "${bundle.target}${var.c.k[0]}", schedule: {}, tasks: [{task_key: a, x: "${var.c}"}]}}}`)
	f.Fuzz(func(t *testing.T, root, other string) {
		file, err := jobfile.Load(newMapFS("databricks.yml", root, "other.yml", other), ".", jobfile.Options{})
		if err != nil {
			require.NotEmpty(t, getErrorPositions(t, err))
			require.NotEmpty(t, err.Error())
			return
		}
		for _, job := range file.Jobs {
			if _, err := job.Compile(); err != nil {
				require.NotEmpty(t, getErrorPositions(t, err))
			}
			text, err := job.JSON()
			require.NoError(t, err)
			// A saved job without tasks may not be recognized as a job, and a substitution
			// behaves differently outside its bundle.
			if len(job.Settings.Tasks) > 0 && !bytes.Contains(text, []byte("${")) {
				requireRoundTrip(t, job)
			}
		}
	})
}
