package local

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag"
)

//go:embed notebook.py
var notebookLauncher []byte

var (
	identifierPattern    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	pythonKeywordPattern = regexp.MustCompile(
		`^(False|None|True|and|as|assert|async|await|break|class|continue|def|del|elif|else|except|` +
			`finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield)$`)
)

func isJupyterNotebook(path string) bool { return strings.EqualFold(filepath.Ext(path), ".ipynb") }

// runNotebook runs a notebook_task: a Jupyter notebook with papermill, and a source
// notebook with Python. In both cases notebook.py defines dbutils.
func (s *session) runNotebook(ctx context.Context) error {
	settings := s.task.Notebook
	path, err := s.resolver.findNotebook(settings)
	if err != nil {
		return err
	}
	launcherPath, err := s.writeLauncher(notebookLauncher)
	if err != nil {
		return err
	}
	if err := s.exportJSONFile(upstreamVariable, s.attempt.Upstream()); err != nil {
		return err
	}

	spec := processSpec{dir: filepath.Dir(path)}
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".ipynb":
		s.setEnv("PYTHONSTARTUP", launcherPath) // an IPython kernel runs this file first
		spec.program = s.executor.getPapermillProgram()
		spec.args, err = buildPapermillArgs(path, filepath.Join(s.tempDir, "output.ipynb"), settings)
		if err != nil {
			return err
		}
	case ".py", "":
		spec.program = s.executor.getPythonProgram()
		spec.args = append([]string{launcherPath, path}, formatFlags(settings.Parameters)...)
	default:
		return newPermanentError("%s is a %s notebook, but only .py and .ipynb notebooks run on this machine", path, extension)
	}
	return s.runPython(ctx, spec)
}

// buildPapermillArgs returns the arguments with which papermill runs the notebook at
// inputPath and writes the result to outputPath.
func buildPapermillArgs(inputPath, outputPath string, settings *dag.NotebookTask) ([]string, error) {
	kernelName, err := readKernelName(inputPath)
	if err != nil {
		return nil, err
	}
	braceEscaper := strings.NewReplacer("{", "{{", "}", "}}") // papermill treats its paths as format strings
	args := []string{
		braceEscaper.Replace(inputPath),
		braceEscaper.Replace(outputPath),
		"--log-output",
		"--no-progress-bar",
		"--no-request-save-on-cell-execute",
	}
	if kernelName == "" { // a notebook exported from a workspace names no kernel
		args = append(args, "--kernel", "python3", "--language", "python")
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Parameters)) {
		// Papermill writes each parameter into the notebook as an assignment, so a name that
		// is not a variable name would be executed as code. Such a parameter is only a widget.
		if isPythonVariableName(name) {
			args = append(args, "--parameters_raw", name, settings.Parameters[name])
		}
	}
	return args, nil
}

func isPythonVariableName(name string) bool {
	return identifierPattern.MatchString(name) && !pythonKeywordPattern.MatchString(name)
}

// readKernelName returns metadata.kernelspec.name of the Jupyter notebook at path, or "" if it is not set.
func readKernelName(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	var notebook struct {
		Metadata struct {
			Kernel struct{ Name string } `json:"kernelspec"`
		}
	}
	if err := json.NewDecoder(file).Decode(&notebook); err != nil {
		return "", newPermanentError("%s is not a Jupyter notebook: %w", path, err)
	}
	return notebook.Metadata.Kernel.Name, nil
}
