package jobfile

import "github.com/dagrun/dagrun/dag/internal/jsontree"

// The limits of one load. They are far above what real files need, and bound the
// time and memory that a malicious file can consume.
const (
	maxInputBytes = 32 << 20 // the total size of all files
	maxFileCount  = 10_000
	maxDepth      = 200 // for the values in a job, and for a chain of substitutions

	// The total size of the expansion of all aliases and substitutions.
	maxCopiedNodeCount = 1_000_000
	maxCopiedBytes     = 64 << 20
)

// resourceUsage counts what one load has consumed of the limits.
type resourceUsage struct {
	inputBytes      int
	fileCount       int
	copiedNodeCount int
	copiedBytes     int
	isLimitExceeded bool // if true, the error has been reported and loading must stop
}

// checkInputLimits counts a file of size bytes, and returns true if loading can
// continue.
func (l *loader) checkInputLimits(file *string, size int) bool {
	l.usage.inputBytes += size
	l.usage.fileCount++
	pos := jsontree.Pos{File: file}
	switch {
	case l.usage.inputBytes > maxInputBytes:
		l.reportLimitExceeded(pos, "the input is larger than the limit of %d MiB", maxInputBytes>>20)
	case l.usage.fileCount > maxFileCount:
		l.reportLimitExceeded(pos, "the bundle has more than the limit of %d files", maxFileCount)
	}
	return !l.usage.isLimitExceeded
}

// checkCopyLimits counts a use of node by the alias or substitution at pos, and
// returns true if loading can continue. All uses share the node's memory, but each
// is decoded separately later.
func (l *loader) checkCopyLimits(pos jsontree.Pos, node *jsontree.Node) bool {
	if l.usage.isLimitExceeded {
		return false
	}
	if l.usage.countCopy(node) {
		return true
	}
	if l.usage.copiedNodeCount > maxCopiedNodeCount {
		l.reportLimitExceeded(pos, "aliases and substitutions expand to more than the limit of %d values", maxCopiedNodeCount)
	} else {
		l.reportLimitExceeded(pos, "aliases and substitutions expand to more than the limit of %d MiB", maxCopiedBytes>>20)
	}
	return false
}

// countCopy counts node and its descendants. It returns false, without visiting
// the remaining nodes, if a limit is exceeded.
func (u *resourceUsage) countCopy(node *jsontree.Node) bool {
	u.copiedNodeCount++
	u.copiedBytes += len(node.Key) + len(node.Text)
	for i := range node.Children {
		if !u.countCopy(&node.Children[i]) {
			return false
		}
	}
	return u.copiedNodeCount <= maxCopiedNodeCount && u.copiedBytes <= maxCopiedBytes
}

// checkDepthLimit returns true if node, which is at the given depth, and its
// descendants are within maxDepth.
func (l *loader) checkDepthLimit(node *jsontree.Node, depth int) bool {
	if depth > maxDepth {
		l.reportLimitExceeded(node.Pos, "values are nested deeper than the limit of %d levels", maxDepth)
		return false
	}
	for i := range node.Children {
		if !l.checkDepthLimit(&node.Children[i], depth+1) {
			return false
		}
	}
	return true
}

// reportLimitExceeded records an error, unless a limit has already been exceeded.
func (l *loader) reportLimitExceeded(pos jsontree.Pos, format string, args ...any) {
	if l.usage.isLimitExceeded {
		return
	}
	l.usage.isLimitExceeded = true
	l.reportErrorf(pos, format, args...)
}
