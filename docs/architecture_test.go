package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The page locates code as "`name` in `file.go`", or with two names joined by "and".
func TestArchitecture_NamesDeclarationsThatExist(t *testing.T) {
	page, err := os.ReadFile("architecture.md")
	require.NoError(t, err)
	matches := regexp.MustCompile("(?:`([\\w.]+)` and )?`([\\w.]+)` in `([\\w./]+\\.go)`").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, matches)
	for _, match := range matches {
		path := filepath.Join("..", "dag", match[3])
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for name := range strings.FieldsSeq(match[1] + " " + match[2]) {
			if _, method, ok := strings.Cut(name, "."); ok {
				name = method
			}
			declaration := regexp.MustCompile(`(?m)^(func|type|var) (\([^)]*\) )?` + name + `\b`)
			assert.True(t, declaration.Match(source), "%s does not declare %s", path, name)
		}
	}
}
