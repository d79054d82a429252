package local_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dagrun/dagrun/dag"
	"github.com/dagrun/dagrun/dag/local"
)

func TestCommand_RunsPipelineTask(t *testing.T) {
	requirePrograms(t, getPythonProgram())
	p := newProject(t, nil)
	command := p.Command(getPythonProgram(), "-c", pythonPrelude+`
attempt = json.load(open(os.environ["DAGRUN_ATTEMPT"]))
set_values(id=attempt["task"]["pipeline_task"]["pipeline_id"])`)
	result := dag.Call(t.Context(), command, dag.AttemptSpec{Task: dag.Task{Key: "t", Pipeline: &dag.PipelineTask{ID: "p1"}}})
	require.NoError(t, result.Err)
	assert.Equal(t, `"p1"`, string(result.Values["id"]))
}

func TestSplitCommand_FollowsShellQuoting(t *testing.T) {
	for line, expected := range map[string][]string{
		" dbt\trun \\\n -s  a+ \n":    {"dbt", "run", "-s", "a+"},
		`x --vars '{"a": "\n"}'`:      {"x", "--vars", `{"a": "\n"}`},
		`x "a \"b\" \n" c\ d '' e"f"`: {"x", `a "b" \n`, "c d", "", "ef"},
		`x $HOME; y | * #z`:           {"x", "$HOME;", "y", "|", "*", "#z"},
	} {
		actual, err := local.SplitCommand(line)
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
}

func TestSplitCommand_RejectsInvalidLine(t *testing.T) {
	for line, expectedError := range map[string]string{" ": "empty", `x 'a`: "closing '", `x "a\"`: `closing "`} {
		_, err := local.SplitCommand(line)
		require.ErrorContains(t, err, expectedError)
	}
}

func TestSplitCommand_RoundTripsQuotedArguments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := rapid.SliceOfN(rapid.String(), 1, 5).Draw(t, "args")
		var line strings.Builder
		for _, arg := range expected {
			line.WriteString(" '" + strings.ReplaceAll(arg, "'", `'\''`) + "'")
		}
		actual, err := local.SplitCommand(line.String())
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	})
}
