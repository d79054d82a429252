package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dagrun/dagrun/dag/internal/suggest"
)

// SuggestFix returns the fix for a path that [Parse] rejects: the nearest valid
// reference, if the path is a likely typo or a prefix of one.
func SuggestFix(path []string) string {
	candidates := listCandidates(path)
	name := strings.Join(path, ".")
	nearest := suggest.Nearest(name, slices.Values(candidates))
	if nearest == "" {
		index := slices.IndexFunc(candidates, func(candidate string) bool { return strings.HasPrefix(candidate, name+".") })
		if index < 0 {
			return "use one of the references that package dag documents"
		}
		nearest = candidates[index]
	}
	return fmt.Sprintf("did you mean {{%s}}?", nearest)
}

// listCandidates returns the valid references, with the task key and the last
// name of path where a reference takes such an argument.
func listCandidates(path []string) []string {
	candidates := slices.Clone(jobProperties)
	addCandidates := func(prefix string, names ...string) {
		for _, name := range names {
			candidates = append(candidates, prefix+"."+name)
		}
	}
	for _, prefix := range times {
		addCandidates(prefix, timeParts...)
	}
	last := path[len(path)-1]
	addCandidates("job.parameters", last)
	addCandidates("task", selfProperties...)
	addCandidates("tasks."+path[1], taskProperties...)
	addCandidates("tasks."+path[1], "values."+last, "output.rows", "output.first_row", "output.first_row."+last)
	return candidates
}
