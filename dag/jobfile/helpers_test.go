package jobfile_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/jobfile"
)

func parseFile(t testing.TB, text string) *jobfile.File {
	t.Helper()
	file, err := jobfile.Parse("job.yml", []byte(text), jobfile.Options{})
	require.NoError(t, err, text)
	return file
}

func parseJob(t testing.TB, text string) *jobfile.Job {
	t.Helper()
	job, err := parseFile(t, text).Job("")
	require.NoError(t, err)
	return job
}

// newMapFS returns a file system from alternating file names and contents.
func newMapFS(namesAndContents ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for pair := range slices.Chunk(namesAndContents, 2) {
		fsys[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return fsys
}

type position struct{ line, column int }

// getErrorPositions requires err to be a jobfile.Errors, and returns its positions.
func getErrorPositions(t *testing.T, err error) []position {
	t.Helper()
	var errs jobfile.Errors
	require.ErrorAs(t, err, &errs)
	var positions []position
	for _, e := range errs {
		positions = append(positions, position{line: e.Line, column: e.Column})
	}
	return positions
}

func marshalFirstJob(t *testing.T, file *jobfile.File) string {
	t.Helper()
	text, err := file.Jobs[0].JSON()
	require.NoError(t, err)
	return string(text)
}

// requireRoundTrip saves job as JSON and as YAML, and requires both to load with
// the same settings.
func requireRoundTrip(t require.TestingT, job *jobfile.Job) {
	for name, encode := range map[string]func() ([]byte, error){"a.json": job.JSON, "a.yml": job.YAML} {
		text, err := encode()
		require.NoError(t, err)
		file, err := jobfile.Parse(name, text, jobfile.Options{})
		require.NoError(t, err, "%s", text)
		require.Len(t, file.Jobs, 1)
		actual := file.Jobs[0].Settings
		if job.Settings.ID == dag.JobID(job.Key) {
			actual.ID = job.Settings.ID // the ID of a job in a bundle is its key, which is not saved
		}
		require.Equal(t, job.Settings, actual, "%s", text)
	}
}
