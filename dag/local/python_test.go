package local_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag"
)

// buildWheel returns the content of a wheel with the entry points fetch_data, count and status.
func buildWheel(t *testing.T, name, version string) string {
	module := pythonPrelude + fmt.Sprintf(`
def run(): set_values(args=sys.argv[1:], version=%q)
def return_four(): return 4
`, version)
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	entryPoints := fmt.Sprintf(`[jobs]
fetch_data = %[1]s:run
count = %[1]s:return_four
[console_scripts]
status = %[1]s:return_four
`, name)

	infoDir := name + "-" + version + ".dist-info/"
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	require.NoError(t, writer.AddFS(fstest.MapFS{
		name + "/__init__.py":        {Data: []byte(module)},
		infoDir + "METADATA":         {Data: []byte(metadata)},
		infoDir + "entry_points.txt": {Data: []byte(entryPoints)},
	}))
	require.NoError(t, writer.Close())
	return archive.String()
}

// newWheelProject returns a project with two versions of the package my_etl. The file of version 2.0 is newer.
func newWheelProject(t *testing.T) *testProject {
	t.Helper()
	requirePrograms(t, getPythonProgram())
	p := newProject(t, map[string]string{
		"dist/my_etl-1.0-py3-none-any.whl": buildWheel(t, "my_etl", "1.0"),
		"dist/my_etl-2.0-py3-none-any.whl": buildWheel(t, "my_etl", "2.0"),
	})
	require.NoError(t, os.Chtimes(p.getPath("dist/my_etl-1.0-py3-none-any.whl"), time.Time{}, time.Unix(1e9, 0)))
	return p
}

func newWheelTask(t *testing.T, settings dag.PythonWheelTask) dag.Task {
	return dag.Task{PythonWheel: &settings, Extra: newLibrariesSetting(t, "whl", "dist/*.whl")}
}

// formatWheelValues returns the values that version 2.0 of my_etl.run sets for args.
func formatWheelValues(t *testing.T, args ...string) string {
	return encodeJSON(t, map[string]any{"args": args, "version": "2.0"})
}

func TestWheel_CallsEntryPointOfNewestWheel(t *testing.T) {
	t.Parallel()
	p := newWheelProject(t)

	task := newWheelTask(t, dag.PythonWheelTask{Package: "my_etl", EntryPoint: "fetch_data", Parameters: []string{specialCharacters}})
	assert.JSONEq(t, formatWheelValues(t, specialCharacters), p.requireValues(task))

	namedParameters := map[string]string{"b": specialCharacters, "a": "1"}
	task = newWheelTask(t, dag.PythonWheelTask{EntryPoint: "fetch_data", NamedParameters: namedParameters})
	assert.JSONEq(t, formatWheelValues(t, "--a=1", "--b="+specialCharacters), p.requireValues(task), "package_name is optional")

	task = newWheelTask(t, dag.PythonWheelTask{Package: "my-etl", EntryPoint: "run", Parameters: []string{"x"}})
	assert.JSONEq(t, formatWheelValues(t, "x"), p.requireValues(task), "entry_point may name a function of the package")
}

func TestWheel_OnlyConsoleScriptReturnsExitStatus(t *testing.T) {
	t.Parallel()
	p := newWheelProject(t)
	require.NoError(t, p.runTask(newWheelTask(t, dag.PythonWheelTask{Package: "my_etl", EntryPoint: "count"})).Err)
	err := p.runTask(newWheelTask(t, dag.PythonWheelTask{Package: "my_etl", EntryPoint: "status"})).Err
	require.ErrorContains(t, err, "exit status 4")
}

func TestWheel_FailsOnMissingOrAmbiguousEntryPoint(t *testing.T) {
	t.Parallel()
	p := newWheelProject(t)
	err := p.runTask(newWheelTask(t, dag.PythonWheelTask{Package: "my_etl", EntryPoint: "nope"})).Err
	require.ErrorContains(t, err, "no entry point or function 'nope'")

	taskWithoutPackage := newWheelTask(t, dag.PythonWheelTask{EntryPoint: "fetch_data"})
	p.writeFile("dist/other-1.0-py3-none-any.whl", buildWheel(t, "other", "1.0"))
	require.ErrorContains(t, p.runTask(taskWithoutPackage).Err, "set package_name")

	require.NoError(t, os.RemoveAll(p.getPath("dist")))
	require.ErrorContains(t, p.runTask(taskWithoutPackage).Err, "no package has the entry point")
	assert.Contains(t, p.log.String(), `no wheel at "dist/*.whl"`)
}

func TestScript_ImportsWheelLibrary(t *testing.T) {
	t.Parallel()
	p := newWheelProject(t)
	p.writeFile("a.py", "import my_etl; my_etl.run()")
	task := newScriptTask("a.py", "y")
	task.Extra = newLibrariesSetting(t, "whl", "dist/*.whl")
	assert.JSONEq(t, formatWheelValues(t, "y"), p.requireValues(task))
}
