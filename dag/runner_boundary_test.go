package dag_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// noImporter skips imports: the selections on the package's own types resolve without them.
type noImporter struct{}

func (noImporter) Import(string) (*types.Package, error) { return nil, errors.ErrUnsupported }

// findSelections type-checks package dag, and returns its field and method selections.
func findSelections(t *testing.T, fileSet *token.FileSet) map[*ast.SelectorExpr]*types.Selection {
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var files []*ast.File
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(fileSet, path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		files = append(files, file)
	}
	info := &types.Info{Selections: map[*ast.SelectorExpr]*types.Selection{}}
	config := types.Config{Importer: noImporter{}, Error: func(error) {}}
	_, _ = config.Check("dag", fileSet, files, info) // it reports the imports that were skipped
	return info.Selections
}

func TestRunner_UsesOnlyDriverInterface(t *testing.T) {
	machineTypes := []string{"dag.Machine", "dag.runState", "dag.taskRef", "dag.taskRecord", "dag.pendingEvent", "dag.Run", "dag.Graph"}
	fileSet := token.NewFileSet()
	checkedCount := 0
	for expression, selection := range findSelections(t, fileSet) {
		position := fileSet.Position(expression.Sel.Pos())
		isRunnerFile := strings.HasPrefix(position.Filename, "runner") || strings.HasPrefix(position.Filename, "attempt")
		receiver := strings.TrimPrefix(selection.Recv().String(), "*")
		if !isRunnerFile || !slices.Contains(machineTypes, receiver) {
			continue
		}
		checkedCount++
		member := selection.Obj()
		isInInterface := member.Exported() || fileSet.Position(member.Pos()).Filename == "machine_driver.go"
		assert.True(t, isInInterface, "%v uses %s.%s, which machine_driver.go does not declare", position, receiver, member.Name())
	}
	assert.Greater(t, checkedCount, 30, "the Runner's selections were not resolved")
}
