package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const expectedETLStates = "extract=SUCCESS*2 convert_currency=DISABLED/EXPLICIT*0 total_regions=SUCCESS*3 clean_enough=SUCCESS*0 " +
	"publish=SUCCESS*1 quarantine=SKIPPED/EXCLUDED*0"

func TestRun_ETLExample(t *testing.T) {
	requireProgram(t, "python3")
	outputDir := t.TempDir()
	report := filepath.Join(outputDir, "report.csv")
	result := runDagrun(t, 0, "run", "../etl", "--param", "out="+outputDir, "--json")
	assert.Equal(t, expectedETLStates, result.formatStates())
	assert.Equal(t, "region,total\nnorth,140.00\nsouth,95.10\nwest,42.25\n", readFile(t, report))
	assert.Regexp(t, `(?s)extract started.*extract attempt 1: .*extract \| kept 5 orders.*total\[2\] SUCCESS.*publish \| west,42.25`,
		result.stderr)

	runDagrun(t, 0, "run", "../etl", "--param", "out="+outputDir, "--enable", "convert_currency")
	assert.Equal(t, "region,total\nnorth,175.00\nsouth,118.88\nwest,52.81\n", readFile(t, report))

	runDagrun(t, 0, "run", "../etl", "--param", "out="+outputDir, "--target", "strict")
	assert.NoFileExists(t, report)
	assert.Contains(t, readFile(t, filepath.Join(outputDir, "quarantine.json")), "1004")
}

func TestRun_FailedChildJobIsRepairedLocally(t *testing.T) {
	requireProgram(t, "python3")
	chdirToFiles(t, map[string]string{
		"databricks.yml": `
include: ["*/job.yml"]
resources:
  jobs:
    parent:
      tasks:
        - {task_key: a, spark_python_task: {python_file: "${workspace.file_path}/a.py"}}
        - {task_key: child, depends_on: [{task_key: a}], run_job_task: {job_id: "${resources.jobs.child.id}"}}`,
		"a.py":        `print("ran", file=open("trace", "a"))`,
		"sub/job.yml": "resources: {jobs: {child: {tasks: [{task_key: a, spark_python_task: {python_file: a.py}}]}}}",
		"sub/a.py":    `raise SystemExit("\x1b[2Jbroken")`,
	})
	result := runDagrunLine(t, 1, "run . --job parent --save run")
	assert.Contains(t, result.stdout, `\x1b[2Jbroken`)
	assert.NotContains(t, result.stdout+result.stderr, "\x1b")
	assert.Contains(t, runDagrunLine(t, 2, "repair . --run run --all-failed --script s.yml").stderr, "is a local run")

	writeFile(t, "sub/a.py", `print("fixed")`)
	result = runDagrunLine(t, 0, "repair . --run run --all-failed --logs logs")
	assert.NotContains(t, result.stderr, "fixed")
	logs, err := filepath.Glob("logs/*/a.*.log")
	require.NoError(t, err)
	require.Len(t, logs, 1)
	assert.Equal(t, "fixed", strings.TrimSpace(readFile(t, logs[0])))
	assert.Equal(t, "ran", strings.TrimSpace(readFile(t, "trace")), "the task that had succeeded is not rerun")
}

func TestRun_RoutesSQLAndOtherTypesToCommands(t *testing.T) {
	python := requireProgram(t, "python3")
	requireProgram(t, "sqlite3")
	chdirToFiles(t, map[string]string{
		"job.yml": `
tasks:
  - {task_key: find, sql_task: {file: {path: /Shared/find.sql}, parameters: {who: "o'neil\\"}}}
  - {task_key: saved, sql_task: {query: {query_id: q1}}}
  - task_key: each
    depends_on: [{task_key: find}]
    for_each_task:
      inputs: "{{tasks.find.output.rows}}"
      task: {task_key: refresh, pipeline_task: {pipeline_id: "{{input.id}}"}}`,
		"sql/find.sql": "SELECT :who AS id UNION ALL SELECT 'two'",
		"sql/q1.sql":   "SELECT 42 AS answer",
		"refresh.py": `
import json, os
attempt = json.load(open(os.environ["DAGRUN_ATTEMPT"]))
print("refreshed", attempt["task"]["pipeline_task"]["pipeline_id"])`,
	})
	rejected := runDagrun(t, 1, "run", "job.yml", "--save", "run")
	assert.Regexp(t, `(?s)"find".*"saved".*"refresh".*--sql COMMAND`, rejected.stderr)
	assert.NoFileExists(t, "run")

	sqlArgs := splitArgs(t, "run job.yml --sql 'sqlite3 -bail -json db' --dialect sqlite --query q1=sql/q1.sql --path /Shared=sql")
	for _, name := range []string{"pipeline_task", "refresh", "each"} {
		result := runDagrun(t, 0, append(sqlArgs, "--json", "--exec", name+"="+python+" refresh.py")...)
		assert.Contains(t, result.stderr, `refresh[0] | refreshed o'neil\`+"\n")
		assert.Contains(t, result.stderr, "refresh[1] | refreshed two")
		assert.Contains(t, result.stdout, `"answer": 42`)
	}
	assert.Equal(t, "find=SUCCESS*1 saved=SUCCESS*1 each=FAILED*2",
		runDagrun(t, 1, append(sqlArgs, "--json", "--fail", "each")...).formatStates())
}

func TestRun_PreflightErrorStartsNoTask(t *testing.T) {
	python := requireProgram(t, "python3")
	chdirToFiles(t, map[string]string{
		"job.yml": chainJob + "  - {task_key: py, spark_python_task: {python_file: a.py}}",
		"a.py":    `open("ran", "w")`,
	})
	execAll := "*=" + python + " a.py"
	assert.Contains(t, runDagrun(t, 1, "run", "job.yml", "--exec", execAll, "--save", "absent/run").stderr,
		"cannot save the run in absent")
	assert.Contains(t, runDagrun(t, 1, "run", "job.yml", "--exec", execAll, "--logs", "a.py/logs").stderr, "--logs")
	result := runDagrun(t, 1, "run", "job.yml", "--only", "a,py", "--exec", "a="+python+" a.py", "--python", "no-python")
	assert.Contains(t, result.stderr, "no-python")
	assert.NoFileExists(t, "ran")
	runDagrun(t, 0, "run", "job.yml", "--exec", execAll)
	assert.FileExists(t, "ran")
}

func TestRepair_DoesNotOverwriteConcurrentRepair(t *testing.T) {
	python := requireProgram(t, "python3")
	chdirToFiles(t, map[string]string{"job.yml": "tasks: [{task_key: a}]", "other.py": `open("run", "w").write("another")`})
	runDagrun(t, 1, "run", "job.yml", "--fail", "a", "--save", "run")
	result := runDagrun(t, 1, "repair", "job.yml", "--run", "run", "--all-failed", "--exec", "a="+python+" other.py")
	assert.Contains(t, result.stderr, "changed during the repair")
	assert.Equal(t, "another", readFile(t, "run"))
	tempFiles, err := filepath.Glob("run.*.new")
	require.NoError(t, err)
	require.Len(t, tempFiles, 1)
	assert.Contains(t, runDagrun(t, 0, "view", "job.yml", "--run", tempFiles[0], "--format", "text").stdout, "succeeded")
}

func TestRun_SignalCancelsAndSavesRun(t *testing.T) {
	requireProgram(t, "python3")
	if runtime.GOOS == "windows" {
		t.Skip("there are no signals to send")
	}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		chdirToFiles(t, map[string]string{
			"job.yml": `
tasks:
  - {task_key: a, spark_python_task: {python_file: a.py}}
  - {task_key: b, depends_on: [{task_key: a}], spark_python_task: {python_file: a.py}}`,
			"a.py": "import time; print('ready'); time.sleep(60)",
		})
		var stdout strings.Builder
		cmd := newSubprocess(t, "", "run", "job.yml", "--save", "run", "--json")
		cmd.Stdout = &stdout
		progress, err := cmd.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		for lines := bufio.NewScanner(progress); !strings.HasSuffix(lines.Text(), "a | ready"); {
			require.True(t, lines.Scan())
		}
		require.NoError(t, progress.Close()) // Ctrl-C also terminates the rest of a pipeline
		require.NoError(t, cmd.Process.Signal(signal))
		require.EqualError(t, cmd.Wait(), "exit status 1")
		result := commandResult{t: t, stdout: stdout.String()}
		assert.Equal(t, "a=CANCELED*1 b=SKIPPED/UPSTREAM_CANCELED*0", result.formatStates())

		writeFile(t, "a.py", "")
		assert.Equal(t, "a=SUCCESS*2 b=SUCCESS*1", runDagrunLine(t, 0, "repair job.yml --run run --all-failed --json").formatStates())
	}
}

func TestLineWriter_SplitsLongLine(t *testing.T) {
	var printed strings.Builder
	w := &lineWriter{printer: &progressPrinter{writer: &printed}}
	_, err := io.WriteString(w, "one\r\n"+strings.Repeat("x", 3*maxLineLength+1))
	require.NoError(t, err)
	assert.Equal(t, 4, strings.Count(printed.String(), "\n"))
	require.NoError(t, w.Close())
	assert.Equal(t, 3*maxLineLength+1, strings.Count(printed.String(), "x"))
}
