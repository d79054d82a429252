// Package docs_test checks the repository's Markdown files against its code and against each other.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	repository = os.DirFS("..")

	// goBlockPattern captures the content of a fenced Go code block.
	goBlockPattern = regexp.MustCompile("(?s)```go\n(.*?)```")
	// linkPattern captures the path and the anchor of a relative link. Either may be empty.
	linkPattern = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`)
	// headingPattern captures the title of a heading.
	headingPattern = regexp.MustCompile(`(?m)^#+ (.*)`)
	// punctuationPattern matches a character of a title that GitHub omits from the anchor.
	punctuationPattern = regexp.MustCompile(`[^\w -]`)
)

func TestGoBlocks_OccurInGoFiles(t *testing.T) {
	var sources []string
	for _, source := range readFiles(t, ".go") {
		sources = append(sources, collapseWhitespace(source))
	}
	blockCount := 0
	for pagePath, page := range readFiles(t, ".md") {
		for _, match := range goBlockPattern.FindAllStringSubmatch(page, -1) {
			blockCount++
			block := collapseWhitespace(match[1])
			isInSource := slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, block) })
			assert.True(t, isInSource, "%s has a Go block that occurs in no Go file:\n%s", pagePath, match[1])
		}
	}
	require.NotZero(t, blockCount)
}

func TestLinks_ResolveToFilesAndAnchors(t *testing.T) {
	pages := readFiles(t, ".md")
	for pagePath, page := range pages {
		for _, match := range linkPattern.FindAllStringSubmatch(page, -1) {
			targetPath := pagePath
			if relativePath := match[1]; relativePath != "" {
				targetPath = path.Join(path.Dir(pagePath), relativePath)
			}
			_, err := fs.Stat(repository, targetPath)
			assert.NoError(t, err, "%s links to %s", pagePath, targetPath)
			if anchor := match[2]; anchor != "" {
				assert.Contains(t, listAnchors(pages[targetPath]), anchor, "%s links to %s#%s", pagePath, targetPath, anchor)
			}
		}
	}
}

// readFiles returns the content, by path, of every file in the repository whose name ends in extension.
func readFiles(t *testing.T, extension string) map[string]string {
	contents := map[string]string{}
	err := fs.WalkDir(repository, ".", func(filePath string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if path.Ext(filePath) != extension {
			return nil
		}
		data, err := fs.ReadFile(repository, filePath)
		contents[filePath] = string(data)
		return err
	})
	require.NoError(t, err)
	require.NotEmpty(t, contents)
	return contents
}

func collapseWhitespace(code string) string {
	return strings.Join(strings.Fields(code), " ")
}

// listAnchors returns the anchor that GitHub generates for each heading of page.
func listAnchors(page string) []string {
	var anchors []string
	for _, match := range headingPattern.FindAllStringSubmatch(page, -1) {
		title := punctuationPattern.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(title, " ", "-"))
	}
	return anchors
}
