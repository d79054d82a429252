package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dagrun/dagrun/dag/local"
)

// runMainVariable is the environment variable that makes the test binary run as the command.
const runMainVariable = "DAGRUN_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}

// newSubprocess returns the command as a child process that has not been started.
func newSubprocess(t *testing.T, dir string, args ...string) *exec.Cmd {
	testBinary, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), testBinary, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), runMainVariable+"=1")
	return cmd
}

type commandResult struct {
	t              testing.TB
	exitStatus     int
	stdout, stderr string
}

// captureDagrun runs the command in this process.
func captureDagrun(t testing.TB, args ...string) commandResult {
	var stdout, stderr strings.Builder
	c := console{stdout: &stdout, stderr: &stderr}
	exitStatus := c.runCommandLine(t.Context(), args)
	return commandResult{t: t, exitStatus: exitStatus, stdout: stdout.String(), stderr: stderr.String()}
}

// runDagrun runs the command, which must exit with expectedStatus.
func runDagrun(t testing.TB, expectedStatus int, args ...string) commandResult {
	t.Helper()
	result := captureDagrun(t, args...)
	require.Equal(t, expectedStatus, result.exitStatus, "dagrun %q\n%s%s", args, result.stdout, result.stderr)
	return result
}

// runDagrunLine is runDagrun for arguments in the syntax of a shell.
func runDagrunLine(t testing.TB, expectedStatus int, line string) commandResult {
	t.Helper()
	return runDagrun(t, expectedStatus, splitArgs(t, line)...)
}

func splitArgs(t testing.TB, line string) []string {
	args, err := local.SplitCommand(line)
	require.NoError(t, err)
	return args
}

// runJSON is the output of --json for a run. It is declared separately from
// runReport because other programs depend on its field names.
type runJSON struct {
	Result  string  `json:"result"`
	Seconds float64 `json:"seconds"`
	Tasks   []struct {
		Key        string                     `json:"task_key"`
		State      string                     `json:"state"`
		Reason     *string                    `json:"reason"`
		Attempts   int                        `json:"attempts"`
		RootCauses []string                   `json:"root_causes"`
		Values     map[string]json.RawMessage `json:"values"`
	} `json:"tasks"`
}

func (r commandResult) parseRun() (run runJSON) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.stdout), &run), r.stdout)
	return run
}

// formatStates returns "key=STATE/REASON*attempts" for each task of the printed run.
func (r commandResult) formatStates() string {
	r.t.Helper()
	var states []string
	for _, task := range r.parseRun().Tasks {
		state := strings.TrimSuffix(task.State+"/"+*task.Reason, "/")
		states = append(states, fmt.Sprintf("%s=%s*%d", task.Key, state, task.Attempts))
	}
	return strings.Join(states, " ")
}

// chdirToFiles changes the working directory to a new one that contains files.
func chdirToFiles(t testing.TB, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		writeFile(t, name, content)
	}
}

func writeFile(t testing.TB, name, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
}

func readFile(t testing.TB, name string) string {
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(data)
}

// requireProgram returns the program's name on this system. If it is missing, the test
// is skipped, or fails in CI.
func requireProgram(t *testing.T, program string) string {
	t.Helper()
	if program == "python3" && runtime.GOOS == "windows" {
		program = "python"
	}
	if _, err := exec.LookPath(program); err != nil {
		require.Empty(t, os.Getenv("CI"), "%s is not on the PATH", program)
		t.Skipf("%s is not on the PATH", program)
	}
	return program
}

const chainJob = `
name: chain
parameters: [{name: day, default: today}]
tasks:
  - {task_key: a}
  - {task_key: b, depends_on: [{task_key: a}], max_retries: 1}
  - {task_key: c, depends_on: [{task_key: b}]}
`
