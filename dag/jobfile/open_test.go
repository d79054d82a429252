package jobfile_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/jobfile"
)

func TestOpen_IncludesFromParentDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", fstest.MapFS{
		"bundle/databricks.yml": {Data: []byte("bundle: {name: b}\ninclude: [../common/job.yml]\n")},
		"common/job.yml":        {Data: []byte("resources: {jobs: {etl: {tasks: [{task_key: a}]}}}\n")},
	}))
	file, err := jobfile.Open("bundle", jobfile.Options{})
	require.NoError(t, err)
	require.Equal(t, "common", file.Jobs[0].Dir("a"))

	_, err = jobfile.Open("common/none.yml", jobfile.Options{})
	require.ErrorContains(t, err, filepath.Join("common", "none.yml"))
}
